//! Searching for findings, and triaging them.

use hookward_events::{Finding, Outcome, Severity, Verdict, named_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::search::{HOSTNAME, Search};
use crate::audit::{self, AuditAction};
use crate::db::{AsJson, Tx, args, stored_by_name};
use crate::list::{List, Page, Paging, Time};
use crate::problem::{Problem, Result};

pub const NOTE_CHARS: usize = 2000;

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
    pub received_at: Time,
    pub status: TriageStatus,
    pub note: String,
    pub triaged_by: String,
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
    received_at: Time,
    outcome: Outcome,
    status: TriageStatus,
    note: String,
    triaged_by: String,
    body: AsJson<Finding>,
}

fn columns() -> String {
    format!("seq, at, device_id, {HOSTNAME}, received_at, outcome, status, note, triaged_by, body")
}

fn view(row: Row) -> FindingView {
    let Row { number, at, device_id, hostname, received_at, outcome, status, note, triaged_by, body } = row;
    // An answer may have changed the outcome since the record was stored.
    let finding = Finding { outcome, ..body.0 };
    FindingView { finding, number, device_id, hostname, received_at, status, note, triaged_by, at }
}

pub fn find(tx: &Tx, number: i64) -> Result<FindingView> {
    let row = tx.one(&format!("SELECT {} FROM findings r WHERE seq = $1", columns()), args![number])?;
    row.map(view).ok_or_else(|| Problem::not_found(format!("finding number {number}; it may have expired")))
}

#[derive(Deserialize, JsonSchema)]
pub struct Triage {
    pub status: TriageStatus,
    #[serde(default)]
    #[schemars(length(max = 2000))]
    pub note: String,
}

pub fn triage(tx: &Tx, actor: &str, number: i64, Triage { status, note }: &Triage) -> Result<FindingView> {
    // A browser sends each line end as two characters, and counted it as one.
    let note = note.replace("\r\n", "\n");
    if note.chars().count() > NOTE_CHARS {
        return Err(Problem::invalid(format!("A note has at most {NOTE_CHARS} characters.")));
    }
    let sql = "UPDATE findings SET status = $2, note = $3, triaged_by = $4 WHERE seq = $1";
    tx.run(sql, args![number, status, note, actor])?;
    let view = find(tx, number)?;
    audit::record(
        tx,
        actor,
        AuditAction::FindingTriage,
        &view.finding.id,
        format!("{status} {note}").trim_end(),
    )?;
    Ok(view)
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct FindingFilter {
    /// The id in a developer's deny message.
    pub id: Option<String>,
    /// Part of the command, path, URL or tool.
    pub q: Option<String>,
    pub device_id: Option<String>,
    pub session_id: Option<String>,
    pub user: Option<String>,
    pub rule_id: Option<String>,
    pub agent: Option<String>,
    pub severity: Option<Severity>,
    pub verdict: Option<Verdict>,
    pub outcome: Option<Outcome>,
    pub status: Option<TriageStatus>,
    pub since: Option<Time>,
    /// Exclusive.
    pub until: Option<Time>,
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
    ];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<FindingView>> {
        let mut search = Search::default();
        search.indexed("id", &self.id).indexed("session_id", &self.session_id);
        search.indexed("device_id", &self.device_id).indexed("username", &self.user);
        match self.status {
            // The index on `status` holds only findings that are no longer open.
            Some(TriageStatus::Open) | None => search.unindexed("status", &self.status),
            Some(_) => search.within("status <> 'open'", args![]).indexed("status", &self.status),
        };
        search
            .indexed("rule_id", &self.rule_id)
            .indexed("severity", &self.severity)
            .indexed("outcome", &self.outcome);
        search
            .unindexed("agent", &self.agent)
            .unindexed("verdict", &self.verdict)
            .text_and_time(&self.q, self.since, self.until);
        Ok(search.page(tx, "findings", &columns(), paging, |row: &Row| (row.at.0, row.number))?.map(view))
    }
}
