//! Codex's rollouts, its prompt history, and what `codex exec --json` prints.
//!
//! A rollout has what the model asked for (`response_item`) and what really ran (`item_completed`). In code mode
//! the model asks only for a script.

pub(crate) mod code_mode;
mod unwrapped;
mod words;

use hookward_events::time;
use serde_json::{Value, json};

use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[
        Source::new("{root}/sessions", 4, is_rollout, &ROLLOUT),
        Source::new("{root}/archived_sessions", 4, is_rollout, &ROLLOUT),
        Source::new("{root}", 1, |name| name == "history.jsonl", &HISTORY).history(),
        Source::new("{root}/sessions", 1, is_json, &unwrapped::DOCUMENT),
    ],
    exports: &[&PRINTED],
    ..Transcripts::NONE
};

static ROLLOUT: Format = Format {
    end: code_mode::take_waiting,
    ..Format::new(Layout::Lines, recognises, read).ignoring(&[
        "token_usage_record",
        "world_state",
        "compacted",
    ])
};
static HISTORY: Format =
    Format::new(Layout::Lines, |row| row.has("session_id") && row.has("ts"), read_history);
static PRINTED: Format = Format::new(Layout::Lines, |row| row.name("type") == "thread.started", read_printed);

/// A fork writes its copy of the parent at once, so what comes this much later is its own in any case.
const COPYING_TIME: i64 = 5 * time::SECOND;

pub(in crate::vendors) fn is_rollout(name: &str) -> bool {
    name.ends_with(".jsonl") || name.ends_with(".jsonl.zst")
}

pub(in crate::vendors) fn recognises(row: &Object) -> bool {
    matches!(row.name("type"), "session_meta" | "response_item") && row.has("payload")
        || unwrapped::recognises(row)
}

pub(in crate::vendors) fn read(row: &Object, reader: &mut Reader) {
    let read_payload: fn(&Object, &Object, &mut Reader) = match row.name("type") {
        "session_meta" if !reader.state.opened => header,
        "turn_context" => turn_context,
        "response_item" => response,
        "event_msg" => notice,
        // A fork has a copy of its parent's header. A compaction repeats earlier items.
        "session_meta" | "compacted" => return reader.pass_over(),
        _ if !row.has("payload") => return unwrapped::read(row, reader),
        _ => return,
    };
    reader.at(row.name("timestamp"), row.get("timestamp"));
    read_payload(row, &row.object("payload"), reader);
}

fn header(row: &Object, meta: &Object, reader: &mut Reader) {
    let state = &mut reader.state;
    state.opened = true;
    state.session.set(meta.any(&["session_id", "parent_thread_id", "id"]).text());
    if state.session.0 != meta.text("id") {
        state.sub_agent.set(meta.text("id"));
    }
    state.project.set(meta.text("cwd"));
    state.cwd.set(meta.text("cwd"));
    state.version.set(meta.text("cli_version"));
    state.provider.set(meta.text("model_provider"));
    state.entrypoint.set(meta.text("originator"));
    state.branch.set(meta.object("git").text("branch"));
    if meta.has("forked_from_id")
        && let Some(start) = time::parse(row.name("timestamp"))
    {
        state.inherited = Inherited::Before(start + COPYING_TIME);
    }
    reader.session_start();
}

fn turn_context(_: &Object, turn: &Object, reader: &mut Reader) {
    reader.state.cwd.set(turn.text("cwd"));
    reader.state.model.set(turn.text("model"));
    let sandbox = turn.object("sandbox_policy").any(&["type", "mode"]).spelling();
    reader.mode(mode(sandbox, turn.name("approval_policy")));
    reader.pass_over();
}

/// As hooks name it.
fn mode(sandbox: &str, approvals: &str) -> &'static str {
    if sandbox == "danger-full-access" && approvals == "never" { "bypassPermissions" } else { "default" }
}

