//! A device as it is stored, and reading it back.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Standing;
use super::report::{Mark, Report, Vitals};
use crate::db::{Doc, Tx, args};
use crate::problem::{Problem, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceState {
    pub enrolled_at: i64,
    /// Whether a heartbeat has come since it first enrolled.
    #[serde(rename = "heard")]
    pub heard: bool,
    /// `offline`, `retired` or `revoked`; none while it reports.
    pub absence: Option<Standing>,
    /// The device that the same machine enrolled as after it was wiped.
    pub replaced_by: String,
    pub report: Report,
    /// The runs that reported before the present one, oldest first.
    pub past_runs: Vec<String>,
    /// The facets under which it is listed. They are kept, as a later release may work them out otherwise.
    pub listed: BTreeSet<i64>,
}

impl DeviceState {
    pub fn standing(&self) -> Standing {
        match self.absence {
            Some(absence) => absence,
            None if !self.report.gaps().is_empty() => Standing::Unprotected,
            None if self.report.policy.mode == "enforce" => Standing::Protected,
            None => Standing::Monitoring,
        }
    }

    /// Why a device of the fleet is not protected.
    pub fn problems(&self) -> Vec<String> {
        match self.standing() {
            Standing::Unprotected if !self.heard => vec!["Enrolled, and has not reported yet.".to_owned()],
            Standing::Unprotected => self.report.gaps(),
            Standing::Monitoring => vec!["The policy only monitors: nothing is blocked.".to_owned()],
            Standing::Offline => vec!["Has stopped reporting.".to_owned()],
            Standing::Protected | Standing::Retired | Standing::Revoked => Vec::new(),
        }
    }

    /// What lists are sorted by.
    pub fn name(&self) -> String {
        self.report.machine.hostname.to_lowercase()
    }
}

#[derive(Clone, Default)]
pub struct Device {
    pub id: String,
    /// The hash of its credential.
    pub credential: String,
    /// The digest of the report: a heartbeat with the same one needs no more than a note of its time.
    pub digest: String,
    pub last_seen: i64,
    pub mark: Mark,
    pub vitals: Vitals,
    pub state: DeviceState,
}

type Row = (String, String, String, i64, i64, String, Doc<Vitals>, Doc<DeviceState>);

/// The devices with those ids, in no order.
pub fn load(tx: &Tx, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<Device>> {
    select(tx, ids, "")
}

/// As [`load`], and locks them. The locks are taken in order of id, so that two replicas cannot deadlock.
pub fn load_locked(tx: &Tx, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<Device>> {
    select(tx, ids, "ORDER BY p.id FOR UPDATE")
}

pub fn find(tx: &Tx, id: &str) -> Result<Device> {
    load(tx, [id])?.pop().ok_or_else(|| Problem::not_found(format!("device `{id}`")))
}

/// The device's host name in lower case, if there is such a device.
pub fn name(tx: &Tx, id: &str) -> Result<Option<String>> {
    tx.one("SELECT name FROM devices WHERE id = $1", args![id])
}

fn select(tx: &Tx, ids: impl IntoIterator<Item = impl AsRef<str>>, locking: &str) -> Result<Vec<Device>> {
    let ids: Vec<_> = ids.into_iter().map(|id| args![id.as_ref()]).collect();
    let sql = format!(
        "SELECT p.id, credential, digest, last_seen, trail_sequence, trail_head, vitals, state
         FROM pulses p JOIN reports r ON r.id = p.id WHERE p.id IN (SELECT id FROM batch) {locking}"
    );
    let device = |(id, credential, digest, last_seen, sequence, head, Doc(vitals), Doc(state)): Row| Device {
        id,
        credential,
        digest,
        last_seen,
        mark: Mark { sequence, head },
        vitals,
        state,
    };
    Ok(tx.batch("id", &ids, &sql)?.into_iter().map(device).collect())
}
