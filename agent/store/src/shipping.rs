//! Choosing the next upload from the outbox, so that no user and no record can hold back the others.
//!
//! Users share each upload, and a user's findings go before their other events. The records of an upload that was
//! refused move to a lane of their own, where they are sent again in halves until the one at fault is alone.

use std::collections::BTreeMap;

use rusqlite::params;

use crate::{Result, Store, Writer, all, first, run};

/// The column `lane` of the outbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    New = 0,
    /// These were in an upload that was refused.
    Suspect = 1,
    /// Each of these was refused by itself.
    Refused = 2,
}

impl Lane {
    pub const ALL: [Self; 3] = [Self::New, Self::Suspect, Self::Refused];
}

/// The most that an upload may hold. Its first record goes whatever its size.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub records: usize,
    pub bytes: usize,
}

#[derive(Debug, Default)]
pub struct Shipment {
    /// Each record's JSON, by its number. It has none if 0.1.0 erased it after it was queued.
    pub records: BTreeMap<i64, Option<String>>,
    pub bytes: usize,
    /// The last user who had a turn.
    pub last_user: Option<String>,
}

impl Store {
    /// The next upload from a lane; empty if the lane is. Users have their turns in order, beginning after `last_user`.
    pub fn shipment(&self, lane: Lane, room: Room, last_user: Option<&str>) -> Result<Shipment> {
        let _snapshot = self.db.unchecked_transaction()?;
        let mut users = self.users_in(lane)?;
        let served = users.partition_point(|user| Some(user.as_str()) <= last_user);
        users.rotate_left(served);
        if lane != Lane::New {
            // One user's records may all be refused, and must not take another's with them again.
            users.truncate(1);
        }
        let mut shipment = Shipment::default();
        for (index, user) in users.iter().enumerate() {
            if !self.add_share(&mut shipment, lane, user, room, users.len() - index)? {
                break;
            }
            shipment.last_user = Some(user.clone());
        }
        Ok(shipment)
    }

    /// In order. Each is one step through the index, however many records they have.
    fn users_in(&self, lane: Lane) -> Result<Vec<String>> {
        let sql = "WITH RECURSIVE users (name) AS (
                       SELECT min(user) FROM outbox WHERE lane = ?1
                       UNION ALL SELECT (SELECT min(user) FROM outbox WHERE lane = ?1 AND user > name)
                       FROM users WHERE name IS NOT NULL)
                   SELECT name FROM users WHERE name IS NOT NULL";
        all(&self.db, sql, [lane as i64], |row| row.get(0))
    }

    /// Adds a user's equal share of the room that is left, and at least one record. Gives whether there was room.
    fn add_share(
        &self,
        shipment: &mut Shipment,
        lane: Lane,
        user: &str,
        room: Room,
        users_left: usize,
    ) -> Result<bool> {
        let mut most_records = (room.records - shipment.records.len()).div_ceil(users_left);
        let share_ends_at = shipment.bytes + room.bytes.saturating_sub(shipment.bytes) / users_left;
        let sql = "SELECT seq, body, batch FROM outbox LEFT JOIN records USING (seq)
                   WHERE lane = ? AND outbox.user = ? ORDER BY refusals, urgent DESC, outbox.seq";
        let mut query = self.db.prepare_cached(sql)?;
        let mut rows = query.query(params![lane as i64, user])?;
        let mut taken = 0;
        while let Some(row) = rows.next()? {
            let (sequence, body, batch): (i64, Option<String>, Option<u32>) = row.try_into()?;
            if let Some(batch) = batch {
                most_records = most_records.min(batch as usize);
            }
            let bytes = shipment.bytes + body.as_ref().map_or(0, |body| body.len() + 1);
            let most_bytes = if taken == 0 { room.bytes } else { share_ends_at };
            if taken >= most_records || (bytes > most_bytes && !shipment.records.is_empty()) {
                break;
            }
            shipment.records.insert(sequence, body);
            shipment.bytes = bytes;
            taken += 1;
        }
        Ok(taken > 0)
    }

    pub fn count_in(&self, lane: Lane) -> Result<u64> {
        let sql = "SELECT count(*) FROM outbox WHERE lane = ?";
        let count: Option<i64> = first(&self.db, sql, [lane as i64], |row| row.get(0))?;
        Ok(count.unwrap_or(0).unsigned_abs())
    }
}

impl Writer<'_> {
    pub fn set_delivered(&self, shipment: &Shipment) -> Result<()> {
        for &sequence in shipment.records.keys() {
            let sql = "DELETE FROM outbox WHERE seq = ? RETURNING user";
            if let Some(user) = first(&self.db, sql, [sequence], |row| row.get::<_, String>(0))? {
                self.trim_again_from(sequence, &user)?;
            }
        }
        self.note_shipped()
    }

    /// Nothing is given up: the fault may be the console's, or a firewall's that will be mended.
    pub fn set_refused(&self, shipment: &Shipment) -> Result<()> {
        let count = shipment.records.len() as i64;
        let lane = if count == 1 { Lane::Refused } else { Lane::Suspect };
        let sql = "UPDATE outbox SET lane = ?, batch = ?, refusals = refusals + ? WHERE seq = ?";
        for sequence in shipment.records.keys() {
            run(&self.db, sql, params![lane as i64, (count / 2).max(1), lane == Lane::Refused, sequence])?;
        }
        Ok(())
    }
}
