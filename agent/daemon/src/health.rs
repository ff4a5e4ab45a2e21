//! What is wrong on the device now, for `status` and the heartbeat.

use std::collections::BTreeMap;
use std::sync::Mutex;

use hookward_events::{scrub, text};
use hookward_wire::device::RefusedBundle;
use serde::{Deserialize, Serialize};

use crate::lock;
use crate::state::{PUBLIC, Role, Saved, State};

const ERROR_BYTES: usize = 8 * 1024;
const TRANSCRIPTS_OF: &str = "transcripts of ";

/// A part of the device that can fail by itself. Each has at most one error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part<'a> {
    Settings,
    Policy,
    Pauses,
    /// Writing to the state folder.
    Saving,
    Store,
    Spools,
    Retention,
    Export,
    Hooks,
    Containers,
    Coverage,
    Proofs,
    Receiver,
    Guard,
    MovedFolders,
    Transcripts {
        user: &'a str,
    },
    Heartbeat,
    Pull,
    Upload,
    /// Sending the inventory.
    Inventory,
    Trial,
    Hunt,
    Update,
    Probation,
}

impl Part<'_> {
    /// As `health.json` has it.
    fn key(self) -> String {
        let key = match self {
            Self::Settings => "settings",
            Self::Policy => "policy",
            Self::Pauses => "pauses",
            Self::Saving => "saving",
            Self::Store => "store",
            Self::Spools => "spools",
            Self::Retention => "retention",
            Self::Export => "export",
            Self::Hooks => "hooks",
            Self::Containers => "containers",
            Self::Coverage => "coverage",
            Self::Proofs => "proofs",
            Self::Receiver => "receiver",
            Self::Guard => "guard",
            Self::MovedFolders => "moved folders",
            Self::Transcripts { user } => return format!("{TRANSCRIPTS_OF}{user}"),
            Self::Heartbeat => "console",
            Self::Pull => "pull",
            Self::Upload => "upload",
            Self::Inventory => "inventory",
            Self::Trial => "trial",
            Self::Hunt => "hunt",
            Self::Update => "update",
            Self::Probation => "probation",
        };
        key.to_owned()
    }
}

/// How things last went. Any user may read it, with or without a daemon.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HealthReport {
    pub last_sync: Option<String>,
    /// How far the console's clock is ahead of ours.
    pub clock_skew_ms: i64,
    pub bundle_verified: bool,
    pub refused_bundle: Option<RefusedBundle>,
    errors: BTreeMap<String, String>,
}

impl Saved for HealthReport {
    const FILE: &str = "health.json";
    const MODE: u32 = PUBLIC;
}

impl HealthReport {
    /// The machine's errors, and then those of single users.
    pub fn errors(&self) -> Vec<String> {
        let mut errors = Vec::from_iter(&self.errors);
        errors.sort_by_key(|(key, _)| key.starts_with(TRANSCRIPTS_OF));
        errors.into_iter().map(|(_, error)| error.clone()).collect()
    }

    pub fn take_error(&mut self, part: Part) -> Option<String> {
        self.errors.remove(&part.key())
    }
}

pub struct Health {
    state: State,
    role: Role,
    report: Mutex<HealthReport>,
}

impl Health {
    pub fn load(state: State, role: Role) -> Self {
        Self { report: Mutex::new(state.load_or_default()), state, role }
    }

    pub fn report(&self) -> HealthReport {
        lock(&self.report).clone()
    }

    pub fn update(&self, change: impl FnOnce(&mut HealthReport)) {
        let mut report = lock(&self.report);
        let before = report.clone();
        change(&mut report);
        if *report != before {
            // Where this fails, saving the policy has failed too, and the heartbeat says so.
            let _ = self.state.save(&*report);
        }
    }

    /// Says what is wrong with one part, or that nothing is. A fault is logged when it starts, not while it lasts.
    pub fn set_error(&self, part: Part, fault: Option<String>) {
        let key = part.key();
        let fault = fault.map(|fault| text::cut(&scrub(&fault), ERROR_BYTES).to_owned());
        if lock(&self.report).errors.get(&key) == fault.as_ref() {
            return;
        }
        if let (Some(fault), Role::Daemon) = (&fault, self.role) {
            log::error!("{fault}");
        }
        self.update(|report| match fault {
            Some(fault) => _ = report.errors.insert(key, fault),
            None => _ = report.errors.remove(&key),
        });
    }

    /// Sets or clears the part's error by how its work went, and gives the work's value.
    pub fn note<T>(&self, part: Part, result: Result<T, impl Into<anyhow::Error>>) -> Option<T> {
        let result = result.map_err(Into::into);
        self.set_error(part, result.as_ref().err().map(|error| format!("{error:#}")));
        result.ok()
    }

    pub fn has_error(&self, part: Part) -> bool {
        lock(&self.report).errors.contains_key(&part.key())
    }
}
