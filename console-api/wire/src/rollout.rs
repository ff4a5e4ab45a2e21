//! Pushing rules safely: waves, trials and pauses, as operators and devices speak of them.

use std::fmt;
use std::str::FromStr;

use hookward_events::named_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A device's: `POST` [`Wait`]. The reply comes when there is news for it, or after [`WAIT_SECONDS`].
pub const WAIT: &str = "/api/v1/device/wait";
pub const WAIT_SECONDS: u64 = 40;
/// A device's: `GET` with `/SERIAL` added gives a signed trial, and `POST` takes a [`TrialReport`].
pub const DEVICE_TRIALS: &str = "/api/v1/device/trials";

/// An operator's: `GET` gives [`Overview`], and `POST` takes [`Steer`].
pub const ROLLOUT: &str = "/api/v1/rollout";
/// An operator's: `POST` takes [`NewTrial`], and `GET` gives the latest [`TrialResults`].
pub const TRIAL: &str = "/api/v1/trial";
/// An operator's: `POST` takes [`NewPause`]; with `/ID/end` added, it ends that pause.
pub const PAUSES: &str = "/api/v1/pauses";

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Wait {
    pub version: u32,
    /// From the last heartbeat's reply.
    pub ticket: String,
    pub groups: Vec<String>,
    /// The bundles that the device runs or has refused.
    pub has: Vec<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Waited {
    /// A heartbeat would now be told something else.
    pub changed: bool,
    /// The replica had no room, so the device is not to ask again before its next heartbeat.
    pub full: bool,
}

/// A rule that a device is asked to turn down to monitoring. It does so only as far as its signed policy allows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PausedRule {
    pub rule_id: String,
    /// Empty for every user.
    pub user: String,
    /// From now, so that the device's clock need not agree with the console's.
    pub seconds: u64,
}

/// Some of the fleet: a device group, or `10%`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Wave {
    Group(String),
    Percent(u8),
}

impl FromStr for Wave {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        match text.strip_suffix('%').map(|number| number.trim().parse()) {
            Some(Ok(percent @ 1..=100)) => Ok(Self::Percent(percent)),
            None if !text.is_empty() && text.parse::<f64>().is_err() => Ok(Self::Group(text.into())),
            _ => Err("a wave is a device group, or a whole percentage such as 10%".into()),
        }
    }
}

impl fmt::Display for Wave {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Group(name) => write!(f, "group {name}"),
            Self::Percent(100) => f.write_str("everyone"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

named_enum! {
    pub enum RolloutState {
        Running = "running",
        Halted = "halted",
        Complete = "complete",
        Aborted = "aborted",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rollout {
    pub serial: u64,
    /// What the devices outside the waves so far are given.
    pub base_serial: u64,
    /// The base's contents, signed beforehand under a serial above `serial`.
    pub rollback_serial: u64,
    /// The last is everyone.
    pub waves: Vec<Wave>,
    /// How many of them have begun.
    pub reached: usize,
    pub state: RolloutState,
    /// Why it halted.
    pub reason: String,
    /// How often it has halted.
    #[serde(default)]
    pub halts: usize,
}

impl Rollout {
    /// Whether some devices are still given the base.
    pub fn is_open(&self) -> bool {
        matches!(self.state, RolloutState::Running | RolloutState::Halted)
    }
}

named_enum! {
    pub enum Step {
        Advance = "advance",
        Resume = "resume",
        Abort = "abort",
    }
}

/// A step, and the rollout as its caller saw it. The step is refused if what is given has changed since.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Steer {
    pub step: Step,
    pub serial: Option<u64>,
    /// An abort passes over this and `halts`, since it is wanted however far that bundle has got.
    pub reached: Option<usize>,
    pub halts: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Overview {
    /// The published bundle.
    pub serial: u64,
    pub devices: i64,
    /// The devices that run it, and that refused it.
    pub running: i64,
    pub refused: i64,
    /// Absent if the last push went to everyone at once.
    pub rollout: Option<Rollout>,
    pub pauses: Vec<Pause>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewPause {
    pub rule_id: String,
    /// Empty for every user, and for every device.
    pub user: String,
    pub device_id: String,
    /// 0 for as long as the published policy allows.
    pub minutes: u32,
    pub reason: String,
    /// The published bundle, as the caller saw it. The pause is refused if there is another by now.
    pub serial: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub id: String,
    pub rule_id: String,
    pub user: String,
    pub device_id: String,
    pub reason: String,
    pub paused_by: String,
    /// In Unix milliseconds.
    pub until: i64,
}

impl Pause {
    pub fn whom(&self) -> String {
        let user = if self.user.is_empty() { "everyone" } else { &self.user };
        if self.device_id.is_empty() { user.into() } else { format!("{user} on device {}", self.device_id) }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewTrial {
    /// The signed trial's text.
    pub trial: String,
    /// The latest trial as the caller saw it, or 0 for none. This one is refused if there is another by now.
    pub replaces: Option<u64>,
}

/// Counts of stored events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Judged {
    /// Judged as they were.
    pub whole: u32,
    /// Judged, but with a secret masked or their end cut off, so a match may have been missed.
    pub redacted: u32,
    /// Not judged, since only digests were kept.
    pub hashed: u32,
    /// The bodies within the redacted events: data that a command wrote or fed to a program, which was not kept.
    pub bodies: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TrialReport {
    pub version: u32,
    pub serial: u64,
    /// Why the device did not run it; empty if it did.
    pub refusal: String,
    pub events: Judged,
    pub rules: Vec<RuleReport>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RuleReport {
    pub rule_id: String,
    pub matches: u32,
    /// The matches that the candidate policy, in enforce mode, would have denied or asked about.
    pub would_block: u32,
    /// Up to [`EXAMPLES`] of them, as redacted as they were stored.
    pub examples: Vec<String>,
}

pub const EXAMPLES: usize = 3;
pub const EXAMPLE_BYTES: usize = 300;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TrialResults {
    /// 0 if there has been no trial.
    pub serial: u64,
    /// How much history each device went over.
    pub days: u32,
    /// The devices that have run it, and that refused it, with the last reason.
    pub reported: i64,
    pub refused: i64,
    pub refusal: String,
    pub whole: i64,
    pub redacted: i64,
    pub hashed: i64,
    /// The bodies within the redacted events, which were not kept and so not judged.
    pub bodies: i64,
    /// The size of the fleet.
    pub devices: i64,
    /// Those that matched, the most disruptive first.
    pub rules: Vec<RuleResults>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RuleResults {
    pub rule_id: String,
    pub matches: i64,
    pub would_block: i64,
    /// On which it matched, and on which it would have blocked.
    pub devices: i64,
    pub blocked_devices: i64,
    pub examples: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_number_is_no_wave() {
        assert_eq!(
            [" pilot", "10 %"].map(str::parse),
            [Ok(Wave::Group("pilot".into())), Ok(Wave::Percent(10))]
        );
        for text in ["10", "0%", "101%", "0.5%", ""] {
            assert!(text.parse::<Wave>().is_err(), "{text}");
        }
    }
}
