//! Alarms that stand until evidence ends them.
//!
//! What raised an alarm can go: records expire, a store is replaced, a hook's file is written anew, a home cannot be
//! read. None of that shows that the hook works, so each alarm is remembered, in a file of its own.

use std::collections::BTreeMap;

use hookward_events::{Coverage, CoverageState, time};
use hookward_store::Missed;
use serde::{Deserialize, Serialize};

use crate::state::{PRIVATE, Saved};

/// By user, and then by agent.
#[derive(Default, Serialize, Deserialize)]
pub struct Alarms(pub BTreeMap<String, BTreeMap<String, HookHistory>>);

impl Alarms {
    pub fn of(&mut self, user: &str, agent: &str) -> &mut HookHistory {
        self.0.entry(user.into()).or_default().entry(agent.into()).or_default()
    }
}

impl Saved for Alarms {
    const FILE: &str = "alarms.json";
    const MODE: u32 = PRIVATE;
}

/// What is remembered of one user's hook for one agent. A time is 0 for never.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HookHistory {
    /// Since when the hook has looked right. Touching its file does not move this.
    pub hooked_since: Option<i64>,
    pub silent: Option<Missed>,
    pub deny_ignored: i64,
    pub proof_failed: i64,
    /// The last deny that was obeyed, or proof that passed, since one of the two above.
    obeyed: i64,
    /// What the hook's files last showed, if that was an alarm.
    in_files: Option<FileAlarm>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct FileAlarm {
    state: CoverageState,
    reason: String,
    remedy: String,
}

/// The times of the last denies and proofs, as the store has them.
#[derive(Clone, Copy, Default)]
pub struct DenyTimes {
    pub deny_ignored: i64,
    pub proof_failed: i64,
    pub obeyed: i64,
}

impl HookHistory {
    /// Takes in a row as the installer gives it. One whose files could not be read gets back its last alarm.
    pub fn see_files(&mut self, row: &mut Coverage) {
        if row.state.is_alarm() {
            self.in_files =
                Some(FileAlarm { state: row.state, reason: row.reason.clone(), remedy: row.remedy.clone() });
            if self.silent.is_none() {
                self.hooked_since = None;
            }
        } else if row.problems.is_empty() {
            self.in_files = None;
            let shown = row.hooked_since.as_deref().and_then(time::parse);
            self.hooked_since = self.hooked_since.into_iter().chain(shown).min();
        } else if let Some(alarm) = self.in_files.clone() {
            row.state = alarm.state;
            row.reason = alarm.reason;
            row.remedy = alarm.remedy;
        }
    }

    pub fn see_denies(&mut self, denies: DenyTimes) {
        self.deny_ignored = self.deny_ignored.max(denies.deny_ignored);
        // A proof that failed before this hook was there says nothing of it.
        if self.in_files.is_none() && denies.proof_failed > self.hooked_since.unwrap_or(0) {
            self.proof_failed = self.proof_failed.max(denies.proof_failed);
        }
        if self.ignores_denies() || self.fails_proofs() {
            self.obeyed = self.obeyed.max(denies.obeyed);
        }
    }

    pub fn ignores_denies(&self) -> bool {
        self.deny_ignored > self.obeyed
    }

    pub fn fails_proofs(&self) -> bool {
        self.proof_failed > self.obeyed
    }

    /// When the latest of the alarms that rest on evidence was raised, if one stands.
    pub fn last_alarm(&self) -> Option<i64> {
        let denies = [self.deny_ignored, self.proof_failed].into_iter().filter(|time| *time > self.obeyed);
        denies.chain(self.silent.as_ref().map(|missed| missed.time)).max()
    }
}

#[cfg(test)]
mod tests {
    use CoverageState::{Idle, Uncovered};

    use super::*;

    fn row(state: CoverageState, hooked_since: i64) -> Coverage {
        Coverage { state, hooked_since: Some(time::format(hooked_since)), ..Coverage::default() }
    }

    #[test]
    fn only_a_hook_that_was_really_missing_starts_afresh() {
        let mut history = HookHistory::default();
        history.see_files(&mut row(Idle, 10));
        history.see_files(&mut row(Idle, 20));
        assert_eq!(history.hooked_since, Some(10));
        history.see_files(&mut row(Uncovered, 0));
        history.see_files(&mut row(Idle, 30));
        assert_eq!(history.hooked_since, Some(30));
    }

    #[test]
    fn files_that_cannot_be_read_keep_their_last_alarm() {
        let mut history = HookHistory::default();
        history.see_files(&mut row(Uncovered, 0));
        let mut unread = row(Idle, 0);
        unread.add_problem("The home does not answer.", "");
        history.see_files(&mut unread);
        assert_eq!((unread.state, unread.problems.len()), (Uncovered, 1));
    }

    #[test]
    fn an_ignored_deny_and_a_failed_proof_outlast_the_store_and_end_with_an_obeyed_deny() {
        let mut history = HookHistory::default();
        history.see_denies(DenyTimes { deny_ignored: 5, proof_failed: 6, obeyed: 4 });
        history.see_denies(DenyTimes::default());
        assert!(history.ignores_denies() && history.fails_proofs());
        history.see_denies(DenyTimes { obeyed: 7, ..DenyTimes::default() });
        history.see_denies(DenyTimes { deny_ignored: 5, ..DenyTimes::default() });
        assert_eq!(history.last_alarm(), None);
    }
}
