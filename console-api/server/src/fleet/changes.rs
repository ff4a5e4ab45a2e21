//! Changing devices. Every change but an unchanged heartbeat goes through [`Devices`], which keeps the facets,
//! tallies, histories and roster in step with it.

use std::collections::{BTreeMap, BTreeSet};

use hookward_events::{Coverage, CoverageState, Finding};

use super::{alarms, facets, history, identity, roster};
use crate::db::{Args, Doc, Tx, args};
use crate::devices::report::{Mark, Report};
use crate::devices::{self, Device, DeviceState};
use crate::outputs::queue;
use crate::problem::Result;
use crate::records::store;
use crate::tallies::Changes;

/// Devices that are locked for a change.
#[derive(Default)]
pub struct Devices {
    stored: BTreeMap<String, Device>,
    changed: BTreeMap<String, Device>,
    findings: Vec<(String, Finding)>,
}

impl Devices {
    pub fn lock(tx: &Tx, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let stored =
            devices::load_locked(tx, ids)?.into_iter().map(|device| (device.id.clone(), device)).collect();
        Ok(Self { stored, ..Self::default() })
    }

    pub fn get(&self, id: &str) -> Option<&Device> {
        self.changed.get(id).or_else(|| self.stored.get(id))
    }

    /// Adds a device, or replaces the one with its id.
    pub fn put(&mut self, device: Device) {
        self.changed.insert(device.id.clone(), device);
    }

    /// Records something that the console itself noticed about a device.
    pub fn raise(&mut self, device_id: &str, finding: Finding) {
        self.findings.push((device_id.to_owned(), finding));
    }

    pub fn save(self, tx: &Tx, now: i64) -> Result<()> {
        let mut writes = Writes::default();
        for (id, device) in self.changed {
            let stored = self.stored.get(&id);
            // The sweep may not yet have marked the last report under the standing that ends here.
            if let Some(Device { state: old, last_seen, .. }) = stored
                && old.heard
                && old.standing().is_online()
                && old.standing() != device.state.standing()
            {
                writes.last_days.push(history::mark(&id, *last_seen, old.standing()));
            }
            writes.add(stored.map(|stored| &stored.state), device, now);
        }
        let mut tallies = writes.apply(tx)?;
        let findings = self.findings.into_iter().map(|(device, finding)| (device, finding, now)).collect();
        store::findings(tx, findings, &mut tallies)?;
        tallies.apply(tx)
    }
}

#[derive(Default)]
struct Writes {
    new_pulses: Vec<Args>,
    pulses: Vec<Args>,
    reports: Vec<Args>,
    devices: Vec<Args>,
    listed: Vec<Args>,
    unlisted: Vec<Args>,
    coverage: Vec<Args>,
    days: Vec<Args>,
    last_days: Vec<Args>,
    alarms: Vec<queue::Entry>,
    hardware: BTreeSet<String>,
    tallies: Changes,
}

impl Writes {
    fn add(&mut self, before: Option<&DeviceState>, mut device: Device, now: i64) {
        let id = &device.id;
        let state = &mut device.state;
        self.relist(id, before, state);
        self.alarms.extend(alarms::of(id, before.unwrap_or(&DeviceState::default()), state, now));
        let missing = if state.report.left_out.coverage.is_empty() { "removed" } else { "left out" };
        for (row, state) in
            coverage_changes(before.map_or(&[], |before| &before.report.coverage), &state.report.coverage)
        {
            let (state, reason) = state.map_or((missing, ""), |state| (state.as_str(), row.reason.as_str()));
            self.coverage.push(args![id, now, row.agent, row.user, state, reason]);
        }
        let standing = state.standing();
        let hardware = identity::hardware(&state.report.machine);
        if state.heard
            && standing.is_online()
            && before.is_none_or(|old| !old.heard || old.standing() != standing)
        {
            self.days.push(history::mark(id, now, standing));
        }
        let was = before.map(|old| (identity::hardware(&old.report.machine), old.standing().is_counted()));
        if was.as_ref() != Some(&(hardware.clone(), standing.is_counted())) {
            self.hardware.extend(was.map(|(old, _)| old).into_iter().chain([hardware.clone()]));
        }
        if before.is_none_or(|old| (search_text(old), old.standing()) != (search_text(state), standing)) {
            self.devices.push(args![id, state.name(), search_text(state), hardware, standing]);
        }
        self.reports.push(args![id, Doc(&state)]);
        // An absent device's next heartbeat must never pass for an unchanged one.
        let digest = if state.absence.is_some() { "" } else { &device.digest };
        let Mark { sequence, head } = &device.mark;
        let pulse =
            args![id, device.credential, digest, device.last_seen, sequence, head, Doc(&device.vitals)];
        if before.is_some() { &mut self.pulses } else { &mut self.new_pulses }.push(pulse);
    }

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

    fn apply(self, tx: &Tx) -> Result<Changes> {
        let pulse = "id, credential, digest, last_seen, trail_sequence, trail_head, vitals";
        // Should two replicas enrol one device at once, one fails here, and nothing is counted twice.
        tx.insert("pulses", pulse, &self.new_pulses)?;
        tx.upsert("pulses", pulse, &self.pulses, &replacing(pulse))?;
        tx.upsert("reports", "id, state", &self.reports, &replacing("id, state"))?;
        let device = "id, name, search, hardware, standing";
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
        queue::alarms(tx, self.alarms)?;
        Ok(self.tallies)
    }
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

fn replacing(columns: &str) -> String {
    let sets: Vec<_> =
        columns.split(", ").skip(1).map(|column| format!("{column} = excluded.{column}")).collect();
    format!("ON CONFLICT (id) DO UPDATE SET {}", sets.join(", "))
}

/// The host name, the serial number and the first few users.
fn search_text(state: &DeviceState) -> String {
    let Report { machine, coverage, .. } = &state.report;
    let users: BTreeSet<_> =
        coverage.iter().map(|row| row.user.as_str()).filter(|user| !user.is_empty()).collect();
    let words = [machine.hostname.as_str(), &machine.hardware_serial].into_iter().chain(users);
    hookward_events::text::cut(&words.collect::<Vec<_>>().join(" ").to_lowercase(), 1000).to_owned()
}

/// The rows that are new or have another state or reason, then those that are gone, without a state.
fn coverage_changes<'a>(
    old: &'a [Coverage],
    new: &'a [Coverage],
) -> impl Iterator<Item = (&'a Coverage, Option<CoverageState>)> {
    let twin = |row: &Coverage, others: &'a [Coverage]| {
        others.iter().find(|other| (&other.agent, &other.user) == (&row.agent, &row.user))
    };
    let differs = move |row: &&Coverage| {
        twin(row, old).is_none_or(|was| (was.state, &was.reason) != (row.state, &row.reason))
    };
    let gone = old.iter().filter(move |row| twin(row, new).is_none());
    new.iter().filter(differs).map(|row| (row, Some(row.state))).chain(gone.map(|row| (row, None)))
}
