//! Devices as the API and the dashboard show them.

use hookward_events::{Coverage, CoverageState};
use hookward_wire::device::{LeftOut, Machine, McpServer, PolicyState};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::db::{Conditions, Tx, args, containing};
use crate::devices::{self, Device, Standing};
use crate::list::{List, Page, Paging, Time};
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
    pub mcp_servers: Vec<McpServer>,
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
        Self {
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
    devices::find(tx, id).map(DeviceView::from)
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct DeviceFilter {
    /// Part of a host name, serial number or user name.
    pub q: Option<String>,
    pub standing: Option<Standing>,
    pub agent: Option<String>,
    /// The worst state of `agent` on the device, or of any agent.
    pub state: Option<CoverageState>,
    pub os: Option<String>,
    pub group: Option<String>,
    pub bundle_serial: Option<u64>,
    /// The `facet` of a row of the inventory.
    pub facet: Option<i64>,
}

impl DeviceFilter {
    fn facets(&self) -> Vec<i64> {
        let coverage = match (&self.agent, self.state) {
            (Some(agent), Some(state)) => Some(Facet::with_detail(FacetKind::AgentState, agent, state)),
            (Some(agent), None) => Some(Facet::new(FacetKind::Agent, agent)),
            (None, state) => state.map(|state| Facet::new(FacetKind::State, state)),
        };
        let plain = [
            (FacetKind::Standing, self.standing.map(|standing| standing.to_string())),
            (FacetKind::Os, self.os.clone()),
            (FacetKind::Group, self.group.clone()),
            (FacetKind::Bundle, self.bundle_serial.map(|serial| serial.to_string())),
        ];
        let plain = plain.into_iter().filter_map(|(kind, name)| Some(Facet::new(kind, name?)));
        plain.chain(coverage).map(|facet| facet.id()).chain(self.facet).collect()
    }

    /// How many devices match, where a tally says so.
    pub fn total(&self, tx: &Tx) -> Result<Option<i64>> {
        match (&self.q, self.facets().as_slice()) {
            (None, []) => {
                Ok(Some(tallies::top(tx, FacetKind::Standing, 100)?.iter().map(|tally| tally.count).sum()))
            }
            (None, [facet]) => tallies::count(tx, *facet).map(Some),
            _ => Ok(None),
        }
    }

    /// The names and ids of a page. The query reads the list of the rarest facet, and checks each device there for
    /// the other facets.
    fn keys(&self, tx: &Tx, paging: &Paging) -> Result<Vec<(String, String)>> {
        let mut facets = Vec::new();
        for facet in self.facets() {
            facets.push((tallies::count(tx, facet)?, facet));
        }
        facets.sort_unstable();
        // A text search reads every name once, which is cheaper than looking up the names of a common facet.
        let walked = match facets.first() {
            Some(&(count, rarest)) if self.q.is_none() || count < 2000 => Some(rarest),
            _ => None,
        };
        let (table, id, search) = match walked {
            Some(_) => {
                ("device_facets", "d.device_id", "(SELECT search FROM devices WHERE id = d.device_id)")
            }
            None => ("devices", "d.id", "d.search"),
        };
        let mut filter = Conditions::default();
        if let Some(q) = &self.q {
            filter.and(&format!(r"{search} LIKE ? ESCAPE '\'"), args![containing(q)]);
        }
        let has_facet = format!(
            "EXISTS (SELECT 1 FROM device_facets f WHERE f.facet = ? AND f.name = d.name AND f.device_id = {id})"
        );
        for (_, facet) in facets {
            let condition = if walked == Some(facet) { "d.facet = ?" } else { &has_facet };
            filter.and(condition, args![facet]);
        }
        if let Some((name, after)) = paging.after::<(String, String)>()? {
            filter.and(&format!("(d.name, {id}) > (?, ?)"), args![name, after]);
        }
        tx.all(
            &format!("SELECT d.name, {id} FROM {table} d {filter} ORDER BY d.name, {id} {}", paging.sql()),
            filter.args,
        )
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
    ];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<DeviceView>> {
        let Page { items, next } = paging.page(self.keys(tx, paging)?, Clone::clone);
        let mut devices = devices::load(tx, items.iter().map(|(_, id)| id))?;
        devices.sort_by_cached_key(|device| items.iter().position(|(_, id)| *id == device.id));
        Ok(Page { items: devices, next }.map(DeviceView::from))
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
