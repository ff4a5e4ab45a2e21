//! The chat sessions that the editor saves: a snapshot on the first line, then one change to it a line.
//!
//! Copilot Chat keeps a tidier log under `transcripts/`, but only while a hook is loaded, so that one could never
//! show a hook to be silent.
//!
//! A terminal command is saved while it runs. The arguments of every other call come with the request's result.

use serde_json::{Value, json};

use super::CALL_ID_SUFFIX;
use crate::tools::{decoded, in_file_url, with_slashes};
use crate::transcript::prelude::*;

const IN_WORKSPACES: &str = "{root}/workspaceStorage/*/chatSessions";
const IN_EMPTY_WINDOWS: &str = "{root}/globalStorage/emptyWindowChatSessions";

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[
        // Every extension keeps its caches beside the chats.
        Source::new(IN_WORKSPACES, 1, is_json_lines, &CHANGES).among_other_data(),
        Source::new(IN_WORKSPACES, 1, is_json, &WHOLE).among_other_data(),
        Source::new(IN_EMPTY_WINDOWS, 1, is_json_lines, &CHANGES),
        Source::new(IN_EMPTY_WINDOWS, 1, is_json, &WHOLE),
    ],
    ..Transcripts::NONE
};

static CHANGES: Format = Format {
    companion: |path| Some(path.parent()?.with_file_name("workspace.json")),
    begin,
    ..Format::new(Layout::Lines, |line| line.has("kind") && is_session(&line.object("v")), change)
};

/// Older versions save the snapshot alone.
static WHOLE: Format = Format { layout: Layout::Document, recognises: is_session, read: session, ..CHANGES };

const TERMINAL: &str = "run_in_terminal";
/// Copilot Chat rewrites the patterns of these tools before the hook sees them.
const RESPELLED: [&str; 2] = ["grep_search", "file_search"];

fn is_session(record: &Object) -> bool {
    record.has("sessionId") && record.has("creationDate") && record.has("requests")
}

fn begin(path: &Path, workspace: &str, reader: &mut Reader) {
    name_after_file(path, workspace, reader);
    let workspace = Object::parse(workspace).unwrap_or_default();
    if let Some(folder) = in_file_url(&workspace.text("folder")) {
        let folder = with_slashes(&decoded(folder), reader.os());
        reader.state.project.set(&folder);
        reader.state.cwd.set(folder);
    }
    // The hooks of a remote window run on the other machine, and an empty window does not say where it is.
    let location = workspace.any(&["folder", "workspace"]).text();
    let is_remote = !location.is_empty() && in_file_url(&location).is_none();
    reader.state.unhooked = is_remote || folder_name(path, 1) == "emptyWindowChatSessions";
}

fn change(line: &Object, reader: &mut Reader) {
    let value = line.get("v");
    let place = line.get("k").value();
    let keys: Vec<&str> = place.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    match keys[..] {
        [] if is_session(&value.object()) => session(&value.object(), reader),
        ["requests"] => value.objects().for_each(|one| request(&one, reader)),
        ["requests", "response"] => value.objects().for_each(|one| part(&one, reader)),
        ["requests", "result"] => result(&value.object(), reader),
        _ => return,
    }
    reader.pass_over();
}

fn session(session: &Object, reader: &mut Reader) {
    reader.state.session.set(session.text("sessionId"));
    reader.at("start", session.get("creationDate"));
    reader.session_start();
    let created = session.get("creationDate").integer();
    for (index, one) in (0..).zip(session.get("requests").objects()) {
        // A fork dates the requests that it copies a millisecond apart, from its own creation on.
        let copied_at = created.and_then(|created| created.checked_add(index));
        reader.is_copy = copied_at.is_some() && one.get("timestamp").integer() == copied_at;
        request(&one, reader);
    }
    reader.pass_over();
}

fn request(request: &Object, reader: &mut Reader) {
    reader.at(request.name("requestId"), request.get("timestamp"));
    reader.state.started.set(request.get("timestamp").source());
    reader.state.model.set(request.text("modelId").rsplit('/').next().unwrap_or_default());
    reader.mode(&request.object("modeInfo").text("permissionLevel"));
    reader.say(PromptUser, &request.object("message").text("text"));
    request.get("response").objects().for_each(|one| part(&one, reader));
    result(&request.object("result"), reader);
}

/// A record without a time of its own has that of the last request.
fn at(place: &str, time: Raw, reader: &mut Reader) {
    reader.at(place, time);
    if !time.exists() {
        reader.when_millis(reader.state.started.0.parse().ok());
    }
}

/// One piece of a response as the editor shows it. It is saved again each time that it changes.
fn part(part: &Object, reader: &mut Reader) {
    let terminal = part.object("toolSpecificData");
    let command = terminal.object("commandLine").text("original");
    if part.name("toolId") != TERMINAL || command.is_empty() {
        return;
    }
    let id = part.text("toolCallId");
    let process = terminal.object("terminalCommandState");
    at(&id, process.get("timestamp"), reader);
    reader.call(RecordedCall::built(&id, TERMINAL, json!({"command": command})));

    const DENIED: i64 = 0;
    const SKIPPED: i64 = 5;
    if let Some(code) = process.get("exitCode").integer() {
        reader.result(&id, |_| Ending::Exited(code));
    } else if matches!(part.object("isConfirmed").get("type").integer(), Some(DENIED | SKIPPED)) {
        reader.result(&id, |_| Ending::Denied);
    }
}

fn result(result: &Object, reader: &mut Reader) {
    let metadata = result.object("metadata");
    let answers = metadata.object("toolCallResults");
    for round in metadata.get("toolCallRounds").objects() {
        at(round.name("id"), round.get("timestamp"), reader);
        reader.say(MessageReasoning, &round.object("thinking").text("text"));
        reader.say(MessageAssistant, &round.text("response"));
        for one in round.get("toolCalls").objects() {
            call(&one, &answers.object(one.name("id")), reader);
        }
    }
}

fn call(call: &Object, answer: &Object, reader: &mut Reader) {
    let full_id = call.text("id");
    let id = full_id.split(CALL_ID_SUFFIX).next().unwrap_or_default();
    let tool = call.text("name");
    let ending = ending(answer);
    // A command that got as far as the terminal has been read from the response.
    if tool != TERMINAL || matches!(ending, Ending::Denied | Ending::Error) {
        let arguments = crate::json::read(call.text("arguments").as_bytes()).value;
        reader.call(RecordedCall {
            truncated: RESPELLED.contains(&&*tool),
            ..RecordedCall::built(id, &tool, arguments)
        });
    }
    if answer.has("content") {
        reader.result(id, |_| ending);
    }
}

/// A result is only what the model was told. Words that we do not know may be those of a skipped or cancelled
/// call, so they prove nothing.
fn ending(answer: &Object) -> Ending {
    let first = answer.get("content").objects().next().unwrap_or_default();
    let told = first.get("value");
    if told.spelling().starts_with("Tool execution denied") {
        Ending::Denied
    } else if told.spelling().starts_with("ERROR") {
        Ending::Error
    } else if told.object().has("node") {
        // Only a tool that ran gives a tree of prompt elements in place of a string.
        Ending::Succeeded
    } else {
        Ending::Unknown
    }
}
