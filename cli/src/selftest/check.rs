//! One line of the self-test's report.

use anyhow::Result;
use hookward_events::text::{cut, printable};
use hookward_events::{named_enum, scrub};
use serde::{Deserialize, Serialize};

const DETAIL_BYTES: usize = 600;

named_enum! {
    pub enum Outcome {
        Ok = "ok",
        Skip = "skip",
        Fail = "fail",
    }
}

#[derive(Serialize, Deserialize)]
pub struct Check {
    pub check: String,
    pub status: Outcome,
    /// Empty for a check of the whole machine.
    pub user: String,
    pub detail: String,
}

impl Check {
    /// From what was seen, or from what went wrong.
    pub fn of(name: &str, seen: Result<String>) -> Self {
        match seen {
            Ok(detail) => Self::new(name, Outcome::Ok, &detail),
            Err(error) => Self::new(name, Outcome::Fail, &format!("{error:#}")),
        }
    }

    pub fn skipped(name: &str, why: &str) -> Self {
        Self::new(name, Outcome::Skip, why)
    }

    fn new(name: &str, status: Outcome, detail: &str) -> Self {
        let detail = cut(&scrub(detail), DETAIL_BYTES).to_owned();
        Self { check: name.into(), status, user: String::new(), detail }
    }

    pub fn line(&self) -> String {
        let who = if self.user.is_empty() { String::new() } else { format!("as {}: ", self.user) };
        printable(&format!("{:<5} {:<10} {who}{}", self.status.as_str(), self.check, self.detail))
    }
}
