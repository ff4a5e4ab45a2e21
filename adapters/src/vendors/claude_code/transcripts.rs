//! Claude Code's sessions, its prompt history, and the stream JSON that it prints.

use hookward_events::time;

use crate::transcript::blocks;
use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[
        Source::new("{root}/projects", 7, is_json_lines, &SESSION),
        Source::new("{root}", 1, |name| name == "history.jsonl", &HISTORY).history(),
    ],
    ..Transcripts::NONE
};

static SESSION: Format =
    Format::new(Layout::Lines, recognises, read).ignoring(&["api-request", "call-started"]);
static HISTORY: Format =
    Format::new(Layout::Lines, |row| row.has("display") && row.has("project"), read_history);

fn recognises(row: &Object) -> bool {
    match row.name("type") {
        "user" | "assistant" => {
            row.any(&["sessionId", "session_id"]).exists()
                && row.object("message").has("content")
                && !row.has("_audit_timestamp")
        }
        "progress" => row.has("sessionId") && row.has("data"),
        // A file may hold nothing but these.
        "summary" | "file-history-snapshot" | "queue-operation" | "last-prompt" | "permission-mode" => true,
        _ => false,
    }
}

pub(in crate::vendors) fn read(row: &Object, reader: &mut Reader) {
    let kind = row.name("type");
    match kind {
        "user" | "assistant" | "permission-mode" => {}
        "progress" if is_subagents(&row.object("data")) => {}
        "progress" if is_of_a_known_call(&row.object("data")) => return reader.pass_over(),
        "system" if row.name("subtype") == "init" => {}
        // A fork queues its own first prompt, and then copies the parent's rows with their old times.
        "queue-operation" if !reader.state.opened => {
            let queued = time::parse(row.name("timestamp"));
            reader.state.inherited =
                queued.map_or(Inherited::Nothing, |at| Inherited::Before(at - time::SECOND));
            return;
        }
        // These name hooks' commands, or repeat calls that have rows of their own.
        "system"
        | "attachment"
        | "file-history-snapshot"
        | "stream_event"
        | "result"
        | "control_request"
        | "control_response" => return reader.pass_over(),
        _ => return,
    }
    let session = row.any(&["sessionId", "session_id"]).text();
    let is_copy =
        row.has("forkedFrom") || row.has("requestSessionId") && row.name("requestSessionId") != session;
    reader.is_copy = is_copy;
    if is_copy && reader.skips_copy() || row.get("isReplay").is_true() && row.has("_audit_timestamp") {
        return reader.pass_over();
    }
    let state = &mut reader.state;
    state.opened = true;
    state.session.set(session);
    state.sub_agent.replace(row.any(&["agentId", "parent_tool_use_id"]).text());
    state.cwd.set(row.text("cwd"));
    if state.project.0.is_empty() {
        state.project.set(row.text("cwd"));
    }
    state.branch.set(row.text("gitBranch"));
    state.version.set(row.any(&["version", "claude_code_version"]).text());
    state.entrypoint.set(row.text("entrypoint"));
    let time = row.any(&["timestamp", "_audit_timestamp", "written_at"]);
    reader.at(row.name("uuid"), time);
    reader.mode(&row.text("permissionMode"));

    let message = row.object("message");
    if kind == "progress" {
        subagent_step(&row.object("data"), reader);
    } else if kind == "assistant" {
        reader.state.model.set(message.text("model"));
        if message.has("id") {
            reader.at(message.name("id"), time);
        }
        blocks::assistant(message.get("content"), reader);
    } else {
        let text =
            blocks::user(message.get("content"), reader, |block, is_command| ending(row, block, is_command));
        if !["isMeta", "isCompactSummary", "isSynthetic"].iter().any(|flag| row.get(flag).is_true()) {
            typed(&text, reader);
        }
    }
}

fn is_subagents(progress: &Object) -> bool {
    progress.get("message").source().starts_with('{')
}

fn is_of_a_known_call(progress: &Object) -> bool {
    matches!(
        progress.name("type"),
        "hook_progress" | "bash_progress" | "powershell_progress" | "mcp_progress"
    )
}

/// A subagent's row, as its parent's file repeats it. Its calls get the ids that they have in the subagent's own
/// file, which may be missing. Its texts are left to that file.
fn subagent_step(progress: &Object, reader: &mut Reader) {
    const MOST_LEVELS: usize = 8;
    let mut row = progress.object("message");
    reader.state.sub_agent.set(progress.text("agentId"));
    for _ in 0..MOST_LEVELS {
        if row.name("type") != "progress" {
            break;
        }
        let inner = row.object("data");
        if is_of_a_known_call(&inner) {
            return reader.pass_over();
        }
        reader.state.sub_agent.set(inner.text("agentId"));
        row = inner.object("message");
    }
    let content = if row.has("message") { row.object("message").get("content") } else { row.get("content") };
    if !content.exists() {
        return;
    }
    // The row may also list all of the subagent's earlier messages.
    reader.pass_over();
    reader.when(row.get("timestamp"));
    blocks::calls(content, reader);
    blocks::user(content, reader, |block, is_command| ending(&row, block, is_command));
}

fn typed(text: &str, reader: &mut Reader) {
    const WRITTEN_BY_THE_AGENT: &[&str] =
        &["<bash-stdout>", "<local-command-", "<task-notification>", "[Request interrupted by user"];
    if text.starts_with("<bash-input>") {
        reader.user_command(blocks::within(text, "bash-input").unwrap_or_default());
    } else if !WRITTEN_BY_THE_AGENT.iter().any(|start| text.starts_with(start)) {
        reader.say(PromptUser, text);
    }
}

fn ending(row: &Object, block: &Object, is_command: bool) -> Ending {
    let decision = match row.get("tool_result_meta").objects().next() {
        Some(printed) => printed.object("permission_decision"),
        None => row.object("permissionDecision"),
    };
    if decision.name("decision") == "reject" || row.has("toolDenialKind") {
        return Ending::Denied;
    }
    let first_line = block.name("content").split('\\').next().unwrap_or_default();
    let is_error = block.get("is_error").is_true();
    let code = if is_error && is_command { first_line.strip_prefix("Exit code ") } else { None };
    Ending::of(is_error, code.and_then(|code| code.parse().ok()))
}

fn read_history(row: &Object, reader: &mut Reader) {
    reader.state.session.replace(row.text("sessionId"));
    reader.state.cwd.replace(row.text("project"));
    reader.at(row.get("timestamp").source(), row.get("timestamp"));
    reader.say(PromptUser, &row.text("display"));
}
