//! Which records the console is owed. They are queued apart from hook calls, which therefore pay nothing for it.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::aftermath::WatchedSessions;
use crate::{Result, Store, Writer, all, first, notes, run};

/// The note that says up to which record nothing is owed. It is all that 0.1.0 knows of uploads.
const SHIPPED: &str = "shipped through";
const QUEUED: &str = "queued";
/// How many of the actions before a finding go with it.
const LEAD_UP: u32 = 5;
/// Records queued in one transaction, so that no hook waits long.
const STEP: i64 = 250;

/// What the settings and the policy say to upload.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owed {
    Nothing,
    /// With their context, and answers.
    Findings,
    Everything,
}

impl Owed {
    /// The end of a query for the owed records after record `?1`.
    fn records_after(self) -> String {
        let kinds = match self {
            Self::Nothing => "false",
            // Saying `kind <> 'event'` lets SQLite use the index of that name.
            Self::Findings => "kind <> 'event' AND kind <> 'marker'",
            Self::Everything => "kind <> 'marker'",
        };
        format!("FROM records WHERE {kinds} AND seq > ?1 AND NOT repeat AND body IS NOT NULL")
    }
}

/// How far the outbox has been filled, and for what.
#[derive(Serialize, Deserialize)]
struct Queued {
    through: i64,
    owed: Owed,
    /// [`SHIPPED`] as we last wrote it. If it has moved since, 0.1.0 has run, and the outbox is out of date.
    shipped: i64,
    #[serde(default)]
    watched: WatchedSessions,
}

impl Queued {
    /// `None` if the outbox must be filled afresh.
    fn current(db: &Connection, owed: Owed) -> Result<Option<Self>> {
        let shipped = shipped_through(db)?;
        Ok(notes::get::<Self>(db, QUEUED)?.filter(|queued| queued.owed == owed && queued.shipped == shipped))
    }
}

pub(crate) fn shipped_through(db: &Connection) -> Result<i64> {
    Ok(notes::get(db, SHIPPED)?.unwrap_or(0))
}

impl Store {
    /// How many records wait to be uploaded, whether or not they are queued yet. Context is not counted.
    pub fn pending(&self, owed: Owed) -> Result<u64> {
        let snapshot = self.db.unchecked_transaction()?;
        let count = |sql: &str, values: &[i64]| -> Result<u64> {
            let count: Option<i64> =
                first(&snapshot, sql, rusqlite::params_from_iter(values), |row| row.get(0))?;
            Ok(count.unwrap_or(0).unsigned_abs())
        };
        let unqueued = format!("SELECT count(*) {}", owed.records_after());
        match Queued::current(&snapshot, owed)? {
            Some(queued) => {
                let in_outbox = count("SELECT count(*) FROM outbox WHERE NOT is_context", &[])?;
                Ok(in_outbox + count(&unqueued, &[queued.through])?)
            }
            None => count(&unqueued, &[shipped_through(&snapshot)?]),
        }
    }

    /// Whether [`Writer::queue`] has anything to do. Asking writes nothing.
    pub fn needs_queueing(&self, owed: Owed) -> Result<bool> {
        let Some(queued) = Queued::current(&self.db, owed)? else { return Ok(true) };
        let sql = format!("SELECT 1 {} LIMIT 1", owed.records_after());
        Ok(first(&self.db, &sql, [queued.through], |_| Ok(()))?.is_some()
            || queued.watched.has_new_actions(&self.db)?)
    }
}

