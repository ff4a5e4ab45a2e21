//! Searching for findings.

use hookward_events::time::{DAY, MINUTE};
use hookward_events::{Finding, Outcome, Severity, Verdict, named_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use super::search::Order;
use super::search::{self, Search};
use super::store;
use crate::db::{AsJson, Conditions, Tx, args, one_of, stored_by_name};
use crate::devices::HOSTNAME;
use crate::devices::owners::OWNER;
use crate::list::{List, Page, Paging, Period, Time, Total, cursor};
use crate::problem::{Problem, Result};
use crate::{own_findings, secret};

named_enum! {
    pub enum TriageStatus {
        Open = "open",
        Acknowledged = "acknowledged",
        Resolved = "resolved",
        FalsePositive = "false_positive",
    }
}

stored_by_name!(TriageStatus);

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FleetFinding")]
pub struct FindingView {
    #[serde(flatten)]
    pub finding: Finding,
    /// The console's own key. `id` is the device's, and two devices may choose the same.
    pub number: i64,
    pub device_id: String,
    pub hostname: String,
    /// The device's owner now.
    pub owner: String,
    pub received_at: Time,
    pub status: TriageStatus,
    pub note: String,
    pub triaged_by: String,
    /// Changes with the status and the note. Give it as `replaces` when triaging.
    pub triage_revision: String,
    /// The call went through because the console had paused the rule.
    pub paused: bool,
    #[serde(skip)]
    pub at: Time,
}

/// The values of [`columns`].
#[derive(Deserialize)]
struct Row {
    number: i64,
    at: Time,
    device_id: String,
    hostname: String,
    owner: String,
    received_at: Time,
    verdict: Verdict,
    outcome: Outcome,
    status: TriageStatus,
    note: String,
    triaged_by: String,
    body: AsJson<Finding>,
}

fn columns() -> String {
    format!(
        "seq, at, device_id, {HOSTNAME}, {OWNER}, received_at, verdict, outcome, status, note, triaged_by, body"
    )
}

fn view(row: Row) -> FindingView {
    let Row {
        number,
        at,
        device_id,
        hostname,
        owner,
        received_at,
        verdict,
        outcome,
        status,
        note,
        triaged_by,
        body,
    } = row;
    // An answer may have changed the outcome since the record was stored.
    let finding = Finding { outcome, ..body.0 };
    let paused = verdict != finding.verdict;
    let triage_revision = triage_revision(status, &note);
    FindingView {
        finding,
        number,
        device_id,
        hostname,
        owner,
        received_at,
        status,
        note,
        triaged_by,
        triage_revision,
        paused,
        at,
    }
}

pub(super) fn triage_revision(status: TriageStatus, note: &str) -> String {
    secret::short_hash(&(status, note), 12)
}

pub fn find(tx: &Tx, number: i64) -> Result<FindingView> {
    let row = tx.one(&format!("SELECT {} FROM findings r WHERE seq = $1", columns()), args![number])?;
    row.map(view).ok_or_else(|| Problem::not_found(format!("finding number {number}; it may have expired")))
}

/// The findings of the same call as this one, itself among them.
pub fn of_same_call(
    tx: &Tx,
    FindingView { finding, device_id, number, at, .. }: &FindingView,
) -> Result<Vec<FindingView>> {
    let sql = format!(
        "SELECT {} FROM findings r WHERE device_id = $1 AND at BETWEEN $2 AND $3 AND username || '' = $4
         AND (seq + 0 = $5 OR (call_id <> '' AND call_id = $6)) ORDER BY seq + 0 LIMIT 200",
        columns()
    );
    let args =
        args![device_id, at.0 - MINUTE, at.0 + MINUTE, finding.user, number, store::key(&finding.call_id)];
    Ok(tx.all(&sql, args)?.into_iter().map(view).collect())
}

/// The id in text that was copied from a deny message, such as `(finding f-39a70f84ed95a2).`
pub fn id_in(text: &str) -> Option<&str> {
    let words =
        text.split(|c: char| c.is_whitespace() || "()[]`'\".,:".contains(c)).filter(|word| !word.is_empty());
    let words: Vec<_> = words.collect();
    let is_id = |word: &&str| {
        let digits = word.strip_prefix("f-").or_else(|| word.strip_prefix(own_findings::ID_PREFIX));
        digits
            .is_some_and(|digits| digits.len() >= 4 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
    };
    match words.as_slice() {
        [only] => Some(*only).filter(is_id),
        _ => words
            .windows(2)
            .filter(|pair| pair[0].eq_ignore_ascii_case("finding"))
            .map(|pair| pair[1])
            .find(is_id),
    }
}

/// A filter that is given several times keeps the findings that have any of its values.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FindingFilter {
    /// The id in a developer's deny message.
    pub id: Vec<String>,
    /// Part of the command, path, URL, tool, user, owner, project or repository, or of what the action would touch; or the id
    /// of a finding or a device.
    pub q: Option<String>,
    pub device_id: Vec<String>,
    pub session_id: Vec<String>,
    /// A name in any case. If no user has it, part of one.
    pub user: Vec<String>,
    /// Part of the name of the device's owner.
    pub owner: Vec<String>,
    pub rule_id: Vec<String>,
    pub agent: Vec<String>,
    pub severity: Vec<Severity>,
    /// A match of a paused rule counts as `pass`.
    pub verdict: Vec<Verdict>,
    pub outcome: Vec<Outcome>,
    pub status: Vec<TriageStatus>,
    pub since: Option<Time>,
    /// Exclusive.
    pub until: Option<Time>,
    /// The last day to include, in UTC.
    pub last_day: Option<Time>,
}

impl FindingFilter {
    fn period(&self) -> Period {
        Period::new(self.since, self.until, self.last_day)
    }

    fn search(&self, tx: &Tx) -> Result<Search> {
        let mut search = Search::of("findings");
        search.indexed("id", &self.id);
        match self.q.as_deref().and_then(id_in) {
            Some(id) => search.indexed("id", [id]),
            None => search.text(self.q.as_deref()),
        }
        search.indexed("session_id", &self.session_id);
        search.indexed("device_id", &self.device_id);
        search.users(tx, &self.user)?;
        search.owners(tx, &self.owner)?;
        // The index on `status` holds only findings that are no longer open.
        if self.status.is_empty() || self.status.contains(&TriageStatus::Open) || search.has_index() {
            search.unindexed("status", &self.status);
        } else {
            search.within("status <> 'open'");
            search.indexed("status", &self.status);
        }
        search.indexed("rule_id", &self.rule_id);
        search.indexed("severity", &self.severity);
        search.indexed("outcome", &self.outcome);
        search.unindexed("agent", &self.agent);
        search.unindexed("verdict", &self.verdict);
        search.during(self.period());
        Ok(search)
    }

    /// The number of the match just before or after a finding, if there is one nearby.
    pub fn neighbour(&self, tx: &Tx, of: &FindingView, order: Order) -> Result<Option<i64>> {
        let mut search = self.search(tx)?;
        search.order = order;
        let paging = Paging { cursor: Some(cursor(&(of.at.0, of.number))), limit: Some(1) };
        let page = search.page(tx, "at, seq", &paging, |key: &(i64, i64)| *key)?;
        Ok(page.items.first().map(|(_, number)| *number))
    }

    /// The exact total from the counts by day, if those know every filter that is given.
    fn total_by_day(&self, tx: &Tx) -> Result<Option<i64>> {
        let Period { since, until } = self.period();
        let others = [&self.id, &self.device_id, &self.session_id, &self.user, &self.owner, &self.agent];
        let is_whole_days = [since, until].iter().flatten().all(|time| time.0 % DAY == 0);
        if self.q.is_some()
            || !self.status.is_empty()
            || others.iter().any(|values| !values.is_empty())
            || !is_whole_days
        {
            return Ok(None);
        }
        let mut filter = Conditions::default();
        filter.and(
            "day >= ? AND day < ?",
            args![since.map_or(0, Time::day), until.map_or(i64::MAX, Time::day)],
        );
        let columns = [
            ("rule_id", search::keys(&self.rule_id)),
            ("severity", search::keys(&self.severity)),
            ("verdict", search::keys(&self.verdict)),
            ("outcome", search::keys(&self.outcome)),
        ];
        for (column, values) in columns {
            if !values.is_empty() {
                filter.and(&one_of(column, &values), values);
            }
        }
        tx.one(
            &format!("SELECT CAST(COALESCE(SUM(count), 0) AS BIGINT) FROM finding_days {filter}"),
            filter.args,
        )
    }
}

impl List for FindingFilter {
    type Item = FindingView;
    const COLUMNS: &[&str] = &[
        "id",
        "timestamp",
        "received_at",
        "hostname",
        "device_id",
        "user",
        "source_agent",
        "session_id",
        "rule_id",
        "title",
        "severity",
        "verdict",
        "outcome",
        "subject",
        "message",
        "status",
        "note",
        "number",
        "triaged_by",
        "project_path",
        "paused",
        "owner",
        "repository",
    ];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<FindingView>> {
        Ok(self.search(tx)?.page(tx, &columns(), paging, |row: &Row| (row.at.0, row.number))?.map(view))
    }

    fn total(&self, tx: &Tx) -> Result<Total> {
        match self.total_by_day(tx)? {
            Some(count) => Ok(Total::Exactly(count)),
            None => self.search(tx)?.total(tx),
        }
    }
}
