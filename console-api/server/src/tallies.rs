//! Facets and their tallies. A facet is a fact that a device can have, such as "runs macOS" or "refused bundle 7",
//! and its tally is the number of devices that have it.
//!
//! A tally changes in the transaction that changes the device, so totals are exact and no page has to count the fleet.

use std::collections::BTreeMap;

use hookward_events::time::{self, DAY};
use serde::Deserialize;

use crate::db::{Tx, args, stored_by_name};
use crate::devices::Standing;
use crate::problem::Result;
use crate::secret;

hookward_events::named_enum! {
    pub enum FacetKind {
        /// An agent, with the kind of its account and the organisation.
        Account = "account",
        Agent = "agent",
        /// The agent is in that state for some user of the device.
        AgentRowState = "agent_row_state",
        /// That is the worst state of the agent on the device.
        AgentState = "agent_state",
        AgentVersion = "agent_version",
        Bundle = "bundle",
        Group = "group",
        HookwardVersion = "hookward_version",
        McpServer = "mcp_server",
        /// An MCP server by its program or address.
        McpTarget = "mcp_target",
        Os = "os",
        /// The device is in that group, or once was.
        PastGroup = "past_group",
        Problem = "problem",
        /// The device is protected, and in that group.
        ProtectedGroup = "protected_group",
        Refusal = "refusal",
        Standing = "standing",
        /// Some agent on the device is in that coverage state.
        State = "state",
        /// The keys and serials that decide which bundles the device accepts, as JSON.
        Trust = "trust",
        UnlistedTool = "unlisted_tool",
    }
}

stored_by_name!(FacetKind);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Facet {
    kind: FacetKind,
    name: String,
    /// A second value, such as an agent's version. Most kinds leave it empty.
    detail: String,
}

impl Facet {
    pub fn new(kind: FacetKind, name: impl ToString) -> Self {
        Self::with_detail(kind, name, "")
    }

    pub fn with_detail(kind: FacetKind, name: impl ToString, detail: impl ToString) -> Self {
        Self { kind, name: name.to_string(), detail: detail.to_string() }
    }

    /// The key of its tally.
    pub fn id(&self) -> i64 {
        secret::short_number(&[self.kind.as_str(), &self.name, &self.detail])
    }
}

/// Changes to tallies. They are applied last in a transaction and in the order of their keys, so that
/// replicas hold these busy rows briefly.
#[derive(Default)]
pub struct TallyChanges(BTreeMap<i64, Change>);

#[derive(Default)]
struct Change {
    /// Known only if a device gained it. A facet that devices only lose has its row already.
    facet: Option<Facet>,
    difference: i64,
}

impl TallyChanges {
    pub fn add(&mut self, id: i64, facet: Facet) {
        let change = self.0.entry(id).or_default();
        change.facet = Some(facet);
        change.difference += 1;
    }

    pub fn remove(&mut self, id: i64) {
        self.0.entry(id).or_default().difference -= 1;
    }

    pub fn apply(self, tx: &Tx) -> Result<()> {
        let today = time::now() / DAY;
        let mut rows = Vec::new();
        for (id, Change { facet, difference }) in self.0 {
            if difference == 0 {
                continue;
            }
            rows.push(match facet {
                Some(Facet { kind, name, detail }) => args![id, kind, name, detail, difference, today],
                None => args![id, "", "", "", difference, today],
            });
        }
        let add = "ON CONFLICT (facet) DO UPDATE SET count = tallies.count + excluded.count";
        tx.upsert("tallies", "facet, kind, name, detail, count, first_day", &rows, add)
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
pub fn top(tx: &Tx, kind: FacetKind, limit: i64) -> Result<Vec<Tally>> {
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
        top(tx, FacetKind::Standing, 100).map(Self)
    }

    pub fn of(&self, standing: Standing) -> i64 {
        self.0.iter().find(|tally| tally.name == standing.as_str()).map_or(0, |tally| tally.count)
    }

    /// The size of the fleet.
    pub fn counted(&self) -> i64 {
        Standing::ALL.iter().filter(|standing| standing.is_counted()).map(|standing| self.of(*standing)).sum()
    }
}

/// A facet's name and detail, if it has a tally.
pub fn describe(tx: &Tx, facet: i64) -> Result<Option<String>> {
    tx.one("SELECT name || ' ' || detail FROM tallies WHERE facet = $1", args![facet])
}
