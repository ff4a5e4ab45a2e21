//! Devices as the API and the dashboard show them.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;

use hookward_events::{Coverage, CoverageState};
use hookward_wire::device::{LeftOut, Machine, McpServer, PolicyState};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::db::{Conditions, ToParam, Tx, args, containing, one_of, saturating};
use crate::devices::{self, Device, InventorySummary, Standing};
use crate::list::{List, MOST_ITEMS, Page, Paging, Time, Total};
use crate::problem::Result;
use crate::tallies::{self, Facet, FacetKind};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Device")]
pub struct DeviceView {
    pub id: String,
    #[serde(flatten)]
    pub machine: Machine,
    pub standing: Standing,
    /// Why it is not protected.
    pub problems: Vec<String>,
    pub enrolled_at: Time,
    /// By the console's clock.
    pub last_seen: Time,
    /// How far the device's clock is ahead of the console's.
    pub clock_skew_ms: i64,
    #[serde(flatten)]
    pub policy: PolicyState,
    pub coverage: Vec<Coverage>,
    /// The users in `coverage`.
    pub users: BTreeSet<String>,
    /// Each row of `coverage` in short, such as `codex (jo): active`.
    pub agent_states: Vec<String>,
    pub mcp_servers: Vec<McpServer>,
    /// Null until the device has sent one. `/api/v1/device-inventory` has its items.
    pub inventory: Option<InventorySummary>,
    pub errors: Vec<String>,
    pub left_out: LeftOut,
    pub trail_epoch: String,
    pub trail_sequence: i64,
    pub trail_head: String,
    pub records_pending: u64,
    pub records_lost: u64,
    /// The id under which the machine enrolled after it was wiped.
    pub replaced_by: String,
}

impl From<Device> for DeviceView {
    fn from(Device { id, last_seen, position, statistics, state, .. }: Device) -> Self {
        let rows = &state.report.coverage;
        let in_short = |row: &Coverage| match row.user.as_str() {
            "" => format!("{}: {}", row.agent, row.state),
            user => format!("{} ({user}): {}", row.agent, row.state),
        };
        Self {
            users: rows.iter().map(|row| row.user.clone()).filter(|user| !user.is_empty()).collect(),
            agent_states: rows.iter().map(in_short).collect(),
            id,
            standing: state.standing(),
            problems: state.problems(),
            coverage: state.report.coverage_with(&statistics),
            machine: state.report.machine,
            enrolled_at: Time(state.enrolled_at),
            last_seen: Time(last_seen),
            clock_skew_ms: statistics.skew,
            policy: state.report.policy,
            mcp_servers: state.report.mcp_servers,
            inventory: state.inventory,
            errors: state.report.errors,
            left_out: state.report.left_out,
            trail_epoch: state.report.trail_epoch,
            trail_sequence: position.sequence,
            trail_head: position.head,
            records_pending: statistics.pending,
            records_lost: statistics.lost,
            replaced_by: state.replaced_by,
        }
    }
}

pub fn find(tx: &Tx, id: &str) -> Result<DeviceView> {
    Ok(views(tx, vec![devices::find(tx, id)?])?.remove(0))
}

/// Each has the roster's owner, unless it names its own.
fn views(tx: &Tx, devices: Vec<Device>) -> Result<Vec<DeviceView>> {
    let mut owners = devices::owners::of(tx, devices.iter().map(|device| &device.id))?;
    let with_owner = |device: Device| {
        let mut view = DeviceView::from(device);
        view.machine.owner = owners.remove(&view.id).unwrap_or_default();
        view
    };
    Ok(devices.into_iter().map(with_owner).collect())
}

