//! How a device leaves the fleet: it stops reporting, it is wiped and enrols anew, or an administrator retires or
//! revokes it.

use hookward_events::named_enum;
use schemars::JsonSchema;
use serde::Deserialize;

use super::changes::LockedDevices;
use super::{identity, refusals};
use crate::audit::{self, AuditAction};
use crate::db::{Args, Tx, args, saturating};
use crate::devices::{self, Device, Standing};
use crate::problem::{Problem, Result};

/// The most devices that one transaction takes offline.
pub const AT_ONCE: usize = 1000;

/// The time before which a last heartbeat means offline: `silence` ago, not counting the console's outages.
pub fn cutoff(tx: &Tx, now: i64, silence: i64) -> Result<i64> {
    let outages: Vec<(i64, i64)> =
        tx.all("SELECT began, ended FROM outages ORDER BY ended DESC LIMIT 1000", args![])?;
    let mut cutoff = now - silence;
    for (began, ended) in outages {
        if ended > cutoff {
            cutoff -= ended - began;
        }
    }
    Ok(cutoff)
}

/// Marks some of the devices that have been silent since `cutoff`, and says how many it found.
pub fn mark_offline(tx: &Tx, cutoff: i64, now: i64) -> Result<usize> {
    let sql = "SELECT id FROM pulses WHERE digest <> '' AND last_seen < $1 LIMIT $2";
    let ids: Vec<String> = tx.all(sql, args![cutoff, saturating(AT_ONCE)])?;
    let mut devices = LockedDevices::lock(tx, &ids)?;
    for id in &ids {
        // A heartbeat may have come before the lock.
        let silent =
            devices.get(id).filter(|device| device.last_seen < cutoff && device.state.absence.is_none());
        if let Some(mut device) = silent.cloned() {
            device.state.absence = Some(Standing::Offline);
            retire_if_replaced(tx, &mut device)?;
            devices.put(device);
        }
    }
    devices.save(tx, now)?;
    Ok(ids.len())
}

/// Retires the offline devices whose hardware has just enrolled anew. `enrolled` has ids and hardware.
pub fn retire_predecessors(tx: &Tx, enrolled: &[Args], now: i64) -> Result<()> {
    let sql = "SELECT id FROM devices
               WHERE hardware IN (SELECT hardware FROM batch WHERE hardware <> '') AND standing = 'offline'";
    let ids: Vec<String> = tx.batch("id, hardware", enrolled, sql)?;
    let mut devices = LockedDevices::lock(tx, &ids)?;
    for id in &ids {
        if let Some(mut device) =
            devices.get(id).filter(|device| device.state.absence == Some(Standing::Offline)).cloned()
        {
            retire_if_replaced(tx, &mut device)?;
            devices.put(device);
        }
    }
    devices.save(tx, now)
}

/// Retires the device if another with the same hardware enrolled after its last heartbeat. One that enrolled earlier
/// ran at the same time, so it is a different machine.
fn retire_if_replaced(tx: &Tx, device: &mut Device) -> Result<()> {
    let sql = "SELECT id FROM devices WHERE hardware = $1 AND hardware <> '' AND id <> $2
               AND standing NOT IN ('retired', 'revoked') LIMIT 20";
    let twins: Vec<String> =
        tx.all(sql, args![identity::hardware(&device.state.report.machine), device.id])?;
    let twins = devices::load(tx, twins)?;
    if let Some(successor) = twins.into_iter().find(|twin| twin.state.enrolled_at > device.last_seen) {
        device.state.absence = Some(Standing::Retired);
        device.state.replaced_by = successor.id;
    }
    Ok(())
}

named_enum! {
    pub enum DeviceAction {
        /// Leaves it out of the fleet's figures until it reports again.
        Retire = "retire",
        /// Refuses all that it sends, and its enrolling again.
        Revoke = "revoke",
        Reinstate = "reinstate",
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Action")]
pub struct ActionRequest {
    pub action: DeviceAction,
}

pub fn act(tx: &Tx, actor: &str, id: &str, action: DeviceAction, now: i64) -> Result<()> {
    let mut devices = LockedDevices::lock(tx, [id])?;
    let mut device = devices.get(id).ok_or_else(|| Problem::not_found(format!("device `{id}`")))?.clone();
    if action == DeviceAction::Revoke {
        refusals::withdraw_approvals_of(tx, actor, id, &device.state.report.machine)?;
    }
    let absence = match (action, device.state.standing()) {
        (DeviceAction::Retire, standing) if standing.is_counted() => Standing::Retired,
        (DeviceAction::Revoke, standing) if standing != Standing::Revoked => Standing::Revoked,
        (DeviceAction::Reinstate, standing) if !standing.is_counted() => Standing::Offline,
        _ => return Ok(()),
    };
    device.state.absence = Some(absence);
    device.state.replaced_by.clear();
    let audited = match action {
        DeviceAction::Retire => AuditAction::DeviceRetire,
        DeviceAction::Revoke => AuditAction::DeviceRevoke,
        DeviceAction::Reinstate => AuditAction::DeviceReinstate,
    };
    audit::record(tx, actor, audited, id, &device.state.report.machine.hostname)?;
    devices.put(device);
    devices.save(tx, now)
}
