//! The projects that each user's agents have worked in.

use crate::{Result, Store, all};

/// Of each user's sessions, this many of the latest are looked at.
const SESSIONS: u32 = 200;

impl Store {
    /// Each agent and project, the latest first. A project is as it was stored, so it may be empty or a digest.
    pub fn recent_projects(&self, user: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT agent, coalesce((
                       SELECT body ->> 'project_path' FROM records INDEXED BY records_by_session
                       WHERE session_id = sessions.session_id AND user = ?1 AND kind = 'event' AND json_valid(body)
                       LIMIT 1), '')
                   FROM sessions WHERE user = ?1 ORDER BY key DESC LIMIT ?2";
        all(&self.db, sql, rusqlite::params![user, SESSIONS], |row| row.try_into())
    }
}
