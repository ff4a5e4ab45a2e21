//! Matches the guard's reports with the calls that caused them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use hookward_events::Event;
use hookward_platform::users::Id;

use super::messages::Opened;

const MOST_AGENTS: usize = 256;
/// For each user in each period. The same program, file and call count once in it.
const MOST_FINDINGS: usize = 100;
const PERIOD: Duration = Duration::from_secs(60);
const MOST_IN_A_NOTE: usize = 3;

/// What the last hook call of one agent's process said.
struct Session {
    user: Id,
    /// Only where it was, and which call is running if one is.
    about: Event,
    heard: Instant,
    /// The opens that the model has not been told of, as the program and the path.
    refused: Vec<(String, String)>,
}

/// An open that is to become a finding.
pub struct Attributed {
    pub opened: Opened,
    pub about: Event,
}

#[derive(Default)]
pub struct Calls {
    by_agent: HashMap<u32, Session>,
    /// By user: the call, the program and the path of each finding in this period.
    reported: HashMap<Id, Vec<[String; 3]>>,
    period_start: Option<Instant>,
    pub waiting: Vec<Attributed>,
    /// How many opens got no finding, for want of room.
    pub missed: u64,
}

impl Calls {
    pub fn hear_of(&mut self, agent_pid: u32, user: Id, event: &Event) {
        let mut about = Event {
            source_agent: event.source_agent.clone(),
            session_id: event.session_id.clone(),
            project_path: event.project_path.clone(),
            cwd: event.cwd.clone(),
            ..Event::default()
        };
        if event.event_type.is_action() {
            about.id.clone_from(&event.id);
            about.call_id.clone_from(&event.call_id);
        }
        let earlier = self.by_agent.remove(&agent_pid).filter(|session| session.user == user);
        // A refusal that came before this call began, such as one at the agent's start, is not why it fails.
        let refused = match earlier {
            Some(session) if !event.event_type.is_action() || !session.about.call_id.is_empty() => {
                session.refused
            }
            _ => Vec::new(),
        };
        if self.by_agent.len() >= MOST_AGENTS {
            let oldest = self.by_agent.iter().min_by_key(|(_, session)| session.heard).map(|(pid, _)| *pid);
            self.by_agent.retain(|pid, _| Some(*pid) != oldest);
        }
        self.by_agent.insert(agent_pid, Session { user, about, heard: Instant::now(), refused });
    }

    pub fn add(&mut self, opened: Opened) {
        let mut about = Event { source_agent: opened.agent.clone(), ..Event::default() };
        if let Some(session) = self.by_agent.get_mut(&opened.agent_pid)
            && session.user == opened.user
        {
            about = session.about.clone();
            let refusal = (opened.program.clone(), opened.path.clone());
            if opened.was_refused
                && session.refused.len() < MOST_IN_A_NOTE
                && !session.refused.contains(&refusal)
            {
                session.refused.push(refusal);
            }
        }
        if self.period_start.is_none_or(|start| start.elapsed() > PERIOD) {
            self.period_start = Some(Instant::now());
            self.reported.clear();
        }
        let reported = self.reported.entry(opened.user).or_default();
        let key = [about.call_id.clone(), opened.program.clone(), opened.path.clone()];
        if reported.contains(&key) {
            return;
        }
        if reported.len() == MOST_FINDINGS {
            self.missed += 1;
            return;
        }
        reported.push(key);
        self.waiting.push(Attributed { opened, about });
    }

    /// What this agent was refused since it was last told.
    pub fn take_refusals(&mut self, agent_pid: u32) -> Vec<(String, String)> {
        self.by_agent
            .get_mut(&agent_pid)
            .map(|session| std::mem::take(&mut session.refused))
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use hookward_events::EventType;

    use super::*;

    fn opened(user: Id, program: &str) -> Opened {
        Opened { user, agent_pid: 7, program: program.into(), was_refused: true, ..Opened::default() }
    }

    #[test]
    fn an_open_belongs_to_its_own_users_running_call_and_counts_once() {
        let mut calls = Calls::default();
        calls.hear_of(7, 1000, &Event { call_id: "call".into(), ..Event::new(EventType::CommandExec) });
        for open in [opened(1000, "node"), opened(1000, "node"), opened(1001, "cat")] {
            calls.add(open);
        }
        calls.hear_of(7, 1000, &Event::new(EventType::CommandResult));
        assert_eq!(calls.take_refusals(7), [("node".to_owned(), String::new())]);
        calls.add(opened(1000, "orphan"));
        let ids: Vec<_> = calls.waiting.iter().map(|open| open.about.call_id.as_str()).collect();
        assert_eq!(ids, ["call", "", ""]);
    }

    #[test]
    fn a_flood_is_counted_and_leaves_other_users_their_findings() {
        let mut calls = Calls::default();
        for number in 0..MOST_FINDINGS + 5 {
            calls.add(opened(1000, &number.to_string()));
        }
        calls.add(opened(1001, "cat"));
        assert_eq!((calls.waiting.len(), calls.missed), (MOST_FINDINGS + 1, 5));
    }
}
