//! `hookward collect`: the loopback receiver, with no daemon around it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use hookward_inputs::receiver::Receiver;

use crate::file_stamps::FileStamps;
use crate::policy;
use crate::services::Services;
use crate::state::{Role, State};

pub struct Collector {
    services: Arc<Services>,
    receiver: Receiver,
}

impl Collector {
    pub fn start(state: State, address: SocketAddr) -> Result<Self> {
        let services = Arc::new(Services::open(state, Role::Command)?);
        let receiver = Receiver::start(address, services.loopback_input())?;
        let tended = services.clone();
        thread::Builder::new().spawn(move || tend(&tended))?;
        Ok(Self { services, receiver })
    }

    pub fn address(&self) -> SocketAddr {
        self.receiver.address
    }

    pub fn stop(self) -> Result<()> {
        drop(self.receiver);
        Ok(self.services.recorder.flush()?)
    }
}

/// Flushes what was stored, and picks up a new policy, as the daemon would.
fn tend(services: &Services) {
    let mut sources = FileStamps::default();
    let mut bundle = FileStamps::default();
    loop {
        let sources_changed = sources.changed_to(services.policy.source_stamps());
        let bundle_changed = bundle.changed_to(FileStamps::of(policy::files::bundle_files(&services.state)));
        if sources_changed || bundle_changed || services.policy.has_settled_change() {
            services.policy.reload();
        }
        services.flush();
        thread::sleep(Duration::from_secs(1));
    }
}
