//! The daemon's jobs with the console. Each has a thread, and runs when the [`Agenda`] says.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use anyhow::Result;
use hookward_client::{Console, retry_after};
use hookward_store::Lane;

use super::agenda::{Agenda, Job};
use crate::endpoint::Endpoint;
use crate::lock;
use crate::settings::Settings;
use crate::sync::{RefusedBefore, Sent, Uploader};

/// The work of one thread, which is called about once a second.
pub type Chore = fn(&Reporting, &Endpoint);

pub const CHORES: [(&str, Chore); 5] = [
    ("heartbeat", Reporting::heartbeat),
    ("pull", Reporting::pull),
    ("news", Reporting::wait_for_news),
    ("trial", Reporting::trial),
    ("upload", Reporting::upload),
];

/// What the threads share. New settings replace it, so that a job which began under the old ones changes nothing.
pub struct Reporting {
    settings: Arc<Settings>,
    /// Made when first needed.
    console: Mutex<Option<Console>>,
    agenda: Mutex<Agenda>,
    uploader: Mutex<Uploader>,
    /// The lanes, in the order of their next turns.
    lanes: Mutex<[Lane; Lane::ALL.len()]>,
    has_pulled: AtomicBool,
    /// Set when a new bundle is in force, until the hooks have been brought in line for the heartbeat that says so.
    has_new_bundle: AtomicBool,
}

#[derive(Default)]
pub struct CurrentReporting(Mutex<Option<Arc<Reporting>>>);

impl CurrentReporting {
    pub fn for_settings(&self, settings: Arc<Settings>) -> Arc<Reporting> {
        let mut current = lock(&self.0);
        current.take_if(|reporting| reporting.settings != settings);
        current.get_or_insert_with(|| Arc::new(Reporting::new(settings))).clone()
    }
}

impl Reporting {
    fn new(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            console: Mutex::default(),
            agenda: Mutex::new(Agenda::new(Instant::now())),
            uploader: Mutex::new(Uploader::new()),
            lanes: Mutex::new(Lane::ALL),
            has_pulled: AtomicBool::new(false),
            has_new_bundle: AtomicBool::new(false),
        }
    }

    fn agenda(&self) -> MutexGuard<'_, Agenda> {
        lock(&self.agenda)
    }

    fn finish(&self, job: Job, outcome: &Result<()>, endpoint: &Endpoint) {
        let interval_seconds = lock(&endpoint.inbox).interval_seconds();
        let mut agenda = self.agenda();
        agenda.set_interval(interval_seconds);
        match outcome {
            Ok(()) => agenda.succeeded(job, Instant::now()),
            Err(error) => agenda.failed(job, retry_after(error), Instant::now()),
        }
    }

    /// The console, once the heartbeat's thread has enrolled the device with it.
    fn enrolled_console(&self, endpoint: &Endpoint) -> Option<Console> {
        lock(&self.console).clone().filter(|console| endpoint.is_enrolled_with(console))
    }

    /// The console, if `job` is to run now.
    fn begin(&self, job: Job, endpoint: &Endpoint) -> Option<Console> {
        let console = self.enrolled_console(endpoint)?;
        self.agenda().begin(job, Instant::now()).then_some(console)
    }

    fn heartbeat(&self, endpoint: &Endpoint) {
        if !self.agenda().begin(Job::Heartbeat, Instant::now()) {
            return;
        }
        if self.has_new_bundle.swap(false, Ordering::Relaxed) {
            endpoint.tend_hooks();
        }
        self.finish(Job::Heartbeat, &self.send_heartbeat(endpoint), endpoint);
        endpoint.apply_retention();
    }

    fn send_heartbeat(&self, endpoint: &Endpoint) -> Result<()> {
        // After a failure the certificates are read again: the missing root may have been delivered since.
        if lock(&self.console).is_none() || endpoint.has_error(crate::sync::HEARTBEAT) {
            let console = endpoint.connect()?;
            *lock(&self.console) = console;
        }
        let console = lock(&self.console).clone();
        console.map_or(Ok(()), |console| endpoint.send_heartbeat(&console))
    }

    fn pull(&self, endpoint: &Endpoint) {
        let Some(console) = self.begin(Job::Pull, endpoint) else { return };
        let serial_before = endpoint.in_force().policy.serial();
        let refused_before = endpoint.health().refused_bundle;
        // New settings may trust a bundle that the old ones refused.
        let has_pulled = self.has_pulled.load(Ordering::Relaxed);
        let pulled =
            endpoint.pull(&console, if has_pulled { RefusedBefore::Skip } else { RefusedBefore::FetchAgain });
        self.finish(Job::Pull, &pulled, endpoint);
        if pulled.is_ok() {
            self.has_pulled.store(true, Ordering::Relaxed);
            self.agenda().hurry(Job::Trial, Instant::now());
        }
        let has_new_bundle = endpoint.in_force().policy.serial() != serial_before;
        self.has_new_bundle.fetch_or(has_new_bundle, Ordering::Relaxed);
        if has_new_bundle || endpoint.health().refused_bundle != refused_before {
            self.agenda().hurry(Job::Heartbeat, Instant::now());
        }
    }

    fn wait_for_news(&self, endpoint: &Endpoint) {
        let Some(console) = self.enrolled_console(endpoint) else { return };
        if endpoint.wait_for_news(&console) {
            // The first release's console tells its news only in reply to a heartbeat.
            let next = if endpoint.ask_directions(&console).is_ok() { Job::Pull } else { Job::Heartbeat };
            self.agenda().hurry(next, Instant::now());
        }
    }

    fn trial(&self, endpoint: &Endpoint) {
        if let Some(console) = self.begin(Job::Trial, endpoint) {
            endpoint.run_trial(&console);
            self.finish(Job::Trial, &Ok(()), endpoint);
        }
    }

    /// Sends at most one upload.
    fn upload(&self, endpoint: &Endpoint) {
        if endpoint.has_news.swap(false, Ordering::Relaxed) {
            self.agenda().hurry(Job::Upload(Lane::New), Instant::now());
        }
        let mut lanes = lock(&self.lanes);
        for _ in Lane::ALL {
            let lane = lanes[0];
            lanes.rotate_left(1);
            let job = Job::Upload(lane);
            let Some(console) = self.begin(job, endpoint) else { continue };
            let sent = endpoint
                .queue_what_is_owed(&console)
                .and_then(|()| endpoint.upload_next(&console, &mut lock(&self.uploader), lane));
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
