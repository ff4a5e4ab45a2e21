//! The daemon's jobs with the console. Each has a thread, and runs when the [`Agenda`] says.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use anyhow::Result;
use hookward_client::{Console, retry_after};
use hookward_store::Lane;

use super::agenda::{Agenda, SyncJob};
use super::pacing::Pacing;
use super::pull::RefusedBefore;
use super::requests::Waiting;
use super::service::SyncService;
use super::upload::Sent;
use crate::health::Part;
use crate::lock;
use crate::retention::Retention;
use crate::settings::Settings;

/// The work of one thread, which is called about once a second.
pub type Chore = fn(&Schedule);

pub const CHORES: [(&str, Chore); 7] = [
    ("heartbeat", Schedule::heartbeat),
    ("pull", Schedule::pull),
    ("news", Schedule::wait_for_news),
    ("trial", Schedule::trial),
    ("hunt", Schedule::hunt),
    ("requests", Schedule::requests),
    ("upload", Schedule::upload),
];

/// What the threads share. New settings replace it, so that a job which began under the old ones changes nothing.
pub struct Schedule {
    sync: Arc<SyncService>,
    retention: Arc<Retention>,
    settings: Arc<Settings>,
    /// Made when first needed.
    console: Mutex<Option<Console>>,
    agenda: Mutex<Agenda>,
    pacing: Mutex<Pacing>,
    /// The lanes, in the order of their next turns.
    lanes: Mutex<[Lane; Lane::ALL.len()]>,
    has_pulled: AtomicBool,
    /// Set when a new bundle is in force, until the hooks have been brought in line for the heartbeat that says so.
    has_new_bundle: AtomicBool,
}

pub struct CurrentSchedule {
    sync: Arc<SyncService>,
    retention: Arc<Retention>,
    current: Mutex<Option<Arc<Schedule>>>,
}

impl CurrentSchedule {
    pub fn new(sync: Arc<SyncService>, retention: Arc<Retention>) -> Self {
        Self { sync, retention, current: Mutex::default() }
    }

    pub fn get(&self) -> Arc<Schedule> {
        let settings = self.sync.link.policy.settings();
        let mut current = lock(&self.current);
        current.take_if(|schedule| schedule.settings != settings);
        let start = || Arc::new(Schedule::new(self.sync.clone(), self.retention.clone(), settings));
        current.get_or_insert_with(start).clone()
    }
}

impl Schedule {
    fn new(sync: Arc<SyncService>, retention: Arc<Retention>, settings: Arc<Settings>) -> Self {
        Self {
            sync,
            retention,
            settings,
            console: Mutex::default(),
            agenda: Mutex::new(Agenda::new(Instant::now())),
            pacing: Mutex::new(Pacing::new()),
            lanes: Mutex::new(Lane::ALL),
            has_pulled: AtomicBool::new(false),
            has_new_bundle: AtomicBool::new(false),
        }
    }

