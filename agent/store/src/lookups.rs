//! Single look-ups of a record, or of the progress of sequence rules.

use hookward_events::Record;
use hookward_pipeline::sequences::{SessionKey, SessionProgress};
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
    /// How far the sequence rules had come in a session when that was last saved.
    pub fn progress(&self, user: &str, key: &SessionKey) -> Result<Option<SessionProgress>> {
        let sql = "SELECT state FROM sessions CROSS JOIN sequences ON session = sessions.key
                   WHERE session_id = ? AND agent = ? AND user = ? AND project = ?";
        let values = [&key.session_id, &key.agent, user, &key.project];
        let json: Option<String> = first(&self.db, sql, values, |row| row.get(0))?;
        // Progress that cannot be read starts afresh, which is no reason to replace the store.
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }
}

impl Error {
    /// Whether another process holds the write lock. The connection is as good as ever.
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Database(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
    }
}
