//! The only ways in which content leaves the store: age, one user's share, and `forget`.
//!
//! The trail can lose only its oldest records. So behind a record that the console is still owed, those that have
//! expired are erased in place, and are deleted once it has gone.

use hookward_events::time;
use rusqlite::params;

use crate::chain::{Head, Marker};
use crate::{Owed, Result, Tally, Writer, all, first, notes, run};

/// Records removed in one transaction, so that no hook waits long.
const STEP: i64 = 500;
/// Records looked at in one transaction.
const WINDOW: i64 = 10 * STEP;
/// How long a record that the console is owed outlives the others of its age.
const OWED_FOR: i64 = 365 * time::DAY;
/// Notes of how far erasing has got, for age and for each user's limit, so that no step starts at the beginning.
const EXPIRED_THROUGH: &str = "expired through";
const ERASED_THROUGH: &str = "erased through/";

pub struct Limits {
    /// Records stored before this time are removed, unless they are owed.
    pub keep_since: i64,
    /// Past this many records, a user's oldest are erased, and nobody else's.
    pub records_per_user: i64,
    /// What a console is owed and never got counts as lost.
    pub owed: Owed,
}

/// A record that is past its age, or that was stored by a clock far ahead and goes with the next one that is.
struct Expired {
    head: Head,
    stored: i64,
    is_marker: bool,
    has_body: bool,
    is_owed: bool,
}