    fn agenda(&self) -> MutexGuard<'_, Agenda> {
        lock(&self.agenda)
    }

    fn finish(&self, job: SyncJob, outcome: &Result<()>) {
        let interval_seconds = lock(&self.sync.inbox).interval_seconds();
        let mut agenda = self.agenda();
        agenda.set_interval(interval_seconds);
        match outcome {
            Ok(()) => agenda.succeeded(job, Instant::now()),
            Err(error) => agenda.failed(job, retry_after(error), Instant::now()),
        }
    }

    /// The console, once the heartbeat's thread has enrolled the device with it.
    fn enrolled_console(&self) -> Option<Console> {
        lock(&self.console).clone().filter(|console| self.sync.link.is_enrolled_with(console))
    }

    /// The console, if `job` is to run now.
    fn begin(&self, job: SyncJob) -> Option<Console> {
        let console = self.enrolled_console()?;
        self.agenda().begin(job, Instant::now()).then_some(console)
    }

    fn heartbeat(&self) {
        if !self.agenda().begin(SyncJob::Heartbeat, Instant::now()) {
            return;
        }
        if self.has_new_bundle.swap(false, Ordering::Relaxed) {
            self.sync.heartbeats.agents.follow_policy();
        }
        self.finish(SyncJob::Heartbeat, &self.send_heartbeat());
        self.retention.apply();
    }

    fn send_heartbeat(&self) -> Result<()> {
        // After a failure the certificates are read again: the missing root may have been delivered since.
        if lock(&self.console).is_none() || self.sync.link.health.has_error(Part::Heartbeat) {
            let console = self.sync.link.connect()?;
            *lock(&self.console) = console;
        }
        let console = lock(&self.console).clone();
        console.map_or(Ok(()), |console| self.sync.heartbeats.send(&console))
    }

    fn pull(&self) {
        let Some(console) = self.begin(SyncJob::Pull) else { return };
        let serial_before = self.sync.bundle_serial();
        let refused_before = self.sync.link.health.report().refused_bundle;
        // New settings may trust a bundle that the old ones refused.
        let has_pulled = self.has_pulled.load(Ordering::Relaxed);
        let pulled = self
            .sync
            .puller
            .pull(&console, if has_pulled { RefusedBefore::Skip } else { RefusedBefore::FetchAgain });
        self.finish(SyncJob::Pull, &pulled);
        if pulled.is_ok() {
            self.has_pulled.store(true, Ordering::Relaxed);
            self.agenda().hurry(SyncJob::Trial, Instant::now());
            self.agenda().hurry(SyncJob::Hunt, Instant::now());
        }
        let has_new_bundle = self.sync.bundle_serial() != serial_before;
        self.has_new_bundle.fetch_or(has_new_bundle, Ordering::Relaxed);
        if has_new_bundle || self.sync.link.health.report().refused_bundle != refused_before {
            self.agenda().hurry(SyncJob::Heartbeat, Instant::now());
        }
    }

    fn wait_for_news(&self) {
        let Some(console) = self.enrolled_console() else { return };
        if self.sync.puller.wait_for_news(&console) {
            // The first release's console tells its news only in reply to a heartbeat.
            let next = if self.sync.puller.ask_directions(&console).is_ok() {
                SyncJob::Pull
            } else {
                SyncJob::Heartbeat
            };
            self.agenda().hurry(next, Instant::now());
        }
    }

    fn trial(&self) {
        if let Some(console) = self.begin(SyncJob::Trial) {
            self.sync.trials.run(&console);
            self.finish(SyncJob::Trial, &Ok(()));
        }
    }

    fn hunt(&self) {
        if let Some(console) = self.begin(SyncJob::Hunt) {
            self.finish(SyncJob::Hunt, &self.sync.hunter.run(&console));
        }
    }

    /// It has a long poll of its own, since a large fleet's console has no room for every device to wait for news.
    fn requests(&self) {
        self.agenda().hurry(SyncJob::Requests, Instant::now());
        if let Some(console) = self.begin(SyncJob::Requests) {
            self.finish(SyncJob::Requests, &self.sync.requests.follow(&console, Waiting::ForNews));
        }
    }

    /// Sends at most one upload.
    fn upload(&self) {
        if self.sync.uploader.recorder.take_news() {
            self.agenda().hurry(SyncJob::Upload(Lane::New), Instant::now());
        }
        let mut lanes = lock(&self.lanes);
        for _ in Lane::ALL {
            let lane = lanes[0];
            lanes.rotate_left(1);
            let job = SyncJob::Upload(lane);
            let Some(console) = self.begin(job) else { continue };
            let sent = self
                .sync
                .uploader
                .queue_what_is_owed(&console)
                .and_then(|()| self.sync.uploader.send_next(&console, &mut lock(&self.pacing), lane));
            let mut agenda = self.agenda();
            let now = Instant::now();
            match sent {
                Ok(Sent::Nothing) => {
                    agenda.succeeded(job, now);
                    continue;
                }
                Ok(Sent::Delivered(_)) => {
                    agenda.succeeded(job, now);
                    agenda.hurry(job, now);
                }
                Ok(Sent::Refused(error)) => agenda.upload_was_refused(lane, retry_after(&error), now),
                Err(error) => agenda.uploads_failed(retry_after(&error), now),
            }
            return;
        }
    }
}
