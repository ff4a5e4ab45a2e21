//! Hermes Agent's database, of which each profile has one.

use crate::transcript::chat;
use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[
        Source::new("{root}", 1, is_state, &DATABASE),
        Source::new("{root}/profiles/*", 1, is_state, &DATABASE),
    ],
    ..Transcripts::NONE
};

/// A branch or a compression inserts its parent's messages again, with new times. Those read as nothing.
const QUERY: &str = "
    SELECT m.id, m.session_id,
           json_object('session', s.id, 'child', s.parent_session_id, 'cwd', s.cwd, 'model', s.model,
               'source', s.source, 'time', CAST(m.timestamp * 1000 AS INTEGER)),
           CASE WHEN s.parent_session_id IS NOT NULL AND EXISTS (
               SELECT 1 FROM messages o WHERE o.session_id = s.parent_session_id AND o.id < m.id AND o.role = m.role
                   AND o.tool_call_id IS m.tool_call_id AND o.tool_calls IS m.tool_calls AND o.content IS m.content)
           THEN '{}'
           ELSE json_object('role', m.role, 'content', m.content, 'tool_call_id', m.tool_call_id,
               'reasoning_content', m.reasoning,
               'tool_calls', CASE WHEN json_valid(m.tool_calls) THEN json(m.tool_calls) END) END
    FROM messages m CROSS JOIN sessions s ON s.id = m.session_id WHERE m.id BETWEEN ?1 AND ?2 ORDER BY m.id";

static DATABASE: Format = Format::new(Layout::Table { query: QUERY, context }, |_| true, read);

fn is_state(name: &str) -> bool {
    name == "state.db"
}

fn context(context: &Object, reader: &mut Reader) {
    let state = &mut reader.state;
    state.session.set(context.text("session"));
    state.cwd.replace(context.text("cwd"));
    state.model.replace(context.text("model"));
    state.entrypoint.replace(context.text("source"));
    // A compression may also shorten the calls that it copies, and then they look like new ones.
    state.unhooked = context.has("child");
    reader.at(context.get("time").source(), context.get("time"));
}

fn read(message: &Object, reader: &mut Reader) {
    match message.name("role") {
        "user" => reader.say(PromptUser, &message.text("content")),
        "assistant" => chat::assistant(message, reader),
        "tool" => reader.result(&message.text("tool_call_id"), |_| ending(&message.text("content"))),
        _ => {}
    }
}

/// A tool answers with one line of JSON, and Hermes may add advice below it.
fn ending(content: &str) -> Ending {
    let Some(result) = content.lines().next().and_then(Object::parse) else { return Ending::Unknown };
    let is_error = result.has("error") || result.get("success").is_false();
    match result.get("exit_code").integer() {
        // A command that was refused, or waits for approval, is given -1.
        Some(..0) => Ending::Error,
        code => Ending::of(is_error, if is_error { None } else { code }),
    }
}
