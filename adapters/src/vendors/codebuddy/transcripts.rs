//! CodeBuddy Code's logs, one for each session and each subagent.

use crate::transcript::blocks::within;
use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[Source::new("{root}/projects", 4, is_json_lines, &SESSION)],
    ..Transcripts::NONE
};

static SESSION: Format =
    Format { begin, ..Format::new(Layout::Lines, recognises, read).ignoring(&["file-history-snapshot"]) };

/// How the messages start that the program itself writes in the user's role.
const NO_PROMPT: &[&str] =
    &["<system-reminder", "<bash-std", "<local-command-", "<task-notification", "<monitor-event"];

fn recognises(row: &Object) -> bool {
    row.has("providerData") && row.has("sessionId")
}

/// A subagent's rows have a session id of their own, but its hook calls have the parent's.
fn begin(path: &Path, _: &str, reader: &mut Reader) {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    if folder_name(path, 1) == "subagents" {
        reader.state.session.set(folder_name(path, 2));
        reader.state.sub_agent.set(name);
    } else if is_session_id(&name) {
        reader.state.session.set(name);
        reader.state.opened = true;
    }
}

fn is_session_id(name: &str) -> bool {
    name.len() == 36 && name.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

fn read(row: &Object, reader: &mut Reader) {
    let details = row.object("providerData");
    let session = row.text("sessionId");
    let state = &mut reader.state;
    if state.opened {
        // A fork starts with its parent's rows, which keep the parent's id.
        reader.is_copy = !session.is_empty() && session != state.session.0;
    } else if state.sub_agent.0.is_empty() {
        state.session.set(session);
    }
    state.cwd.set(row.text("cwd"));
    state.model.set(details.text("model"));
    reader.at(row.name("id"), row.get("timestamp"));
    match row.name("type") {
        "message" if row.name("role") == "user" => prompt(&row.get("content").content(), reader),
        "message" if row.name("role") == "assistant" => {
            reader.say(MessageAssistant, &row.get("content").content());
        }
        "reasoning" => reader.say(MessageReasoning, &row.any(&["rawContent", "content"]).content()),
        "function_call" => call(row, &details, reader),
        "function_call_result" => {
            let result = details.object("toolResult");
            let is_error = row.name("status") != "completed" || result.has("error");
            let exit_code = result.object("rawResponse").get("exitCode").integer();
            reader.result(&row.text("callId"), |_| Ending::of(is_error, exit_code));
        }
        _ => {}
    }
}

fn prompt(text: &str, reader: &mut Reader) {
    if text.starts_with("<bash-input>") {
        reader.user_command(within(text, "bash-input").unwrap_or_default());
    } else if !NO_PROMPT.iter().any(|start| text.starts_with(start)) {
        reader.say(PromptUser, text);
    }
}

fn call(row: &Object, details: &Object, reader: &mut Reader) {
    let id = row.text("callId");
    let tool = row.text("name");
    // Such a call was put into the conversation by a client or a command, and not run by the agent.
    let hooked = !details.get("skipRun").is_true();
    reader.call(RecordedCall { hooked, ..RecordedCall::new(&id, &tool, row.get("arguments")) });
    // The hook is told of a deferred tool's call too, and the log holds only the call around it.
    if tool == "DeferExecuteTool" {
        let arguments = row.text("arguments");
        let outer = Object::parse(&arguments).unwrap_or_default();
        reader.call(RecordedCall {
            hooked,
            ..RecordedCall::new(&id, &outer.text("toolName"), outer.get("params"))
        });
    }
}
