//! How far sequence rules have come in each user's latest sessions, so that they block while the store fails.
//!
//! The store has the lasting copy. This one stands in when the store cannot be read, and is ahead of it after a
//! write has failed.

use std::collections::{HashMap, VecDeque};

use hookward_events::Event;
use hookward_policies::SequenceState;

use crate::identity::Person;

const SESSIONS_PER_USER: usize = 32;

/// Steps join only within one of these, and one user.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SessionKey {
    pub agent: String,
    pub session_id: String,
    /// A digest.
    pub project: String,
}

impl SessionKey {
    pub fn of(event: &Event, person: &Person) -> Self {
        Self {
            agent: event.source_agent.clone(),
            session_id: event.session_id.clone(),
            project: person.key.digest(&[&event.project_path]),
        }
    }
}

pub type States = HashMap<SessionKey, SequenceState>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Stored,
    AheadOfStore,
}

struct Entry {
    key: SessionKey,
    state: SequenceState,
    standing: Standing,
}

/// By user, the latest session last.
#[derive(Default)]
pub struct RecentSequences(HashMap<String, VecDeque<Entry>>);

impl RecentSequences {
    /// The user's states that the store does not have.
    pub fn ahead_of_store(&self, user: &str) -> States {
        let ahead = self.entries(user).filter(|entry| entry.standing == Standing::AheadOfStore);
        ahead.map(|entry| (entry.key.clone(), entry.state.clone())).collect()
    }

    /// The latest state of a session. `read_store` gives `None` if the store has none, or cannot be read.
    pub fn latest(
        &self,
        user: &str,
        key: &SessionKey,
        read_store: impl FnOnce() -> Option<SequenceState>,
    ) -> SequenceState {
        match self.entries(user).find(|entry| entry.key == *key) {
            Some(entry) if entry.standing == Standing::AheadOfStore => entry.state.clone(),
            entry => read_store().or_else(|| Some(entry?.state.clone())).unwrap_or_default(),
        }
    }

    pub fn remember(&mut self, user: &str, states: States, standing: Standing) {
        let entries = self.0.entry(user.to_owned()).or_default();
        for (key, state) in states {
            entries.retain(|entry| entry.key != key);
            if state != SequenceState::default() {
                entries.push_back(Entry { key, state, standing });
            }
        }
        entries.drain(..entries.len().saturating_sub(SESSIONS_PER_USER));
    }

    fn entries(&self, user: &str) -> impl Iterator<Item = &Entry> {
        self.0.get(user).into_iter().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(session: usize) -> SessionKey {
        SessionKey { agent: "agent".into(), session_id: session.to_string(), project: String::new() }
    }

    fn state(count: u64) -> SequenceState {
        serde_json::from_value(serde_json::json!({"count": count})).unwrap()
    }

    #[test]
    fn the_store_counts_unless_it_is_behind_or_cannot_be_read() {
        let mut recent = RecentSequences::default();
        recent.remember("ana", [(key(0), state(1))].into(), Standing::Stored);
        assert_eq!(recent.latest("ana", &key(0), || Some(state(2))), state(2));
        assert_eq!(recent.latest("ana", &key(0), || None), state(1));
        assert!(recent.ahead_of_store("ana").is_empty());

        recent.remember("ana", [(key(0), state(3))].into(), Standing::AheadOfStore);
        assert_eq!(recent.latest("ana", &key(0), || Some(state(2))), state(3));
        assert_eq!(recent.ahead_of_store("ana"), [(key(0), state(3))].into());
    }

    #[test]
    fn one_users_sessions_push_out_only_their_own() {
        let mut recent = RecentSequences::default();
        recent.remember("ana", [(key(0), state(1))].into(), Standing::AheadOfStore);
        for session in 0..=SESSIONS_PER_USER {
            recent.remember("bo", [(key(session), state(1))].into(), Standing::AheadOfStore);
        }
        assert_eq!(recent.latest("ana", &key(0), || None), state(1));
        assert_eq!(recent.latest("bo", &key(0), || None), SequenceState::default());
    }
}
