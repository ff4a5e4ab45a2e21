//! The few actions after a finding, which go to the console as those before it do. Most have not happened yet when the
//! finding is sent, so its session is watched for a while.

use hookward_events::time::DAY;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::{Result, all, first};

const ACTIONS_AFTER: u32 = 5;
const WATCHED_FOR: i64 = DAY;
/// One user's findings end only that user's older watches.
const MOST_FOR_A_USER: usize = 20;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct WatchedSessions(Vec<WatchedSession>);

#[derive(Serialize, Deserialize)]
struct WatchedSession {
    user: String,
    agent: String,
    session_id: String,
    /// The number of the last record that has been dealt with.
    after: i64,
    actions_left: u32,
    until: i64,
}

impl WatchedSession {
    fn new_actions(&self, db: &Connection) -> Result<Vec<i64>> {
        let sql = "SELECT seq FROM records INDEXED BY records_by_session
                   WHERE session_id = ? AND seq > ? AND user = ? AND agent = ? AND time < ?
                   AND kind = 'event' AND NOT repeat AND body ->> 'action_id' = id ORDER BY seq LIMIT ?";
        let Self { user, agent, session_id, after, actions_left, until } = self;
        all(db, sql, params![session_id, after, user, agent, until, actions_left], |row| row.get(0))
    }
}

impl WatchedSessions {
    /// Watches the session of the finding with that number. Take the new actions first, since it replaces an earlier
    /// watch of the same session.
    pub fn watch(&mut self, db: &Connection, finding: i64) -> Result<()> {
        let sql = "SELECT user, agent, session_id, time FROM records WHERE seq = ? AND session_id <> ''";
        let found: Option<(String, String, String, i64)> = first(db, sql, [finding], |row| row.try_into())?;
        let Some((user, agent, session_id, time)) = found else { return Ok(()) };
        self.0.retain(|own| own.user != user || own.agent != agent || own.session_id != session_id);
        let users_own: Vec<_> = (0..self.0.len()).filter(|place| self.0[*place].user == user).collect();
        if users_own.len() >= MOST_FOR_A_USER {
            self.0.remove(users_own[0]);
        }
        let until = time.saturating_add(WATCHED_FOR);
        self.0.push(WatchedSession {
            user,
            agent,
            session_id,
            after: finding,
            actions_left: ACTIONS_AFTER,
            until,
        });
        Ok(())
    }

    pub fn forget(&mut self, session_id: &str) {
        self.0.retain(|session| session.session_id != session_id);
    }

    pub fn has_new_actions(&self, db: &Connection) -> Result<bool> {
        for session in &self.0 {
            if !session.new_actions(db)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The number and user of each action that has followed a finding since this was last asked.
    pub fn take_new_actions(&mut self, db: &Connection, now: i64) -> Result<Vec<(i64, String)>> {
        let mut actions = Vec::new();
        for session in &mut self.0 {
            for action in session.new_actions(db)? {
                session.after = action;
                session.actions_left -= 1;
                actions.push((action, session.user.clone()));
            }
        }
        self.0.retain(|session| session.actions_left > 0 && now < session.until);
        Ok(actions)
    }
}