/// A filter that is given several times keeps the devices that have any of its values.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeviceFilter {
    /// Part of a host name, serial number, user name or owner, or of a name on the roster; or a device's id.
    pub q: Option<String>,
    pub standing: Vec<Standing>,
    pub agent: Vec<String>,
    /// The state of `agent`, or of any agent, for some user. An offline device is neither `active` nor `idle`.
    pub state: Vec<CoverageState>,
    pub os: Vec<String>,
    pub group: Vec<String>,
    /// A group that the device is in, or once was.
    pub past_group: Vec<String>,
    pub bundle_serial: Vec<u64>,
    /// The `facet` of a row of the inventory.
    pub facet: Option<i64>,
}

/// The number of devices that a filter keeps, and its facets.
type CountedFilter = (i64, Vec<i64>);

fn facet_ids(kind: FacetKind, names: &[impl Display]) -> Vec<i64> {
    names.iter().map(|name| Facet::new(kind, name).id()).collect()
}

impl DeviceFilter {
    /// For each filter that is given, the facets of which a device must have one.
    fn facets(&self) -> Vec<Vec<i64>> {
        let mut coverage = Vec::new();
        for agent in &self.agent {
            let in_state = |state| Facet::with_detail(FacetKind::AgentRowState, agent, state).id();
            coverage.extend(self.state.iter().map(in_state));
        }
        if coverage.is_empty() {
            coverage =
                [facet_ids(FacetKind::Agent, &self.agent), facet_ids(FacetKind::State, &self.state)].concat();
        }
        let filters = [
            coverage,
            facet_ids(FacetKind::Standing, &self.standing),
            facet_ids(FacetKind::Os, &self.os),
            facet_ids(FacetKind::Group, &self.group),
            facet_ids(FacetKind::PastGroup, &self.past_group),
            facet_ids(FacetKind::Bundle, &self.bundle_serial),
            Vec::from_iter(self.facet),
        ];
        filters.into_iter().filter(|facets| !facets.is_empty()).collect()
    }

    /// The rarest comes first.
    fn counted_filters(&self, tx: &Tx) -> Result<Vec<CountedFilter>> {
        let mut filters = Vec::new();
        for facets in self.facets() {
            let counts = facets.iter().map(|facet| tallies::count(tx, *facet));
            filters.push((counts.sum::<Result<i64>>()?, facets));
        }
        filters.sort_unstable();
        Ok(filters)
    }

    /// The sets of filters whose matches make up the list: one for each value of the rarest filter. The index has each
    /// value's devices in order, so such a query stops when it has enough, where one for all values would sort them all.
    fn parts(&self, tx: &Tx) -> Result<Vec<Vec<CountedFilter>>> {
        let filters = self.counted_filters(tx)?;
        let Some(((count, facets), others)) = filters.split_first().filter(|_| self.q.is_none()) else {
            return Ok(vec![filters]);
        };
        Ok(facets.iter().map(|facet| [&[(*count, vec![*facet])], others].concat()).collect())
    }

    /// How many devices match, up to a little over [`MOST_ITEMS`].
    fn count(&self, tx: &Tx) -> Result<usize> {
        let parts = self.parts(tx)?;
        // Several parts are read in small steps, since none can tell how much of it is needed.
        let step = if parts.len() == 1 { MOST_ITEMS } else { 200 };
        let mut found = HashSet::new();
        for filters in parts {
            let mut paging = Paging::first(step);
            while found.len() <= MOST_ITEMS {
                let keys = self.keys(tx, &filters, &paging)?;
                found.extend(keys.iter().cloned());
                paging.cursor = paging.page(keys, Clone::clone).next;
                if paging.cursor.is_none() {
                    break;
                }
            }
        }
        Ok(found.len())
    }

