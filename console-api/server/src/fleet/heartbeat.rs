//! Stores heartbeats, a batch at a time. Nearly all report nothing new, and one statement handles all of those.

use std::collections::{HashMap, HashSet};

use hookward_events::time;
use hookward_wire::device::HeartbeatReply;

use super::changes::LockedDevices;
use super::{identity, trail};
use crate::db::{AsJson, Tx, args, settings};
use crate::devices::report::ReceivedHeartbeat;
use crate::devices::{Credential, Device};
use crate::problem::Result;
use crate::rollout::{Directions, Recipient};

/// Stands for a missing sequence number in [`UNCHANGED`], since a parameter cannot be null.
const NO_RECORD: i64 = -1;

const COLUMNS: &str =
    "id, credential, digest, at, sequence, head, earlier_sequence, earlier_head, last_reported, vitals";

/// Checks the credential, that the report is the same and that the chain only grew; then notes the time.
const UNCHANGED: &str = "
    UPDATE pulses SET last_seen = b.at, trail_sequence = b.sequence, trail_head = b.head, vitals = b.vitals
    FROM batch b
    WHERE pulses.id = b.id AND pulses.credential = b.credential AND pulses.digest = b.digest
      AND (b.sequence > trail_sequence OR (b.sequence = trail_sequence AND b.head = trail_head))
      AND (b.earlier_sequence <> trail_sequence OR b.earlier_head = trail_head)
      AND (b.sequence = trail_sequence OR b.last_reported IN (-1, trail_sequence))
    RETURNING pulses.id";

/// Gives one reply for each heartbeat. The handler adds the interval, which is each replica's own setting.
pub fn apply(
    tx: &Tx,
    heartbeats: Vec<(Credential, ReceivedHeartbeat)>,
) -> Result<Vec<Result<HeartbeatReply>>> {
    let now = time::now();
    let epoch = settings::epoch(tx)?;
    let directions = Directions::load(tx)?;
    let unchanged = note_unchanged(tx, &heartbeats)?;
    let others =
        heartbeats.iter().map(|(credential, _)| &credential.device_id).filter(|id| !unchanged.contains(*id));
    let mut devices = LockedDevices::lock(tx, others)?;
    let reply = |(credential, heartbeat): (Credential, ReceivedHeartbeat)| {
        let machine = &heartbeat.report.machine;
        let policy = &heartbeat.report.policy;
        let has = [policy.bundle_serial, policy.refused.as_ref().map_or(0, |refused| refused.serial)];
        let recipient = Recipient { device_id: &credential.device_id, groups: &machine.groups, has: &has };
        let directed = directions.reply(&recipient, now);
        let mut reply =
            HeartbeatReply { version: hookward_wire::VERSION, epoch: epoch.clone(), time: now, ..directed };
        if !unchanged.contains(&credential.device_id) {
            reply.trail_check = apply_changed(&mut devices, &credential, heartbeat)?.unwrap_or(0);
            reply.wants_inventory =
                devices.get(&credential.device_id).is_some_and(|own| own.state.awaits_inventory());
        }
        Ok(reply)
    };
    let replies = heartbeats.into_iter().map(reply).collect();
    devices.save(tx, now)?;
    Ok(replies)
}

/// Gives the ids of the devices that need nothing more.
fn note_unchanged(tx: &Tx, heartbeats: &[(Credential, ReceivedHeartbeat)]) -> Result<HashSet<String>> {
    let mut times_seen: HashMap<&str, usize> = HashMap::new();
    for (credential, _) in heartbeats {
        *times_seen.entry(&credential.device_id).or_default() += 1;
    }
    // A device that appears twice in the batch is left to `apply_changed`, which checks each heartbeat by itself.
    let alone =
        heartbeats.iter().filter(|(credential, _)| times_seen.get(credential.device_id.as_str()) == Some(&1));
    let row = |(Credential { device_id, hash }, heartbeat): &(Credential, ReceivedHeartbeat)| {
        let ReceivedHeartbeat { digest, received_at, position, earlier, last_reported, statistics, .. } =
            heartbeat;
        args![
            device_id,
            hash,
            digest,
            received_at,
            position.sequence,
            position.head,
            earlier.as_ref().map_or(NO_RECORD, |earlier| earlier.sequence),
            earlier.as_ref().map_or("", |earlier| &earlier.head),
            last_reported.unwrap_or(NO_RECORD),
            AsJson(statistics)
        ]
    };
    let rows: Vec<_> = alone.map(row).collect();
    let unchanged = tx.batch(COLUMNS, &rows, UNCHANGED)?;
    Ok(unchanged.into_iter().collect())
}

/// Applies a heartbeat that differs from the last. If the device's chain has to be checked, gives the number of the
/// record whose hash the device should send next.
fn apply_changed(
    devices: &mut LockedDevices,
    credential: &Credential,
    mut heartbeat: ReceivedHeartbeat,
) -> Result<Option<u64>> {
    let mut device = devices.holder_of(credential)?.clone();
    if identity::is_clone(&device.state, &heartbeat.report) {
        let (finding, refusal) = identity::cloned(&heartbeat.report.machine, heartbeat.received_at);
        devices.raise(&device.id, finding);
        return Err(refusal);
    }
    if let Some(finding) = trail::check(&device, &heartbeat) {
        devices.raise(&device.id, finding);
    }
    let mut trail_check = None;
    if trail::needs_chain_check(&device, &heartbeat) {
        // The stored position is kept, so that the console asks again if this reply is lost too.
        heartbeat.position = device.position.clone();
        trail_check = Some(device.position.sequence.unsigned_abs());
    }
    record_heartbeat(&mut device, heartbeat);
    devices.put(device);
    Ok(trail_check)
}

/// Replaces the device's last report with this heartbeat.
pub fn record_heartbeat(device: &mut Device, mut heartbeat: ReceivedHeartbeat) {
    let state = &mut device.state;
    identity::follow(state, &heartbeat.report);
    if heartbeat.report.trail_epoch.is_empty() {
        // The device cannot read its store just now. Its last known position is kept, to compare with once it can.
        heartbeat.report.trail_epoch = std::mem::take(&mut state.report.trail_epoch);
        heartbeat.position = device.position.clone();
    }
    state.report = heartbeat.report;
    state.has_reported = true;
    state.absence = None;
    state.replaced_by.clear();
    device.digest = heartbeat.digest;
    device.position = heartbeat.position;
    device.statistics = heartbeat.statistics;
    device.last_seen = heartbeat.received_at;
}
