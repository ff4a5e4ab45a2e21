//! From what is known of one user's use of one agent to the state of that row.

use hookward_events::{Coverage, CoverageState, text, time};
use hookward_proof::Conclusion;
use hookward_store::{Missed, Tally};

use super::alarms::{DenyTimes, HookHistory};
use crate::proofs::Proved;

/// A hook that has sent nothing for this long is no longer known to work.
pub const FRESH: i64 = 7 * time::DAY;
/// An alarm that no evidence can end, as for an agent that is gone, is shown for this long.
pub const ALARM_WITHOUT_END: i64 = 30 * time::DAY;

#[derive(Default)]
pub struct Evidence {
    pub tally: Tally,
    pub proved: Option<Proved>,
    /// Whether use would show in transcripts even with a dead hook.
    pub use_is_visible: bool,
    /// The last call that ran and matches no hook call, unless a later session matched in full.
    pub missed: Option<Missed>,
    /// Whether the store shows that the remembered silence is over.
    pub silence_is_over: bool,
    /// Whether the user's spool may be about to give the missing hook calls.
    pub has_calls_waiting: bool,
}

impl Evidence {
    /// `row` is as the installer gives it, and `history` has seen it.
    pub fn apply(&self, row: &mut Coverage, history: &mut HookHistory, now: i64) {
        self.fill_in(row);
        history.see_denies(DenyTimes {
            deny_ignored: self.tally.last_deny_ignored,
            proof_failed: self.proof_time(Conclusion::Failed),
            obeyed: self.tally.last_deny_obeyed.max(self.proof_time(Conclusion::Proven)),
        });
        if self.silence_is_over {
            history.silent = None;
        }
        let doubt = self.missed.as_ref().and_then(|missed| self.doubt(missed));
        if self.missed.is_some() && doubt.is_none() {
            history.silent =
                history.silent.take().into_iter().chain(self.missed.clone()).max_by_key(|missed| missed.time);
        }
        let verdict = match row.state {
            CoverageState::Idle => self.alarm(history, now).or_else(|| self.health(history, now)),
            CoverageState::Unverified => self.alarm(history, now),
            _ => None,
        };
        if let Some((state, reason, remedy)) = verdict {
            row.state = state;
            row.reason = reason;
            row.remedy = remedy.into();
        }
        if let Some(problem) = doubt
            && self.missed.as_ref().is_some_and(|missed| now - missed.time < FRESH)
        {
            row.add_problem(problem, "Use the agent once more: a session that matches in full ends this.");
        }
    }

    fn fill_in(&self, row: &mut Coverage) {
        let Tally { calls, denies, errors, losses, last_hook, last_use, .. } = self.tally;
        [row.calls, row.denies, row.errors, row.losses] =
            [calls, denies, errors, losses].map(i64::unsigned_abs);
        [row.last_hook_event, row.last_use] =
            [last_hook, last_use].map(|time| (time > 0).then(|| time::format(time)));
        if let Some(proved) = &self.proved {
            row.proof = proved.proof.to_string();
            row.proof_agent_version.clone_from(&proved.agent_version);
            row.proof_time = Some(time::format(proved.time));
        }
    }

    fn proof_time(&self, conclusion: Conclusion) -> i64 {
        self.proved.as_ref().filter(|proved| proved.proof == conclusion).map_or(0, |proved| proved.time)
    }

