//! Which records the console is still owed.

use std::collections::BTreeMap;

use rusqlite::{Connection, params};

use crate::{Result, Store, Writer, all, first, notes};

const POSITION: &str = "shipped through";
/// How many of the actions before a finding go with it.
const LEAD_UP: u32 = 5;

/// Records as JSON, oldest first, and the position to save once the console has them all.
#[derive(Debug, Default)]
pub struct Shipment {
    pub records: Vec<String>,
    pub through: i64,
}

pub(crate) fn position(db: &Connection) -> Result<i64> {
    Ok(notes::get(db, POSITION)?.unwrap_or(0))
}

fn owed(with_events: bool) -> String {
    let kinds = if with_events { "" } else { "kind <> 'event' AND " };
    format!("FROM records WHERE {kinds}kind <> 'marker' AND seq > ?1 AND NOT repeat AND body IS NOT NULL")
}

impl Store {
    pub fn pending(&self, with_events: bool) -> Result<u64> {
        let sql = format!("SELECT count(*) {}", owed(with_events));
        let count: Option<i64> = first(&self.db, &sql, [position(&self.db)?], |row| row.get(0))?;
        Ok(count.unwrap_or(0).unsigned_abs())
    }

    /// The next upload, within `most_records` and `most_bytes`; empty when nothing is owed.
    pub fn shipment(&self, with_events: bool, most_records: usize, most_bytes: usize) -> Result<Shipment> {
        let mut through = position(&self.db)?;
        let sql = format!("SELECT seq, kind, body {} ORDER BY seq LIMIT ?2", owed(with_events));
        let rows: Vec<(i64, String, String)> =
            all(&self.db, &sql, [through, most_records as i64], |row| row.try_into())?;
        let (mut records, mut bytes) = (BTreeMap::new(), 0);
        for (sequence, kind, body) in rows {
            let mut group =
                if kind == "finding" && !with_events { self.context(sequence)? } else { Vec::new() };
            group.retain(|(sequence, _)| !records.contains_key(sequence));
            group.push((sequence, body));
            bytes += group.iter().map(|(_, body)| body.len() + 1).sum::<usize>();
            if !records.is_empty() && (bytes > most_bytes || records.len() + group.len() > most_records) {
                break;
            }
            records.extend(group);
            through = sequence;
        }
        Ok(Shipment { records: records.into_values().collect(), through })
    }

    /// The events that a finding cites, and the last few actions of its session.
    fn context(&self, finding: i64) -> Result<Vec<(i64, String)>> {
        let sql =
            "SELECT cited.seq, cited.body FROM records finding, json_each(finding.body, '$.event_ids') ids
                   CROSS JOIN records cited ON cited.id = ids.value AND cited.user = finding.user
                   WHERE finding.seq = ?1 AND cited.body IS NOT NULL AND cited.kind = 'event'
                   UNION SELECT * FROM (
                       SELECT earlier.seq, earlier.body FROM records finding CROSS JOIN records earlier
                       ON earlier.session_id = finding.session_id AND earlier.seq < ?1
                       WHERE finding.seq = ?1 AND finding.session_id <> '' AND earlier.user = finding.user
                       AND earlier.agent = finding.agent AND earlier.kind = 'event' AND NOT earlier.repeat
                       AND earlier.body ->> 'action_id' = earlier.id
                       ORDER BY earlier.seq DESC LIMIT ?2)";
        all(&self.db, sql, params![finding, LEAD_UP + 1], |row| row.try_into())
    }
}

impl Writer<'_> {
    /// Saves how far the console has been told. 0 makes everything owed again.
    pub fn shipped_through(&self, sequence: i64) -> Result<()> {
        self.set_note(POSITION, &sequence)
    }
}
