//! Coverage: what the installer finds on disk, corrected by what was really seen.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use hookward_events::{Coverage, CoverageState, text, time};
use hookward_platform::host;
use hookward_store::{Tally, Usage};

use crate::endpoint::Endpoint;
use crate::lock;
use crate::proof::Proved;

/// A hook that has sent nothing for this long is no longer known to work.
const FRESH: i64 = 7 * time::DAY;
/// Notes that keep a silence from being cleared by touching the hook's file.
const SILENT_SINCE: &str = "silent since/";
const LATENCIES_KEPT: usize = 1024;

/// The time taken over each user's and agent's latest calls, in microseconds.
#[derive(Default)]
pub struct Latencies(Mutex<HashMap<(String, String), VecDeque<u64>>>);

impl Latencies {
    pub fn add(&self, user: &str, agent: &str, taken: Duration) {
        let mut all = lock(&self.0);
        let latest = all.entry((user.to_owned(), agent.to_owned())).or_default();
        latest.truncate(LATENCIES_KEPT - 1);
        latest.push_front(taken.as_micros() as u64);
    }

    fn percentiles(&self, user: &str, agent: &str) -> [u64; 2] {
        let mut latest =
            Vec::from(lock(&self.0).get(&(user.to_owned(), agent.to_owned())).cloned().unwrap_or_default());
        latest.sort_unstable();
        [50, 99].map(|percent| latest.get(latest.len() * percent / 100).copied().unwrap_or(0))
    }
}

/// What is known of one user's use of one agent.
#[derive(Default)]
struct Evidence {
    tally: Tally,
    silent_session: Option<String>,
    proved: Option<Proved>,
    /// Whether use would show in transcripts even with a dead hook.
    use_is_visible: bool,
}

impl Endpoint {
    pub fn coverage(&self) -> Vec<Coverage> {
        let mut rows = self.site().map(|site| hookward_installer::survey(&site)).unwrap_or_default();
        self.report("coverage", self.add_evidence(&mut rows));
        rows.extend(
            self.users().iter().filter_map(|user| linux_guests(&user.name, host::wsl_distributions(user))),
        );
        rows
    }

    pub fn add_evidence(&self, rows: &mut Vec<Coverage>) -> Result<()> {
        let (usage, proofs) = (self.read(|store| store.usage())?, self.proofs()?);
        let known =
            usage.iter().filter(|usage| usage.tally.last_use > 0).map(|usage| (&usage.user, &usage.agent));
        split_by_user(rows, known.chain(proofs.iter().map(|proved| (&proved.user, &proved.agent))));
        add_unlisted(rows, &usage);
        for row in rows.iter_mut() {
            let own = usage.iter().find(|usage| usage.user == row.user && usage.agent == row.agent);
            let mut tally = own.map(|usage| usage.tally.clone()).unwrap_or_default();
            // A loss that names no agent, or no user, may have been this one's.
            let names_others = |named: &str, own: &str| !named.is_empty() && named != own;
            for loss in usage.iter().filter(|loss| {
                !names_others(&loss.user, &row.user) && ["", "unknown"].contains(&&*loss.agent)
            }) {
                tally.last_loss = tally.last_loss.max(loss.tally.last_loss);
                tally.losses += if loss.user == row.user { loss.tally.losses } else { 0 };
            }
            let evidence = Evidence {
                silent_session: self.silent_session(row, tally.last_loss)?,
                proved: proofs
                    .iter()
                    .find(|proved| proved.user == row.user && proved.agent == row.agent)
                    .cloned(),
                use_is_visible: self.in_force().policy.settings().read_transcripts
                    && hookward_adapters::vendor(&row.agent)
                        .is_some_and(|vendor| vendor.transcripts.is_some()),
                tally,
            };
            [row.latency_p50_us, row.latency_p99_us] = self.latencies.percentiles(&row.user, &row.agent);
            evidence.apply(row, time::now());
        }
        Ok(())
    }

    fn silent_session(&self, row: &Coverage, last_loss: i64) -> Result<Option<String>> {
        let note = format!("{SILENT_SINCE}{}/{}", row.agent, row.user);
        let noted: Option<i64> = self.read(|store| store.note(&note))?;
        let since = noted.or_else(|| hooked_since(row)).filter(|_| row.state == CoverageState::Idle);
        let session = match since {
            // The hook's calls may still be in the spool.
            Some(_) if noted.is_none() && self.intake.has_calls_waiting(&row.user) => None,
            Some(since) => {
                self.read(|store| store.silent_session(&row.user, &row.agent, since.max(last_loss)))?
            }
            None => None,
        };
        match (&session, noted) {
            (Some(_), None) => self.write(|writer| writer.set_note(&note, &since))?,
            (None, Some(_)) => self.write(|writer| writer.remove_note(&note))?,
            _ => {}
        }
        Ok(session)
    }
}

/// No hook of the Windows side reaches into WSL, and whether Hookward runs there cannot be seen from outside.
fn linux_guests(user: &str, mut distributions: Vec<String>) -> Option<Coverage> {
    // These hold a container engine, and nobody works in them.
    distributions.retain(|name| {
        !["docker-desktop", "rancher-desktop", "podman-"].iter().any(|engine| name.starts_with(engine))
    });
    distributions.sort();
    let names = text::printable(text::cut(&distributions.join(", "), 300)).to_string();
    (!names.is_empty()).then(|| Coverage {
        agent: "wsl".into(),
        user: user.into(),
        state: CoverageState::Unsupported,
        reason: format!(
            "Each WSL distribution is a Linux machine of its own, which this device does not cover: {names}."
        ),
        remedy: "Install Hookward's Linux package in each, which then reports as a device of its own.".into(),
        ..Coverage::default()
    })
}