    /// Why the hook may have seen this call after all. That raises no alarm, and it is no health either.
    fn doubt(&self, missed: &Missed) -> Option<&'static str> {
        if missed.time <= self.tally.last_loss {
            Some(
                "Calls ran that match no hook call, and hook calls of that time were lost or could not be read.",
            )
        } else if self.has_calls_waiting {
            Some("Calls ran that match no hook call, and the user's spool is not taken in yet.")
        } else {
            None
        }
    }

    fn alarm(&self, history: &HookHistory, now: i64) -> Option<(CoverageState, String, &'static str)> {
        if history.ignores_denies() {
            let remedy = "The agent may have changed how it reads a hook's reply. Upgrade Hookward, then run `hookward doctor --prove`.";
            return Some((
                CoverageState::Broken,
                "The agent ran a call that Hookward denied.".into(),
                remedy,
            ));
        }
        if history.fails_proofs() {
            let reason = "In a proof, the agent ran a call that the hook should have blocked.";
            let remedy =
                "Run `hookward doctor --prove` as that user to see why, and again once it is mended.";
            return Some((CoverageState::Broken, reason.into(), remedy));
        }
        let missed = history.silent.as_ref()?;
        if !self.use_is_visible && now - missed.time > ALARM_WITHOUT_END {
            return None;
        }
        let reason = format!(
            "The agent ran calls that no hook saw, in session {}.",
            text::cut(&missed.session_id, 200)
        );
        let remedy = "Restart sessions that began before the hook was installed, and look for a flag or a variable that starts the agent without hooks.";
        Some((CoverageState::Silent, reason, remedy))
    }

    /// The state of a hook that looks right and has no alarm; `None` if it is just not in use.
    fn health(&self, history: &HookHistory, now: i64) -> Option<(CoverageState, String, &'static str)> {
        if now - self.tally.last_hook < FRESH {
            return Some((CoverageState::Active, "Hook events arrive.".into(), ""));
        }
        let last_known = history.hooked_since.unwrap_or(0).max(self.proof_time(Conclusion::Proven));
        if self.use_is_visible || now - last_known < FRESH {
            return None;
        }
        let reason = "The hook looks right and has sent nothing for a week. Whether the agent was used cannot be told.";
        Some((
            CoverageState::Unverified,
            reason.into(),
            "Use the agent once, or run `hookward doctor --prove`.",
        ))
    }
}

#[cfg(test)]
mod tests {
    use CoverageState::*;

    use super::*;

    const NOW: i64 = 100 * time::DAY;

    fn judge(
        on_disk: CoverageState,
        installed_days_ago: i64,
        evidence: Evidence,
        history: &mut HookHistory,
    ) -> Coverage {
        let hooked_since = Some(time::format(NOW - installed_days_ago * time::DAY));
        let mut row = Coverage { state: on_disk, hooked_since, ..Coverage::default() };
        history.see_files(&mut row);
        evidence.apply(&mut row, history, NOW);
        row
    }

    fn state(on_disk: CoverageState, installed_days_ago: i64, evidence: Evidence) -> CoverageState {
        judge(on_disk, installed_days_ago, evidence, &mut HookHistory::default()).state
    }

    fn heard(days_ago: i64) -> Evidence {
        Evidence {
            tally: Tally { last_hook: NOW - days_ago * time::DAY, ..Tally::default() },
            ..Evidence::default()
        }
    }

    fn silent() -> Evidence {
        Evidence { missed: Some(Missed { session_id: "s".into(), time: NOW - 9 }), ..heard(0) }
    }

    #[test]
    fn the_first_state_that_applies_wins() {
        let ignored = |last_deny_obeyed| Evidence {
            tally: Tally { last_deny_ignored: NOW - 5, last_deny_obeyed, ..Tally::default() },
            ..silent()
        };
        assert_eq!(state(Uncovered, 30, ignored(0)), Uncovered);
        assert_eq!(state(Idle, 30, ignored(0)), Broken);
        assert_eq!(state(Idle, 30, ignored(NOW)), Silent);
        assert_eq!(state(Idle, 30, heard(6)), Active);
    }

    #[test]
    fn a_quiet_week_is_unverified_only_where_use_would_not_show() {
        assert_eq!(state(Idle, 30, heard(8)), Unverified);
        assert_eq!(state(Idle, 30, Evidence { use_is_visible: true, ..heard(8) }), Idle);
        assert_eq!(state(Idle, 6, Evidence::default()), Idle);
    }

    #[test]
    fn a_loss_raises_no_alarm_is_no_health_and_clears_nothing() {
        let after_a_loss = || {
            let mut evidence = silent();
            evidence.tally.last_loss = NOW;
            evidence
        };
        let history = &mut HookHistory::default();
        let row = judge(Idle, 30, after_a_loss(), history);
        assert_eq!((row.state, row.problems.len()), (Unverified, 1));
        assert_eq!(judge(Idle, 30, silent(), history).state, Silent);
        assert_eq!(judge(Idle, 30, after_a_loss(), history).state, Silent);
        assert_eq!(judge(Uncovered, 0, heard(0), history).state, Uncovered);
        assert_eq!(judge(Idle, 0, heard(0), history).state, Silent);
        assert_eq!(judge(Idle, 0, Evidence { silence_is_over: true, ..heard(0) }, history).state, Active);
    }
}
