//! Running counts for each user and agent, and the evidence that coverage is judged by.

use rusqlite::params;

use crate::{Result, Store, Writer, all, first, run};

/// Stands for the user or the agent of a count that belongs to no one in particular.
pub const ANY: &str = "";

#[derive(Clone, Copy, PartialEq)]
pub enum Lost {
    MaybeHookCalls,
    /// The store still has its own copies.
    Uploads,
}

/// Counts to add, and times (0 for none) to move forward.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub records: i64,
    pub calls: i64,
    pub denies: i64,
    pub errors: i64,
    pub losses: i64,
    pub last_hook: i64,
    pub last_use: i64,
    /// The last time when a hook call may have gone unrecorded.
    pub last_loss: i64,
    pub last_deny_ignored: i64,
    pub last_deny_obeyed: i64,
}

#[derive(Clone, Debug)]
pub struct Usage {
    pub user: String,
    pub agent: String,
    pub tally: Tally,
}

/// A call that ran and matches no hook call.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Missed {
    pub session_id: String,
    pub time: i64,
}

impl Writer<'_> {
    /// Counts records that are lost and whose user is not known.
    pub fn count_device_losses(&self, losses: i64, what: Lost) -> Result<()> {
        // The time is noted so that a transcript of the missing hook calls does not look like a silent hook.
        let last_loss = if what == Lost::MaybeHookCalls { self.now } else { 0 };
        self.tally(ANY, ANY, &Tally { losses, last_loss, ..Tally::default() })
    }

    pub fn tally(&self, user: &str, agent: &str, add: &Tally) -> Result<()> {
        if *add == Tally::default() {
            return Ok(());
        }
        let Tally { records, calls, denies, errors, losses, .. } = add;
        // A time from a spool or a transcript is a user's word, and must not hold the future.
        let [hook, used, loss, ignored, obeyed] =
            [add.last_hook, add.last_use, add.last_loss, add.last_deny_ignored, add.last_deny_obeyed]
                .map(|time| time.min(self.now));
        run(
            &self.db,
            "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) ON CONFLICT DO UPDATE SET
             records = records + ?3, calls = calls + ?4, denies = denies + ?5, errors = errors + ?6,
             losses = losses + ?7, last_hook = max(last_hook, ?8), last_use = max(last_use, ?9),
             last_loss = max(last_loss, ?10), last_deny_ignored = max(last_deny_ignored, ?11),
             last_deny_obeyed = max(last_deny_obeyed, ?12)",
            params![user, agent, records, calls, denies, errors, losses, hook, used, loss, ignored, obeyed],
        )
        .map(drop)
    }
}

impl Store {
    pub fn usage(&self) -> Result<Vec<Usage>> {
        all(&self.db, "SELECT * FROM usage", [], |row| {
            let tally = Tally {
                records: row.get("records")?,
                calls: row.get("calls")?,
                denies: row.get("denies")?,
                errors: row.get("errors")?,
                losses: row.get("losses")?,
                last_hook: row.get("last_hook")?,
                last_use: row.get("last_use")?,
                last_loss: row.get("last_loss")?,
                last_deny_ignored: row.get("last_deny_ignored")?,
                last_deny_obeyed: row.get("last_deny_obeyed")?,
            };
            Ok(Usage { user: row.get("user")?, agent: row.get("agent")?, tally })
        })
    }

    /// The last call after `since` that ran and that no hook saw, unless a later session matched in full.
    pub fn last_missed(&self, user: &str, agent: &str, since: i64) -> Result<Option<Missed>> {
        let sql = format!("{SESSIONS} SELECT session_id, time FROM missed
                           WHERE time >= (SELECT coalesce(max(last_matched), 0) FROM matched) ORDER BY time DESC LIMIT 1");
        first(&self.db, &sql, params![user, agent, since], |row| {
            Ok(Missed { session_id: row.get(0)?, time: row.get(1)? })
        })
    }

    /// Whether the store has actions of this session, and no hook saw any of them.
    pub fn is_unhooked(&self, user: &str, agent: &str, session_id: &str) -> Result<bool> {
        let sql =
            "SELECT coalesce(max(hooked) = 0, 0) FROM sessions CROSS JOIN sighted ON session = sessions.key
                   WHERE user = ?1 AND agent = ?2 AND session_id = ?3";
        Ok(first(&self.db, sql, params![user, agent, session_id], |row| row.get(0))?.unwrap_or(false))
    }

    /// Whether another session has matched in full since that call, or its own hook call has come after all.
    /// Records that are merely gone show neither.
    pub fn silence_is_over(&self, user: &str, agent: &str, since: i64, missed: &Missed) -> Result<bool> {
        let sql = format!(
            "{SESSIONS} SELECT EXISTS (SELECT 1 FROM matched WHERE session_id <> ?4 AND last_matched > ?5) OR (
                 SELECT coalesce(min(hooked), 0) FROM sessions CROSS JOIN sighted ON session = sessions.key
                 WHERE session_id = ?4 AND agent = ?2 AND user = ?1 AND time = ?5 AND hookable)"
        );
        let values = params![user, agent, since, missed.session_id, missed.time];
        Ok(first(&self.db, &sql, values, |row| row.get(0))?.unwrap_or(false))
    }
}

/// The sessions of user `?1` and agent `?2`: those with a missed call after `?3`, and the others.
const SESSIONS: &str = "
    WITH missed AS MATERIALIZED (
        SELECT sessions.key, session_id, max(time) AS time
        FROM sessions CROSS JOIN sighted ON session = sessions.key
        WHERE user = ?1 AND agent = ?2 AND ran AND hookable AND NOT hooked AND time > ?3
        GROUP BY sessions.key),
    matched AS (
        SELECT session_id, last_matched FROM sessions
        WHERE user = ?1 AND agent = ?2 AND key NOT IN (SELECT key FROM missed))";
