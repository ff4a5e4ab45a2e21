//! Searching events, and putting a session's in order.

use hookward_events::{Event, EventType};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::findings::FindingView;
use super::search::Search;
use super::store;
use crate::db::{AsJson, Tx, args};
use crate::devices::HOSTNAME;
use crate::devices::owners::OWNER;
use crate::list::{List, Page, Paging, Period, Time, Total};
use crate::problem::Result;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FleetEvent")]
pub struct EventView {
    #[serde(flatten)]
    pub event: Event,
    pub device_id: String,
    pub hostname: String,
    /// The device's owner now.
    pub owner: String,
    pub received_at: Time,
    #[serde(skip)]
    pub at: Time,
}

/// The values of [`columns`].
#[derive(Deserialize)]
struct Row {
    seq: i64,
    at: Time,
    device_id: String,
    hostname: String,
    owner: String,
    received_at: Time,
    body: AsJson<Event>,
}

fn columns() -> String {
    format!("seq, at, device_id, {HOSTNAME}, {OWNER}, received_at, body")
}

fn view(Row { at, device_id, hostname, owner, received_at, body: AsJson(event), .. }: Row) -> EventView {
    EventView { event, device_id, hostname, owner, received_at, at }
}

const CSV: &[&str] = &[
    "id",
    "timestamp",
    "received_at",
    "hostname",
    "device_id",
    "user",
    "source_agent",
    "source_type",
    "session_id",
    "event_type",
    "tool_name",
    "command",
    "file_path",
    "url",
    "verdict",
    "repository",
    "effects",
    "owner",
];

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EventFilter {
    /// Part of the command, path, URL, tool, user, owner, project or repository, or of what the action would touch; or a
    /// device's id.
    pub q: Option<String>,
    pub device_id: Vec<String>,
    pub session_id: Vec<String>,
    /// A name in any case. If no user has it, part of one.
    pub user: Vec<String>,
    pub agent: Vec<String>,
    pub event_type: Vec<EventType>,
    pub since: Option<Time>,
    /// Exclusive.
    pub until: Option<Time>,
    /// The last day to include, in UTC.
    pub last_day: Option<Time>,
}

impl EventFilter {
    fn search(&self, tx: &Tx) -> Result<Search> {
        let mut search = Search::of("events");
        search.indexed("session_id", &self.session_id);
        search.indexed("device_id", &self.device_id);
        search.users(tx, &self.user)?;
        search.unindexed("agent", &self.agent);
        search.unindexed("event_type", &self.event_type);
        search.text(self.q.as_deref());
        search.during(Period::new(self.since, self.until, self.last_day));
        Ok(search)
    }
}

impl List for EventFilter {
    type Item = EventView;
    const COLUMNS: &[&str] = CSV;

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<EventView>> {
        Ok(self.search(tx)?.page(tx, &columns(), paging, |row: &Row| (row.at.0, row.seq))?.map(view))
    }

    fn total(&self, tx: &Tx) -> Result<Total> {
        self.search(tx)?.total(tx)
    }
}

/// One session's events in the order in which the device stored them, which a clock that steps back does
/// not upset.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct Timeline {
    pub device_id: String,
    pub session_id: String,
}

/// `|| ''` here, and `+ 0` in the queries, keep the planner from choosing any index but the session's.
const OF_SESSION: &str = "FROM events r WHERE session_id = $2 AND device_id || '' = $1";

impl List for Timeline {
    type Item = EventView;
    const COLUMNS: &[&str] = CSV;

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<EventView>> {
        let sql =
            format!("SELECT {} {OF_SESSION} AND seq + 0 > $3 ORDER BY seq + 0 {}", columns(), paging.sql());
        let rows = tx.all(
            &sql,
            args![self.device_id, store::key(&self.session_id), paging.after()?.unwrap_or(0_i64)],
        )?;
        Ok(paging.page(rows, |row: &Row| row.seq).map(view))
    }

    fn total(&self, tx: &Tx) -> Result<Total> {
        let sql = format!("SELECT COUNT(*) {OF_SESSION}");
        Ok(Total::Exactly(tx.one(&sql, args![self.device_id, store::key(&self.session_id)])?.unwrap_or(0)))
    }
}

/// The events that a finding cites and the few before and after them in its session, oldest first.
pub fn around(tx: &Tx, FindingView { finding, device_id, at, .. }: &FindingView) -> Result<Vec<EventView>> {
    let cited: Vec<_> =
        finding.event_ids.iter().take(16).map(|id| args![id, device_id, finding.user]).collect();
    let sql = format!(
        "SELECT {} FROM events r WHERE (id, device_id, username) IN (SELECT * FROM batch)",
        columns()
    );
    let mut rows: Vec<Row> = tx.batch("id, device_id, username", &cited, &sql)?;
    if !finding.session_id.is_empty() {
        // Without a cited event to end at, the finding's own time has to do.
        let (column, end) = match rows.iter().map(|row| row.seq).max() {
            Some(last_cited) => ("seq + 0", last_cited),
            None => ("at", at.0),
        };
        for (comparison, nearest) in [("<=", "DESC LIMIT 15"), (">", "LIMIT 15")] {
            let sql = format!(
                "SELECT {} {OF_SESSION} AND username || '' = $3 AND {column} {comparison} $4 ORDER BY seq + 0 {nearest}",
                columns()
            );
            let session = store::key(&finding.session_id);
            rows.extend(tx.all::<Row>(&sql, args![device_id, session, finding.user, end])?);
        }
    }
    rows.sort_by_key(|row| row.seq);
    rows.dedup_by_key(|row| row.seq);
    Ok(rows.into_iter().map(view).collect())
}
