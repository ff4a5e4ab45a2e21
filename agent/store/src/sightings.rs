//! One action, several sightings: two hook entries, a transcript and telemetry may all report one call.
//!
//! Every sighting is stored. Within a session they are matched one to one and in order, by the vendor's call id,
//! else by digest, and never two that came the same way.

use hookward_events::inventory::Control;
use hookward_events::{Event, Outcome, Record, time};
use hookward_pipeline::{Channel, SavedProgress, Witness};
use hookward_redact::Redacted;
use rusqlite::{Row, params};

use crate::{Result, Tally, Writer, all, first, run};

/// Without a call id, two hook entries saw the same call only if they saw it this close together.
const HOOKS_APART: i64 = 30 * time::SECOND;

pub struct Seen<'a> {
    pub event: &'a Redacted<Event>,
    pub digest: &'a str,
    /// For a result or a permission: the digests that its action may have.
    pub action_digests: &'a [String],
    pub witness: Witness,
}

pub struct Session {
    key: i64,
    user: String,
    agent: String,
    channel: Channel,
    /// The sessions in which another channel may have left a match.
    others: Vec<i64>,
    /// The event is one of several that report the session's permission mode.
    is_mode_report: bool,
}

/// Where a sighting belongs.
#[derive(Debug, Default)]
pub struct Placed {
    row: i64,
    /// Empty for an event that is no part of an action.
    pub action_id: String,
    /// Whether an earlier record stands for the same thing.
    pub repeat: bool,
    /// A hook judged this call id with other arguments.
    pub rewritten: bool,
    /// We denied this action, and it is now known to have run.
    pub deny_ignored: bool,
}

/// A row of `sighted`.
#[derive(Clone)]
struct Known {
    key: i64,
    session: i64,
    time: i64,
    call: String,
    digest: String,
    action_id: String,
    channels: String,
    hooked: bool,
    denied: bool,
}

impl Known {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let (key, session, time, call, digest, action_id, channels, hooked, denied) = row.try_into()?;
        Ok(Self { key, session, time, call, digest, action_id, channels, hooked, denied })
    }
}

/// A channel as the `channels` columns have it.
pub(crate) fn word_of(channel: Channel) -> String {
    format!(" {channel} ")
}

fn class(event: &Event) -> &'static str {
    match event.event_type {
        kind if kind.is_action() => "action",
        kind if kind.is_result() => "result",
        kind => kind.as_str(),
    }
}

