//! The plan: the rollout, pauses, trial and release that are in force.
//!
//! It is one small JSON document, read once for a batch of heartbeats, so that a device costs no query.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use hookward_wire::rollout::{Pause, Rollout, RolloutState};
use serde::{Deserialize, Serialize};

use super::Asker;
use super::recipient::includes;
use crate::db::{Tx, settings};
use crate::problem::{Problem, Result};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub rollout: Option<Progress>,
    pub pauses: Vec<Pause>,
    pub trial_serial: u64,
    pub trial_until: i64,
    pub release: hookward_wire::release::Offered,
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
        Self::parse(&settings::get::<String>(tx, "plan")?)
    }

    /// Changes the plan, one replica at a time.
    pub fn change<T>(tx: &Tx, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut plan = Self::parse(&settings::take::<String>(tx, "plan")?)?;
        let value = change(&mut plan)?;
        settings::set(tx, "plan", serde_json::to_string(&plan).map_err(Problem::unavailable)?)?;
        Ok(value)
    }
}

pub fn conflict(message: impl Into<String>) -> Problem {
    Problem::new(StatusCode::CONFLICT, "rollout_conflict", message)
}

/// Refuses an action if its caller says that they were `shown` something other than what is there `now`.
pub fn check_shown<T: PartialEq + std::fmt::Display>(what: &str, shown: Option<T>, now: T) -> Result<()> {
    match shown {
        Some(shown) if shown != now => Err(conflict(format!(
            "Nothing was done, since this has changed after you looked: {what} is {now}, not {shown}. Look again."
        ))),
        _ => Ok(()),
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub rollout: Rollout,
    pub watch: Watch,
}

impl Progress {
    /// `None` once the rollout is over.
    pub fn serial_for(&self, asker: &Asker) -> Option<u64> {
        let Rollout { serial, base_serial, waves, reached, state, .. } = &self.rollout;
        let is_due = match state {
            RolloutState::Running => waves.iter().take(*reached).any(|wave| includes(wave, asker, *serial)),
            RolloutState::Halted => false,
            RolloutState::Complete | RolloutState::Aborted => return None,
        };
        // A device cannot go back to a lower serial, and its refusal must stay in sight.
        Some(if is_due || asker.has.contains(serial) { *serial } else { *base_serial })
    }
}

/// What is expected of a rollout. It halts when the fleet does much worse than this.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Watch {
    pub since: i64,
    /// Matches for one device in a day, by rule.
    pub predicted: BTreeMap<String, f64>,
    /// What an operator has seen, and resumed in spite of.
    pub accepted_refusals: i64,
    pub accepted_rules: Vec<String>,
    /// The rule that halted it.
    pub blamed: Option<String>,
}
