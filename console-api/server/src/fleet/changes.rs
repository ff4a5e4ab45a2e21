//! Changing devices. Every change but an unchanged heartbeat goes through [`LockedDevices`], which keeps the facets,
//! tallies, histories and roster in step with it.

use std::collections::{BTreeMap, BTreeSet};

use hookward_events::inventory::Item;
use hookward_events::{Coverage, Finding};

use super::{alarms, facets, history, identity, items, roster};
use crate::db::settings::{self, Setting};
use crate::db::{Args, AsJson, Tx, args};
use crate::devices::report::{ChainPosition, Report, has_changed, same_row};
use crate::devices::{self, Credential, Device, DeviceState, Standing};
use crate::outputs::queue;
use crate::problem::Result;
use crate::records::store::{self, Arrival};
use crate::tallies::TallyChanges;

/// Devices that are locked for a change.
#[derive(Default)]
pub struct LockedDevices {
    stored: BTreeMap<String, Device>,
    changed: BTreeMap<String, Device>,
    findings: Vec<(String, Finding)>,
    /// By device, the items that take the place of those it had.
    items: BTreeMap<String, Vec<Item>>,
}

impl LockedDevices {
    pub fn lock(tx: &Tx, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let stored =
            devices::load_locked(tx, ids)?.into_iter().map(|device| (device.id.clone(), device)).collect();
        Ok(Self { stored, ..Self::default() })
    }

    pub fn get(&self, id: &str) -> Option<&Device> {
        self.changed.get(id).or_else(|| self.stored.get(id))
    }

    /// Fails unless the credential is a device's, and that device is not revoked.
    pub fn holder_of(&self, credential: &Credential) -> Result<&Device> {
        let known = self.get(&credential.device_id).filter(|device| device.credential == credential.hash);
        match known.ok_or_else(Credential::unknown)? {
            device if device.state.absence == Some(Standing::Revoked) => Err(Credential::revoked()),
            device => Ok(device),
        }
    }

    pub fn replace_items(&mut self, device_id: &str, items: Vec<Item>) {
        self.items.insert(device_id.to_owned(), items);
    }

    /// Adds a device, or replaces the one with its id.
    pub fn put(&mut self, device: Device) {
        self.changed.insert(device.id.clone(), device);
    }

    /// Records something that the console itself noticed about a device.
    pub fn raise(&mut self, device_id: &str, finding: Finding) {
        self.findings.push((device_id.to_owned(), finding));
    }

    pub fn save(mut self, tx: &Tx, now: i64) -> Result<()> {
        let mut writes = Writes::default();
        for (id, mut device) in self.changed {
            let stored = self.stored.get(&id);
            // A device that has left the fleet is asked for its inventory again if it comes back.
            if !device.state.standing().is_counted() && device.state.inventory.take().is_some() {
                self.items.insert(id.clone(), Vec::new());
            }
            // The old standing ends here, and the sweep may not yet have recorded the day of its last heartbeat in
            // the history.
            if let Some(Device { state: old, last_seen, .. }) = stored
                && old.has_reported
                && old.standing().is_online()
                && old.standing() != device.state.standing()
            {
                writes.last_days.push(history::day_row(&id, *last_seen, old.standing()));
            }
            writes.add(stored.map(|stored| &stored.state), device, now);
        }
        let tallies = writes.apply(tx)?;
        self.findings.extend(items::replace(tx, self.items, now)?);
        let findings = self
            .findings
            .into_iter()
            .map(|(device_id, record)| Arrival { device_id, record, received_at: now })
            .collect();
        store::findings(tx, findings)?;
        tallies.apply(tx)
    }
}

/// The rows that one [`LockedDevices::save`] writes, gathered so that each table takes one statement.
#[derive(Default)]
struct Writes {
    first_heartbeats: Vec<Args>,
    heartbeats: Vec<Args>,
    reports: Vec<Args>,
    devices: Vec<Args>,
    new_owners: Vec<Args>,
    listed: Vec<Args>,
    unlisted: Vec<Args>,
    coverage: Vec<Args>,
    days: Vec<Args>,
    last_days: Vec<Args>,
    alarms: Vec<queue::QueueEntry>,
    hardware: BTreeSet<String>,
    tallies: TallyChanges,
}

