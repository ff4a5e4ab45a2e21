//! The only ways in which content leaves the store: age, one user's share, and `forget`.

use hookward_events::time;
use rusqlite::params;

use crate::chain::{Head, Marker};
use crate::{Result, Tally, Writer, all, first, run};

/// Records removed in one transaction, so that no hook waits long.
const STEP: i64 = 500;

pub struct Limits {
    /// Records stored before this time are deleted.
    pub keep_since: i64,
    /// Past this many records, a user's oldest are erased, and nobody else's.
    pub records_per_user: i64,
    /// Whether a console is owed the findings, and the events too. What it is owed and never got counts as lost.
    pub owes_findings: bool,
    pub owes_events: bool,
}

impl Writer<'_> {
    /// One step of applying `limits`. Call it again while it gives `true`.
    pub fn trim(&mut self, limits: &Limits) -> Result<bool> {
        Ok(self.delete_old(limits)? || self.erase_excess(limits)?)
    }

    /// The oldest records that were stored before that time, with their kinds. Those from a clock that was far
    /// ahead are passed over, and go with the next one that has expired.
    fn expired(&self, keep_since: i64) -> Result<Vec<(Head, String)>> {
        let mut query =
            self.db.prepare_cached("SELECT seq, chain, stored, kind FROM records ORDER BY seq LIMIT ?")?;
        let (mut rows, mut expired) = (query.query([10 * STEP])?, Vec::new());
        while let Some(row) = rows.next()?.filter(|_| expired.len() < STEP as usize) {
            match row.get::<_, i64>(2)? {
                stored if stored < keep_since => expired.push((Head::from_row(row)?, row.get(3)?)),
                stored if stored > self.now + time::DAY => {}
                _ => break,
            }
        }
        Ok(expired)
    }

    fn delete_old(&mut self, limits: &Limits) -> Result<bool> {
        let expired = self.expired(limits.keep_since)?;
        // A marker alone is left: deleting it would only make another.
        let Some((through, ..)) = expired.iter().rfind(|(_, kind)| kind != "marker") else {
            return Ok(false);
        };
        let sql = "SELECT seq FROM records WHERE seq <= ? AND body IS NOT NULL";
        self.count_out(&all(&self.db, sql, [through.sequence], |row| row.get(0))?, limits)?;
        run(&self.db, "DELETE FROM records WHERE seq <= ?", [through.sequence])?;
        run(&self.db, "DELETE FROM raised WHERE seq <= ?", [through.sequence])?;
        let sql =
            "DELETE FROM sighted WHERE key IN (SELECT key FROM sighted ORDER BY key LIMIT ?2) AND seq <= ?1
                   RETURNING session";
        let mut sessions: Vec<i64> = all(&self.db, sql, [through.sequence, 2 * STEP], |row| row.get(0))?;
        sessions.dedup();
        for session in sessions {
            if first(&self.db, "SELECT 1 FROM sighted WHERE session = ?", [session], |_| Ok(()))?.is_none() {
                self.drop_session(session)?;
            }
        }
        let marker = Marker {
            reason: "retention".into(),
            deleted_through: Some(through.clone()),
            ..Marker::default()
        };
        self.mark("", &marker)?;
        Ok(true)
    }

    fn erase_excess(&mut self, limits: &Limits) -> Result<bool> {
        let sql = "SELECT user, sum(records) - ?1 FROM usage GROUP BY user HAVING sum(records) > ?1";
        let over: Option<(String, i64)> =
            first(&self.db, sql, [limits.records_per_user], |row| row.try_into())?;
        let Some((user, excess)) = over else { return Ok(false) };
        // Remembered, so that each step does not pass over what the earlier ones erased.
        let note = format!("erased through/{user}");
        let from: i64 = crate::notes::get(&self.db, &note)?.unwrap_or(0);
        let sql = "SELECT seq FROM records WHERE seq > ? AND user = ? AND kind IN ('event', 'finding')
                   AND body IS NOT NULL ORDER BY seq LIMIT ?";
        let oldest: Vec<i64> = all(&self.db, sql, params![from, user, excess.min(STEP)], |row| row.get(0))?;
        let Some(last) = oldest.last() else { return Ok(false) };
        self.set_note(&note, last)?;
        self.count_out(&oldest, limits)?;
        self.erase(&user, &oldest, Marker { reason: "limit".into(), ..Marker::default() })?;
        Ok(true)
    }

    /// Takes records out of their users' counts, and counts as lost those that a console was still owed.
    fn count_out(&self, sequences: &[i64], limits: &Limits) -> Result<()> {
        let shipped = crate::shipping::position(&self.db)?;
        for &sequence in sequences {
            let sql = "SELECT user, agent, kind, repeat FROM records WHERE seq = ? AND kind IN ('event', 'finding')";
            let row: Option<(String, String, String, bool)> =
                first(&self.db, sql, [sequence], |row| row.try_into())?;
            let Some((user, agent, kind, repeat)) = row else { continue };
            let owed = if kind == "event" { limits.owes_events } else { limits.owes_findings };
            let losses = i64::from(owed && !repeat && sequence > shipped);
            self.tally(&user, &agent, &Tally { records: -1, losses, ..Tally::default() })?;
        }
        Ok(())
    }

    fn erase(&mut self, user: &str, ascending: &[i64], mut marker: Marker) -> Result<()> {
        for &sequence in ascending {
            run(
                &self.db,
                "UPDATE records SET body = NULL, salt = NULL, session_id = '' WHERE seq = ?",
                [sequence],
            )?;
            match marker.erased.last_mut() {
                Some([_, last]) if *last + 1 == sequence => *last = sequence,
                _ => marker.erased.push([sequence, sequence]),
            }
        }
        self.mark(user, &marker)
    }

    fn drop_session(&self, key: i64) -> Result<()> {
        run(&self.db, "DELETE FROM sighted WHERE session = ?", [key])?;
        run(&self.db, "DELETE FROM sequences WHERE session = ?", [key])?;
        run(&self.db, "DELETE FROM sessions WHERE key = ?", [key]).map(drop)
    }
}

impl Writer<'_> {
    /// Erases a session's records, and keeps it out from then on. Gives how many went.
    pub fn forget(&mut self, session_id: &str) -> Result<usize> {
        let sql = "SELECT seq FROM records WHERE session_id = ? ORDER BY seq";
        let records: Vec<i64> = all(&self.db, sql, [session_id], |row| row.get(0))?;
        let sql = "SELECT key FROM sessions WHERE session_id = ?";
        for key in all(&self.db, sql, [session_id], |row| row.get(0))? {
            self.drop_session(key)?;
        }
        run(&self.db, "INSERT OR IGNORE INTO forgotten VALUES (?, '')", [session_id])?;
        let owing_nothing =
            Limits { keep_since: 0, records_per_user: 0, owes_findings: false, owes_events: false };
        self.count_out(&records, &owing_nothing)?;
        let marker = Marker { reason: "forget".into(), session_id: session_id.into(), ..Marker::default() };
        self.erase("", &records, marker)?;
        Ok(records.len())
    }
}
