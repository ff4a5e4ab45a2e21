//! What arrives on the loopback port. A port proves no user, so it is all stored as anonymous.

use std::any::Any;
use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use hookward_adapters::sources::UNAUTHENTICATED;
use hookward_events::{Event, EventType};
use hookward_inputs::receiver::{Counts, Pipeline};
use hookward_pipeline::ingest::Submission;
use hookward_pipeline::{Call, Channel, Person, PolicyInForce, Witness};
use hookward_platform::users;
use hookward_policies::Capability;
use hookward_protocol::layout::Layout;
use hookward_store::{LateSource, Recorder};
use serde_json::Value;

use crate::calls::{CallService, LATE_BATCH, counts};
use crate::policy::PolicyService;
use crate::shares::{Lane, SHARES};
use crate::users::Users;

/// Well within the time that a connection may last.
const TURN_WAIT: Duration = Duration::from_secs(8);

pub struct LoopbackInput {
    pub layout: Layout,
    pub policy: Arc<PolicyService>,
    pub users: Arc<Users>,
    pub recorder: Arc<Recorder>,
    pub calls: Arc<CallService>,
}

/// Whose a session most likely is. A wrong guess costs a match, and never puts a record under that user.
struct Guess {
    likely: Arc<Person>,
    /// Whether a hook or a transcript has shown the session.
    is_proven: bool,
    /// It has the likely user's home, so that rules know which paths are `~`.
    anonymous: Person,
}

impl LoopbackInput {
    fn guess(&self, agent: &str, session_id: &str) -> Result<Guess> {
        let (owner, last) =
            self.recorder.read(|store| Ok((store.owner(agent, session_id)?, store.last_user(agent)?)))?;
        let is_proven = owner.is_some();
        let likely = self.likely_person(owner.or(last));
        Ok(Guess { anonymous: self.anonymous_beside(&likely), likely, is_proven })
    }

    /// The named user, or else the first developer on the machine.
    fn likely_person(&self, name: Option<String>) -> Arc<Person> {
        let own = users::current().id;
        let named = if self.layout.machine { name.and_then(|name| users::by_name(&name)) } else { None };
        let user = named.or_else(|| self.users.all().into_iter().find(|user| user.id != own));
        self.users.person(user.map_or(own, |user| user.id))
    }

    fn anonymous_beside(&self, likely: &Person) -> Person {
        // It has a key of its own. Otherwise anyone could have guesses hashed with a user's key, where the policy
        // hashes commands.
        let key = self.users.person(users::current().id).key.derive(UNAUTHENTICATED);
        Person::anonymous(likely.home.clone(), key)
    }
}

/// `None` for an event that adds nothing.
fn judge_log<'a>(mut event: Event, guess: &'a Guess, in_force: &'a PolicyInForce) -> Option<Call<'a>> {
    // Without its words, a prompt cannot be matched with the one that is already known.
    if guess.is_proven && event.event_type == EventType::PromptUser && event.content.is_empty() {
        return None;
    }
    // A plain hash of a record would let a short secret in it be guessed.
    event.id = hex::encode(&guess.anonymous.key.derive(&event.id).0[..16]);
    event.tag(UNAUTHENTICATED);
    let mut call = Call::new(in_force, &guess.anonymous, &event.id, Channel::Telemetry, Capability::TooLate);
    call.judge(event, Witness::default(), None);
    // A call with no id is matched by its digest, which the user's own sightings make with the user's key.
    let theirs = Call::new(in_force, &guess.likely, &call.id, Channel::Telemetry, Capability::TooLate);
    for sighting in &mut call.sightings {
        (sighting.digest, sighting.action_digests) = theirs.digests(&sighting.event);
    }
    Some(call)
}

impl Pipeline for LoopbackInput {
    fn wait_for_turn(&self, bytes: usize) -> Result<Box<dyn Any>> {
        Ok(Box::new(SHARES.wait_for_turn(None, Lane::for_message(bytes), TURN_WAIT)?))
    }

    fn take_logs(&self, events: Vec<Event>) -> Result<()> {
        let in_force = self.policy.in_force();
        let mut guesses = HashMap::new();
        let session = |event: &Event| (event.source_agent.clone(), event.session_id.clone());
        for event in &events {
            if let Entry::Vacant(place) = guesses.entry(session(event)) {
                place.insert(self.guess(&event.source_agent, &event.session_id)?);
            }
        }
        let judge = |event: Event| {
            let guess = guesses.get(&session(&event))?;
            judge_log(event, guess, &in_force)
        };
        let mut calls = events.into_iter().filter_map(judge).peekable();
        while calls.peek().is_some() {
            self.calls.record_late(calls.by_ref().take(LATE_BATCH).collect(), LateSource::Observation)?;
        }
        Ok(())
    }

    fn take_event(&self, json: &[u8]) -> Result<Value> {
        let sender = self.anonymous_beside(&self.likely_person(None));
        let ruling = self.calls.ingest(&Submission::new(Channel::Api, json, None), &sender)?;
        Ok(serde_json::to_value(ruling)?)
    }

    fn add_counts(&self, counts: &Counts) {
        for (name, number) in counts {
            counts::add(&self.recorder, name, *number);
        }
    }
}
