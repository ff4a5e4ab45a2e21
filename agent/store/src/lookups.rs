//! Single look-ups for a verdict that arrives late, or that must be given while nothing can be written.

use hookward_events::Record;
use rusqlite::ErrorCode;

use crate::{Error, Result, Store, Writer, first};

impl Writer<'_> {
    /// The user's record with this id, unless it was erased.
    pub fn record(&self, user: &str, id: &str) -> Result<Option<Record>> {
        let sql = "SELECT body FROM records WHERE id = ? AND user = ? AND body IS NOT NULL";
        let body: Option<String> = first(&self.db, sql, [id, user], |row| row.get(0))?;
        Ok(body.map(|json| serde_json::from_str(&json)).transpose()?)
    }
}

impl Store {
    /// As [`Writer::sequence_state`], with no transaction.
    pub fn sequence_state(
        &self,
        user: &str,
        agent: &str,
        session_id: &str,
        project: &str,
    ) -> Result<Option<String>> {
        let sql = "SELECT state FROM sessions CROSS JOIN sequences ON session = sessions.key
                   WHERE session_id = ? AND agent = ? AND user = ? AND project = ?";
        first(&self.db, sql, [session_id, agent, user, project], |row| row.get(0))
    }
}

impl Error {
    /// Whether another process holds the write lock. The connection is as good as ever.
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Database(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
    }
}
