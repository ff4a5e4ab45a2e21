//! The spool service: it brings in the calls that were judged while no daemon answered.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use hookward_pipeline::Person;
use hookward_pipeline::spooled::SpooledCall;
use hookward_platform::users::{self, Id};
use hookward_store::intake::{Destination, Intake};
use hookward_store::{LateSource, Recorder};

use crate::calls::CallService;
use crate::health::{Health, Part};
use crate::policy::PolicyService;
use crate::state::{Role, State};
use crate::users::Users;

/// Only one round runs at a time. This pause lets a command's round in between those of the daemon's chore.
const BETWEEN_ROUNDS: Duration = Duration::from_millis(20);

pub struct SpoolService {
    intake: Intake,
    health: Arc<Health>,
}

/// The way from a spool's lines to the store.
pub struct Replay {
    pub state: State,
    pub role: Role,
    pub health: Arc<Health>,
    pub policy: Arc<PolicyService>,
    pub users: Arc<Users>,
    pub calls: Arc<CallService>,
}

impl SpoolService {
    pub fn new(replay: Replay, recorder: Arc<Recorder>) -> Self {
        let health = replay.health.clone();
        Self { intake: Intake::new(replay.state.layout.clone(), recorder, Arc::new(replay)), health }
    }

    pub fn recover_journals(&self) {
        self.health.note(Part::Spools, self.intake.recover_journals());
    }

    /// Gives whether it went well.
    pub fn round(&self) -> bool {
        self.health.note(Part::Spools, self.intake.round()).is_some()
    }

    /// Goes on until nothing that is worth the wait is left of that user's, or with `None` of anyone's.
    pub fn catch_up(&self, user: Option<Id>) {
        while self.round() && self.intake.is_worth_waiting(user) {
            std::thread::sleep(BETWEEN_ROUNDS);
        }
    }

    /// Goes on until nothing waits, however long that takes. Only the daemon's own chore can afford it.
    pub fn drain(&self) {
        while self.round() && self.intake.has_backlog() {
            std::thread::sleep(BETWEEN_ROUNDS);
        }
    }

    /// Whether hook calls of this user may be about to come out of their spool.
    pub fn has_calls_waiting(&self, user: &str) -> bool {
        users::by_name(user).is_some_and(|user| self.intake.has_calls_waiting(user.id))
    }
}

impl Destination for Replay {
    fn store(&self, owner: Id, spooled: Vec<SpooledCall>) -> Result<()> {
        let in_force = self.policy.in_force();
        let senders: Vec<Person> = spooled.iter().map(|call| self.sender(call, owner)).collect();
        for (call, sender) in spooled.iter().zip(&senders) {
            self.users.moved.notice(&sender.name, &call.folder_variables);
        }
        // A command that takes in spools may end before any transcript is read.
        if self.role == Role::Command {
            self.health.note(Part::MovedFolders, self.users.moved.save());
        }
        let calls = spooled.into_iter().zip(&senders).map(|(call, sender)| call.revive(&in_force, sender));
        self.calls.record_late(calls.collect(), LateSource::Spool).map(drop)
    }

    fn name_of(&self, owner: Id) -> String {
        self.users.person(owner).name.clone()
    }
}

impl Replay {
    /// A line is its file's owner's. Only the daemon's own spool and journal hold other users' calls.
    fn sender(&self, call: &SpooledCall, owner: Id) -> Person {
        let person = Person::clone(&self.users.person(owner));
        let is_daemons = self.state.layout.machine && owner == users::current().id;
        if !is_daemons || call.user.is_empty() || call.user == person.name {
            return person;
        }
        match users::by_name(&call.user) {
            Some(user) => Person::clone(&self.users.person(user.id)),
            // It is an account that is gone, or a bare number.
            None => Person { name: call.user.clone(), ..person },
        }
    }
}
