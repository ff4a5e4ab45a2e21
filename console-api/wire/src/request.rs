//! A developer's request to have one blocked call approved, and the decision on it.

use hookward_events::{EventType, named_enum, time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A device's: `POST` takes an [`ExceptionRequest`]. Sending one again changes nothing.
pub const DEVICE_REQUESTS: &str = "/api/v1/device/requests";
/// A device's: `POST` [`AwaitDecisions`] gives [`Decisions`].
pub const DECISIONS: &str = "/api/v1/device/decisions";

/// A request that nobody decides lapses after this long, which covers a weekend.
pub const REQUEST_LIFETIME: i64 = 3 * time::DAY;
pub const MOST_REQUESTS_AN_HOUR: usize = 10;
pub const REASON_CHARS: usize = 500;
pub const REQUEST_BYTES: usize = 60 * 1024;
pub const ACTIONS_BEFORE: usize = 5;

/// Its texts are as redacted as the records that they come from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ExceptionRequest {
    /// `r-` and hexadecimal digits, chosen by the device.
    pub id: String,
    pub user: String,
    pub reason: String,
    pub finding_id: String,
    pub source_agent: String,
    pub session_id: String,
    pub repository: String,
    /// All that an approval would let through. There is at least one.
    pub blocks: Vec<Block>,
    /// The session's last actions before the call, the oldest first.
    pub actions_before: Vec<String>,
    /// The device's `longest_approval`.
    pub longest_seconds: u32,
}

impl ExceptionRequest {
    pub fn rule_ids(&self) -> Vec<String> {
        let mut ids: Vec<_> = self.blocks.iter().map(|block| block.rule_id.clone()).collect();
        ids.sort();
        ids.dedup();
        ids
    }

    /// What the first of its blocked actions is about.
    pub fn subject(&self) -> &str {
        self.blocks.first().map_or("", |block| &block.subject)
    }
}

/// One rule's block of one action of the call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Block {
    pub rule_id: String,
    pub message: String,
    pub event_type: EventType,
    /// The command, path, URL or tool.
    pub subject: String,
    pub cwd: String,
}

named_enum! {
    #[derive(Default)]
    pub enum RequestStatus {
        #[default]
        Pending = "pending",
        Approved = "approved",
        Refused = "refused",
        Expired = "expired",
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AwaitDecisions {
    pub version: u32,
    /// That of the last reply. The next comes when it would differ, or after a long poll's time. With none, at once.
    pub ticket: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Decisions {
    pub version: u32,
    pub ticket: String,
    /// One for each of the device's recent requests that the console has.
    pub decisions: Vec<Decision>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Decision {
    pub id: String,
    pub status: RequestStatus,
    /// How long an approval lasts from now. Without this, it is good once.
    pub seconds: Option<u32>,
    pub decided_by: String,
    pub note: String,
}
