//! Judging and storing what a transcript or an imported file shows.

use std::sync::Arc;

use anyhow::Result;
use hookward_events::{Event, Os};
use hookward_pipeline::{Call, Channel, Home, Person, Witness};
use hookward_policies::Capability;
use hookward_store::LateSource;
use hookward_transcripts::{Machines, Ran, Sighting};

use crate::calls::{CallService, LATE_BATCH};
use crate::policy::PolicyService;

pub struct SightingJudge {
    pub policy: Arc<PolicyService>,
    pub calls: Arc<CallService>,
}

impl SightingJudge {
    /// Gives how many events were new.
    pub fn take(&self, person: &Person, channel: Channel, sightings: Vec<Sighting>) -> Result<usize> {
        let in_force = self.policy.in_force();
        let mut machines = Machines::new(person.home.path.clone());
        let mut machine_of = |sighting: &Sighting| {
            if channel != Channel::Import {
                return (Os::HOST, person.clone());
            }
            let (os, home) = machines.of(&sighting.event);
            (os, with_home(person, home))
        };
        let mut sightings = sightings.into_iter().filter(is_named).peekable();
        let mut added = 0;
        while sightings.peek().is_some() {
            let batch: Vec<Sighting> = sightings.by_ref().take(LATE_BATCH).collect();
            let machines: Vec<(Os, Person)> = batch.iter().map(&mut machine_of).collect();
            let mut calls = Vec::new();
            for (sighting, (os, person)) in batch.into_iter().zip(&machines) {
                let mut call = Call::new(&in_force, person, &sighting.event.id, channel, Capability::TooLate);
                call.os = *os;
                let witness = witness(&sighting);
                call.judge(Event { source_type: channel.source_type(), ..sighting.event }, witness, None);
                calls.push(call);
            }
            added += self.calls.record_late(calls, LateSource::Observation)?.events;
        }
        Ok(added)
    }
}

fn is_named(sighting: &Sighting) -> bool {
    (1..=64).contains(&sighting.event.id.len())
        && hookward_adapters::sources::is_known(&sighting.event.source_agent)
}

fn with_home(person: &Person, path: String) -> Person {
    if path == person.home.path {
        return person.clone();
    }
    Person { home: Home { path, other_name: String::new() }, ..person.clone() }
}

fn witness(sighting: &Sighting) -> Witness {
    let ran = match sighting.ran {
        Ran::Yes => Some(true),
        Ran::No => Some(false),
        Ran::Unknown => None,
    };
    Witness { ran, hookable: sighting.hooked, exact: !sighting.truncated }
}
