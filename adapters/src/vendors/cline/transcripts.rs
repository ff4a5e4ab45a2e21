//! Cline's sessions: one document of messages for each agent, beside a summary.

use crate::transcript::blocks;
use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[Source::new("{root}/data/sessions", 2, |name| name.ends_with(".messages.json"), &MESSAGES)],
    ..Transcripts::NONE
};

static MESSAGES: Format = Format {
    companion: |path| Some(path.with_file_name(format!("{}.json", folder_name(path, 1)))),
    begin,
    ..Format::new(Layout::Document, |document| document.has("messages") && document.has("updated_at"), read)
};

/// The summary names the root session, which is the one that hooks carry.
fn begin(_: &Path, summary: &str, reader: &mut Reader) {
    let summary = Object::parse(summary).unwrap_or_default();
    reader.state.session.set(summary.text("session_id"));
    reader.state.cwd.set(summary.any(&["cwd", "workspace_root"]).text());
}

fn read(document: &Object, reader: &mut Reader) {
    let state = &mut reader.state;
    if state.session.0.is_empty() {
        state.session.set(document.text("sessionId"));
    }
    if document.has("agent") && document.name("agent") != "lead" {
        state.sub_agent.set(document.text("sessionId"));
        state.unhooked = true;
    }
    state.version.set(document.object("origin").text("version"));
    for message in document.get("messages").objects() {
        reader.at(message.name("id"), message.get("ts"));
        if message.name("role") == "assistant" {
            let model = message.object("modelInfo");
            reader.state.model.set(model.text("id"));
            reader.state.provider.set(model.text("provider"));
            blocks::assistant(message.get("content"), reader);
        } else {
            let text = blocks::user(message.get("content"), reader, ending);
            reader.say(PromptUser, blocks::within(&text, "user_input").unwrap_or(&text));
        }
    }
}

/// One call may hold several actions, each with its own outcome. It ran if any of them did.
fn ending(block: &Object, is_command: bool) -> Ending {
    let content = block.get("content");
    let text = block.text("content");
    let outcomes: Vec<_> = content.objects().chain(Object::parse(&text)).collect();
    let successes = outcomes.iter().filter(|outcome| outcome.get("success").is_true()).count();
    let code =
        outcomes.iter().find_map(|outcome| outcome.name("error").strip_prefix("Command exited with code "));
    let code = if is_command { code.and_then(|code| code.parse().ok()) } else { None };
    match code {
        Some(code) if outcomes.len() == 1 => Ending::Exited(code),
        None if successes == 0 => Ending::Error,
        None if successes == outcomes.len() => Ending::Succeeded,
        _ => Ending::Failed,
    }
}
