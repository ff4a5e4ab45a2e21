//! Requests as the API and the dashboard show them.

use hookward_events::time;
use hookward_wire::request::{ExceptionRequest, REQUEST_LIFETIME, RequestStatus};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::db::{AsJson, Conditions, ToParam, Tx, args, containing, one_of};
use crate::devices::HOSTNAME;
use crate::devices::owners::{OWNED_BY, OWNER};
use crate::list::{List, Page, Paging, Period, Time};
use crate::problem::{Problem, Result};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FleetRequest")]
pub struct RequestView {
    #[serde(flatten)]
    pub request: ExceptionRequest,
    pub status: RequestStatus,
    /// Those of `blocks`, and the subject of the first.
    pub rule_ids: Vec<String>,
    pub subject: String,
    pub device_id: String,
    pub hostname: String,
    pub owner: String,
    pub received_at: Time,
    pub decided_at: Option<Time>,
    pub decided_by: String,
    /// How long an approval lasts from the decision. Null for one that is good once.
    pub minutes: Option<i64>,
    pub note: String,
    #[serde(skip)]
    pub likeness: String,
}

#[derive(Deserialize)]
struct Row {
    number: i64,
    device_id: String,
    hostname: String,
    owner: String,
    at: Time,
    status: RequestStatus,
    likeness: String,
    decided_at: i64,
    decided_by: String,
    minutes: i64,
    note: String,
    body: AsJson<ExceptionRequest>,
}

fn select() -> String {
    format!(
        "SELECT seq, device_id, {HOSTNAME}, {OWNER}, at, status, likeness, decided_at, decided_by, minutes, note, body
         FROM requests r"
    )
}

pub(super) fn status_at(stored: RequestStatus, received_at: i64, now: i64) -> RequestStatus {
    // A request lapses by its age alone, so its row still says that it is pending.
    let has_lapsed = stored == RequestStatus::Pending && received_at <= now - REQUEST_LIFETIME;
    if has_lapsed { RequestStatus::Expired } else { stored }
}

fn view(row: Row) -> RequestView {
    let AsJson(request) = row.body;
    RequestView {
        status: status_at(row.status, row.at.0, time::now()),
        rule_ids: request.rule_ids(),
        subject: request.subject().to_owned(),
        request,
        device_id: row.device_id,
        hostname: row.hostname,
        owner: row.owner,
        received_at: row.at,
        decided_at: (row.decided_at > 0).then_some(Time(row.decided_at)),
        decided_by: row.decided_by,
        minutes: (row.minutes > 0).then_some(row.minutes),
        note: row.note,
        likeness: row.likeness,
    }
}

pub fn find(tx: &Tx, id: &str) -> Result<RequestView> {
    let row = tx.one(&format!("{} WHERE id = $1", select()), args![id])?;
    row.map(view).ok_or_else(|| Problem::not_found("such request; it may have expired"))
}

pub fn pending_count(tx: &Tx, now: i64) -> Result<i64> {
    let sql = "SELECT COUNT(*) FROM requests WHERE status = 'pending' AND at > $1";
    Ok(tx.one(sql, args![now - REQUEST_LIFETIME])?.unwrap_or(0))
}

/// A filter that is given several times keeps the requests that have any of its values.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RequestFilter {
    /// Part of the action, rule, reason, user, owner or repository; or the id of a request or of its finding.
    pub q: Option<String>,
    pub status: Vec<RequestStatus>,
    pub device_id: Vec<String>,
    pub since: Option<Time>,
    /// Exclusive.
    pub until: Option<Time>,
    /// The last day to include, in UTC.
    pub last_day: Option<Time>,
}

impl RequestFilter {
    fn limit_to_statuses(&self, filter: &mut Conditions) {
        let lapsed_by = time::now() - REQUEST_LIFETIME;
        let mut conditions = Vec::new();
        let mut values = Vec::new();
        for status in &self.status {
            let (condition, value) = match status {
                RequestStatus::Pending => ("(status = 'pending' AND at > ?)", lapsed_by.to_param()),
                RequestStatus::Expired => ("(status = 'pending' AND at <= ?)", lapsed_by.to_param()),
                decided => ("status = ?", decided.to_param()),
            };
            conditions.push(condition);
            values.push(value);
        }
        if !conditions.is_empty() {
            filter.and(&format!("({})", conditions.join(" OR ")), values);
        }
    }
}

impl List for RequestFilter {
    type Item = RequestView;
    const COLUMNS: &[&str] = &[
        "id",
        "received_at",
        "status",
        "hostname",
        "device_id",
        "owner",
        "user",
        "source_agent",
        "session_id",
        "repository",
        "rule_ids",
        "subject",
        "reason",
        "decided_at",
        "decided_by",
        "minutes",
        "note",
    ];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<RequestView>> {
        let mut filter = Conditions::default();
        filter.and("seq < ?", args![paging.after()?.unwrap_or(i64::MAX)]);
        self.limit_to_statuses(&mut filter);
        if !self.device_id.is_empty() {
            let ids: Vec<_> = self.device_id.iter().map(ToParam::to_param).collect();
            filter.and(&one_of("device_id", &ids), ids);
        }
        if let Some(q) = &self.q {
            let condition = format!(r"(search LIKE ? ESCAPE '\' OR device_id || '' IN ({OWNED_BY}))");
            filter.and(&condition, args![containing(q), containing(q)]);
        }
        Period::new(self.since, self.until, self.last_day).limit(&mut filter);
        let rows =
            tx.all(&format!("{} {filter} ORDER BY seq DESC {}", select(), paging.sql()), filter.args)?;
        Ok(paging.page(rows, |row: &Row| row.number).map(view))
    }
}
