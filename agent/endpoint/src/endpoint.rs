//! The device as one value: its identity, settings and policy. The daemon holds one for as long as it runs; with no
//! daemon, a command opens one for itself.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_platform::{random, users};

use crate::coverage::{Alarms, Latencies};
use crate::follow::moved::Moved;
use crate::health::Health;
use crate::hooks::Repairs;
use crate::identity::{Facts, Identity, Person};
use crate::inputs::mcp::Inventory;
use crate::intake::Intake;
use crate::policy::InForce;
use crate::recorder::Recorder;
use crate::settings::settling::{PARTIAL_WAIT, SettingsInForce};
use crate::settings::{Settings, sources};
use crate::state::{self, PRIVATE, Saved, State};
use crate::sync::Inbox;
use crate::{lock, probation};

/// The part of [`Health`] that fails while the state folder cannot be written.
pub const SAVING: &str = "saving";

/// The last settings that were valid.
impl Saved for Settings {
    const FILE: &str = "settings.json";
    const MODE: u32 = PRIVATE;
}

pub struct Endpoint {
    pub state: State,
    /// Whether this is the daemon, which alone installs and repairs hooks.
    pub is_daemon: bool,
    pub latencies: Latencies,
    pub alarms: Mutex<Alarms>,
    pub moved: Moved,
    pub inventory: Inventory,
    pub inbox: Mutex<Inbox>,
    pub repairs: Mutex<Repairs>,
    /// Tells this run of the daemon from that of a clone. Empty without a daemon.
    pub run_id: String,
    pub intake: Intake,
    pub recorder: Recorder,
    pub health: Mutex<Health>,
    /// Set when a finding is stored, so that it need not wait for the next heartbeat.
    pub has_news: AtomicBool,
    /// Set when the policy or the settings change, until the hooks have been brought in line.
    pub hooks_are_stale: AtomicBool,
    reloading: Mutex<()>,
    settings: Mutex<SettingsInForce>,
    in_force: Mutex<Arc<InForce>>,
    identity: Mutex<Option<Identity>>,
    people: Mutex<HashMap<users::Id, Arc<Person>>>,
}

impl Endpoint {
    /// The daemon never fails for a state that cannot be written: a deny does not depend on the disk.
    pub fn open(state: State, is_daemon: bool) -> Result<Self> {
        let identity = match state.prepare().and_then(|()| Identity::load_or_create(&state)) {
            Err(error) if !is_daemon => return Err(error),
            identity => identity.ok(),
        };
        let endpoint = Self {
            is_daemon,
            identity: Mutex::new(identity),
            latencies: Latencies::default(),
            alarms: Mutex::new(state.load().ok().flatten().unwrap_or_default()),
            moved: Moved::load(&state),
            inventory: Inventory::default(),
            inbox: Mutex::default(),
            repairs: Mutex::default(),
            run_id: if is_daemon { random::hex(8) } else { String::new() },
            intake: Intake::default(),
            recorder: Recorder::default(),
            reloading: Mutex::default(),
            has_news: AtomicBool::new(false),
            hooks_are_stale: AtomicBool::new(true),
            settings: Mutex::new(SettingsInForce::new(
                state.load().ok().flatten().unwrap_or_default(),
                state.load().ok().flatten().unwrap_or_default(),
            )),
            in_force: Mutex::new(Arc::new(InForce::missing()?)),
            health: Mutex::new(state.load().ok().flatten().unwrap_or_default()),
            people: Mutex::default(),
            state,
        };
        endpoint.reload();
        Ok(endpoint)
    }

    pub fn settings(&self) -> Arc<Settings> {
        lock(&self.settings).settings.clone()
    }

    pub fn in_force(&self) -> Arc<InForce> {
        lock(&self.in_force).clone()
    }

    pub fn facts(&self) -> Facts {
        let enrolment = self.identity().ok().and_then(|identity| identity.enrolment);
        Facts::new(&self.settings(), enrolment.map(|enrolment| enrolment.device_id).unwrap_or_default())
    }

