//! What is wrong on the device now, for `status` and the heartbeat.

use std::collections::BTreeMap;

use anyhow::Result;
use hookward_wire::device::RefusedBundle;
use serde::{Deserialize, Serialize};

use crate::endpoint::Endpoint;
use crate::lock;
use crate::state::{PUBLIC, Saved};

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

impl Endpoint {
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

    pub fn has_error(&self, part: &str) -> bool {
        lock(&self.health).errors.contains_key(part)
    }
}