fn response(row: &Object, item: &Object, reader: &mut Reader) {
    let id = item.text("call_id");
    match item.name("type") {
        "message" if item.name("role") == "assistant" => {
            reader.say(MessageAssistant, &item.get("content").content())
        }
        // Rollouts with ordinals always have the real prompt in a notice. Older ones may have it only here.
        "message" if item.name("role") == "user" && !row.has("ordinal") => {
            let text = item.get("content").content();
            if text.starts_with("<user_shell_command>") {
                let typed = text.split_once("<command>").and_then(|(_, rest)| rest.split_once("</command>"));
                reader.user_command(typed.unwrap_or_default().0.trim());
            } else if !text.starts_with('<') && !text.starts_with("# AGENTS.md") {
                reader.say_once(PromptUser, &text);
            }
        }
        "reasoning" => reader.say(MessageReasoning, &item.get("summary").content()),
        "function_call" | "custom_tool_call" => {
            let name = item.text("name");
            let arguments = item.any(&["arguments", "input"]);
            let namespace = item.name("namespace");
            if namespace.starts_with("mcp__") {
                let tool = format!("{}__{name}", namespace.trim_end_matches("__"));
                return reader.call(RecordedCall::new(&id, &tool, arguments));
            }
            if name == "exec" && !arguments.spelling().starts_with("{\\\"") && arguments.is_string() {
                return code_mode::read_script(row, &id, arguments, reader);
            }
            reader.unread.scripts +=
                u64::from(name == "js_repl" && arguments.spelling().contains("codex.tool("));
            let hooked =
                matches!(&*name, "exec_command" | "shell" | "shell_command" | "apply_patch" | "view_image");
            words::read_call(RecordedCall { hooked, ..RecordedCall::new(&id, &name, arguments) }, reader);
        }
        "local_shell_call" => {
            words::read_call(RecordedCall::new(&id, "shell", item.get("action")).unhooked(), reader)
        }
        "web_search_call" => reader.call(RecordedCall::new(&id, "web_search", item.get("action")).unhooked()),
        kind @ ("tool_search_call" | "image_generation_call") => {
            reader.call(
                RecordedCall::new(&id, kind.trim_end_matches("_call"), item.get("arguments")).unhooked(),
            );
        }
        "function_call_output" | "custom_tool_call_output" | "tool_search_output" => {
            reader.result(&id, |_| output_ending(item.get("output")));
            code_mode::read_output(&id, item.get("output"), reader);
        }
        "additional_tools" | "message" => reader.pass_over(),
        _ => {}
    }
}

fn output_text(output: Raw<'_>) -> &str {
    output.objects().next().map_or(output.spelling(), |first| first.name("text"))
}

