//! Pi's sessions. Their entries form a tree, which is read in file order so that no branch is lost.

use hookward_events::time;

use crate::transcript::blocks;
use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[
        Source::new("{root}/sessions", 4, is_json_lines, &SESSION),
        Source::new("$PI_CODING_AGENT_SESSION_DIR", 4, is_json_lines, &SESSION),
    ],
    ..Transcripts::NONE
};

static SESSION: Format = Format::new(Layout::Lines, recognises, read);

pub(in crate::vendors) fn recognises(row: &Object) -> bool {
    row.name("type") == "session" && row.has("id")
}

pub(in crate::vendors) fn header(header: &Object, reader: &mut Reader) {
    let state = &mut reader.state;
    state.session.set(header.text("id"));
    state.cwd.replace(header.text("cwd"));
    let forked_at = if header.has("parentSession") { time::parse(header.name("timestamp")) } else { None };
    state.inherited = forked_at.map_or(Inherited::Nothing, Inherited::Before);
}

pub(in crate::vendors) fn read(row: &Object, reader: &mut Reader) {
    let kind = row.name("type");
    if !matches!(kind, "session" | "message") {
        return;
    }
    reader.at(row.name("id"), row.get("timestamp"));
    if kind == "session" {
        header(row, reader);
        return reader.session_start();
    }
    let message = row.object("message");
    match message.name("role") {
        "user" => reader.say(PromptUser, &message.get("content").content()),
        "assistant" => {
            reader.state.model.set(message.text("model"));
            reader.state.provider.set(message.text("provider"));
            blocks::assistant(message.get("content"), reader);
        }
        "toolResult" => reader.result(&message.text("toolCallId"), |is_command| ending(&message, is_command)),
        "bashExecution" => reader.user_command(&message.text("command")),
        _ => {}
    }
}

/// `details.status` and `details.exitCode` are OpenClaw's additions.
fn ending(message: &Object, is_command: bool) -> Ending {
    let details = message.object("details");
    let is_error = message.get("isError").is_true();
    match details.name("status") {
        "blocked" => return Ending::Denied,
        "error" | "failed" | "forbidden" if !details.has("exitCode") => return Ending::Error,
        status if status.starts_with("approval") => return Ending::Unknown,
        _ => {}
    }
    let stated = || {
        let output = message.get("content").objects().last()?.name("text");
        output.rsplit("\\n").next()?.strip_prefix("Command exited with code ")?.parse().ok()
    };
    let code = details.get("exitCode").integer().or_else(|| is_error.then(stated).flatten());
    Ending::of(is_error, if is_command { code } else { None })
}
