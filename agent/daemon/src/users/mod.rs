//! The machine's users: who they are to the pipeline, and how work is done in their homes.

pub mod children;
pub mod moved;
mod transcript_changes;
pub mod watch;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hookward_events::DigestKey;
use hookward_pipeline::{Home, Person};
use hookward_platform::users::{self, Id, User};
use hookward_platform::{files, random};

use self::moved::MovedFolders;
use crate::identity::DeviceIdentity;
use crate::lock;
use crate::state::State;

pub struct Users {
    state: State,
    identity: Arc<DeviceIdentity>,
    known: Mutex<HashMap<Id, Arc<Person>>>,
    pub moved: MovedFolders,
}

impl Users {
    pub(crate) fn new(state: State, identity: Arc<DeviceIdentity>) -> Self {
        Self { moved: MovedFolders::load(state.clone()), state, identity, known: Mutex::default() }
    }

    /// Whose agents this install looks after.
    pub fn all(&self) -> Vec<User> {
        if self.state.layout.machine { users::people() } else { vec![users::current()] }
    }

    /// Looked up once, since a directory may be slow to answer.
    pub fn person(&self, id: Id) -> Arc<Person> {
        if let Some(person) = lock(&self.known).get(&id) {
            return person.clone();
        }
        let person = Arc::new(self.look_up(&users::by_id(id)));
        lock(&self.known).insert(id, person.clone());
        person
    }

    /// Looks everyone up again, which also gives each their key before their first call.
    pub fn refresh(&self) {
        let known = self.all().iter().map(|user| (user.id, Arc::new(self.look_up(user)))).collect();
        *lock(&self.known) = known;
    }

    /// Also leaves the user's key where their fallback can read it.
    fn look_up(&self, user: &User) -> Person {
        let Ok(identity) = self.identity.get() else { return person_without_daemon(&self.state, user) };
        let key = identity.key_of(user.id);
        if saved_key(&self.state, user).is_none_or(|saved| saved.0 != key.0)
            && let Err(cause) = files::write_for(user, self.state.user_key(user.id), key.0)
        {
            log::warn!("cannot save the digest key of {}: {cause}", user.name);
        }
        Person { name: user.name.clone(), home: home_of(&self.state, user), key, key_is_shared: true }
    }
}

/// For the fallback, which may run before any daemon has given this user a key.
pub(crate) fn person_without_daemon(state: &State, user: &User) -> Person {
    let saved = saved_key(state, user);
    Person {
        name: user.name.clone(),
        home: home_of(state, user),
        key_is_shared: saved.is_some(),
        key: saved.unwrap_or_else(|| DigestKey(random::bytes())),
    }
}

fn saved_key(state: &State, user: &User) -> Option<DigestKey> {
    files::read_bounded(state.user_key(user.id), 32).ok()?.try_into().ok().map(DigestKey)
}

/// An install for one user goes by their `HOME`, as their agents do. Under a machine install, no variable of theirs
/// changes which paths the rules take for `~`.
pub(crate) fn home_of(state: &State, user: &User) -> Home {
    let is_own_install = !state.layout.machine && user.id == users::current().id;
    let home = match std::env::home_dir() {
        Some(home) if is_own_install && home.is_absolute() => home,
        _ => user.home.clone(),
    };
    let other_name = users::other_name_of_home(&home).unwrap_or_default();
    Home { path: files::slashed(home), other_name: files::slashed(other_name) }
}
