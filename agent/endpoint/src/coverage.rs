//! Coverage: what the installer finds on disk, corrected by what was really seen.

mod alarms;
mod evidence;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use hookward_events::{Coverage, CoverageState, text, time};
use hookward_platform::host;
use hookward_store::{Store, Tally};

pub use self::alarms::Alarms;
use self::alarms::Memory;
use self::evidence::{ALARM_WITHOUT_END, Evidence, FRESH};
use crate::endpoint::Endpoint;
use crate::follow::{self, Problem};
use crate::lock;
use crate::proof::Proved;

/// The notes in which version 0.1.0 kept the start of a silence, by `AGENT/USER`.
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

/// A user and an agent.
type Key = (String, String);

fn key(row: &Coverage) -> Key {
    (row.user.clone(), row.agent.clone())
}

/// What the store has on every user and agent.
#[derive(Default)]
struct Records {
    tallies: HashMap<Key, Tally>,
    proofs: HashMap<Key, Proved>,
    /// What could not be read, by user.
    problems: BTreeMap<String, Vec<Problem>>,
}

impl Records {
    /// With the losses that name no agent, or no user, since those may have been this row's.
    fn tally(&self, row: &Coverage) -> Tally {
        let mut tally = self.tallies.get(&key(row)).cloned().unwrap_or_default();
        for user in BTreeSet::from(["", &row.user]) {
            for agent in ["", "unknown"] {
                let Some(loss) = self.tallies.get(&(user.into(), agent.into())) else { continue };
                tally.last_loss = tally.last_loss.max(loss.last_loss);
                tally.losses += if user == row.user { loss.losses } else { 0 };
            }
        }
        tally
    }

    /// Those of whom there is evidence.
    fn known(&self) -> impl Iterator<Item = Key> {
        let used = self.tallies.iter().filter(|(_, tally)| tally.last_use > 0).map(|(key, _)| key);
        let unread = self.problems.iter().flat_map(|(user, problems)| {
            problems.iter().map(move |problem| (user.clone(), problem.agent.clone()))
        });
        used.chain(self.proofs.keys()).cloned().chain(unread)
    }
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

    /// If this fails, the rows still have the alarms that stand, and say that evidence is missing.
    pub fn add_evidence(&self, rows: &mut Vec<Coverage>) -> Result<()> {
        let mut alarms = lock(&self.alarms);
        let surveyed = rows.clone();
        let judged = self
            .records(&mut alarms)
            .and_then(|records| self.read(|store| self.judge_rows(rows, &records, Some(store), &mut alarms)));
        if judged.is_err() {
            *rows = surveyed;
            self.judge_rows(rows, &Records::default(), None, &mut alarms)?;
            for row in rows.iter_mut() {
                row.add_problem("The device's store cannot be read.", "See the device's errors.");
            }
        }
        let saved = if alarms.0.is_empty() { Ok(()) } else { self.state.save(&*alarms) };
        judged.and(saved)
    }

    fn records(&self, alarms: &mut Alarms) -> Result<Records> {
        let mut records = Records::default();
        for usage in self.read(|store| store.usage())? {
            records.tallies.insert((usage.user, usage.agent), usage.tally);
        }
        for proved in self.proofs()? {
            records.proofs.insert((proved.user.clone(), proved.agent.clone()), proved);
        }
        records.problems = follow::problems(self)?;
        for (name, since) in self.read(|store| store.notes::<i64>(SILENT_SINCE))? {
            let (agent, user) = name.split_once('/').unwrap_or_default();
            alarms.0.entry(user.into()).or_default().entry(agent.into()).or_default().hooked_since =
                Some(since);
            self.state.save(&*alarms)?;
            self.write(|writer| writer.remove_note(&format!("{SILENT_SINCE}{name}")))?;
        }
        Ok(records)
    }