fn hooked_since(row: &Coverage) -> Option<i64> {
    row.hooked_since.as_deref().and_then(time::parse)
}

/// A row for the whole machine gives way to one for each user of whom there is evidence.
fn split_by_user<'a>(rows: &mut Vec<Coverage>, known: impl Iterator<Item = (&'a String, &'a String)>) {
    let mut split = Vec::new();
    for (user, agent) in known.filter(|(user, _)| !user.is_empty()) {
        let row_of = |user: &str| rows.iter().find(|row| row.agent == *agent && row.user == user);
        if let (None, Some(shared)) = (row_of(user), row_of("")) {
            let own = Coverage { user: user.clone(), ..shared.clone() };
            split.push(agent);
            rows.push(own);
        }
    }
    rows.retain(|row| !row.user.is_empty() || !split.contains(&&row.agent));
    rows.sort_by(|a, b| (&a.agent, &a.user).cmp(&(&b.agent, &b.user)));
}

/// An agent whose hook reports is there, even if it is installed where we do not look.
fn add_unlisted(rows: &mut Vec<Coverage>, usage: &[Usage]) {
    for Usage { user, agent, tally } in usage {
        let listed = rows.iter().any(|row| row.agent == *agent && row.user == *user);
        if !listed && time::now() - tally.last_hook < FRESH && hookward_adapters::vendor(agent).is_some() {
            rows.push(Coverage {
                agent: agent.clone(),
                user: user.clone(),
                state: CoverageState::Idle,
                ..Coverage::default()
            });
        }
    }
}

impl Evidence {
    fn apply(&self, row: &mut Coverage, now: i64) {
        let Tally { calls, denies, errors, losses, last_hook, last_use, .. } = self.tally;
        [row.calls, row.denies, row.errors, row.losses] =
            [calls, denies, errors, losses].map(i64::unsigned_abs);
        [row.last_hook_event, row.last_use] =
            [last_hook, last_use].map(|time| (time > 0).then(|| time::format(time)));
        if let Some(proved) = &self.proved {
            (row.proof, row.proof_agent_version) = (proved.proof.to_string(), proved.agent_version.clone());
            row.proof_time = Some(time::format(proved.time));
        }
        if row.state == CoverageState::Idle
            && let Some((state, reason, remedy)) = self.verdict(row, now)
        {
            (row.state, row.reason, row.remedy) = (state, reason, remedy.into());
        }
    }

    /// The state of a hook that looks right; `None` if it is just not in use.
    fn verdict(&self, row: &Coverage, now: i64) -> Option<(CoverageState, String, &'static str)> {
        use hookward_proof::Conclusion::{Failed, Proven};
        let since = hooked_since(row).unwrap_or(0);
        let proof_time = |conclusion| {
            self.proved.as_ref().filter(|proved| proved.proof == conclusion).map_or(0, |proved| proved.time)
        };
        let last_obeyed = self.tally.last_deny_obeyed.max(proof_time(Proven));
        Some(if self.tally.last_deny_ignored > last_obeyed {
            let remedy = "The agent may have changed how it reads a hook's reply. Upgrade Hookward, then run `hookward doctor --prove`.";
            (CoverageState::Broken, "The agent ran a call that Hookward denied.".into(), remedy)
        } else if proof_time(Failed) > last_obeyed.max(since) {
            let remedy =
                "Run `hookward doctor --prove` as that user to see why, and again once it is mended.";
            (
                CoverageState::Broken,
                "In a proof, the agent ran a call that the hook should have blocked.".into(),
                remedy,
            )
        } else if let Some(session) = &self.silent_session {
            let reason = format!("The agent ran calls that no hook saw, in session {session}.");
            let remedy = "Restart sessions that began before the hook was installed, and look for a flag or a variable that starts the agent without hooks.";
            (CoverageState::Silent, reason, remedy)
        } else if now - self.tally.last_hook < FRESH {
            (CoverageState::Active, "Hook events arrive.".into(), "")
        } else if !self.use_is_visible && now - since.max(proof_time(Proven)) >= FRESH {
            let reason = "The hook looks right and has sent nothing for a week. Whether the agent was used cannot be told.";
            (
                CoverageState::Unverified,
                reason.into(),
                "Use the agent once, or run `hookward doctor --prove`.",
            )
        } else {
            return None;
        })
    }
}

#[cfg(test)]
mod tests {
    use CoverageState::*;

    use super::*;

    const NOW: i64 = 100 * time::DAY;

    fn state(on_disk: CoverageState, installed_days_ago: i64, evidence: Evidence) -> CoverageState {
        let hooked_since = Some(time::format(NOW - installed_days_ago * time::DAY));
        let mut row = Coverage { state: on_disk, hooked_since, ..Coverage::default() };
        evidence.apply(&mut row, NOW);
        row.state
    }

    fn heard(days_ago: i64) -> Evidence {
        Evidence {
            tally: Tally { last_hook: NOW - days_ago * time::DAY, ..Tally::default() },
            ..Evidence::default()
        }
    }

    #[test]
    fn wsl_distributions_are_named_unless_they_only_hold_a_container_engine() {
        let row = |names: &[&str]| linux_guests("dev", names.iter().map(|&name| name.into()).collect());
        assert_eq!(row(&["docker-desktop-data"]), None);
        assert!(row(&["Ubuntu", "docker-desktop", "Debian"]).unwrap().reason.ends_with(": Debian, Ubuntu."));
    }

    #[test]
    fn the_first_state_that_applies_wins() {
        let silent = || Evidence { silent_session: Some("s".into()), ..heard(0) };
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
}
