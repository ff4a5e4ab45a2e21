//! What is wrong on the device now, for `status` and the heartbeat.

use std::collections::BTreeMap;

use anyhow::Result;
use hookward_events::text;
use hookward_wire::device::RefusedBundle;
use serde::{Deserialize, Serialize};

use crate::endpoint::Endpoint;
use crate::lock;
use crate::state::{PUBLIC, Saved};

const ERROR_BYTES: usize = 8 * 1024;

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

impl Health {
    /// The machine's errors, and then those of single users, whose parts are named "… of USER".
    pub fn errors_in_order(&self) -> Vec<String> {
        let mut errors = Vec::from_iter(&self.errors);
        errors.sort_by_key(|(part, _)| part.contains(" of "));
        errors.into_iter().map(|(_, error)| error.clone()).collect()
    }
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
        let fault = fault.map(|fault| text::cut(&hookward_events::scrub(&fault), ERROR_BYTES).to_owned());
        if lock(&self.health).errors.get(part) == fault.as_ref() {
            return;
        }
        self.update_health(|health| match fault {
            Some(fault) => {
                if self.is_daemon {
                    log::error!("{fault}");
                }
                health.errors.insert(part.to_owned(), fault);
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