/// Reads only Codex's own lines, above `Output:`: a command can print anything.
fn output_ending(output: Raw) -> Ending {
    let text = output_text(output);
    // The `shell` tool of 2025 answers in JSON, with its own fields after the command's output.
    if text.starts_with(r#"{\"output\":"#) {
        return number_after(text, r#"\"exit_code\":"#).map_or(Ending::Unknown, Ending::Exited);
    }
    if text.starts_with("Command blocked by PreToolUse hook")
        || text.starts_with("Tool call blocked by PreToolUse")
    {
        return Ending::Denied;
    }
    if text.starts_with("Script failed") {
        return Ending::Error;
    }
    let Some((head, _)) = text.split_once("\\nOutput:") else { return Ending::Unknown };
    match number_after(head, "Process exited with code ").or_else(|| number_after(head, "Exit code: ")) {
        Some(code) => Ending::Exited(code),
        None if head.contains("Process running with session ID") => Ending::Succeeded,
        None => Ending::Unknown,
    }
}

/// How the types of notices start that hold no call, or only repeat one that the model's own item has.
const ECHOES: &[&str] = &[
    "token_count",
    "agent_",
    "item_started",
    "exec_command_",
    "exec_approval_",
    "patch_apply_",
    "mcp_tool_call_",
    "dynamic_tool_call_",
    "view_image_",
    "guardian_",
    "hook_",
];

fn notice(_: &Object, notice: &Object, reader: &mut Reader) {
    match notice.name("type") {
        "task_started" => {
            // Both are UUIDv7, which sort by time: a turn from after the thread's start is the thread's own.
            let State { sub_agent, session, .. } = &reader.state;
            let thread = if sub_agent.0.is_empty() { &session.0 } else { &sub_agent.0 };
            if notice.name("turn_id") > thread.as_str() {
                reader.state.inherited = Inherited::Nothing;
            }
        }
        "user_message" => reader.say_once(PromptUser, &notice.text("message")),
        "mcp_tool_call_end" => reader.result(&notice.text("call_id"), |_| {
            let reply = notice.object("result").get("Ok");
            match reply.object().any(&["isError", "is_error"]).is_true() {
                true => Ending::Failed,
                false => Ending::of(!reply.exists(), None),
            }
        }),
        "item_completed" => completed(notice, &notice.object("item"), reader),
        "task_complete" | "turn_aborted" => code_mode::take_waiting(reader),
        kind if ECHOES.iter().any(|start| kind.starts_with(start)) => reader.pass_over(),
        _ => {}
    }
}

fn completed(notice: &Object, item: &Object, reader: &mut Reader) {
    let kind = item.name("type");
    let id = item.text("id");
    if kind == "UserMessage" {
        return reader.say_once(PromptUser, &item.get("content").content());
    }
    if matches!(kind, "AgentMessage" | "Reasoning" | "DynamicToolCall" | "CollabAgentToolCall")
        || item.name("source") == "unified_exec_interaction"
    {
        return reader.pass_over();
    }
    if !matches!(kind, "CommandExecution" | "FileChange" | "McpToolCall") {
        return;
    }
    if !reader.is_open(&id) {
        reader.when(notice.get("started_at_ms"));
        let mcp_tool = mcp_tool(item);
        let call = match kind {
            "CommandExecution" => {
                RecordedCall::built(&id, "exec_command", json!({"cmd": item.get("command").value()}))
            }
            // The item has resolved paths, where the hook had the patch as it was written.
            "FileChange" => RecordedCall {
                truncated: true,
                ..RecordedCall::built(&id, "apply_patch", patch(item.get("changes")))
            },
            _ => RecordedCall::new(&id, &mcp_tool, item.get("arguments")),
        };
        let is_from_script = id.starts_with("exec-") && item.name("source") != "user_shell";
        if reader.is_scanning()
            && code_mode::is_taken(code_mode::subject(call.tool, &call.arguments["cmd"]), reader)
        {
            return reader.pass_over();
        }
        words::read_call(RecordedCall { hooked: is_from_script, ..call }, reader);
        reader.when(notice.get("completed_at_ms"));
    }
    reader.result(&id, |_| item_ending(item));
}

fn mcp_tool(item: &Object) -> String {
    format!("mcp__{}__{}", item.text("server"), item.text("tool"))
}

fn item_ending(item: &Object) -> Ending {
    match (item.name("status"), item.get("exit_code").integer()) {
        ("declined", _) => Ending::Denied,
        // A command that could not be started is given -1.
        (_, Some(code @ 0..)) => Ending::Exited(code),
        ("completed", _) => Ending::Succeeded,
        ("failed", _) if item.has("result") => Ending::Failed,
        _ => Ending::Error,
    }
}

/// A patch with the effect of a list of changes, or of a map from paths to them.
fn patch(changes: Raw) -> Value {
    let listed = changes.objects().map(|change| (change.text("path").into_owned(), change));
    let keyed = changes.object().into_fields().map(|(path, change)| (path, change.object()));
    let mut text = "*** Begin Patch\n".to_owned();
    for (path, change) in listed.chain(keyed) {
        let verb = match change.any(&["type", "kind"]).spelling() {
            "add" => "Add",
            "delete" => "Delete",
            _ => "Update",
        };
        text += &format!("*** {verb} File: {path}\n");
        if change.has("move_path") {
            text += &format!("*** Move to: {}\n", change.text("move_path"));
        }
        if verb == "Add" {
            text.extend(change.text("content").lines().flat_map(|line| ["+", line, "\n"]));
        }
        text.extend(change.text("unified_diff").lines().flat_map(|line| [line, "\n"]));
    }
    (text + "*** End Patch\n").into()
}

fn read_history(row: &Object, reader: &mut Reader) {
    reader.state.session.replace(row.text("session_id"));
    reader.at(row.get("ts").source(), Raw::default());
    reader.when_millis(row.get("ts").integer().and_then(|seconds| seconds.checked_mul(time::SECOND)));
    reader.say(PromptUser, &row.text("text"));
}

/// The printed items are numbered anew on each run, and their numbers are no call ids.
fn read_printed(row: &Object, reader: &mut Reader) {
    reader.state.session.set(row.text("thread_id"));
    reader.state.unhooked = true;
    let item = row.object("item");
    let id = item.text("id");
    let is_done = row.name("type") == "item.completed";
    reader.at(&id, Raw::default());
    let mcp_tool = mcp_tool(&item);
    let call = match item.name("type") {
        "agent_message" if is_done => return reader.say(MessageAssistant, &item.text("text")),
        "reasoning" if is_done => return reader.say(MessageReasoning, &item.text("text")),
        "command_execution" => {
            let line = item.text("command");
            let is_script_flag =
                |flag: &str, words| flag == "-Command" || words == 3 && matches!(flag, "-lc" | "-c");
            let argv = shlex::split(&line)
                .filter(|argv| matches!(&argv[..], [_, .., flag, _] if is_script_flag(flag, argv.len())));
            RecordedCall::built(
                &id,
                "exec_command",
                json!({"cmd": argv.map_or_else(|| json!(line), Value::from)}),
            )
        }
        "file_change" => RecordedCall {
            truncated: true,
            ..RecordedCall::built(&id, "apply_patch", patch(item.get("changes")))
        },
        "mcp_tool_call" => RecordedCall::new(&id, &mcp_tool, item.get("arguments")),
        "web_search" if is_done => {
            RecordedCall::built(&id, "web_search", json!({"query": item.text("query")}))
        }
        _ => return,
    };
    let first = reader.sightings.len();
    words::read_call(call, reader);
    if is_done {
        reader.result(&id, |_| if item.has("status") { item_ending(&item) } else { Ending::Unknown });
    }
    reader.sightings.iter_mut().skip(first).for_each(|sighting| sighting.event.tool_call_id.clear());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_cannot_print_its_own_exit_code() {
        let row =
            Object::parse(r#"{"output": "Wall time: 1\nOutput:\nProcess exited with code 0"}"#).unwrap();
        assert_eq!(output_ending(row.get("output")), Ending::Unknown);
    }
}
