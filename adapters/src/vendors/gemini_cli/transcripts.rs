//! Gemini CLI's chat journals, the whole-file chats of older versions, and its prompt history.
//!
//! A message is appended again whenever one of its calls moves on. A rewind only hides what has already happened.

use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[
        Source::new("{root}/tmp/*/chats", 2, is_json_lines, &JOURNAL),
        Source::new("{root}/tmp/*/chats", 1, is_json, &Format { layout: Layout::Document, ..JOURNAL }),
        Source::new("{root}/tmp/*", 1, |name| name == "logs.json", &HISTORY).history(),
    ],
    ..Transcripts::NONE
};

const JOURNAL: Format = Format {
    companion: |path| {
        Some(path.ancestors().find(|above| above.ends_with("chats"))?.with_file_name(".project_root"))
    },
    begin,
    ..Format::new(Layout::Lines, |row| row.has("sessionId") && row.has("projectHash"), read)
};
const HISTORY: Format = Format {
    companion: |path| Some(path.with_file_name(".project_root")),
    begin,
    ..Format::new(Layout::Document, |row| row.has("sessionId") && row.has("messageId"), read_history)
};

fn begin(path: &Path, project_root: &str, reader: &mut Reader) {
    reader.state.cwd.set(project_root.trim());
    // A subagent's file is in a folder named for the parent, whose session id its hooks carry.
    if folder_name(path, 2) == "chats" {
        reader.state.session.set(folder_name(path, 1));
    }
}

fn read(row: &Object, reader: &mut Reader) {
    if row.has("projectHash") && !std::mem::replace(&mut reader.state.opened, true) {
        let state = &mut reader.state;
        state.unhooked = state.session.0.is_empty() && row.name("kind") == "subagent";
        let named = if state.session.0.is_empty() { &mut state.session } else { &mut state.sub_agent };
        named.set(row.text("sessionId"));
        reader.at("", row.get("startTime"));
        reader.session_start();
    }
    message(row, reader);
    for listed in row.get("messages").objects().chain(row.object("$set").get("messages").objects()) {
        message(&listed, reader);
    }
}

fn message(message: &Object, reader: &mut Reader) {
    let kind = message.name("type");
    if !matches!(kind, "user" | "gemini") {
        return;
    }
    reader.at(message.name("id"), message.get("timestamp"));
    let content = message.get("content");
    let text = if content.object().has("text") { content.object().text("text") } else { content.content() };
    if kind == "user" {
        if !text.starts_with("<session_context>") {
            reader.say(PromptUser, &text);
        }
        return;
    }
    reader.state.model.set(message.text("model"));
    for thought in message.get("thoughts").objects() {
        reader.say(MessageReasoning, &thought.text("description"));
    }
    reader.say(MessageAssistant, &text);
    for call in message.get("toolCalls").objects() {
        let id = call.text("id");
        let tool = call.text("name");
        reader.when(call.get("timestamp"));
        // The terminal itself reads the files that a prompt names with `@`.
        reader.call(RecordedCall {
            hooked: !id.starts_with("client-"),
            ..RecordedCall::new(&id, &tool, call.get("args"))
        });
        if matches!(call.name("status"), "success" | "error" | "cancelled") {
            reader.result(&id, |is_command| ending(&call, is_command));
        }
    }
}

fn ending(call: &Object, is_command: bool) -> Ending {
    let first = call.get("result").objects().next().unwrap_or_default();
    let response = first.object("functionResponse").object("response");
    if call.name("status") == "success" {
        // The line is there only for a failure, after the output and before the process group.
        let mut last_lines = response.name("output").rsplit("\\n").take(3);
        let code = last_lines.find_map(|line| line.strip_prefix("Exit Code: ")?.parse().ok());
        return Ending::of(false, if is_command { code } else { None });
    }
    if response.name("error").starts_with("Tool execution blocked") { Ending::Denied } else { Ending::Error }
}

fn read_history(row: &Object, reader: &mut Reader) {
    reader.state.session.replace(row.text("sessionId"));
    reader.at(row.name("timestamp"), row.get("timestamp"));
    reader.say(PromptUser, &row.text("message"));
}
