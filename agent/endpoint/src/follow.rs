//! Following transcripts from where they were last read, so that what no hook saw is judged all the same.

mod children;
pub mod moved;
mod progress;
mod turn;

use std::collections::BTreeMap;

use anyhow::Result;
use hookward_events::{Event, Os, SourceType, time};
use hookward_platform::users::User;
use hookward_policies::Capability;
use hookward_store::{Channel, Witness};
use hookward_transcripts::{Machines, Ran, Sighting};
use serde::{Deserialize, Serialize};

pub use self::children::{LIST_CHILD, READ_CHILD, serve_list, serve_read};
use self::turn::{Outcome, Turn};
use crate::call::Call;
use crate::endpoint::Endpoint;
use crate::identity::{Home, Person};

/// Sightings stored in one transaction, while hooks wait.
const BATCH: usize = 16;
/// The notes that hold an [`Unread`], by user.
const UNREAD: &str = "unread/";
/// For this long it is a problem that a variable was left out.
const OVERFLOW_LASTS: i64 = time::DAY;

/// What could not be read of one user's, as of their last turn.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Unread {
    problems: Vec<Problem>,
    /// Since when each turn has ended with files still to be read.
    behind_since: Option<i64>,
    /// The steps of listing that stalled or crashed a child, and when.
    failed_steps: Vec<(children::Step, i64)>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Problem {
    /// Empty if it may be any of the user's agents.
    pub agent: String,
    pub sentence: String,
}

/// What could not be read, for each user who has such a thing.
pub fn problems(endpoint: &Endpoint) -> Result<BTreeMap<String, Vec<Problem>>> {
    let mut noted: BTreeMap<String, Unread> =
        endpoint.read(|store| store.notes(UNREAD))?.into_iter().collect();
    let mut by_user = BTreeMap::new();
    for user in endpoint.users() {
        let mut problems = noted.remove(&user.name).unwrap_or_default().problems;
        if time::now() - endpoint.moved.of(&user.name).last_overflow < OVERFLOW_LASTS {
            let sentence = "Agents are started with more moved folders than can be followed.".into();
            problems.push(Problem { agent: String::new(), sentence });
        }
        if !problems.is_empty() {
            by_user.insert(user.name, problems);
        }
    }
    Ok(by_user)
}

impl Endpoint {
    /// Reads what is new for these users. Gives those who have more than there was time for.
    pub fn follow_transcripts(&self, users: &[User]) -> Vec<User> {
        let _turn = self.state.take_turn("transcripts");
        let mut behind = Vec::new();
        let mut has_moved = false;
        for user in users {
            let followed = self.follow(user);
            if let Some(outcome) = self.report(&format!("transcripts of {}", user.name), followed) {
                has_moved |= outcome.has_moved;
                behind.extend(outcome.unread.behind_since.map(|_| user.clone()));
            }
        }
        self.report("moved folders", self.moved.save(&self.state));
        if has_moved {
            // At once, so that a folder is not reported as uncovered in the moment before it is hooked.
            self.tend_hooks();
        }
        // A call that a transcript showed may have reached its spool meanwhile.
        self.take_in_spools();
        behind
    }

    fn follow(&self, user: &User) -> Result<Outcome> {
        let in_force = self.in_force();
        let is_reading = in_force.policy.settings().read_transcripts && !in_force.is_missing();
        let agents: Vec<&str> =
            if is_reading { hookward_transcripts::agents().collect() } else { Vec::new() };
        let note = format!("{UNREAD}{}", user.name);
        let before: Unread = self.read(|store| store.note(&note))?.unwrap_or_default();
        let outcome = Turn::take(self, user, &self.person(user.id), &agents, &before)?;
        if outcome.unread != before {
            self.write(|writer| writer.set_note(&note, &outcome.unread))?;
        }
        Ok(outcome)
    }

    /// Judges and stores what a transcript or an export shows. Gives how many events were new.
    pub fn take_sightings(&self, person: &Person, source: Source, sightings: Vec<Sighting>) -> Result<usize> {
        let in_force = self.in_force();
        let mut machines = Machines::new(person.home.path.clone());
        let mut sightings = sightings.into_iter().filter(is_named).peekable();
        let mut added = 0;
        while sightings.peek().is_some() {
            let batch: Vec<Sighting> = sightings.by_ref().take(BATCH).collect();
            let machine_of = |sighting: &Sighting| match source {
                Source::Transcript => (Os::HOST, person.clone()),
                Source::Import => {
                    let (os, home) = machines.of(&sighting.event);
                    (os, with_home(person, home))
                }
            };
            let machines: Vec<(Os, Person)> = batch.iter().map(machine_of).collect();
            let mut calls = Vec::new();
            for (sighting, (os, person)) in batch.into_iter().zip(&machines) {
                let mut call =
                    Call::new(&in_force, person, &sighting.event.id, source.channel(), Capability::TooLate);
                call.os = *os;
                let witness = witness(&sighting);
                call.judge(Event { source_type: SourceType::Artifact, ..sighting.event }, witness, None);
                calls.push(call);
            }
            added +=
                self.record_with(|writer| calls.iter_mut().map(|call| call.record(writer)).sum())?.events;
            crate::let_hooks_in();
        }
        Ok(added)
    }
}

/// Where sightings come from.
#[derive(Clone, Copy)]
pub enum Source {
    Transcript,
    /// A file that a person named. It may be from any machine.
    Import,
}

impl Source {
    fn channel(self) -> Channel {
        let name = match self {
            Self::Transcript => "transcript",
            Self::Import => "import",
        };
        Channel { name: name.into(), is_hook: false }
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