impl Writes {
    fn add(&mut self, before: Option<&DeviceState>, mut device: Device, now: i64) {
        let id = &device.id;
        let state = &mut device.state;
        note_past_groups(before, state);
        self.relist(id, before, state);
        self.alarms.extend(alarms::of(id, before.unwrap_or(&DeviceState::default()), state, now));
        self.note_coverage_changes(id, before, &state.report, now);
        let standing = state.standing();
        let hardware = identity::hardware(&state.report.machine);
        if state.has_reported
            && standing.is_online()
            && before.is_none_or(|old| !old.has_reported || old.standing() != standing)
        {
            self.days.push(history::day_row(id, now, standing));
        }
        // The roster is matched again for hardware that enters or leaves the fleet.
        match before {
            Some(old) => {
                let old_hardware = identity::hardware(&old.report.machine);
                if old_hardware != hardware || old.standing().is_counted() != standing.is_counted() {
                    self.hardware.extend([old_hardware, hardware.clone()]);
                }
            }
            None => {
                self.hardware.insert(hardware.clone());
            }
        }
        let owner = &state.report.machine.owner;
        let is_as_listed = |old: &DeviceState| {
            search_text(old) == search_text(state)
                && old.standing() == standing
                && old.report.machine.owner == *owner
        };
        if !before.is_some_and(is_as_listed) {
            self.devices.push(args![id, state.name(), search_text(state), hardware, standing, owner]);
        }
        let has_same_owner = |old: &DeviceState| {
            old.report.machine.owner == *owner && identity::hardware(&old.report.machine) == hardware
        };
        if !before.is_some_and(has_same_owner) {
            self.new_owners.push(args![id]);
        }
        self.reports.push(args![id, AsJson(&state)]);
        // Without a digest, an absent device's next heartbeat cannot be mistaken for an unchanged one.
        let digest = match state.absence {
            Some(_) => Device::DIGEST_WHEN_ABSENT,
            None if state.awaits_inventory() => Device::DIGEST_WHILE_INVENTORY_IS_AWAITED,
            None => &device.digest,
        };
        let ChainPosition { sequence, head } = &device.position;
        let heartbeat = args![
            id,
            device.credential,
            digest,
            device.last_seen,
            sequence,
            head,
            AsJson(&device.statistics)
        ];
        if before.is_some() {
            self.heartbeats.push(heartbeat);
        } else {
            self.first_heartbeats.push(heartbeat);
        }
    }

    fn note_coverage_changes(&mut self, id: &str, before: Option<&DeviceState>, report: &Report, now: i64) {
        let old: &[Coverage] = before.map_or(&[], |before| &before.report.coverage);
        for row in report.coverage.iter().filter(|row| has_changed(row, old)) {
            self.coverage.push(args![id, now, row.agent, row.user, row.state, row.reason]);
        }
        let missing = if report.left_out.coverage.is_empty() { "removed" } else { "left out" };
        for row in old.iter().filter(|row| same_row(row, &report.coverage).is_none()) {
            self.coverage.push(args![id, now, row.agent, row.user, missing, ""]);
        }
    }

    /// Moves the device between the facets' lists. Those are sorted by name, so a new name moves it in all of them.
    fn relist(&mut self, id: &str, before: Option<&DeviceState>, state: &mut DeviceState) {
        let name = state.name();
        let old_name = before.map(DeviceState::name).unwrap_or_default();
        let old = before.map(|before| before.listed.clone()).unwrap_or_default();
        let new: BTreeMap<_, _> = facets::of(state).into_iter().map(|facet| (facet.id(), facet)).collect();
        state.listed = new.keys().copied().collect();
        for &facet in old.iter().filter(|facet| name != old_name || !new.contains_key(facet)) {
            self.unlisted.push(args![facet, old_name, id]);
            self.tallies.remove(facet);
        }
        for (key, facet) in new.into_iter().filter(|(key, _)| name != old_name || !old.contains(key)) {
            self.listed.push(args![key, name, id]);
            self.tallies.add(key, facet);
        }
    }

