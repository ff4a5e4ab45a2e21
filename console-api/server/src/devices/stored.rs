//! A device as it is stored, and reading it back.

use std::collections::BTreeSet;

use hookward_events::inventory::Account;
use hookward_wire::device::Inventory;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::report::{ChainPosition, Report, Statistics};
use super::{Standing, gaps};
use crate::db::{AsJson, Tx, args};
use crate::problem::{Problem, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceState {
    pub enrolled_at: i64,
    /// Whether a heartbeat has come since it first enrolled.
    #[serde(rename = "heard")]
    pub has_reported: bool,
    /// `offline`, `retired` or `revoked`; none while it reports.
    pub absence: Option<Standing>,
    /// The device that the same machine enrolled as after it was wiped.
    pub replaced_by: String,
    pub report: Report,
    /// Hashes of the daemon's earlier runs (one for each start), oldest first. If one of them reports again, two
    /// machines share this identity.
    pub past_runs: Vec<String>,
    /// The ids of the facets under which it is listed. They are stored so that it can be removed from them even if a
    /// later release computes facets differently.
    pub listed: BTreeSet<i64>,
    /// The groups that it has left.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub past_groups: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inventory: Option<InventorySummary>,
}

/// The inventory that a device last sent, but for its items. Those are in tables of their own.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct InventorySummary {
    pub digest: String,
    pub accounts: Vec<Account>,
    pub left_out: u64,
    pub problems: u64,
}

impl DeviceState {
    /// Whether its last heartbeat named an inventory other than the one that is stored.
    pub fn awaits_inventory(&self) -> bool {
        let stored = self.inventory.as_ref().map_or(Inventory::DIGEST_OF_NOTHING, |summary| &summary.digest);
        !self.report.inventory_digest.is_empty() && self.report.inventory_digest != stored
    }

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
            Standing::Unprotected if !self.has_reported => {
                vec![gaps::NOT_REPORTED.reason.to_owned()]
            }
            Standing::Unprotected => self.report.gaps(),
            Standing::Monitoring => vec![gaps::MONITORING.reason.to_owned()],
            Standing::Offline => vec![gaps::OFFLINE.reason.to_owned()],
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
    /// The digest of the report. For a heartbeat with the same digest, only the time, chain position and statistics
    /// are updated.
    pub digest: String,
    pub last_seen: i64,
    pub position: ChainPosition,
    pub statistics: Statistics,
    pub state: DeviceState,
}

impl Device {
    /// No report has any of these digests, so the next heartbeat is read in full. Queries tell an absent device
    /// by the empty one.
    pub const DIGEST_WHEN_ABSENT: &str = "";
    pub const DIGEST_WHEN_ENROLLED: &str = "enrolled";
    pub const DIGEST_WHILE_INVENTORY_IS_AWAITED: &str = "awaited";
}

type Row = (String, String, String, i64, i64, String, AsJson<Statistics>, AsJson<DeviceState>);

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
    let device =
        |(id, credential, digest, last_seen, sequence, head, AsJson(statistics), AsJson(state)): Row| {
            Device {
                id,
                credential,
                digest,
                last_seen,
                position: ChainPosition { sequence, head },
                statistics,
                state,
            }
        };
    Ok(tx.batch("id", &ids, &sql)?.into_iter().map(device).collect())
}
