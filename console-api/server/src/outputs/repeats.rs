//! Grouping repeats for channels that people read. The first finding goes at once. Those like it in the next few
//! minutes are counted, and then sent as one.

use std::collections::{BTreeMap, HashSet};

use hookward_events::time::MINUTE;
use hookward_events::{Record, Severity};

use super::line::Line;
use crate::db::{AsJson, Tx, args};
use crate::problem::Result;
use crate::secret;

pub(super) const WINDOW: i64 = 5 * MINUTE;

/// A record on its way into one output's queue.
pub(super) struct QueuedRecord {
    pub output: String,
    pub device_id: String,
    pub severity: Severity,
    pub body: String,
    /// The same for findings that repeat each other. None for a record that is never held back.
    pub likeness: Option<String>,
}

/// A serious finding repeats only those of the same person and device, so that news of another is never held back.
pub(super) fn likeness(line: &Line) -> Option<String> {
    let Record::Finding(finding) = &line.record else { return None };
    if line.corrected {
        return None;
    }
    let whose = (finding.severity >= Severity::High).then_some((&line.device_id, &finding.user));
    Some(secret::short_hash(&(&finding.rule_id, finding.severity, finding.outcome, whose), 24))
}

/// Counts the repeats among `deliveries`, and gives the rest.
pub(super) fn hold_back(tx: &Tx, mut deliveries: Vec<QueuedRecord>, now: i64) -> Result<Vec<QueuedRecord>> {
    let mut alike = BTreeMap::new();
    for QueuedRecord { output, likeness, body, .. } in &deliveries {
        if let Some(likeness) = likeness {
            let (seen, latest) = alike.entry((output.clone(), likeness.clone())).or_insert((0_i64, body));
            *seen += 1;
            *latest = body;
        }
    }
    let row = |((output, likeness), (seen, body)): (&(String, String), &(i64, &String))| {
        args![output, likeness, now + WINDOW, seen, body]
    };
    let sql = "INSERT INTO output_repeats SELECT * FROM batch WHERE true ON CONFLICT (output, likeness)
        DO UPDATE SET seen = output_repeats.seen + excluded.seen, body = excluded.body RETURNING output, likeness, seen";
    let rows: Vec<_> = alike.iter().map(row).collect();
    let mut new = HashSet::new();
    for (output, likeness, seen) in
        tx.batch::<(String, String, i64)>("output, likeness, ends, seen, body", &rows, sql)?
    {
        let key = (output, likeness);
        if alike.get(&key).is_some_and(|(seen_here, _)| *seen_here == seen) {
            new.insert(key);
        }
    }
    deliveries.retain(|delivery| match &delivery.likeness {
        Some(likeness) => new.remove(&(delivery.output.clone(), likeness.clone())),
        None => true,
    });
    Ok(deliveries)
}

/// Queues the latest of the repeats, with their number, for each window that has ended.
pub fn release(tx: &Tx, now: i64) -> Result<()> {
    let sql = "DELETE FROM output_repeats WHERE ends <= $1 RETURNING output, seen, body";
    let mut rows = Vec::new();
    for (output, seen, AsJson(line)) in tx.all::<(String, i64, AsJson<Line>)>(sql, args![now])? {
        if seen > 1 {
            let line = Line { repeats: seen - 1, ..line };
            rows.push(args![output, now, AsJson(&line), line.device_id, line.severity() as i64, now]);
        }
    }
    tx.insert("output_queue", "output, queued_at, body, device_id, severity, due", &rows)
}