    /// Reads the settings and the policy again. Whichever is now wrong stays as it last was, and is reported.
    pub fn reload(&self) {
        let _alone = lock(&self.reloading);
        let reading = Settings::read(&self.state);
        let still_for = sources::still_for(&self.state);
        let fault = lock(&self.settings).take(reading, still_for, Instant::now());
        self.set_error("settings", fault);
        let device = self.facts().device();
        let old = self.in_force();
        let loaded = match (InForce::load(&self.state, &device), old.bundle()) {
            // The saved bundle was damaged or removed, or the one in force could not be written over it.
            (saved, Some(bundle))
                if !saved.as_ref().is_ok_and(|saved| self.may_follow(saved, bundle.serial())) =>
            {
                InForce::from_bundle(bundle.clone(), &device)
            }
            (saved, _) => saved,
        };
        match loaded {
            Ok(in_force) => self.put_in_force(in_force),
            Err(error) => {
                self.set_error("policy", Some(format!("{error:#}")));
                self.save_files();
            }
        }
    }

    /// How long until changed settings have settled; `None` if no change is waiting.
    pub fn settings_wait_left(&self) -> Option<Duration> {
        lock(&self.settings).wait_left(Instant::now())
    }

    /// [`Self::reload`] for a person who may have just edited the settings, and expects the edit to count.
    pub fn reload_when_settled(&self) {
        self.reload();
        if let Some(wait) = self.settings_wait_left().filter(|wait| *wait <= PARTIAL_WAIT) {
            std::thread::sleep(wait);
            self.reload();
        }
    }

    fn may_follow(&self, saved: &InForce, serial: u64) -> bool {
        saved.policy.serial() == serial || (saved.policy.serial() > serial && self.is_verified(saved))
    }

    fn is_verified(&self, in_force: &InForce) -> bool {
        in_force
            .bundle()
            .zip(self.settings().trust().ok())
            .is_some_and(|(bundle, trust)| bundle.is_trusted_by(&trust))
    }

    /// Puts a newly verified bundle in force.
    pub fn adopt(&self, in_force: InForce) {
        let _alone = lock(&self.reloading);
        self.put_in_force(in_force);
    }

    fn put_in_force(&self, in_force: InForce) {
        self.set_error("policy", in_force.fault.clone());
        let verified = self.is_verified(&in_force);
        *lock(&self.in_force) = Arc::new(in_force);
        self.save_files();
        self.update_health(|health| health.bundle_verified = verified);
        self.hooks_are_stale.store(true, Ordering::Relaxed);
    }

    /// Writes again whatever the fallback needs and has been lost or damaged, or could not be written.
    pub fn save_policy(&self) {
        let _alone = lock(&self.reloading);
        self.save_files();
    }

    fn save_files(&self) {
        let save = || {
            self.state.prepare()?;
            self.identity()?;
            let in_force = self.in_force();
            if probation::may_save(&in_force, &self.state) {
                in_force.save(&self.state)?;
            }
            if in_force.is_missing() && self.settings().report_only {
                // The replies would keep the last policy's `on_error`, which may be to deny.
                state::write_if_changed(&self.state.0.replies(), b"", state::PUBLIC)?;
            }
            self.state.save(&self.facts())?;
            let given = lock(&self.settings).given.clone();
            self.state.save(&given)?;
            self.state.save(&*self.settings())
        };
        self.report(SAVING, save());
    }

    /// Read when first needed, and made if there is none. A disk that fails never leads to a second identity.
    pub fn identity(&self) -> Result<Identity> {
        let mut known = lock(&self.identity);
        match &*known {
            Some(identity) => Ok(identity.clone()),
            None => Ok(known.insert(Identity::load_or_create(&self.state)?).clone()),
        }
    }

    pub fn set_identity(&self, identity: Identity) -> Result<()> {
        self.state.save(&identity)?;
        *lock(&self.identity) = Some(identity);
        Ok(())
    }

    fn meet(&self, user: &users::User) -> Arc<Person> {
        Arc::new(match self.identity() {
            Ok(identity) => identity.person(&self.state, user),
            Err(_) => Person::without_daemon(&self.state, user),
        })
    }

    /// Looked up once, since a directory may be slow to answer.
    pub fn person(&self, id: users::Id) -> Arc<Person> {
        if let Some(person) = lock(&self.people).get(&id) {
            return person.clone();
        }
        let person = self.meet(&users::by_id(id));
        lock(&self.people).insert(id, person.clone());
        person
    }

    /// Looks everyone up again, which also gives each their key before their first call.
    pub fn meet_people(&self) {
        let known = self.users().iter().map(|user| (user.id, self.meet(user))).collect();
        *lock(&self.people) = known;
    }

    /// Whose agents this install looks after.
    pub fn users(&self) -> Vec<users::User> {
        if self.state.0.machine { users::people() } else { vec![users::current()] }
    }
}
