//! The device as one value: its settings, policy and store. The daemon holds one for as long as it runs; with no
//! daemon, a command opens one for itself.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use hookward_events::{Event, Record, time};
use hookward_platform::{random, users};
use hookward_relay::message::{Request, Response};
use hookward_store::{Store, Tally, Writer};
use hookward_wire::device::RefusedBundle;
use serde::{Deserialize, Serialize};

use crate::call::{self, Added, Call};
use crate::coverage::Latencies;
use crate::hook::Hook;
use crate::hooks::Repairs;
use crate::identity::{Facts, Identity, Person};
use crate::inputs::mcp::Inventory;
use crate::policy::InForce;
use crate::settings::{Found, Settings};
use crate::state::{PRIVATE, PUBLIC, Saved, State};
use crate::{lock, spool};

/// The last settings that were valid.
impl Saved for Settings {
    const FILE: &str = "settings.json";
    const MODE: u32 = PRIVATE;
}

/// How things last went. Any user may read it, with or without a daemon.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Health {
    pub last_sync: Option<String>,
    /// How far the console's clock is ahead of ours.
    pub clock_skew_ms: i64,
    pub bundle_verified: bool,
    pub refused_bundle: Option<RefusedBundle>,
    /// What is wrong now, by the part that it is wrong with.
    pub errors: BTreeMap<String, String>,
}

impl Saved for Health {
    const FILE: &str = "health.json";
    const MODE: u32 = PUBLIC;
}

pub struct Endpoint {
    pub state: State,
    /// Whether this is the daemon, which alone installs and repairs hooks.
    pub is_daemon: bool,
    pub identity: Mutex<Identity>,
    pub latencies: Latencies,
    pub inventory: Inventory,
    /// The long poll that the last heartbeat's reply invited.
    pub invitation: Mutex<Option<crate::sync::Invitation>>,
    /// The releases that the last heartbeat's reply offered.
    pub offers: Mutex<Option<Vec<hookward_wire::release::Offer>>>,
    pub repairs: Mutex<Repairs>,
    /// Tells this run of the daemon from that of a clone. Empty without a daemon.
    pub run_id: String,
    /// Held while spools are taken in.
    pub intake: Mutex<()>,
    /// Set when a finding is stored, so that it need not wait for the next heartbeat.
    pub has_news: AtomicBool,
    /// Set when the policy or the settings change, until the hooks have been brought in line.
    pub hooks_are_stale: AtomicBool,
    reloading: Mutex<()>,
    settings: Mutex<Arc<Settings>>,
    in_force: Mutex<Arc<InForce>>,
    health: Mutex<Health>,
    people: Mutex<HashMap<users::Id, Arc<Person>>>,
    /// `None` until it opens, and after it was found damaged. Calls are judged all the same.
    store: Mutex<Option<Store>>,
    unflushed: AtomicBool,
    /// Calls that neither the store nor the spool would take, until the store can count them.
    uncounted_losses: AtomicU64,
}

impl Endpoint {
    /// Never fails for a state that cannot be written: a deny does not depend on the disk.
    pub fn open(state: State, is_daemon: bool) -> Result<Self> {
        let prepared = state.prepare().and_then(|()| Identity::load_or_create(&state));
        let (identity, fault) = match prepared {
            Ok(identity) => (identity, None),
            Err(error) if is_daemon => (Identity::generate(), Some(format!("{error:#}"))),
            Err(error) => return Err(error),
        };
        let endpoint = Self {
            is_daemon,
            identity: Mutex::new(identity),
            latencies: Latencies::default(),
            inventory: Inventory::default(),
            invitation: Mutex::default(),
            offers: Mutex::default(),
            repairs: Mutex::default(),
            run_id: if is_daemon { random::hex(8) } else { String::new() },
            intake: Mutex::default(),
            reloading: Mutex::default(),
            has_news: AtomicBool::new(false),
            hooks_are_stale: AtomicBool::new(true),
            settings: Mutex::new(Arc::new(state.load().ok().flatten().unwrap_or_default())),
            in_force: Mutex::new(Arc::new(InForce::missing()?)),
            health: Mutex::new(state.load().ok().flatten().unwrap_or_default()),
            people: Mutex::default(),
            store: Mutex::default(),
            unflushed: AtomicBool::new(false),
            uncounted_losses: AtomicU64::new(0),
            state,
        };
        endpoint.set_error("state", fault);
        endpoint.reload();
        Ok(endpoint)
    }

    pub fn settings(&self) -> Arc<Settings> {
        lock(&self.settings).clone()
    }

