//! Grok Build.

mod run;
mod setup;
mod transcripts;

use hookward_events::Event;
use serde_json::Value;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "grok",
    name: "Grok Build",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("SessionEnd", SessionEnd),
    on("UserPromptSubmit", Prompt).denies(DecisionBlock),
    on("PreToolUse", Call).denies(DecisionDeny),
    on("PostToolUse", Result),
    on("PostToolUseFailure", Failure),
    on("PermissionDenied", PermissionDenied),
    // The end of a session sends it too, with no reply.
    on("Stop", Reply).when(Not(&Is("reason", "shutdown"))),
    on("SubagentStart", SubagentStart),
    on("SubagentStop", SubagentEnd),
];

const TOOLS: &[Tool] = &[
    shell(&["run_terminal_command", "Bash"], &["command"]),
    shell(&["monitor"], &["command"]).when(Has("command")),
    read(&["read_file", "Read"], &["target_file", "file_path"]),
    search(&["grep"], &["path", "target_directory"], &["glob"]),
    list(&["list_dir"], &["target_directory"]),
    write(&["search_replace", "write", "Edit"], &["file_path"]),
    list(&["lsp"], &["file_path"]),
    read(&["memory_get"], &["path"]),
    list(&["workflow"], &["source.script_path"]),
    upload(&["image_edit", "image_to_video"], &["image"]),
    upload(&["reference_to_video"], &["images", "first_frame", "last_frame", "keyframes.image"]),
    fetch(&["web_fetch"], &["url"]),
    web(&["web_search"], &[]),
    harmless(
        &[
            "spawn_subagent",
            "send_subagent_message",
            "scheduler_create",
            "scheduler_delete",
            "scheduler_list",
        ],
        because::DELEGATES,
    ),
    harmless(&["todo_write", "enter_plan_mode", "exit_plan_mode"], because::PLANS),
    harmless(&["ask_user_question"], because::TALKS),
    harmless(&["search_tool"], because::LOADS),
    harmless(&["get_command_or_subagent_output", "kill_command_or_subagent"], because::WATCHES),
    harmless(&["memory_search"], because::RECALLS),
    harmless(&["use_tool"], "Calls an MCP tool, which is judged under its own name."),
    harmless(&["send_feedback"], "Saves a draft of feedback for the user to review."),
    opaque(&["image_gen"], "Has the maker's service draw an image, and saves it with the session."),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        session: &["sessionId"],
        project: &["workspaceRoot"],
        sub_agent: &["subagentType", "subagentId"],
        model: &["modelId"],
        mode: &["permissionMode"],
        reply: &["lastAssistantMessage"],
        tool: &["toolName"],
        // Past 128 KiB this is the start of the JSON, as a string.
        input: &["toolInput"],
        call_id: &["toolUseId"],
        duration: &["durationMs"],
        exit_code: &[Exit::Number("toolResult.exit_code")],
        failed: &[Has("toolResult.FileNotFound")],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    mcp: &[Joined("", "__")],
    unwrap_mcp,
    elevated: super::claude_code::ELEVATED,
    is_caller: |_, payload| {
        let has = |path| Has(path).shows_in(payload, 0);
        // Copilot has `toolInput` too, in the one payload that has `hookName`.
        has("workspaceRoot") || has("toolInput") && !has("hookName")
    },
    ..Protocol::BASE
};

/// An MCP tool is called through `use_tool`, whose arguments the hook is given.
fn unwrap_mcp(call: &mut Event, arguments: &mut Value) {
    let is_wrapped = !call.mcp_server.is_empty() && arguments["tool_name"] == call.tool_name;
    if is_wrapped && let Some(inner) = arguments.get_mut("tool_input").filter(|inner| inner.is_object()) {
        *arguments = inner.take();
    }
}
