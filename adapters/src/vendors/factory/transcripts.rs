//! Factory Droid's sessions.

use crate::transcript::blocks;
use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[
        Source::new("{root}/sessions", 2, is_json_lines, &SESSION),
        Source::new("{root}/projects", 2, is_json_lines, &SESSION),
    ],
    ..Transcripts::NONE
};

static SESSION: Format = Format::new(Layout::Lines, |row| row.name("type") == "session_start", read);

fn read(row: &Object, reader: &mut Reader) {
    let state = &mut reader.state;
    if row.name("type") == "session_start" {
        state.session.set(row.text("id"));
        state.cwd.set(row.text("cwd"));
        // Under which session a subagent's hooks fire is not known.
        state.unhooked = row.has("callingSessionId");
        if row.has("forkedAtMessageId") {
            state.inherited = Inherited::Through(row.text("forkedAtMessageId").into_owned());
        }
    }
    if matches!(&state.inherited, Inherited::Through(last) if row.name("parentId") == last) {
        state.inherited = Inherited::Nothing;
    }
    let message = row.object("message");
    if reader.skips_copy() || message.has("hookEventName") {
        return reader.pass_over();
    }
    if row.name("type") != "message" {
        return;
    }
    reader.state.model.set(message.text("modelId"));
    reader.at(row.name("id"), row.get("timestamp"));
    if message.name("role") == "assistant" {
        blocks::assistant(message.get("content"), reader);
    } else {
        let text = blocks::user(message.get("content"), reader, ending);
        if !message.has("visibility") || message.name("visibility") == "both" {
            reader.say(PromptUser, &text);
        }
    }
}

fn ending(block: &Object, is_command: bool) -> Ending {
    let output = block.name("content");
    let code = if is_command && output.ends_with(']') {
        number_after(output, "[Process exited with code ")
    } else {
        None
    };
    // Older versions mark an error only in the text.
    let is_error = block.get("is_error");
    Ending::of(is_error.is_true() || !is_error.exists() && output.starts_with("Error:"), code)
}