    pub fn in_force(&self) -> Arc<InForce> {
        lock(&self.in_force).clone()
    }

    pub fn facts(&self) -> Facts {
        let enrolment = lock(&self.identity).enrolment.clone();
        Facts::new(&self.settings(), enrolment.map(|enrolment| enrolment.device_id).unwrap_or_default())
    }

    /// Reads the settings and the policy again. Whichever is now wrong stays as it last was, and is reported.
    pub fn reload(&self) {
        let _alone = lock(&self.reloading);
        let fault = match Settings::read(&self.state) {
            Ok(Some(Found { settings, warning, .. })) => {
                *lock(&self.settings) = Arc::new(settings);
                warning
            }
            Ok(None) if *self.settings() == Settings::default() => None,
            Ok(None) => Some("the device's settings are gone. The last good settings stay in force".into()),
            Err(error) => Some(format!("{error:#}. The last good settings stay in force")),
        };
        self.set_error("settings", fault);
        let (device, old) = (self.facts().device(), self.in_force());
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
            Err(error) => self.set_error("policy", Some(format!("{error:#}"))),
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

    /// Writes again whatever the fallback needs and has been lost or damaged.
    pub fn save_policy(&self) {
        let _alone = lock(&self.reloading);
        self.save_files();
    }

    fn save_files(&self) {
        let save = || {
            self.state.prepare()?;
            self.in_force().save(&self.state)?;
            self.state.save(&self.facts())?;
            self.state.save(&*self.settings())
        };
        self.report("saving", save());
    }

    pub fn health(&self) -> Health {
        lock(&self.health).clone()
    }

    pub fn update_health(&self, change: impl FnOnce(&mut Health)) {
        let mut health = lock(&self.health);
        let before = health.clone();
        change(&mut health);
        if *health != before {
            // Where this fails, saving the policy has failed too, and the heartbeat says so.
            let _ = self.state.save(&*health);
        }
    }

    /// Says what is wrong with one part, or that nothing is. A fault is logged when it starts, not while it lasts.
    pub fn set_error(&self, part: &str, fault: Option<String>) {
        self.update_health(|health| match fault {
            Some(fault) => {
                let fault = hookward_events::scrub(&fault).into_owned();
                if health.errors.insert(part.to_owned(), fault.clone()).is_none_or(|old| old != fault)
                    && self.is_daemon
                {
                    log::error!("{fault}");
                }
            }
            None => drop(health.errors.remove(part)),
        });
    }

    pub fn report<T>(&self, part: &str, result: Result<T>) -> Option<T> {
        self.set_error(part, result.as_ref().err().map(|error| format!("{error:#}")));
        result.ok()
    }

    /// Looked up once, since a directory may be slow to answer.
    pub fn person(&self, id: users::Id) -> Arc<Person> {
        if let Some(person) = lock(&self.people).get(&id) {
            return person.clone();
        }
        let identity = lock(&self.identity).clone();
        let person = Arc::new(identity.person(&self.state, &users::by_id(id)));
        lock(&self.people).insert(id, person.clone());
        person
    }

    /// Looks everyone up again, which also gives each their key before their first call.
    pub fn meet_people(&self) {
        let identity = lock(&self.identity).clone();
        let known =
            self.users().into_iter().map(|user| (user.id, Arc::new(identity.person(&self.state, &user))));
        let known = known.collect();
        *lock(&self.people) = known;
    }

    /// Whose agents this install looks after.
    pub fn users(&self) -> Vec<users::User> {
        if self.state.0.machine { users::people() } else { vec![users::current()] }
    }

    fn with_store<T>(&self, work: impl FnOnce(&mut Store) -> hookward_store::Result<T>) -> Result<T> {
        let mut slot = lock(&self.store);
        let attempt = |slot: &mut Option<Store>| {
            let store = match slot {
                Some(store) => store,
                None => slot.insert(self.open_store()?),
            };
            work(store)
        };
        attempt(&mut slot)
            .inspect_err(|error| self.set_aside_if_damaged(&mut slot, error))
            .map_err(Into::into)
    }

    fn open_store(&self) -> hookward_store::Result<Store> {
        let store = Store::open(&self.state.store()).or_else(|error| {
            self.set_aside_if_damaged(&mut None, &error);
            if error.is_damage() { Store::open(&self.state.store()) } else { Err(error) }
        })?;
        if self.is_daemon {
            store.leave_checkpoints_to_others()?;
        }
        Ok(store)
    }

    fn set_aside_if_damaged(&self, slot: &mut Option<Store>, error: &hookward_store::Error) {
        if error.is_damage() {
            *slot = None;
            match Store::set_aside(&self.state.store()) {
                Ok(aside) => {
                    log::error!("{error}. It is kept as {}, and a new store starts", aside.display())
                }
                Err(cause) => log::error!("{error}, and it cannot be set aside: {cause}"),
            }
        }
    }

    /// On a connection of its own, so that no hook waits.
    pub fn read<T>(&self, work: impl FnOnce(&Store) -> hookward_store::Result<T>) -> Result<T> {
        self.with_store(|_| Ok(()))?;
        let result = Store::open(&self.state.store()).and_then(|store| work(&store));
        result
            .inspect_err(|error| self.set_aside_if_damaged(&mut lock(&self.store), error))
            .map_err(Into::into)
    }

    pub fn write<T>(&self, work: impl FnOnce(&mut Writer) -> hookward_store::Result<T>) -> Result<T> {
        let value = self.with_store(|store| store.write(work))?;
        self.unflushed.store(true, Ordering::Relaxed);
        Ok(value)
    }

    /// [`Self::write`] for work that adds records.
    pub fn record_with(
        &self,
        work: impl FnOnce(&mut Writer) -> hookward_store::Result<Added>,
    ) -> Result<Added> {
        let added = self.write(work)?;
        self.has_news.fetch_or(added.findings > 0, Ordering::Relaxed);
        Ok(added)
    }

    pub fn forget(&self, session_id: &str) -> Result<usize> {
        self.with_store(|store| store.forget(None, session_id))
    }

    /// Makes what was stored survive a power cut, and keeps the log short.
    pub fn flush(&self) -> Result<()> {
        /// Past this length the log is only ever appended to while hooks keep coming, so they wait for its end.
        const LONG_LOG_PAGES: i64 = 8192;
        let lost = self.uncounted_losses.load(Ordering::Relaxed);
        if !self.unflushed.load(Ordering::Relaxed) && lost == 0 {
            return Ok(());
        }
        let tally =
            Tally { losses: lost as i64, last_loss: if lost > 0 { i64::MAX } else { 0 }, ..Tally::default() };
        self.write(|writer| writer.tally("", "", &tally).and_then(|()| writer.pin_head()))?;
        self.uncounted_losses.fetch_sub(lost, Ordering::Relaxed);
        self.unflushed.store(false, Ordering::Relaxed);
        if self.read(|store| store.flush().and_then(|()| store.checkpoint()))? > LONG_LOG_PAGES {
            self.with_store(|store| store.checkpoint())?;
        }
        Ok(())
    }

    /// Judges and stores a hook's call. `None` if there is no policy to judge by: the relay then applies `on_error`.
    pub fn answer_hook(&self, request: &Request, caller: users::Id) -> Option<Response> {
        let start = std::time::Instant::now();
        let (in_force, person) = (self.in_force(), self.person(caller));
        if in_force.is_missing() {
            return None;
        }
        let mut hook = Hook::judge(request, &in_force, &person);
        self.keep(&mut hook.call);
        if let Some(sighting) = hook.call.sightings.first() {
            self.latencies.add(&person.name, &sighting.event.source_agent, start.elapsed());
        }
        Some(hook.response())
    }

    /// Stores a call whose caller is waiting for the verdict, which no failure here may change.
    pub fn keep(&self, call: &mut Call) {
        if self.record_with(|writer| call.record(writer)).is_err() {
            // The next flush meets the same fault, and reports it.
            self.unflushed.store(true, Ordering::Relaxed);
            if call.person.name.is_empty() || spool::write(&self.state, call).is_err() {
                self.uncounted_losses.fetch_add(1, Ordering::Relaxed);
            }
        }
    }

    /// Raises a finding about the device itself, such as a hook that was removed.
    pub fn raise(&self, rule_id: &str, title: &str, message: &str, about: Event) -> Result<()> {
        let in_force = self.in_force();
        let mut finding =
            call::notice(rule_id, title, message, &Event { timestamp: time::format(time::now()), ..about });
        finding.id = call::finding_id(&[&random::hex(16)]);
        (finding.bundle_serial, finding.event_ids) = (in_force.policy.serial(), Vec::new());
        let (user, agent) = (finding.user.clone(), finding.source_agent.clone());
        let record =
            in_force.redactor(&self.person(users::current().id)).record(Record::Finding(finding.into()));
        self.record_with(|writer| {
            writer.tally(&user, &agent, &Tally { records: 1, ..Tally::default() })?;
            Ok(Added { events: 0, findings: writer.append(&record, false)?.into() })
        })
        .map(drop)
        .with_context(|| format!("cannot record that {message}"))
    }
}