impl Writer<'_> {
    /// The session that `event` belongs to; `None` if it was forgotten.
    pub fn session(&self, event: &Redacted<Event>, channel: Channel) -> Result<Option<Session>> {
        let user = &event.user;
        let agent = &event.source_agent;
        let id = &event.session_id;
        let sql = "SELECT 1 FROM forgotten WHERE session_id = ?1 AND (user IN (?2, '') OR ?2 = '')";
        if first(&self.db, sql, [id, user], |_| Ok(()))?.is_some() {
            return Ok(None);
        }
        // A sighting with no proven user goes by agent and session alone.
        let sql = "SELECT key, user, channels FROM sessions
                   WHERE session_id = ?1 AND agent = ?2 AND (user IN (?3, '') OR ?3 = '') LIMIT 16";
        let known: Vec<(i64, String, String)> = all(&self.db, sql, [id, agent, user], |row| row.try_into())?;
        let word = word_of(channel);
        let key = match known.iter().find(|(_, owner, _)| owner == user) {
            Some((key, _, channels)) if channels.contains(&word) => *key,
            _ => {
                let sql = "INSERT INTO sessions (session_id, agent, user, channels) VALUES (?1, ?2, ?3, ?4)
                           ON CONFLICT DO UPDATE SET channels = channels || ?4 RETURNING key";
                first(&self.db, sql, [id, agent, user, &word], |row| row.get(0))?.unwrap_or_default()
            }
        };
        let others =
            known.into_iter().filter(|(.., channels)| *channels != word).map(|(key, ..)| key).collect();
        Ok(Some(Session {
            key,
            user: user.clone(),
            agent: agent.clone(),
            channel,
            others,
            is_mode_report: event.reports_elevated_mode(),
        }))
    }

    /// Matches a sighting with what is known. The caller appends its record next.
    pub fn place(&self, session: &Session, seen: &Seen) -> Result<Placed> {
        let event = seen.event;
        let at = time::parse(&event.timestamp).unwrap_or(self.now).min(self.now);
        let word = word_of(session.channel);
        let is_hook = session.channel.is_hook();
        let same_call = self.known(&session.others, class(event), "call", &event.tool_call_id)?;
        let is_action = event.event_type.is_action();
        let action_id = if is_action { event.id.clone() } else { self.action_of(session, seen)? };
        // Sources describe a result in different ways, so it is known by its action.
        let by_action = event.event_type.is_result() && !action_id.is_empty();
        let seen = &Seen { digest: if by_action { &action_id } else { seen.digest }, ..*seen };
        let mut placed = Placed { action_id: action_id.clone(), ..Placed::default() };
        if let Some(known) = self.counterpart(session, seen, &same_call, at)? {
            // Anyone can send an unproven sighting, so one never stands for a record whose user is proven.
            placed.repeat = known.session == session.key || session.user.is_empty();
            if !placed.repeat {
                let sql = "UPDATE records SET repeat = 1 WHERE user = '' AND seq IN (
                               SELECT seq FROM sighted WHERE key = ?1 UNION SELECT seq FROM raised WHERE action_id = ?2)";
                run(&self.db, sql, params![known.key, known.action_id])?;
                let sql = "UPDATE sighted SET session = ?, seq = ? WHERE key = ?";
                run(&self.db, sql, [session.key, self.head.sequence + 1, known.key])?;
            }
            let sql = "UPDATE sighted SET channels = channels || ?2, hooked = hooked OR ?3,
                       call = iif(call = '' AND ?5, ?4, call) WHERE key = ?1";
            run(
                &self.db,
                sql,
                params![known.key, word, is_hook, event.tool_call_id, !session.user.is_empty()],
            )?;
            if is_hook && !known.hooked {
                // The transcript came first, as when the hook's call waited in a spool.
                let sql = "UPDATE sessions SET last_matched = max(last_matched, ?1)
                           WHERE key = ?2 AND (SELECT ran IS NOT NULL FROM sighted WHERE key = ?3)";
                run(&self.db, sql, [known.time, session.key, known.key])?;
            }
            placed.row = known.key;
            placed.action_id = known.action_id;
        } else {
            let was_judged = same_call.iter().any(|known| known.hooked && !known.channels.contains(&word));
            placed.rewritten = is_action && was_judged && seen.witness.exact && !session.user.is_empty();
            let sql =
                "INSERT INTO sighted (seq, session, time, class, call, digest, action_id, channels, hooked)
                       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
            // The hook did fire for a call that it saw with other arguments.
            let hooked = is_hook || same_call.iter().any(|known| known.hooked);
            let next = self.head.sequence + 1;
            let call = &event.tool_call_id;
            run(
                &self.db,
                sql,
                params![next, session.key, at, class(event), call, seen.digest, action_id, word, hooked],
            )?;
            placed.row = self.db.last_insert_rowid();
        }
        placed.deny_ignored = !session.user.is_empty() && self.testify(session, seen, placed.row, at)?;
        Ok(placed)
    }

    /// The last rows of these sessions with that class and `column`, oldest first.
    fn known(&self, sessions: &[i64], class: &str, column: &str, value: &str) -> Result<Vec<Known>> {
        let mut rows = Vec::new();
        if value.is_empty() {
            return Ok(rows);
        }
        for session in sessions {
            let sql = format!(
                "SELECT key, session, time, call, digest, action_id, channels, hooked, denied FROM (
                     SELECT * FROM sighted WHERE session = ? AND {column} = ? ORDER BY key DESC LIMIT 512)
                 WHERE class = ? ORDER BY key"
            );
            rows.extend(all(&self.db, &sql, params![session, value, class], Known::from_row)?);
        }
        Ok(rows)
    }

    fn counterpart(
        &self,
        session: &Session,
        seen: &Seen,
        same_call: &[Known],
        at: i64,
    ) -> Result<Option<Known>> {
        let event = seen.event;
        let word = word_of(session.channel);
        let open = |known: &&Known| !known.channels.contains(&word);
        if same_call.iter().any(|known| open(&known)) {
            let equal = same_call.iter().filter(open).find(|known| known.digest == seen.digest);
            // Where arguments may be cut short or are beside the point, the id alone decides.
            let by_id = !seen.witness.exact || !event.event_type.is_action();
            let known = if by_id { equal.or_else(|| same_call.iter().find(open)) } else { equal };
            return Ok(known.cloned());
        }
        let alike = self.known(&session.others, class(event), "digest", seen.digest)?;
        let apart = |known: &Known| {
            let ids_differ = !known.call.is_empty() && !event.tool_call_id.is_empty();
            let both_hooks = known.hooked && session.channel.is_hook();
            (both_hooks && (ids_differ || (known.time - at).abs() > HOOKS_APART))
                || event.session_id.is_empty() && !both_hooks
        };
        let candidates = alike.iter().filter(open).filter(|known| !apart(known));
        // Of two equal calls, the one that ran is not taken for the one that we denied.
        Ok(candidates.min_by_key(|known| seen.witness.ran == Some(known.denied)).cloned())
    }

    /// The action that a result or a permission event belongs to.
    fn action_of(&self, session: &Session, seen: &Seen) -> Result<String> {
        let by_call = std::iter::once(("call", &seen.event.tool_call_id));
        let by_digest = seen.action_digests.iter().map(|digest| ("digest", digest));
        for (column, value) in by_call.chain(by_digest).filter(|(_, value)| !value.is_empty()) {
            for key in std::iter::once(&session.key).chain(&session.others) {
                let sql = format!(
                    "SELECT action_id FROM (
                         SELECT * FROM sighted WHERE session = ? AND {column} = ? ORDER BY key DESC LIMIT 64)
                     WHERE class = 'action' ORDER BY key DESC LIMIT 1"
                );
                if let Some(action_id) = first(&self.db, &sql, params![key, value], |row| row.get(0))? {
                    return Ok(action_id);
                }
            }
        }
        Ok(String::new())
    }

    /// Notes what a witness says of an action. Gives whether that shows, for the first time, an ignored deny.
    fn testify(&self, session: &Session, seen: &Seen, row: i64, at: i64) -> Result<bool> {
        let Witness { ran, hookable, .. } = seen.witness;
        let is_action = seen.event.event_type.is_action();
        let call = &seen.event.tool_call_id;
        if is_action && hookable {
            run(&self.db, "UPDATE sighted SET hookable = 1 WHERE key = ?", [row])?;
        }
        let Some(ran) = ran else { return Ok(false) };
        let told: Vec<(bool, bool)> = if is_action {
            let sql = "UPDATE sighted SET ran = ?1 WHERE key = ?2 AND ran IS NOT ?1 RETURNING hooked, denied";
            all(&self.db, sql, params![ran, row], |row| row.try_into())?
        } else {
            let sql = "UPDATE sighted SET ran = ?1 WHERE session = ?2 AND call = ?3 AND ?3 <> '' AND class = 'action'
                       AND ran IS NULL AND instr(channels, ?4) RETURNING hooked, denied";
            let word = word_of(session.channel);
            all(&self.db, sql, params![ran, session.key, call, word], |row| row.try_into())?
        };
        if told.iter().any(|(hooked, _)| *hooked) {
            run(
                &self.db,
                "UPDATE sessions SET last_matched = max(last_matched, ?) WHERE key = ?",
                [at, session.key],
            )?;
        }
        let denied = told.iter().any(|(_, denied)| *denied);
        let when = |holds: bool| if denied && holds { at } else { 0 };
        let tally = Tally { last_deny_ignored: when(ran), last_deny_obeyed: when(!ran), ..Tally::default() };
        self.tally(&session.user, &session.agent, &tally)?;
        Ok(denied && ran)
    }

    /// Notes that the agent was told not to run this action.
    pub fn set_denied(&self, placed: &Placed) -> Result<()> {
        run(&self.db, "UPDATE sighted SET denied = 1 WHERE key = ?", [placed.row]).map(drop)
    }

    /// Corrects [`Self::set_denied`] for a stored call whose answer never reached the agent.
    pub fn settle_deny(&self, user: &str, call_id: &str, denied: bool) -> Result<()> {
        let sql = "UPDATE sighted SET denied = ?3 WHERE key IN (
                       SELECT sighted.key FROM records CROSS JOIN sessions USING (session_id, agent, user)
                       CROSS JOIN sighted ON session = sessions.key AND sighted.seq = records.seq
                       WHERE id > ?2 || '-' AND id < ?2 || '.' AND user = ?1 AND class = 'action')";
        run(&self.db, sql, params![user, call_id, denied]).map(drop)
    }

    /// Adds a finding, as a repeat if its action already has one of that rule. Says whether it was added.
    pub fn raise(&mut self, session: &Session, record: &Redacted<Record>) -> Result<bool> {
        let Record::Finding(finding) = &**record else { return Ok(false) };
        let sql =
            "SELECT finding_id FROM raised WHERE action_id = ?1 AND rule_id = ?2 AND (session = ?3 OR ?4)";
        // All reports of one session's mode count as one action.
        let mode = session.is_mode_report.then(|| format!("mode of session {}", session.key));
        // So do all calls of an agent that is not approved, as long as none is stopped.
        let is_stopped = matches!(finding.outcome, Outcome::Blocked | Outcome::Asked);
        let is_of_agent =
            finding.rule_id == Control::Agent.as_str() && !is_stopped && !finding.session_id.is_empty();
        let agent = is_of_agent.then(|| format!("agent of session {}", session.key));
        let action_id = agent.as_ref().or(mode.as_ref()).unwrap_or(&finding.action_id);
        let key = params![action_id, finding.rule_id, session.key, session.user.is_empty()];
        let earlier: Option<String> = first(&self.db, sql, key, |row| row.get(0))?;
        let added = self.append(record, earlier.is_some())?;
        if added && earlier.is_none() && !action_id.is_empty() {
            let values = params![action_id, finding.rule_id, session.key, finding.id, self.head.sequence];
            run(&self.db, "INSERT INTO raised VALUES (?, ?, ?, ?, ?)", values)?;
        }
        Ok(added)
    }

    /// Calls are not stored in quite the order in which they were judged, so an older revision is passed over.
    pub fn save_progress(&self, session: &Session, progress: &SavedProgress) -> Result<()> {
        let sql = "INSERT INTO sequences VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET state = ?3
                   WHERE NOT json_valid(state) OR coalesce(state ->> 'revision', 0) < ?4";
        run(&self.db, sql, params![session.key, progress.project, progress.json, progress.revision]).map(drop)
    }
}