    /// The names and ids of a page. The query reads the list of the rarest filter, and checks each device there for
    /// the other filters.
    fn keys(&self, tx: &Tx, filters: &[CountedFilter], paging: &Paging) -> Result<Vec<(String, String)>> {
        // Reading every name once is cheaper than looking up the names of a common facet.
        let walks_rarest = filters.first().is_some_and(|(count, _)| *count < 2000 || self.q.is_none());
        let (table, id, search) = if walks_rarest {
            ("device_facets", "d.device_id", "(SELECT search FROM devices WHERE id = d.device_id)")
        } else {
            ("devices", "d.id", "d.search")
        };
        let mut filter = Conditions::default();
        if let Some(q) = &self.q {
            let on_roster = r"SELECT device_id FROM roster WHERE search LIKE ? ESCAPE '\'";
            let condition = format!(r"({search} LIKE ? ESCAPE '\' OR {id} = ? OR {id} IN ({on_roster}))");
            filter.and(&condition, args![containing(q), q.trim(), containing(q)]);
        }
        for (place, (_, facets)) in filters.iter().enumerate() {
            let facets: Vec<_> = facets.iter().map(ToParam::to_param).collect();
            let condition = if place == 0 && walks_rarest {
                one_of("d.facet", &facets)
            } else {
                let is_one = one_of("f.facet", &facets);
                format!(
                    "EXISTS (SELECT 1 FROM device_facets f WHERE {is_one} AND f.name = d.name AND f.device_id = {id})"
                )
            };
            filter.and(&condition, facets);
        }
        if let Some((name, after)) = paging.after::<(String, String)>()? {
            filter.and(&format!("(d.name, {id}) > (?, ?)"), args![name, after]);
        }
        let sql = format!(
            "SELECT DISTINCT d.name, {id} FROM {table} d {filter} ORDER BY d.name, {id} {}",
            paging.sql()
        );
        tx.all(&sql, filter.args)
    }
}

impl List for DeviceFilter {
    type Item = DeviceView;
    const COLUMNS: &[&str] = &[
        "id",
        "hostname",
        "standing",
        "problems",
        "os",
        "hardware_serial",
        "groups",
        "hookward_version",
        "bundle_serial",
        "mode",
        "last_seen",
        "enrolled_at",
        "users",
        "agent_states",
        "owner",
    ];

    fn total(&self, tx: &Tx) -> Result<Total> {
        let filters = self.facets();
        if self.q.is_none() {
            if filters.is_empty() {
                let standings = tallies::top(tx, FacetKind::Standing, 100)?;
                return Ok(Total::Exactly(standings.iter().map(|tally| tally.count).sum()));
            }
            if let [facet] = filters.concat().as_slice() {
                return tallies::count(tx, *facet).map(Total::Exactly);
            }
        }
        let count = self.count(tx)?;
        Ok(if count > MOST_ITEMS {
            Total::AtLeast(saturating(MOST_ITEMS))
        } else {
            Total::Exactly(saturating(count))
        })
    }

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<DeviceView>> {
        let mut keys = BTreeSet::new();
        for filters in self.parts(tx)? {
            keys.extend(self.keys(tx, &filters, paging)?);
        }
        let Page { items, next } = paging.page(Vec::from_iter(keys), Clone::clone);
        let mut devices = devices::load(tx, items.iter().map(|(_, id)| id))?;
        devices.sort_by_cached_key(|device| items.iter().position(|(_, id)| *id == device.id));
        Ok(Page { items: views(tx, devices)?, next })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CoverageChange {
    pub number: i64,
    pub time: Time,
    pub agent: String,
    pub user: String,
    /// A coverage state, or `removed`.
    pub state: String,
    pub reason: String,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct CoverageChanges {
    pub device_id: String,
}

impl List for CoverageChanges {
    type Item = CoverageChange;
    const COLUMNS: &[&str] = &["time", "agent", "user", "state", "reason"];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<CoverageChange>> {
        let mut filter = Conditions::default();
        filter.and("device_id = ?", args![self.device_id]);
        if let Some(number) = paging.after::<i64>()? {
            filter.and("seq < ?", args![number]);
        }
        let sql = format!(
            "SELECT seq, at, agent, username, state, reason FROM coverage_changes {filter} ORDER BY seq DESC {}",
            paging.sql()
        );
        let rows = tx.all(&sql, filter.args)?;
        Ok(paging.page(rows, |change: &CoverageChange| change.number))
    }
}
