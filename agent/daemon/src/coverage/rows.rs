//! From the installer's rows and what was seen, to the rows that are reported. Nothing here reads a file or the store.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use hookward_events::{Coverage, CoverageState};
use hookward_store::{ANY, Tally};

use super::alarms::{Alarms, HookHistory};
use super::evidence::{ALARM_WITHOUT_END, Evidence, FRESH};
use crate::proofs::Proved;
use crate::transcripts::ReadProblem;

/// A user and an agent.
pub type Key = (String, String);

fn key(row: &Coverage) -> Key {
    (row.user.clone(), row.agent.clone())
}

/// What the store has on every user and agent.
#[derive(Default)]
pub struct Records {
    pub tallies: HashMap<Key, Tally>,
    pub proofs: HashMap<Key, Proved>,
    /// What could not be read, by user.
    pub problems: BTreeMap<String, Vec<ReadProblem>>,
    pub reads_transcripts: bool,
}

impl Records {
    /// With the losses that name no agent, or no user, since those may have been this row's.
    fn tally(&self, row: &Coverage) -> Tally {
        let mut tally = self.tallies.get(&key(row)).cloned().unwrap_or_default();
        for user in BTreeSet::from([ANY, &row.user]) {
            for agent in [ANY, "unknown"] {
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

/// `add_sessions` adds what the store knows of one row's sessions, which depends on that hook's history.
pub fn judge<E>(
    mut rows: Vec<Coverage>,
    records: &Records,
    alarms: &mut Alarms,
    now: i64,
    mut add_sessions: impl FnMut(&mut Coverage, &HookHistory, &mut Evidence) -> Result<(), E>,
) -> Result<Vec<Coverage>, E> {
    list_everyone(&mut rows, records, alarms, now);
    for row in &mut rows {
        // A row for the whole machine stands for no user, so nothing is remembered of it.
        let mut unremembered = HookHistory::default();
        let history = if row.user.is_empty() { &mut unremembered } else { alarms.of(&row.user, &row.agent) };
        history.see_files(row);
        let has_transcripts =
            hookward_adapters::vendor(&row.agent).is_some_and(|vendor| vendor.transcripts.is_some());
        let mut evidence = Evidence {
            tally: records.tally(row),
            proved: records.proofs.get(&key(row)).cloned(),
            use_is_visible: records.reads_transcripts && has_transcripts,
            ..Evidence::default()
        };
        add_sessions(row, history, &mut evidence)?;
        evidence.apply(row, history, now);
    }
    add_problems(&mut rows, &records.problems);
    rows.sort_by(|a, b| (&a.agent, &a.user).cmp(&(&b.agent, &b.user)));
    Ok(rows)
}

/// Gives a row to each user and agent of whom there is evidence, in place of the agent's row for the whole machine.
fn list_everyone(rows: &mut Vec<Coverage>, records: &Records, alarms: &Alarms, now: i64) {
    let mut standing = BTreeMap::new();
    for (user, agents) in &alarms.0 {
        for (agent, history) in agents {
            standing.extend(history.last_alarm().map(|time| ((user.clone(), agent.clone()), time)));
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
fn add_problems(rows: &mut Vec<Coverage>, by_user: &BTreeMap<String, Vec<ReadProblem>>) {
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

#[cfg(test)]
mod tests {
    use CoverageState::{Active, Idle, Silent, Unverified};
    use hookward_events::time;
    use hookward_store::Missed;

    use super::*;

    const NOW: i64 = 100 * time::DAY;

    fn machine_row() -> Vec<Coverage> {
        let hooked_since = Some(time::format(NOW - time::DAY));
        vec![Coverage { hooked_since, ..idle_row("", "codex") }]
    }

    fn heard_from(users: &[&str]) -> Records {
        let tally = Tally { last_hook: NOW - 1, last_use: NOW - 1, ..Tally::default() };
        let tallies = users.iter().map(|user| ((user.to_string(), "codex".into()), tally.clone())).collect();
        Records { tallies, reads_transcripts: true, ..Records::default() }
    }

    /// The transcripts of the user `silent` show a call that no hook saw.
    fn states(
        rows: Vec<Coverage>,
        records: &Records,
        alarms: &mut Alarms,
        now: i64,
    ) -> Vec<(String, CoverageState)> {
        let add_sessions = |row: &mut Coverage, _: &HookHistory, evidence: &mut Evidence| {
            if row.user == "silent" && evidence.tally.last_use > 0 {
                evidence.missed = Some(Missed { session_id: "s".into(), time: NOW - 2 });
            }
            Ok::<(), ()>(())
        };
        let rows = judge(rows, records, alarms, now, add_sessions).unwrap();
        rows.into_iter().map(|row| (row.user, row.state)).collect()
    }

    #[test]
    fn the_machines_row_gives_way_to_one_for_each_user_who_was_seen() {
        let alarms = &mut Alarms::default();
        assert_eq!(states(machine_row(), &heard_from(&[]), alarms, NOW), [(String::new(), Idle)]);
        assert_eq!(
            states(machine_row(), &heard_from(&["silent", "ana"]), alarms, NOW),
            [("ana".into(), Active), ("silent".into(), Silent)]
        );
    }

    #[test]
    fn an_alarm_outlasts_the_store_and_the_agents_folder_for_a_month() {
        let alarms = &mut Alarms::default();
        states(machine_row(), &heard_from(&["silent"]), alarms, NOW);
        let nothing = heard_from(&[]);
        assert_eq!(states(Vec::new(), &nothing, alarms, NOW + 29 * time::DAY), [("silent".into(), Silent)]);
        assert_eq!(states(Vec::new(), &nothing, alarms, NOW + 31 * time::DAY), []);
    }

    #[test]
    fn a_loss_that_names_no_user_may_explain_anyones_missed_call() {
        let mut records = heard_from(&["silent"]);
        records.tallies.insert((ANY.into(), ANY.into()), Tally { last_loss: NOW, ..Tally::default() });
        assert_eq!(
            states(machine_row(), &records, &mut Alarms::default(), NOW),
            [("silent".into(), Unverified)]
        );
    }

    #[test]
    fn a_home_that_cannot_be_read_gets_a_row_though_no_agent_is_known_in_it() {
        let problem = ReadProblem { agent: String::new(), sentence: "The home cannot be read.".into() };
        let records = Records { problems: [("bo".into(), vec![problem])].into(), ..Records::default() };
        assert_eq!(states(Vec::new(), &records, &mut Alarms::default(), NOW), [("bo".into(), Unverified)]);
    }
}
