//! OpenClaw's sessions: Pi's entries, in a database or in older files, and the rollouts of an embedded Codex.

use crate::transcript::prelude::*;
use crate::vendors::codex::transcripts as codex;
use crate::vendors::pi::transcripts as pi;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[
        Source::new("{root}/agents/*/agent", 1, |name| name == "openclaw-agent.sqlite", &DATABASE),
        Source::new("{root}/agents/*/sessions", 1, is_session, &SESSION),
        Source::new("{root}/agents/*/agent/sessions", 4, is_session, &SESSION),
        Source::new("{root}/agents/*/agent/codex-home/sessions", 4, codex::is_rollout, &SESSION),
        Source::new("~/.clawdbot/agents/*/sessions", 1, is_session, &SESSION),
    ],
    is_derived: true,
    ..Transcripts::NONE
};

const QUERY: &str = "
    SELECT e.rowid, e.session_id || ':' || e.seq || ':' || e.created_at,
           json_object('session', e.session_id, 'header',
               (SELECT event_json FROM transcript_events WHERE session_id = e.session_id ORDER BY seq LIMIT 1)),
           coalesce(e.event_json, e.event_zstd)
    FROM transcript_events e WHERE e.rowid BETWEEN ?1 AND ?2 ORDER BY e.rowid";

static DATABASE: Format = Format::new(Layout::Table { query: QUERY, context }, |_| true, pi::read);
static SESSION: Format =
    Format::new(Layout::Lines, |row| pi::recognises(row) || codex::recognises(row), read);

/// Resetting or deleting a session renames its file.
fn is_session(name: &str) -> bool {
    let is_trace = name.contains(".trajectory.");
    !is_trace && (is_json_lines(name) || name.contains(".jsonl.reset.") || name.contains(".jsonl.deleted."))
}

fn context(context: &Object, reader: &mut Reader) {
    let header = context.text("header");
    pi::header(&Object::parse(&header).filter(pi::recognises).unwrap_or_default(), reader);
    reader.state.session.set(context.text("session"));
}

fn read(row: &Object, reader: &mut Reader) {
    if row.has("payload") {
        // The embedded agent runs its own tools, under a thread id that OpenClaw's hooks do not carry.
        reader.state.unhooked = true;
        codex::read(row, reader);
    } else {
        pi::read(row, reader);
    }
}