    fn apply(self, tx: &Tx) -> Result<TallyChanges> {
        let columns = "id, credential, digest, last_seen, trail_sequence, trail_head, vitals";
        // Should two replicas enrol one device at once, one fails here, and nothing is counted twice.
        tx.insert("pulses", columns, &self.first_heartbeats)?;
        tx.upsert("pulses", columns, &self.heartbeats, &replacing(columns))?;
        tx.upsert("reports", "id, state", &self.reports, &replacing("id, state"))?;
        let device = "id, name, search, hardware, standing, given_owner";
        tx.upsert("devices", device, &self.devices, &replacing(device))?;
        let listing = "facet, name, device_id";
        let unlist = format!("DELETE FROM device_facets WHERE ({listing}) IN (SELECT {listing} FROM batch)");
        tx.run_batch(listing, &self.unlisted, &unlist)?;
        tx.insert("device_facets", listing, &self.listed)?;
        tx.insert("coverage_changes", "device_id, at, agent, username, state, reason", &self.coverage)?;
        trim_coverage_changes(tx, &self.coverage)?;
        history::record(tx, &self.last_days)?;
        history::record(tx, &self.days)?;
        roster::rejoin(tx, &self.hardware)?;
        devices::owners::refresh(tx, &self.new_owners)?;
        queue::alarms(tx, self.alarms)?;
        Ok(self.tallies)
    }
}

fn note_past_groups(before: Option<&DeviceState>, state: &mut DeviceState) {
    /// A device names its own groups, so their number needs a limit.
    const MOST: usize = 200;
    let Some(before) = before else { return };
    state.past_groups.clone_from(&before.past_groups);
    for group in &before.report.machine.groups {
        if !state.report.machine.groups.contains(group) && state.past_groups.len() < MOST {
            state.past_groups.insert(group.clone());
        }
    }
}

/// Lists some of the devices that an earlier release stored under this release's facets. Says whether any are left.
pub fn relist_some(tx: &Tx, now: i64) -> Result<bool> {
    if settings::get::<String>(tx, Setting::RelistAfter)?.is_empty() {
        return Ok(false);
    }
    let after: String = settings::get_locked(tx, Setting::RelistAfter)?;
    let sql = "SELECT id FROM devices WHERE $1 <> '' AND id > $1 ORDER BY id LIMIT 500";
    let ids: Vec<String> = tx.all(sql, args![after])?;
    let mut devices = LockedDevices::lock(tx, &ids)?;
    devices.changed = devices.stored.clone();
    devices.save(tx, now)?;
    settings::set(tx, Setting::RelistAfter, ids.last().map_or("", String::as_str))?;
    Ok(!ids.is_empty())
}

/// Keeps the newest changes of each device that has just added some, so that none can fill the database.
fn trim_coverage_changes(tx: &Tx, added: &[Args]) -> Result<()> {
    const KEPT: usize = 20_000;
    let mut devices: Vec<Args> =
        added.iter().filter_map(|row| row.first()).map(|device_id| vec![device_id.clone()]).collect();
    devices.dedup();
    let sql = format!(
        "SELECT b.device_id, (SELECT seq FROM coverage_changes c WHERE c.device_id = b.device_id
                              ORDER BY seq DESC LIMIT 1 OFFSET {KEPT}) FROM batch b"
    );
    for (device_id, newest_extra) in tx.batch::<(String, Option<i64>)>("device_id", &devices, &sql)? {
        if let Some(seq) = newest_extra {
            tx.run("DELETE FROM coverage_changes WHERE device_id = $1 AND seq <= $2", args![device_id, seq])?;
        }
    }
    Ok(())
}

/// The `ON CONFLICT` clause that overwrites every column but the first, which is the id.
fn replacing(columns: &str) -> String {
    let sets: Vec<_> =
        columns.split(", ").skip(1).map(|column| format!("{column} = excluded.{column}")).collect();
    format!("ON CONFLICT (id) DO UPDATE SET {}", sets.join(", "))
}

/// The host name, the serial number, the owner that it names, and the first few users.
fn search_text(state: &DeviceState) -> String {
    let Report { machine, coverage, .. } = &state.report;
    let users: BTreeSet<_> =
        coverage.iter().map(|row| row.user.as_str()).filter(|user| !user.is_empty()).collect();
    let words =
        [machine.hostname.as_str(), &machine.hardware_serial, &machine.owner].into_iter().chain(users);
    hookward_events::text::cut(&words.collect::<Vec<_>>().join(" ").to_lowercase(), 1000).to_owned()
}