    fn judge_rows(
        &self,
        rows: &mut Vec<Coverage>,
        records: &Records,
        store: Option<&Store>,
        alarms: &mut Alarms,
    ) -> hookward_store::Result<()> {
        let now = time::now();
        list_everyone(rows, records, alarms, now);
        let reads_transcripts = self.in_force().policy.settings().read_transcripts;
        for row in rows.iter_mut() {
            let mut nobodys = Memory::default();
            let memory = match row.user.as_str() {
                "" => &mut nobodys,
                user => alarms.0.entry(user.into()).or_default().entry(row.agent.clone()).or_default(),
            };
            memory.see_files(row);
            let has_transcripts =
                hookward_adapters::vendor(&row.agent).is_some_and(|vendor| vendor.transcripts.is_some());
            let mut evidence = Evidence {
                tally: records.tally(row),
                proved: records.proofs.get(&key(row)).cloned(),
                use_is_visible: reads_transcripts && has_transcripts,
                ..Evidence::default()
            };
            if let (Some(store), Some(since)) = (store, memory.hooked_since)
                && evidence.tally.last_use > 0
                && !row.user.is_empty()
            {
                evidence.missed = store.last_missed(&row.user, &row.agent, since)?;
                evidence.has_calls_waiting =
                    evidence.missed.is_some() && self.intake.has_calls_waiting(&row.user);
                if let Some(silent) = &memory.silent {
                    evidence.silence_is_over = store.silence_is_over(&row.user, &row.agent, since, silent)?;
                }
            }
            if let (Some(store), Some(vendor)) = (store, hookward_adapters::vendor(&row.agent)) {
                row.unlisted_tools = store.unlisted_tools(&row.user, &row.agent, now)?;
                // An upgrade may have listed one since it was called.
                row.unlisted_tools.retain(|tool| !vendor.lists_tool(tool));
            }
            [row.latency_p50_us, row.latency_p99_us] = self.latencies.percentiles(&row.user, &row.agent);
            evidence.apply(row, memory, now);
        }
        add_problems(rows, &records.problems);
        rows.sort_by(|a, b| (&a.agent, &a.user).cmp(&(&b.agent, &b.user)));
        Ok(())
    }
}

/// Gives a row to each user and agent of whom there is evidence, in place of the agent's row for the whole machine.
fn list_everyone(rows: &mut Vec<Coverage>, records: &Records, alarms: &Alarms, now: i64) {
    let mut standing = BTreeMap::new();
    for (user, agents) in &alarms.0 {
        for (agent, memory) in agents {
            standing.extend(memory.last_alarm().map(|time| ((user.clone(), agent.clone()), time)));
        }
    }
    let listed: BTreeSet<Key> = rows.iter().map(key).collect();
    let shared: HashMap<String, Coverage> =
        rows.iter().filter(|row| row.user.is_empty()).map(|row| (row.agent.clone(), row.clone())).collect();
    let known: BTreeSet<Key> = records.known().chain(standing.keys().cloned()).collect();
    let mut split = BTreeSet::new();
    for key @ (user, agent) in known.difference(&listed).filter(|(user, _)| !user.is_empty()) {
        // An agent whose hook reports is there, even if it is installed where we do not look. Nor does an alarm
        // end because the agent's folder is deleted, or its user's home is not mounted.
        let is_heard = records.tallies.get(key).is_some_and(|tally| now - tally.last_hook < FRESH);
        let has_alarm = standing.get(key).is_some_and(|time| now - time < ALARM_WITHOUT_END);
        if let Some(shared) = shared.get(agent) {
            split.insert(agent);
            rows.push(Coverage { user: user.clone(), ..shared.clone() });
        } else if (is_heard || has_alarm) && hookward_adapters::vendor(agent).is_some() {
            rows.push(idle_row(user, agent));
        }
    }
    rows.retain(|row| !row.user.is_empty() || !split.contains(&row.agent));
}

fn idle_row(user: &str, agent: &str) -> Coverage {
    Coverage { agent: agent.into(), user: user.into(), state: CoverageState::Idle, ..Coverage::default() }
}

/// A problem that names no agent goes on each row of its user, who gets a row for it if they have none.
fn add_problems(rows: &mut Vec<Coverage>, by_user: &BTreeMap<String, Vec<Problem>>) {
    const REMEDY: &str =
        "Run `hookward scan` as that user to see which files, and mend, move or delete them.";
    for (user, problems) in by_user {
        if problems.iter().any(|problem| problem.agent.is_empty()) && rows.iter().all(|row| row.user != *user)
        {
            rows.push(idle_row(user, "unknown"));
        }
    }
    for row in rows {
        for problem in by_user.get(&row.user).into_iter().flatten() {
            if problem.agent == row.agent {
                row.add_problem(&problem.sentence, REMEDY);
            } else if problem.agent.is_empty() {
                row.add_problem(
                    &problem.sentence,
                    "Check that user's home, and the folders that their variables name.",
                );
            }
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wsl_distributions_are_named_unless_they_only_hold_a_container_engine() {
        let row = |names: &[&str]| linux_guests("dev", names.iter().map(|&name| name.into()).collect());
        assert_eq!(row(&["docker-desktop-data"]), None);
        assert!(row(&["Ubuntu", "docker-desktop", "Debian"]).unwrap().reason.ends_with(": Debian, Ubuntu."));
    }
}
