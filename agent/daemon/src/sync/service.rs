//! The jobs with the console put together, and all of them run at once for `hookward sync`.

use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use anyhow::{Context, Result};
use hookward_client::Failure;
use hookward_platform::random;
use hookward_store::Recorder;
use hookward_wire::device::RefusedBundle;
use hookward_wire::release::Offer;
use serde::{Deserialize, Serialize};

use super::agenda::HEARTBEAT_GRACE;
use super::api::ConsoleApi;
use super::heartbeat::{Agents, Heartbeats};
use super::hunts::Hunter;
use super::inbox::Inbox;
use super::link::ConsoleLink;
use super::pull::{Puller, RefusedBefore};
use super::requests::{RequestCarrier, Waiting};
use super::trial::Trials;
use super::upload::{UploadTotals, Uploader};
use crate::health::Part;
use crate::lock;
use crate::requests::RequestBook;
use crate::state::Role;

/// What `hookward sync` prints.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Synced {
    /// Empty if the settings name no console.
    pub console_url: String,
    pub bundle_serial: u64,
    pub refused_bundle: Option<RefusedBundle>,
    pub uploaded: usize,
    pub interval_seconds: u64,
    /// What did not stop the sync, a sentence each.
    pub warnings: Vec<String>,
}

pub(crate) struct SyncService {
    pub link: Arc<ConsoleLink>,
    pub(super) inbox: Arc<Mutex<Inbox>>,
    pub(super) heartbeats: Heartbeats,
    pub(super) puller: Puller,
    pub(super) uploader: Uploader,
    pub(super) trials: Trials,
    pub(super) hunter: Hunter,
    pub requests: RequestCarrier,
}

/// What a pull or an upload can change of a heartbeat's report.
#[derive(PartialEq)]
struct Reported {
    bundle_serial: u64,
    refused_bundle: Option<RefusedBundle>,
    has_pull_error: bool,
    has_upload_error: bool,
}

impl SyncService {
    pub fn new(link: ConsoleLink, role: Role, recorder: Arc<Recorder>, agents: Arc<dyn Agents>) -> Self {
        let link = Arc::new(link);
        let inbox = Arc::<Mutex<Inbox>>::default();
        let run_id = (role == Role::Daemon).then(|| random::hex(8));
        Self {
            heartbeats: Heartbeats {
                link: link.clone(),
                inbox: inbox.clone(),
                recorder: recorder.clone(),
                agents,
                run_id,
            },
            puller: Puller { link: link.clone(), inbox: inbox.clone(), role },
            uploader: Uploader { link: link.clone(), inbox: inbox.clone(), recorder: recorder.clone() },
            hunter: Hunter { link: link.clone(), inbox: inbox.clone(), recorder: recorder.clone() },
            requests: RequestCarrier {
                link: link.clone(),
                book: RequestBook::new(link.state.clone()),
                ticket: Mutex::default(),
            },
            trials: Trials { link: link.clone(), inbox: inbox.clone(), recorder },
            link,
            inbox,
        }
    }

    /// The releases on offer. `None` if the console has not said.
    pub fn offers(&self) -> Option<Vec<Offer>> {
        lock(&self.inbox).offers()
    }

    /// Runs every job now, with the console that the settings name.
    pub fn run_now(&self) -> Result<Synced> {
        match self.link.connect()? {
            Some(console) => self.exchange(&console),
            None => Ok(Synced::default()),
        }
    }

    pub(super) fn exchange(&self, console: &dyn ConsoleApi) -> Result<Synced> {
        let before = self.reported();
        let mut totals = UploadTotals::default();
        let transferred = self.transfer_beside_a_heartbeat(console, &mut totals)?;
        if self.reported() != before {
            self.heartbeats.send(console)?;
        }
        transferred?;
        self.trials.run(console);
        let followed = self.requests.follow(console, Waiting::No).context("cannot ask about requests");
        for error in [followed, self.hunter.run(console)].into_iter().filter_map(Result::err) {
            totals.warnings.push(format!("{error:#}"));
        }
        Ok(Synced {
            console_url: self.link.policy.facts().console_url,
            uploaded: totals.uploaded,
            warnings: totals.warnings,
            interval_seconds: lock(&self.inbox).interval_seconds(),
            ..Synced::default()
        })
    }

    /// The outer error is the heartbeat's, and the inner one that of the pull or the upload.
    fn transfer_beside_a_heartbeat(
        &self,
        console: &dyn ConsoleApi,
        totals: &mut UploadTotals,
    ) -> Result<Result<()>> {
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            thread::Builder::new().spawn_scoped(scope, move || sender.send(self.heartbeats.send(console)))?;
            let Ok(reported) = receiver.recv_timeout(HEARTBEAT_GRACE) else {
                // What fails here is tried again once the heartbeat has arrived, whose reply may bring more to do.
                drop(self.pull_and_upload(console, totals));
                receiver.recv()??;
                return Ok(self.pull_and_upload(console, totals));
            };
            let is_unreachable =
                reported.as_ref().is_err_and(|error| Failure::of(error) == Failure::Unreachable);
            let transferred = if is_unreachable { Ok(()) } else { self.pull_and_upload(console, totals) };
            reported.map(|()| transferred)
        })
    }

    fn pull_and_upload(&self, console: &dyn ConsoleApi, totals: &mut UploadTotals) -> Result<()> {
        if !self.link.is_enrolled_with(console) {
            return Ok(());
        }
        let serial = self.bundle_serial();
        let pulled = self.puller.pull(console, RefusedBefore::FetchAgain);
        if self.bundle_serial() != serial {
            self.heartbeats.agents.follow_policy();
        }
        let uploaded = self.uploader.send_all(console, totals);
        pulled.and(uploaded).with_context(|| self.link.cannot_sync())
    }

    pub(super) fn bundle_serial(&self) -> u64 {
        self.link.policy.in_force().policy.serial()
    }

    fn reported(&self) -> Reported {
        let health = &self.link.health;
        Reported {
            bundle_serial: self.bundle_serial(),
            refused_bundle: health.report().refused_bundle,
            has_pull_error: health.has_error(Part::Pull),
            has_upload_error: health.has_error(Part::Upload),
        }
    }
}
