//! Whether each vendor's lock that the policy asks for is in force.

use hookward_adapters::VENDORS;
use hookward_adapters::setup::locks::{Lock, OWN_SETTING};
use hookward_adapters::setup::{Edit, Files};
use serde_json::Value;

use crate::host::Host;
use crate::ledger::Memory;
use crate::{Site, limits};

#[derive(Debug, PartialEq)]
pub struct LockState {
    pub agent: &'static str,
    pub lock: Lock,
    /// Why it is not in force.
    pub obstacle: Option<String>,
}

/// Reads only the machine's own files.
pub fn lock_states(site: &Site) -> Vec<LockState> {
    states(&Host::of(site))
}

pub(crate) fn states(host: &Host) -> Vec<LockState> {
    let disk = host.disk(&Memory::default());
    let mut states = Vec::new();
    for vendor in VENDORS {
        for (lock, path, edits) in host.view(vendor, &disk, host.no_home()).wanted_locks() {
            let document = disk.document(&path);
            let obstacle = match edits {
                Ok(edits) => edits.iter().find_map(|edit| unmet(edit, &document, &path)),
                Err(why) => Some(why.to_owned()),
            };
            states.push(LockState { agent: vendor.id, lock, obstacle });
        }
    }
    states
}

fn unmet(edit: &Edit, document: &Value, path: &str) -> Option<String> {
    let is_empty = |list: &Value| list.as_array().is_some_and(Vec::is_empty);
    match (edit, document.pointer(edit.at())) {
        (Edit::Limit { value, .. }, Some(found)) => {
            let holds = limits::is_within(found, value) && (!is_empty(found) || is_empty(value));
            (!holds).then(|| OWN_SETTING.to_owned())
        }
        (Edit::Pin { value, .. }, Some(found)) if found == value => None,
        _ => Some(format!("{path} does not have it")),
    }
}
