//! Hunts, their matches and their devices, as the API and the dashboard list them.

use hookward_events::{Event, HuntQuery, time};
use hookward_wire::hunt::{Hunt, HuntMatch, HuntProgress, HuntedDevice};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::db::{AsJson, Conditions, ToParam, Tx, args, containing_ascii, one_of};
use crate::devices::HOSTNAME;
use crate::devices::owners::OWNER;
use crate::list::{List, Page, Paging, Total};
use crate::problem::{Problem, Result};

const SELECT: &str =
    "SELECT seq, id, started_at, started_by, ends_at, query, LENGTH(signed), devices, answered, refused,
    partial, matches, kept FROM hunts";

#[derive(Deserialize)]
struct Row {
    number: i64,
    id: String,
    started_at: i64,
    started_by: String,
    ends_at: i64,
    query: AsJson<HuntQuery>,
    signed_length: i64,
    devices: i64,
    answered: i64,
    refused: i64,
    partial: i64,
    matches: i64,
    kept: i64,
}

impl From<Row> for Hunt {
    fn from(row: Row) -> Self {
        Self {
            id: row.id,
            query: row.query.0,
            is_signed: row.signed_length > 0,
            started_by: row.started_by,
            started_at: time::format(row.started_at),
            ends_at: time::format(row.ends_at),
            devices: row.devices,
            answered: row.answered,
            refused: row.refused,
            partial: row.partial,
            matches: row.matches,
            kept: row.kept,
        }
    }
}

fn row(tx: &Tx, id: &str) -> Result<Row> {
    tx.one(&format!("{SELECT} WHERE id = $1"), args![id])?
        .ok_or_else(|| Problem::not_found("such hunt; it may have expired"))
}

pub fn find(tx: &Tx, id: &str) -> Result<Hunt> {
    row(tx, id).map(Hunt::from)
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Hunts {
    /// Part of what was looked for, or of the name of who started it.
    pub q: Option<String>,
}

impl List for Hunts {
    type Item = Hunt;
    const COLUMNS: &[&str] = &[
        "id",
        "started_at",
        "started_by",
        "query",
        "is_signed",
        "ends_at",
        "devices",
        "answered",
        "refused",
        "partial",
        "matches",
        "kept",
    ];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<Hunt>> {
        let mut filter = Conditions::default();
        filter.and("seq < ?", args![paging.after()?.unwrap_or(i64::MAX)]);
        if let Some(q) = &self.q {
            filter.and(r"LOWER(query || ' ' || started_by) LIKE ? ESCAPE '\'", args![containing_ascii(q)]);
        }
        let rows = tx.all(&format!("{SELECT} {filter} ORDER BY seq DESC {}", paging.sql()), filter.args)?;
        Ok(paging.page(rows, |row: &Row| row.number).map(Hunt::from))
    }
}

/// The newest first, or for a fetched session in the order of their happening.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct HuntMatches {
    pub hunt_id: String,
}

impl List for HuntMatches {
    type Item = HuntMatch;
    const COLUMNS: &[&str] = &[
        "timestamp",
        "hostname",
        "device_id",
        "owner",
        "user",
        "source_agent",
        "session_id",
        "repository",
        "event_type",
        "tool_name",
        "command",
        "file_path",
        "url",
        "verdict",
        "effects",
    ];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<HuntMatch>> {
        type MatchRow = (i64, i64, String, String, String, AsJson<Event>);
        let (place, number) = paging.after()?.unwrap_or((i64::MIN, 0_i64));
        let sql = format!(
            "SELECT place, seq, device_id, {HOSTNAME}, {OWNER}, body FROM hunt_matches r
             WHERE hunt = $1 AND (place, seq) > ($2, $3) ORDER BY place, seq {}",
            paging.sql()
        );
        let rows = tx.all(&sql, args![row(tx, &self.hunt_id)?.number, place, number])?;
        let page = paging.page(rows, |row: &MatchRow| (row.0, row.1));
        Ok(page.map(|(_, _, device_id, hostname, owner, AsJson(event))| HuntMatch {
            event,
            device_id,
            hostname,
            owner,
        }))
    }

    fn total(&self, tx: &Tx) -> Result<Total> {
        Ok(Total::Exactly(row(tx, &self.hunt_id)?.kept))
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct HuntDevices {
    pub hunt_id: String,
    #[serde(default)]
    pub state: Vec<HuntProgress>,
}

impl HuntDevices {
    fn states(&self) -> Vec<HuntProgress> {
        let is_wanted = |state: &HuntProgress| self.state.is_empty() || self.state.contains(state);
        HuntProgress::ALL.iter().copied().filter(is_wanted).collect()
    }
}

impl List for HuntDevices {
    type Item = HuntedDevice;
    const COLUMNS: &[&str] = &["device_id", "hostname", "owner", "state", "matches", "note"];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<HuntedDevice>> {
        let (state, device_id): (String, String) = paging.after()?.unwrap_or_default();
        let states: Vec<_> = self.states().iter().map(ToParam::to_param).collect();
        let mut filter = Conditions::default();
        filter.and("hunt = ?", args![row(tx, &self.hunt_id)?.number]);
        filter.and(&one_of("state", &states), states);
        filter.and("(state, device_id) > (?, ?)", args![state, device_id]);
        let sql = format!(
            "SELECT device_id, {HOSTNAME}, {OWNER}, state, matches, note FROM hunt_devices r {filter}
             ORDER BY state, device_id {}",
            paging.sql()
        );
        Ok(paging.page(tx.all(&sql, filter.args)?, |device: &HuntedDevice| {
            (device.state, device.device_id.clone())
        }))
    }

    fn total(&self, tx: &Tx) -> Result<Total> {
        let hunt = find(tx, &self.hunt_id)?;
        let count = |state| match state {
            HuntProgress::Waiting => hunt.waiting(),
            HuntProgress::Refused => hunt.refused,
            HuntProgress::Partial => hunt.partial,
            HuntProgress::Answered => hunt.answered - hunt.partial,
        };
        Ok(Total::Exactly(self.states().into_iter().map(count).sum()))
    }
}
