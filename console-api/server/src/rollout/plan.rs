//! The plan: the rollout, pauses, trial, hunts and release that are in force.
//!
//! It is one small JSON document, read once for a batch of heartbeats, so that a device costs no query.

use std::collections::BTreeMap;

use hookward_wire::rollout::{Pause, Rollout, RolloutState};
use serde::{Deserialize, Serialize};

use super::Recipient;
use super::recipient::includes;
use crate::db::Tx;
use crate::db::settings::{self, Setting};
use crate::problem::{Code, Problem, Result};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub rollout: Option<ActiveRollout>,
    pub pauses: Vec<Pause>,
    pub trial_serial: u64,
    pub trial_until: i64,
    pub hunts: Vec<OpenHunt>,
    pub release: hookward_wire::release::Offered,
}

/// A hunt that devices are still asked to answer.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OpenHunt {
    pub id: String,
    pub ends_at: i64,
    /// Empty for every device.
    pub device_id: String,
}

impl Plan {
    fn parse(text: &str) -> Result<Self> {
        if text.is_empty() {
            Ok(Self::default())
        } else {
            serde_json::from_str(text).map_err(Problem::unavailable)
        }
    }

    pub fn load(tx: &Tx) -> Result<Self> {
        Self::parse(&settings::get::<String>(tx, Setting::Plan)?)
    }

    /// Changes the plan, one replica at a time.
    pub fn change<T>(tx: &Tx, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut plan = Self::parse(&settings::get_locked::<String>(tx, Setting::Plan)?)?;
        let value = change(&mut plan)?;
        settings::set(tx, Setting::Plan, serde_json::to_string(&plan).map_err(Problem::unavailable)?)?;
        Ok(value)
    }
}

pub fn conflict(message: impl Into<String>) -> Problem {
    Problem::new(Code::RolloutConflict, message)
}

/// Refuses an action that was decided on stale information: the caller was `shown` one value, and it is `now`
/// another.
pub fn check_shown<T: PartialEq + std::fmt::Display>(what: &str, shown: Option<T>, now: T) -> Result<()> {
    match shown {
        Some(shown) if shown != now => Err(conflict(format!(
            "Nothing was done, since this has changed after you looked: {what} is {now}, not {shown}. Look again."
        ))),
        _ => Ok(()),
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ActiveRollout {
    pub rollout: Rollout,
    #[serde(rename = "watch")]
    pub expected: Expectations,
}

impl ActiveRollout {
    /// `None` once the rollout is over.
    pub fn serial_for(&self, recipient: &Recipient) -> Option<u64> {
        let Rollout { serial, base_serial, waves, reached, state, .. } = &self.rollout;
        let is_due = match state {
            RolloutState::Running => {
                waves.iter().take(*reached).any(|wave| includes(wave, recipient, *serial))
            }
            RolloutState::Halted => false,
            RolloutState::Complete | RolloutState::Aborted => return None,
        };
        // A device that already has the new bundle keeps being told to run it. It would reject the lower base serial,
        // and a device that refused the new one must keep reporting that.
        Some(if is_due || recipient.has.contains(serial) { *serial } else { *base_serial })
    }
}

/// What is expected of a rollout. It halts when the fleet does much worse than this.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Expectations {
    pub since: i64,
    /// Matches for one device in a day, by rule.
    pub predicted: BTreeMap<String, f64>,
    /// The refusals and rules that an operator saw before resuming. They do not halt the rollout again.
    pub accepted_refusals: i64,
    pub accepted_rules: Vec<String>,
    /// The rule that halted it.
    pub blamed: Option<String>,
}
