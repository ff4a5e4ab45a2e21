//! What the inputs other than hooks need in order to join the right session, and their counts.

use hookward_events::time;
use hookward_pipeline::Channel;
use rusqlite::params;

use crate::sightings::word_of;
use crate::{Result, Store, Writer, first, run};

/// A call may wait this long for the user's permission between its hook and its server.
const HOOK_TO_SERVER: i64 = 10 * time::MINUTE;

impl Store {
    /// The user who is proven to have had this session.
    pub fn owner(&self, agent: &str, session_id: &str) -> Result<Option<String>> {
        let sql = "SELECT user FROM sessions WHERE session_id = ? AND agent = ? AND user <> '' ORDER BY key";
        first(&self.db, sql, [session_id, agent], |row| row.get(0))
    }

    pub fn last_user(&self, agent: &str) -> Result<Option<String>> {
        let sql = "SELECT user FROM usage WHERE agent = ? AND user <> '' AND last_use ORDER BY last_use DESC";
        first(&self.db, sql, [agent], |row| row.get(0))
    }
}

impl Writer<'_> {
    /// The agent and session in which a hook has just let an action with this digest pass, and `channel` has not
    /// seen it. A digest is one user's alone. `agent` is `None` if it is not known.
    pub fn hooked_session(
        &self,
        digest: &str,
        agent: Option<&str>,
        channel: Channel,
        at: i64,
    ) -> Result<Option<(String, String)>> {
        let sql = "SELECT agent, session_id FROM sighted CROSS JOIN sessions ON session = sessions.key
                   WHERE sighted.key > (SELECT max(key) FROM sighted) - 256 AND digest = ?1 AND ?1 <> ''
                   AND hooked AND NOT denied AND NOT instr(sighted.channels, ?2) AND abs(time - ?3) < ?4
                   AND agent = coalesce(?5, agent) ORDER BY sighted.key DESC";
        let values = params![digest, word_of(channel), at, HOOK_TO_SERVER, agent];
        first(&self.db, sql, values, |row| row.try_into())
    }

    /// Adds to a note that is a number.
    pub fn add_to_note(&self, name: &str, number: u64) -> Result<()> {
        let sql = "INSERT INTO notes VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = value + ?2";
        run(&self.db, sql, [name, &number.to_string()]).map(drop)
    }
}
