//! Running sequence rules over a call, from what is remembered of its session.
//!
//! The memory decides, so a sequence blocks even while the store fails. The store keeps a copy for after a restart:
//! the caller reads that for the sessions which [`SessionMemory::lacks`], and each change leaves with the call's record.

mod recent;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};

use hookward_events::Event;
use hookward_policies::SequenceState;
use serde::{Deserialize, Serialize};

use self::recent::{Recent, Relation};
use crate::call::{Call, SavedProgress};
use crate::channel::Channel;
use crate::person::Person;

const SESSIONS_PER_USER: usize = 32;

/// Steps join only within one of these, and one user.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SessionKey {
    pub agent: String,
    /// As the store has it.
    pub session_id: String,
    /// A digest of the project's path.
    pub project: String,
}

impl SessionKey {
    /// `None` for an event without a session, which is no step of any sequence.
    fn of(event: &Event, person: &Person) -> Option<Self> {
        (!event.session_id.is_empty()).then(|| Self {
            agent: event.source_agent.clone(),
            session_id: hookward_redact::field(&event.session_id),
            project: person.key.digest(&[&event.project_path]),
        })
    }
}

/// The sessions of a call's events. There are none if the policy has no sequence rule.
pub fn sessions_of(call: &Call) -> Vec<SessionKey> {
    if !call.in_force.policy.has_sequences() {
        return Vec::new();
    }
    let mut keys: Vec<_> =
        call.sightings.iter().filter_map(|sighting| SessionKey::of(&sighting.event, call.person)).collect();
    keys.dedup();
    keys
}

/// How far the sequence rules have come in one session.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionProgress {
    #[serde(flatten)]
    state: SequenceState,
    recent: Recent,
    revision: i64,
}

/// What the store has of some sessions of one user.
pub type Saved = HashMap<SessionKey, SessionProgress>;

/// What the store says of a sighting that comes after the fact.
#[derive(Clone, Debug, PartialEq)]
pub enum Novelty {
    /// Another source has reported it, or its session was forgotten.
    Known,
    /// `action_id` is empty for an event that is no part of an action.
    New { action_id: String },
}

/// Each user's latest sessions, the latest last. One user's sessions push out only their own.
#[derive(Default)]
pub struct SessionMemory(HashMap<String, VecDeque<(SessionKey, SessionProgress)>>);

impl SessionMemory {
    pub fn lacks(&self, user: &str, key: &SessionKey) -> bool {
        self.find(user, key).is_none()
    }

    /// Whether the call could change any sequence.
    pub fn is_concerned(&self, call: &Call, saved: &Saved) -> bool {
        let is_under_way = |key: &SessionKey| {
            let progress = self.find(&call.person.name, key).or(saved.get(key));
            progress.is_some_and(|progress| progress.state.is_under_way())
        };
        call.sightings.iter().any(|sighting| sighting.judgement.is_step())
            || sessions_of(call).iter().any(is_under_way)
    }

    /// Runs the sequences over a call whose sender waits for the verdict.
    pub fn advance_live(&mut self, call: &mut Call, saved: &Saved) {
        if !call.in_force.policy.has_sequences() {
            return;
        }
        for index in 0..call.sightings.len() {
            let own_session = || SessionKey::of(&call.sightings[index].event, call.person);
            let Some(key) = self.session_that_a_hook_saw(call, index).or_else(own_session) else { continue };
            let progress = self.recall(&call.person.name, &key, saved);
            let sighting = &mut call.sightings[index];
            match progress.recent.relate(sighting, call.channel) {
                // A second hook entry must give the first one's verdict, so it asks too. The engine counts the step once.
                Relation::SameAs(action_id) if sighting.event.event_type.is_action() => {
                    sighting.event.action_id = action_id;
                }
                Relation::SameAs(_) => continue,
                Relation::PartOf(action_id) => sighting.event.action_id = action_id,
                Relation::New => {}
            }
            if progress.advance(call, index) {
                call.sightings[index].progress = progress.to_save(key);
            }
        }
    }

    /// Runs the sequences over a call from a transcript, telemetry or a spool. `novelty` has one item for each sighting.
    pub fn advance_late(&mut self, call: &mut Call, novelty: Vec<Novelty>, saved: &Saved) {
        for (index, novelty) in novelty.into_iter().enumerate().take(call.sightings.len()) {
            let Novelty::New { action_id } = novelty else { continue };
            let Some(key) = SessionKey::of(&call.sightings[index].event, call.person) else { continue };
            call.sightings[index].event.action_id = action_id;
            let progress = self.recall(&call.person.name, &key, saved);
            progress.advance(call, index);
            // It is saved even if it has not changed: this may be a call that the store refused before.
            call.sightings[index].progress = progress.to_save(key);
        }
    }

    /// An MCP server is not told the session. If the agent's hook has just seen this call, it belongs to that session.
    fn session_that_a_hook_saw(&self, call: &Call, index: usize) -> Option<SessionKey> {
        if call.channel != Channel::McpProxy {
            return None;
        }
        let mut sessions = self.0.get(&call.person.name)?.iter().rev();
        let (key, _) =
            sessions.find(|(_, progress)| progress.recent.has_hook_call_for(&call.sightings[index]))?;
        Some(key.clone())
    }

    fn find(&self, user: &str, key: &SessionKey) -> Option<&SessionProgress> {
        let (_, progress) = self.0.get(user)?.iter().rev().find(|(own, _)| own == key)?;
        Some(progress)
    }

    /// Makes this the user's latest session.
    fn recall(&mut self, user: &str, key: &SessionKey, saved: &Saved) -> &mut SessionProgress {
        let sessions = self.0.entry(user.to_owned()).or_default();
        let position = sessions.iter().rposition(|(own, _)| own == key);
        let remembered = position.and_then(|position| sessions.remove(position));
        let session =
            remembered.unwrap_or_else(|| (key.clone(), saved.get(key).cloned().unwrap_or_default()));
        if sessions.len() >= SESSIONS_PER_USER {
            sessions.pop_front();
        }
        &mut sessions.push_back_mut(session).1
    }
}

impl SessionProgress {
    /// Gives whether anything has changed.
    fn advance(&mut self, call: &mut Call, index: usize) -> bool {
        if !call.sightings[index].judgement.is_step() && !self.state.is_under_way() {
            return false;
        }
        let before = self.state.clone();
        call.advance(index, &mut self.state);
        if self.state == before {
            return false;
        }
        self.recent.remember(&call.sightings[index], call.channel);
        self.revision += 1;
        true
    }

    fn to_save(&self, key: SessionKey) -> Option<SavedProgress> {
        if self.revision == 0 {
            return None;
        }
        let json = serde_json::to_string(self).ok()?;
        Some(SavedProgress { project: key.project, revision: self.revision, json })
    }
}
