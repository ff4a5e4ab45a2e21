//! Setting the status and note of one finding or of many, without erasing what someone else has set meanwhile.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::findings::{self, FindingFilter, FindingView, TriageStatus, triage_revision};
use crate::audit::{self, AuditAction};
use crate::db::{Tx, args};
use crate::list::{List, MOST_ITEMS, Paging};
use crate::problem::{Code, Problem, Result};

const NOTE_CHARS: usize = 2000;
const MOST_AT_ONCE: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
pub struct Triage {
    pub status: TriageStatus,
    #[serde(default)]
    #[schemars(length(max = 2000))]
    pub note: String,
    /// The finding's `triage_revision` as the caller saw it. The change is refused if it is another by now.
    pub replaces: Option<String>,
}

fn checked_note(note: &str) -> Result<String> {
    // A browser sends each line end as two characters.
    let note = note.replace("\r\n", "\n");
    match note.chars().count() {
        ..=NOTE_CHARS => Ok(note),
        length => Err(Problem::invalid(format!(
            "A note has at most {NOTE_CHARS} characters, and this has {length}."
        ))),
    }
}

pub fn one(
    tx: &Tx,
    actor: &str,
    number: i64,
    Triage { status, note, replaces }: &Triage,
) -> Result<FindingView> {
    let note = checked_note(note)?;
    tx.run("SELECT seq FROM findings WHERE seq = $1 FOR UPDATE", args![number])?;
    let old = findings::find(tx, number)?;
    if old.status == *status && old.note == note {
        return Ok(old);
    }
    if replaces.as_ref().is_some_and(|shown| *shown != old.triage_revision) {
        let message = format!(
            "Nothing was saved: {} has meanwhile set this finding to {}, with the note \"{}\". Save again to replace that.",
            old.triaged_by, old.status, old.note
        );
        return Err(Problem::new(Code::Conflict, message));
    }
    let sql = "UPDATE findings SET status = $2, note = $3, triaged_by = $4 WHERE seq = $1";
    tx.run(sql, args![number, status, note, actor])?;
    let detail = format!("{status} {note}");
    audit::record(tx, actor, AuditAction::FindingTriage, &old.finding.id, detail.trim_end())?;
    findings::find(tx, number)
}

#[derive(Deserialize, JsonSchema)]
pub struct BulkTriage {
    pub status: TriageStatus,
    /// If empty, each finding keeps its note.
    #[serde(default)]
    #[schemars(length(max = 2000))]
    pub note: String,
    /// Leaves alone the findings with a higher `number`, which arrived after the caller looked.
    pub up_to: Option<i64>,
}

/// The findings to change.
#[derive(Default)]
pub struct Selection {
    /// The number of each, and its `triage_revision` when it was chosen.
    pub findings: Vec<(i64, String)>,
    pub has_more: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Triaged {
    pub changed: usize,
    /// Those that someone else changed meanwhile, or that have expired.
    pub skipped: usize,
    /// More findings match than one request changes. Send it again for the rest.
    pub has_more: bool,
}

pub fn newest_number(tx: &Tx) -> Result<i64> {
    Ok(tx.one("SELECT COALESCE(MAX(seq), 0) FROM findings", args![])?.unwrap_or(0))
}

/// The findings that match. Unless the filter names a status, those are the open ones, so that no earlier triage is
/// replaced unseen. This may search for long, so it is not for a transaction that writes.
pub fn select(tx: &Tx, mut filter: FindingFilter, bulk: &BulkTriage) -> Result<Selection> {
    if filter.status.is_empty() {
        filter.status.push(TriageStatus::Open);
    }
    let mut selection = Selection::default();
    let mut paging = Paging::first(MOST_ITEMS);
    loop {
        let page = filter.page(tx, &paging)?;
        for view in page.items {
            if view.status == bulk.status || bulk.up_to.is_some_and(|newest| view.number > newest) {
                continue;
            }
            if selection.findings.len() == MOST_AT_ONCE {
                return Ok(Selection { has_more: true, ..selection });
            }
            selection.findings.push((view.number, view.triage_revision));
        }
        paging.cursor = page.next;
        if paging.cursor.is_none() {
            return Ok(selection);
        }
    }
}

pub fn many(tx: &Tx, actor: &str, selection: Selection, bulk: &BulkTriage) -> Result<Triaged> {
    let note = checked_note(&bulk.note)?;
    let chosen: std::collections::BTreeMap<_, _> = selection.findings.into_iter().collect();
    let numbers: Vec<_> = chosen.keys().map(|number| args![number]).collect();
    let sql = "SELECT seq, id, status, note FROM findings WHERE seq IN (SELECT seq FROM batch) ORDER BY seq FOR UPDATE";
    let mut ids = Vec::new();
    let mut rows = Vec::new();
    for (number, id, status, old_note) in
        tx.batch::<(i64, String, TriageStatus, String)>("seq", &numbers, sql)?
    {
        if chosen.get(&number) == Some(&triage_revision(status, &old_note)) {
            rows.push(args![number, bulk.status, if note.is_empty() { &old_note } else { &note }, actor]);
            ids.push(id);
        }
    }
    let sql = "UPDATE findings SET status = b.status, note = b.note, triaged_by = b.actor FROM batch b WHERE findings.seq = b.seq";
    tx.run_batch("seq, status, note, actor", &rows, sql)?;
    // The ids are in the log so that a search for one finds who changed it.
    for ids in ids.chunks(100) {
        let detail = format!("{} {note}", bulk.status);
        audit::record(tx, actor, AuditAction::FindingTriage, &ids.join(" "), detail.trim_end())?;
    }
    Ok(Triaged { changed: rows.len(), skipped: chosen.len() - rows.len(), has_more: selection.has_more })
}