impl Writer<'_> {
    /// One step of putting what is owed into the outbox. Call it again while it gives `true`.
    pub fn queue(&self, owed: Owed) -> Result<bool> {
        let mut queued = match Queued::current(&self.db, owed)? {
            Some(queued) => queued,
            None => self.empty_outbox(owed)?,
        };
        let sql = format!("SELECT seq, user, kind {} ORDER BY seq LIMIT ?2", owed.records_after());
        let records: Vec<(i64, String, String)> =
            all(&self.db, &sql, [queued.through, STEP], |row| row.try_into())?;
        self.queue_aftermath(&mut queued.watched)?;
        for (sequence, user, kind) in &records {
            let sql = "INSERT OR IGNORE INTO outbox (seq, user, urgent, is_context) VALUES (?, ?, ?, false)";
            run(&self.db, sql, params![sequence, user, kind != "event"])?;
            if kind == "finding" {
                self.queue_context(*sequence, user, owed)?;
            }
            if kind == "finding" && owed == Owed::Findings {
                queued.watched.watch(&self.db, *sequence)?;
                self.queue_aftermath(&mut queued.watched)?;
            }
            queued.through = *sequence;
        }
        notes::set(&self.db, QUEUED, &queued)?;
        Ok(records.len() == STEP as usize)
    }

    fn empty_outbox(&self, owed: Owed) -> Result<Queued> {
        run(&self.db, "DELETE FROM outbox", [])?;
        self.restart_trimming()?;
        let shipped = shipped_through(&self.db)?;
        Ok(Queued { through: shipped, owed, shipped, watched: WatchedSessions::default() })
    }

    /// Queues the events that a finding cites, and the last few actions of its session.
    fn queue_context(&self, finding: i64, user: &str, owed: Owed) -> Result<()> {
        let sql = "SELECT cited.seq FROM records finding, json_each(finding.body, '$.event_ids') ids
                   CROSS JOIN records cited ON cited.id = ids.value AND cited.user = finding.user
                   WHERE finding.seq = ?1 AND cited.body IS NOT NULL AND cited.kind = 'event'
                   UNION SELECT * FROM (
                       SELECT earlier.seq FROM records finding CROSS JOIN records earlier
                       ON earlier.session_id = finding.session_id AND earlier.seq < ?1
                       WHERE finding.seq = ?1 AND finding.session_id <> '' AND earlier.user = finding.user
                       AND earlier.agent = finding.agent AND earlier.kind = 'event' AND NOT earlier.repeat
                       AND earlier.body ->> 'action_id' = earlier.id
                       ORDER BY earlier.seq DESC LIMIT ?2)";
        let context: Vec<i64> = all(&self.db, sql, params![finding, LEAD_UP + 1], |row| row.get(0))?;
        for event in context {
            if owed == Owed::Everything {
                // It is queued already, or was sent.
                run(&self.db, "UPDATE outbox SET urgent = true WHERE seq = ?", [event])?;
            } else {
                self.queue_as_context(event, user)?;
            }
        }
        Ok(())
    }

    fn queue_aftermath(&self, watched: &mut WatchedSessions) -> Result<()> {
        for (action, user) in watched.take_new_actions(&self.db, self.now)? {
            self.queue_as_context(action, &user)?;
        }
        Ok(())
    }

    fn queue_as_context(&self, event: i64, user: &str) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO outbox (seq, user, urgent, is_context) VALUES (?, ?, true, true)";
        run(&self.db, sql, params![event, user]).map(drop)
    }

    /// A session that is forgotten leaves not even its id here.
    pub(crate) fn stop_watching(&self, session_id: &str) -> Result<()> {
        let Some(mut queued) = notes::get::<Queued>(&self.db, QUEUED)? else { return Ok(()) };
        queued.watched.forget(session_id);
        self.set_note(QUEUED, &queued)
    }

    /// For a console that has lost its database.
    pub fn owe_everything_again(&self) -> Result<()> {
        self.set_note(SHIPPED, &0)?;
        self.remove_note(QUEUED)?;
        run(&self.db, "DELETE FROM outbox", []).map(drop)
    }

    /// Call it after taking records out of the outbox.
    pub(crate) fn note_shipped(&self) -> Result<()> {
        let Some(mut queued) = notes::get::<Queued>(&self.db, QUEUED)? else { return Ok(()) };
        if queued.shipped != shipped_through(&self.db)? {
            return Ok(());
        }
        let sql = "SELECT seq - 1 FROM outbox WHERE NOT is_context ORDER BY seq LIMIT 1";
        queued.shipped = first(&self.db, sql, [], |row| row.get(0))?.unwrap_or(queued.through);
        self.set_note(SHIPPED, &queued.shipped)?;
        self.set_note(QUEUED, &queued)
    }
}
