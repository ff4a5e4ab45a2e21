//! A system whose containers run in a virtual machine, which shares no socket and no processes with the daemon.

use std::sync::Arc;

use anyhow::{Result, bail};
use hookward_platform::socket::{Listener, Stream};
use hookward_platform::users::{Id, User};

use super::{KitFolders, UnreachedAgent};
use crate::health::Health;
use crate::policy::PolicyService;
use crate::state::{Role, State};

pub struct ContainerService;

impl ContainerService {
    pub(crate) fn new(_: State, _: Role, _: Arc<Health>, _: Arc<PolicyService>) -> Self {
        Self
    }

    pub(crate) fn tick(&self) {}

    pub(crate) fn kit_for(&self, _: &User) -> Result<KitFolders> {
        bail!(
            "containers here run in a virtual machine. Install Hookward's static Linux programs in the container"
        )
    }

    pub(crate) fn take_listeners(&self) -> Vec<(Id, Listener)> {
        Vec::new()
    }

    pub(crate) fn hear_from(&self, _: &Stream, _agent: &str) {}

    pub(crate) fn unreached_agents(&self) -> Vec<UnreachedAgent> {
        Vec::new()
    }
}

pub fn withdraw_hooks(_: &State) -> Result<()> {
    Ok(())
}
