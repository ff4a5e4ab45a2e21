//! What a device and its console exchange. Reporting, pulling policy and uploading are three jobs, and none needs
//! another to succeed. The daemon runs each on its own schedule, and `hookward sync` runs them all now.

mod directions;
mod heartbeat;
mod link;
mod upload;

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use hookward_client::{Console, Failure};
use hookward_wire::device::RefusedBundle;
use serde::{Deserialize, Serialize};

pub use self::directions::{Inbox, RefusedBefore};
pub use self::link::Link;
pub use self::upload::{Sent, Uploader};
use crate::endpoint::Endpoint;
use crate::{lock, settings};

/// How long the other jobs give a heartbeat, whose reply would save them a request, before they go on without it.
pub const HEARTBEAT_GRACE: Duration = Duration::from_secs(10);
// The parts of `Health` that the three jobs report to.
pub const HEARTBEAT: &str = "console";
const PULL: &str = "pull";
const UPLOAD: &str = "upload";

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

impl Endpoint {
    /// `hookward sync`: everything that the daemon does by itself, now.
    pub fn sync_now(&self) -> Result<Synced> {
        self.reload_when_settled();
        self.meet_people();
        self.tend_hooks();
        self.follow_transcripts(&self.users());
        self.report("export", self.export_to_file());
        let exchanged = match self.connect() {
            Ok(Some(console)) => self.exchange(&console),
            Ok(None) => Ok(Synced::default()),
            Err(error) => Err(error),
        };
        self.apply_retention();
        self.report("store", self.flush());
        // Last, since the last good settings have served so far.
        settings::check(&self.state)?;

        let mut synced = exchanged?;
        let mut health = self.health();
        synced.bundle_serial = self.in_force().policy.serial();
        synced.refused_bundle = health.refused_bundle;
        synced.warnings.extend(health.errors.remove("settings"));
        Ok(synced)
    }

    /// `None` if the settings name no console.
    pub fn connect(&self) -> Result<Option<Console>> {
        let console = self.settings().connect().with_context(|| self.cannot_sync());
        match &console {
            Ok(Some(_)) => {}
            Ok(None) => [HEARTBEAT, PULL, UPLOAD].into_iter().for_each(|part| self.set_error(part, None)),
            Err(error) => self.set_error(HEARTBEAT, Some(format!("{error:#}"))),
        }
        console
    }

    fn cannot_sync(&self) -> String {
        format!("cannot sync with {}", self.facts().console_url)
    }

    /// Notes why a pull or an upload failed, unless the heartbeat's own error says the same.
    fn note_failure(&self, part: &str, error: &anyhow::Error) {
        if !matches!(Failure::of(error), Failure::Unreachable | Failure::NotAccepted) {
            self.set_error(part, Some(format!("{error:#}")));
        }
    }

    fn exchange(&self, console: &Console) -> Result<Synced> {
        let before = self.exchange_state();
        let mut synced = Synced { console_url: self.facts().console_url, ..Synced::default() };
        let transferred = self.transfer_beside_a_heartbeat(console, &mut synced)?;
        if self.exchange_state() != before {
            self.send_heartbeat(console)?;
        }
        transferred?;
        self.run_trial(console);
        synced.interval_seconds = lock(&self.inbox).interval_seconds();
        Ok(synced)
    }

    /// The outer error is the heartbeat's, and the inner one that of the pull or the upload.
    fn transfer_beside_a_heartbeat(&self, console: &Console, synced: &mut Synced) -> Result<Result<()>> {
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            thread::Builder::new().spawn_scoped(scope, move || sender.send(self.send_heartbeat(console)))?;
            let Ok(reported) = receiver.recv_timeout(HEARTBEAT_GRACE) else {
                // What fails here is tried again once the heartbeat has arrived, whose reply may bring more to do.
                drop(self.pull_and_upload(console, synced));
                receiver.recv()??;
                return Ok(self.pull_and_upload(console, synced));
            };
            let is_unreachable =
                reported.as_ref().is_err_and(|error| Failure::of(error) == Failure::Unreachable);
            let transferred = if is_unreachable { Ok(()) } else { self.pull_and_upload(console, synced) };
            reported.map(|()| transferred)
        })
    }

    fn pull_and_upload(&self, console: &Console, synced: &mut Synced) -> Result<()> {
        if !self.is_enrolled_with(console) {
            return Ok(());
        }
        let serial = self.in_force().policy.serial();
        let pulled = self.pull(console, RefusedBefore::FetchAgain);
        if self.in_force().policy.serial() != serial {
            self.tend_hooks();
        }
        let uploaded = self.upload_all(console, synced);
        pulled.and(uploaded).with_context(|| self.cannot_sync())
    }

    /// What a pull or an upload can change of a heartbeat's report.
    fn exchange_state(&self) -> impl PartialEq + use<> {
        let refused_bundle = self.health().refused_bundle;
        (self.in_force().policy.serial(), refused_bundle, self.has_error(PULL), self.has_error(UPLOAD))
    }
}
