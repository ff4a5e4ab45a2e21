//! Which keys each source of settings sets. A source that has lost some may only be half written.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::state::{PUBLIC, Saved};

/// The wait for a source that has lost some of its keys.
pub const PARTIAL_WAIT: Duration = Duration::from_secs(10);
/// The wait for a source that is gone or empty. An MDM removes one profile before it installs the next.
const ABSENT_WAIT: Duration = Duration::from_secs(30);

/// The keys that each source sets, without their values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GivenKeys(pub BTreeMap<String, BTreeSet<String>>);

/// Those of the settings in force.
impl Saved for GivenKeys {
    const FILE: &str = "settings-keys.json";
    const MODE: u32 = PUBLIC;
}

impl GivenKeys {
    /// How long `new` must stay the same before it replaces these.
    pub fn wait_for(&self, new: &Self) -> Duration {
        let wait = |(source, keys): (&String, &BTreeSet<String>)| match new.0.get(source) {
            None => ABSENT_WAIT,
            Some(new_keys) if !new_keys.is_superset(keys) => PARTIAL_WAIT,
            Some(_) => Duration::ZERO,
        };
        self.0.iter().map(wait).max().unwrap_or_default()
    }
}
