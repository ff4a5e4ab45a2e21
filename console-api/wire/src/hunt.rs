//! Hunts: searches of devices' own stores, as operators and devices speak of them.

use hookward_events::{Event, HuntQuery, named_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A device's: with `/ID` added, `GET` gives a [`HuntOrder`] and `POST` takes a [`HuntAnswer`].
pub const DEVICE_HUNTS: &str = "/api/v1/device/hunts";
/// An operator's: `POST` takes a [`HuntOrder`], and `GET` with `/ID` added gives a [`Hunt`].
pub const HUNTS: &str = "/api/v1/hunts";
/// Lists of [`HuntMatch`] and of [`HuntedDevice`], for the `hunt_id` in the query.
pub const HUNT_MATCHES: &str = "/api/v1/hunt-matches";
pub const HUNT_DEVICES: &str = "/api/v1/hunt-devices";

/// The most hunts that a console offers at once.
pub const MOST_OPEN_HUNTS: usize = 100;

/// The most that one device's answer holds.
#[derive(Clone, Copy)]
pub struct AnswerRoom {
    pub events: usize,
    pub bytes: usize,
}

impl AnswerRoom {
    pub const SEARCH: Self = Self { events: 100, bytes: 256 * 1024 };
    pub const SESSION: Self = Self { events: 5000, bytes: 3 * 1024 * 1024 };

    pub fn of(query: &HuntQuery) -> Self {
        if query.fetches_a_session() { Self::SESSION } else { Self::SEARCH }
    }
}

/// Has one of the two.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HuntOrder {
    /// The text of a hunt that a policy key has signed.
    pub signed: String,
    /// One that nobody has signed. A device runs it only if its signed policy has `console_may_hunt`.
    pub query: Option<HuntQuery>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HuntAnswer {
    pub version: u32,
    /// Why the device did not run it; empty if it did.
    pub refusal: String,
    /// All the matches, of which `events` has the newest.
    pub matches: u32,
    /// Each an [`Event`] as it was stored, the newest first.
    pub events: Vec<serde_json::Value>,
    /// What the search could not cover, as a sentence. Empty if it covered everything.
    pub gap: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Hunt {
    pub id: String,
    pub query: HuntQuery,
    pub is_signed: bool,
    pub started_by: String,
    pub started_at: String,
    /// Until then, a device that wakes up still answers.
    pub ends_at: String,
    /// The devices that were asked, and of those the ones that searched and that refused.
    pub devices: i64,
    pub answered: i64,
    pub refused: i64,
    /// Of those that searched, the ones that could not cover everything.
    pub partial: i64,
    /// All that the devices found, and how many of those the console has.
    pub matches: i64,
    pub kept: i64,
}

impl Hunt {
    pub fn waiting(&self) -> i64 {
        self.devices - self.answered - self.refused
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HuntMatch {
    #[serde(flatten)]
    pub event: Event,
    pub device_id: String,
    pub hostname: String,
    pub owner: String,
}

named_enum! {
    pub enum HuntProgress {
        Waiting = "waiting",
        Refused = "refused",
        /// It searched, and could not cover everything.
        Partial = "partial",
        Answered = "answered",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HuntedDevice {
    pub device_id: String,
    pub hostname: String,
    pub owner: String,
    pub state: HuntProgress,
    pub matches: i64,
    /// Why it refused, or what it could not cover.
    pub note: String,
}
