//! Facets: the facts by which devices are counted and found.
//!
//! Each device is listed under each of its facets, and each facet has a tally. Both change in the
//! transaction that changes the device, so totals are exact and no page has to count the fleet.

use std::collections::{BTreeMap, BTreeSet};

use hookward_events::CoverageState;
use hookward_wire::operator::DeviceGroup;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::Standing;
use super::device::State;
use crate::db::{Tx, args};
use crate::problem::Result;

/// A kind, with up to two values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Facet(pub &'static str, pub String, pub String);

impl Facet {
    pub fn new(kind: &'static str, name: impl ToString, detail: impl ToString) -> Self {
        Self(kind, name.to_string(), detail.to_string())
    }

    /// The key: 53 bits, which any reader of JSON holds exactly.
    pub fn id(&self) -> i64 {
        let hash = Sha256::digest([self.0, &self.1, &self.2].join("\0"));
        hash.iter().take(7).fold(0, |id, byte| id << 8 | i64::from(*byte)) >> 3
    }
}

pub fn of(state: &State) -> BTreeSet<Facet> {
    let standing = state.standing();
    let mut facets = BTreeSet::from([Facet::new("standing", standing, "")]);
    if !standing.is_counted() {
        return facets;
    }
    let mut add = |kind, name: &str, detail: &str| facets.extend([Facet::new(kind, name, detail)]);
    let report = &state.report;
    let policy = &state.report.policy;
    add("os", &report.machine.os, "");
    report.machine.groups.iter().for_each(|group| add("group", group, ""));
    state.problems().iter().for_each(|problem| add("problem", problem, ""));
    add("hookward_version", &report.machine.hookward_version, "");
    add("bundle", &policy.bundle_serial.to_string(), "");
    if let Some(refused) = &policy.refused {
        add("refusal", &refused.serial.to_string(), &refused.reason);
    }
    if state.heard {
        add("trust", &serde_json::to_string(&trust(state)).unwrap_or_default(), "");
    }
    // An agent counts once a device, in the state of its worst row.
    let mut worst: BTreeMap<&str, CoverageState> = BTreeMap::new();
    for row in &report.coverage {
        worst.entry(&row.agent).and_modify(|state| *state = row.state.min(*state)).or_insert(row.state);
        add("agent_version", &row.agent, &row.version);
        row.unlisted_tools.iter().for_each(|tool| add("unlisted_tool", tool, &row.agent));
    }
    for (agent, state) in worst {
        add("agent", agent, "");
        add("state", state.as_str(), "");
        add("agent_state", agent, state.as_str());
    }
    report.mcp_servers.iter().for_each(|server| add("mcp_server", &server.name, &server.transport));
    facets
}

fn trust(state: &State) -> DeviceGroup {
    let policy = &state.report.policy;
    DeviceGroup {
        hookward_version: state.report.machine.hookward_version.clone(),
        trusted_keys: policy.trusted_keys.clone(),
        min_serial: policy.min_serial,
        bundle_serial: policy.bundle_serial,
        verified: policy.verified,
        refusal: policy.refused.as_ref().map(|refused| refused.reason.clone()).unwrap_or_default(),
        ..DeviceGroup::default()
    }
}

/// Changes to tallies. They are applied last in a transaction and in the order of their keys, so that
/// replicas hold these busy rows briefly.
#[derive(Default)]
pub struct Changes(BTreeMap<i64, (Option<Facet>, i64)>);

impl Changes {
    pub fn add(&mut self, id: i64, facet: Facet) {
        let entry = self.0.entry(id).or_default();
        *entry = (Some(facet), entry.1 + 1);
    }

    pub fn remove(&mut self, id: i64) {
        self.0.entry(id).or_default().1 -= 1;
    }

    pub fn apply(self, tx: &Tx) -> Result<()> {
        let row = |(id, (facet, change)): (i64, (Option<Facet>, i64))| {
            // A facet that is only taken from has its row already.
            let Facet(kind, name, detail) = facet.unwrap_or_else(|| Facet::new("", "", ""));
            args![id, kind, name, detail, change]
        };
        let rows: Vec<_> = self.0.into_iter().filter(|(_, (_, change))| *change != 0).map(row).collect();
        let add = "ON CONFLICT (facet) DO UPDATE SET count = tallies.count + excluded.count";
        tx.insert("tallies", "facet, kind, name, detail, count", &rows, add)
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Tally {
    pub facet: i64,
    pub name: String,
    pub detail: String,
    pub count: i64,
}

/// The commonest facets of a kind.
pub fn top(tx: &Tx, kind: &str, limit: i64) -> Result<Vec<Tally>> {
    let sql = "SELECT facet, name, detail, count FROM tallies WHERE kind = $1 AND count > 0 ORDER BY count DESC LIMIT $2";
    let mut tallies: Vec<Tally> = tx.all(sql, args![kind, limit])?;
    tallies.sort_by(|a, b| (b.count, &a.name, &a.detail).cmp(&(a.count, &b.name, &b.detail)));
    Ok(tallies)
}

pub fn count(tx: &Tx, facet: i64) -> Result<i64> {
    Ok(tx.one("SELECT count FROM tallies WHERE facet = $1", args![facet])?.unwrap_or(0))
}

/// How many devices have each standing.
pub struct Standings(Vec<Tally>);

impl Standings {
    pub fn load(tx: &Tx) -> Result<Self> {
        top(tx, "standing", 100).map(Self)
    }

    pub fn of(&self, standing: Standing) -> i64 {
        self.0.iter().find(|tally| tally.name == standing.as_str()).map_or(0, |tally| tally.count)
    }

    /// The size of the fleet.
    pub fn counted(&self) -> i64 {
        Standing::ALL.iter().filter(|standing| standing.is_counted()).map(|standing| self.of(*standing)).sum()
    }
}
