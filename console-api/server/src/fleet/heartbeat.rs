//! Heartbeats, a batch at a time. Nearly all of them say nothing new, and those cost one statement together.

use std::collections::{HashMap, HashSet};

use hookward_events::time;
use hookward_wire::device::HeartbeatReply;

use super::changes::Devices;
use super::{identity, trail};
use crate::db::{Doc, Tx, args, settings};
use crate::devices::report::Beat;
use crate::devices::{Credential, Device, Standing};
use crate::problem::Result;
use crate::rollout::{Asker, Directions};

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

/// The replies lack the interval, which is each replica's own setting.
pub fn apply(tx: &Tx, beats: Vec<(Credential, Beat)>) -> Result<Vec<Result<HeartbeatReply>>> {
    let now = time::now();
    let epoch = settings::epoch(tx)?;
    let directions = Directions::load(tx)?;
    let unchanged = note_unchanged(tx, &beats)?;
    let others =
        beats.iter().map(|(credential, _)| &credential.device_id).filter(|id| !unchanged.contains(*id));
    let mut devices = Devices::lock(tx, others)?;
    let reply = |(credential, beat): (Credential, Beat)| {
        let machine = &beat.report.machine;
        let policy = &beat.report.policy;
        let has = [policy.bundle_serial, policy.refused.as_ref().map_or(0, |refused| refused.serial)];
        let directed = directions
            .reply(&Asker { device_id: &credential.device_id, groups: &machine.groups, has: &has }, now);
        let mut reply =
            HeartbeatReply { version: hookward_wire::VERSION, epoch: epoch.clone(), time: now, ..directed };
        if !unchanged.contains(&credential.device_id) {
            reply.trail_check = take(&mut devices, &credential, beat)?.unwrap_or(0);
        }
        Ok(reply)
    };
    let replies = beats.into_iter().map(reply).collect();
    devices.save(tx, now)?;
    Ok(replies)
}

/// Gives the ids of the devices that need nothing more.
fn note_unchanged(tx: &Tx, beats: &[(Credential, Beat)]) -> Result<HashSet<String>> {
    let mut calls: HashMap<&str, usize> = HashMap::new();
    beats.iter().for_each(|(credential, _)| *calls.entry(&credential.device_id).or_default() += 1);
    // An id that comes twice takes the long way, where each heartbeat is checked by itself.
    let alone = beats.iter().filter(|(credential, _)| calls.get(credential.device_id.as_str()) == Some(&1));
    let row = |(Credential { device_id, hash }, beat): &(Credential, Beat)| {
        let Beat { digest, received_at, mark, earlier, last_reported, vitals, .. } = beat;
        args![
            device_id,
            hash,
            digest,
            received_at,
            mark.sequence,
            mark.head,
            earlier.sequence,
            earlier.head,
            last_reported.unwrap_or(-1),
            Doc(vitals)
        ]
    };
    Ok(tx.batch(COLUMNS, &alone.map(row).collect::<Vec<_>>(), UNCHANGED)?.into_iter().collect())
}

/// Gives the record at which the device is to vouch for its chain, if it must.
fn take(devices: &mut Devices, credential: &Credential, mut beat: Beat) -> Result<Option<u64>> {
    let known = devices.get(&credential.device_id).filter(|device| device.credential == credential.hash);
    let mut device = known.ok_or_else(Credential::unknown)?.clone();
    if device.state.absence == Some(Standing::Revoked) {
        return Err(Credential::revoked());
    }
    if identity::is_clone(&device.state, &beat.report) {
        let (finding, refusal) = identity::cloned(&beat.report.machine, beat.received_at);
        devices.raise(&device.id, finding);
        return Err(refusal);
    }
    if let Some(finding) = trail::check(&device, &beat) {
        devices.raise(&device.id, finding);
    }
    let mut trail_check = None;
    if trail::needs_vouching(&device, &beat) {
        // The mark stays, so the question is asked again if this reply is lost too.
        beat.mark = device.mark.clone();
        trail_check = Some(device.mark.sequence.unsigned_abs());
    }
    absorb(&mut device, beat);
    devices.put(device);
    Ok(trail_check)
}

/// Makes `beat` the device's latest word.
pub fn absorb(device: &mut Device, mut beat: Beat) {
    let state = &mut device.state;
    identity::follow(state, &beat.report);
    if beat.report.trail_epoch.is_empty() {
        // A device that cannot read its store just now is compared, later, with what it said before.
        beat.report.trail_epoch = std::mem::take(&mut state.report.trail_epoch);
        beat.mark = device.mark.clone();
    }
    state.report = beat.report;
    state.heard = true;
    state.absence = None;
    state.replaced_by.clear();
    device.digest = beat.digest;
    device.mark = beat.mark;
    device.vitals = beat.vitals;
    device.last_seen = beat.received_at;
}
