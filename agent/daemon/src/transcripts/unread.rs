//! What could not be read of a user's transcripts. It is kept in the store, and shown in coverage.

use serde::{Deserialize, Serialize};

use super::children::ChildStep;

/// What could not be read of one user's, as of their last turn.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unread {
    pub problems: Vec<ReadProblem>,
    /// Since when each turn has ended with files still to be read.
    pub behind_since: Option<i64>,
    /// The steps of listing that stalled or crashed a child, and when.
    pub failed_steps: Vec<(ChildStep, i64)>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReadProblem {
    /// Empty if it may be any of the user's agents.
    pub agent: String,
    pub sentence: String,
}