impl Writer<'_> {
    /// One step of applying `limits`. Call it again while it gives `true`.
    pub fn trim(&mut self, limits: &Limits) -> Result<bool> {
        Ok(self.queue(limits.owed)?
            || self.delete_old(limits.keep_since)?
            || self.erase_old(limits.keep_since)?
            || self.erase_excess(limits.records_per_user)?)
    }

    /// The expired records that follow record `after`.
    fn expired(&self, after: i64, keep_since: i64) -> Result<Vec<Expired>> {
        let sql =
            "SELECT seq, chain, stored, kind = 'marker', body IS NOT NULL, seq IN (SELECT seq FROM outbox)
                   FROM records WHERE seq > ? ORDER BY seq LIMIT ?";
        let mut query = self.db.prepare_cached(sql)?;
        let mut rows = query.query([after, WINDOW])?;
        let mut records = Vec::new();
        let mut certain = 0;
        while let Some(row) = rows.next()? {
            let stored = row.get(2)?;
            if (keep_since..=self.now + time::DAY).contains(&stored) || certain >= STEP as usize {
                break;
            }
            records.push(Expired {
                head: Head::from_row(row)?,
                stored,
                is_marker: row.get(3)?,
                has_body: row.get(4)?,
                is_owed: row.get(5)?,
            });
            if stored < keep_since {
                certain = records.len();
            }
        }
        records.truncate(certain);
        Ok(records)
    }

    /// Deletes the oldest records, up to the first that must be kept for the console.
    fn delete_old(&mut self, keep_since: i64) -> Result<bool> {
        let mut expired = self.expired(0, keep_since)?;
        let is_kept =
            |record: &Expired| record.is_owed && record.stored >= keep_since.saturating_sub(OWED_FOR);
        if let Some(first_kept) = expired.iter().position(is_kept) {
            expired.truncate(first_kept);
        }
        // A marker alone is left: deleting it would only make another.
        let Some(last) = expired.iter().rfind(|record| !record.is_marker) else { return Ok(false) };
        let through = last.head.sequence;
        let sql = "SELECT seq FROM records WHERE seq <= ? AND body IS NOT NULL";
        self.count_out(&all(&self.db, sql, [through], |row| row.get(0))?)?;
        run(&self.db, "DELETE FROM records WHERE seq <= ?", [through])?;
        run(&self.db, "DELETE FROM outbox WHERE seq <= ?", [through])?;
        self.drop_sightings(through)?;
        let marker = Marker {
            reason: "retention".into(),
            deleted_through: Some(last.head.clone()),
            ..Marker::default()
        };
        self.mark("", &marker)?;
        Ok(true)
    }

    /// Erases the expired records that [`Self::delete_old`] cannot reach, apart from those that are owed.
    fn erase_old(&mut self, keep_since: i64) -> Result<bool> {
        let after = notes::get(&self.db, EXPIRED_THROUGH)?.unwrap_or(0);
        let expired = self.expired(after, keep_since)?;
        let Some(last) = expired.last() else { return Ok(false) };
        self.set_note(EXPIRED_THROUGH, &last.head.sequence)?;
        self.drop_sightings(last.head.sequence)?;
        let due = expired.iter().filter(|record| record.has_body && !record.is_owed && !record.is_marker);
        let due: Vec<i64> = due.map(|record| record.head.sequence).collect();
        if !due.is_empty() {
            self.erase("", &due, Marker { reason: "retention".into(), ..Marker::default() })?;
        }
        Ok(true)
    }

    /// Erases the oldest records of a user who has too many. Unsent findings and their context go last.
    fn erase_excess(&mut self, records_per_user: i64) -> Result<bool> {
        let sql = "SELECT user, sum(records) - ?1 FROM usage GROUP BY user HAVING sum(records) > ?1";
        let over: Option<(String, i64)> = first(&self.db, sql, [records_per_user], |row| row.try_into())?;
        let Some((user, excess)) = over else { return Ok(false) };
        let count = excess.min(STEP);
        let note = format!("{ERASED_THROUGH}{user}");
        let after: i64 = notes::get(&self.db, &note)?.unwrap_or(0);
        let has_others = after < self.head.sequence;
        let oldest: Vec<i64> = if has_others {
            let end = self.head.sequence.min(after + WINDOW);
            let sql = "SELECT seq FROM records WHERE seq > ? AND seq <= ? AND user = ? AND kind IN ('event', 'finding')
                       AND body IS NOT NULL AND NOT EXISTS (SELECT 1 FROM outbox WHERE seq = records.seq AND urgent)
                       ORDER BY seq LIMIT ?";
            let oldest = all(&self.db, sql, params![after, end, user, count], |row| row.get(0))?;
            // With fewer than were wanted, the whole window has been searched.
            self.set_note(&note, oldest.get(count as usize - 1).unwrap_or(&end))?;
            oldest
        } else {
            let sql = "SELECT seq FROM outbox WHERE +user = ? ORDER BY seq LIMIT ?";
            all(&self.db, sql, params![user, count], |row| row.get(0))?
        };
        if oldest.is_empty() {
            return Ok(has_others);
        }
        self.erase(&user, &oldest, Marker { reason: "limit".into(), ..Marker::default() })?;
        Ok(true)
    }

    /// A record that was passed over because it was owed has been delivered, and is looked at again.
    pub(crate) fn trim_again_from(&self, sequence: i64, user: &str) -> Result<()> {
        let sql =
            "UPDATE notes SET value = ?1 - 1 WHERE name IN (?2, ?3 || ?4) AND CAST(value AS INTEGER) >= ?1";
        run(&self.db, sql, params![sequence, EXPIRED_THROUGH, ERASED_THROUGH, user]).map(drop)
    }

    /// What is owed has changed, so every record is looked at again.
    pub(crate) fn restart_trimming(&self) -> Result<()> {
        let sql = "DELETE FROM notes WHERE name = ?1 OR name GLOB ?2 || '*'";
        run(&self.db, sql, [EXPIRED_THROUGH, ERASED_THROUGH]).map(drop)
    }

    /// Erases a session's records, and keeps it out from then on. Gives how many went.
    pub fn forget(&mut self, session_id: &str) -> Result<usize> {
        self.stop_watching(session_id)?;
        let sql = "SELECT seq FROM records WHERE session_id = ? ORDER BY seq";
        let records: Vec<i64> = all(&self.db, sql, [session_id], |row| row.get(0))?;
        let sql = "SELECT key FROM sessions WHERE session_id = ?";
        for key in all(&self.db, sql, [session_id], |row| row.get(0))? {
            self.drop_session(key)?;
        }
        run(&self.db, "INSERT OR IGNORE INTO forgotten VALUES (?, '')", [session_id])?;
        // They were asked for, so they are no loss.
        for sequence in &records {
            run(&self.db, "DELETE FROM outbox WHERE seq = ?", [sequence])?;
        }
        if let Some(&oldest) = records.first() {
            self.rebuild_if_moved(oldest)?;
        }
        let marker = Marker { reason: "forget".into(), session_id: session_id.into(), ..Marker::default() };
        self.erase("", &records, marker)?;
        Ok(records.len())
    }

    /// Takes records out of the outbox and of their users' counts. Those that the console was owed count as lost.
    fn count_out(&self, sequences: &[i64]) -> Result<()> {
        for &sequence in sequences {
            let sql = "DELETE FROM outbox WHERE seq = ? RETURNING NOT is_context";
            let is_lost = first(&self.db, sql, [sequence], |row| row.get(0))?.unwrap_or(false);
            let sql = "SELECT user, agent FROM records WHERE seq = ? AND kind IN ('event', 'finding') AND body IS NOT NULL";
            let owner: Option<(String, String)> = first(&self.db, sql, [sequence], |row| row.try_into())?;
            if let Some((user, agent)) = owner {
                self.tally(
                    &user,
                    &agent,
                    &Tally { records: -1, losses: is_lost.into(), ..Tally::default() },
                )?;
            }
        }
        self.note_shipped()
    }

    fn erase(&mut self, user: &str, ascending: &[i64], mut marker: Marker) -> Result<()> {
        self.count_out(ascending)?;
        for &sequence in ascending {
            let sql = "UPDATE records SET body = NULL, salt = NULL, session_id = '' WHERE seq = ? AND body IS NOT NULL";
            // No two markers may account for one record.
            if run(&self.db, sql, [sequence])? == 0 {
                continue;
            }
            match marker.erased.last_mut() {
                Some([_, last]) if *last + 1 == sequence => *last = sequence,
                _ => marker.erased.push([sequence, sequence]),
            }
        }
        self.mark(user, &marker)
    }

    /// Drops what was derived from the records up to `through`.
    fn drop_sightings(&self, through: i64) -> Result<()> {
        run(&self.db, "DELETE FROM raised WHERE seq <= ?", [through])?;
        let sql =
            "DELETE FROM sighted WHERE key IN (SELECT key FROM sighted ORDER BY key LIMIT ?2) AND seq <= ?1
                   RETURNING session";
        let mut sessions: Vec<i64> = all(&self.db, sql, [through, 2 * STEP], |row| row.get(0))?;
        sessions.dedup();
        for session in sessions {
            if first(&self.db, "SELECT 1 FROM sighted WHERE session = ?", [session], |_| Ok(()))?.is_none() {
                self.drop_session(session)?;
            }
        }
        Ok(())
    }

    fn drop_session(&self, key: i64) -> Result<()> {
        run(&self.db, "DELETE FROM sighted WHERE session = ?", [key])?;
        run(&self.db, "DELETE FROM sequences WHERE session = ?", [key])?;
        run(&self.db, "DELETE FROM sessions WHERE key = ?", [key]).map(drop)
    }
}
