//! What arrives on the loopback port. A port proves no user, so it is all stored under none.

use std::any::Any;
use std::collections::hash_map::{Entry, HashMap};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use hookward_adapters::sources::UNAUTHENTICATED;
use hookward_events::{Event, EventType, SourceType};
use hookward_inputs::receiver::{ADDRESS, Counts, Pipeline, Receiver};
use hookward_platform::users;
use hookward_policies::Capability;
use hookward_store::Witness;
use serde_json::Value;

use super::ingest::{self, Submission};
use crate::call::Call;
use crate::daemon::shares::{Lane, SHARES};
use crate::endpoint::Endpoint;
use crate::identity::Person;

/// Events stored in one transaction, while hooks wait.
const BATCH: usize = 16;
/// Well within the time that a connection may last.
const TURN_WAIT: Duration = Duration::from_secs(8);

/// The daemon's chore of having a receiver while the policy asks for one, and none otherwise.
pub fn tend(endpoint: Arc<Endpoint>) -> impl FnMut() {
    let mut running = None;
    move || {
        let is_wanted = endpoint.in_force().policy.settings().agents.values().any(|choices| choices.otlp);
        if !is_wanted {
            running = None;
            endpoint.set_error("receiver", None);
        } else if running.is_none() {
            let address = ADDRESS.parse::<SocketAddr>().map_err(Into::into);
            running =
                endpoint.report("receiver", address.and_then(|own| Receiver::start(own, endpoint.clone())));
        }
    }
}

/// Whose a session most likely is. A wrong guess costs a match, and never puts a record under that user.
struct Guess {
    likely: Arc<Person>,
    /// Whether a hook or a transcript has shown the session.
    is_proven: bool,
    /// Nobody, in the likely user's home, so that rules know which paths are `~`.
    nobody: Person,
}

impl Endpoint {
    fn guess(&self, agent: &str, session_id: &str) -> Result<Guess> {
        let (owner, last) =
            self.read(|store| Ok((store.owner(agent, session_id)?, store.last_user(agent)?)))?;
        Ok(self.guess_from(owner.is_some(), owner.or(last)))
    }

    fn guess_from(&self, is_proven: bool, name: Option<String>) -> Guess {
        let own = users::current().id;
        let named = name.filter(|_| self.state.0.machine).and_then(|name| users::by_name(&name));
        let user = named.or_else(|| self.users().into_iter().find(|user| user.id != own));
        let likely = self.person(user.map_or(own, |user| user.id));
        // A key of its own, or anyone could have guesses hashed with a user's key where the policy hashes commands.
        let key = self.person(own).key.derive(UNAUTHENTICATED);
        let nobody = Person { name: String::new(), home: likely.home.clone(), key, key_is_shared: true };
        Guess { likely, is_proven, nobody }
    }
}

impl Pipeline for Endpoint {
    fn wait_for_turn(&self, bytes: usize) -> Result<Box<dyn Any>> {
        Ok(Box::new(SHARES.wait_for_turn(None, Lane::for_message(bytes), TURN_WAIT)?))
    }

    fn take_logs(&self, events: Vec<Event>) -> Result<()> {
        let in_force = self.in_force();
        let mut guesses = HashMap::new();
        let session = |event: &Event| (event.source_agent.clone(), event.session_id.clone());
        for event in &events {
            if let Entry::Vacant(place) = guesses.entry(session(event)) {
                place.insert(self.guess(&event.source_agent, &event.session_id)?);
            }
        }
        let judge = |mut event: Event| {
            let Guess { likely, is_proven, nobody } = guesses.get(&session(&event))?;
            // Without its words, a prompt cannot be matched with the one that is already known.
            if *is_proven && event.event_type == EventType::PromptUser && event.content.is_empty() {
                return None;
            }
            // A plain hash of a record would let a short secret in it be guessed.
            event.id = hex::encode(&nobody.key.derive(&event.id).0[..16]);
            event.tag(UNAUTHENTICATED);
            let mut call = Call::new(
                &in_force,
                nobody,
                &event.id,
                ingest::channel(SourceType::Otel),
                Capability::TooLate,
            );
            call.judge(event, Witness::default(), None);
            // A call with no id is matched by its digest, which the user's own sightings make with the user's key.
            let theirs = Call::new(&in_force, likely, "", call.channel.clone(), Capability::TooLate);
            for sighting in &mut call.sightings {
                (sighting.digest, sighting.action_digests) = theirs.digests(&sighting.event);
            }
            Some(call)
        };
        let mut calls = events.into_iter().filter_map(judge).peekable();
        while calls.peek().is_some() {
            let mut batch: Vec<_> = calls.by_ref().take(BATCH).collect();
            self.record_with(|writer| batch.iter_mut().map(|call| call.record(writer)).sum())?;
            crate::let_hooks_in();
        }
        Ok(())
    }

    fn take_event(&self, json: &[u8]) -> Result<Value> {
        let nobody = self.guess_from(false, None).nobody;
        Ok(serde_json::to_value(self.ingest(&Submission::new(SourceType::Api, json, ""), &nobody)?)?)
    }

    fn add_counts(&self, counts: &Counts) {
        counts.iter().for_each(|(name, number)| self.count_input(name, *number));
    }
}
