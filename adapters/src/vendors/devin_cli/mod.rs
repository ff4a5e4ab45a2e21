//! Devin CLI.

mod setup;

use super::claude_code;
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "devin-cli",
    name: "Devin CLI",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("SessionEnd", SessionEnd),
    on("UserPromptSubmit", Prompt).denies(DecisionBlock),
    on("PreToolUse", Call).denies(DecisionBlock),
    on("PostToolUse", Result),
    on("PermissionRequest", PermissionRequest),
    on("Stop", Reply),
];

const TOOLS: &[Tool] = &[
    shell(&["exec"], &["command"]).in_folder(&["workdir"]),
    // What is typed into a running process, which may be a shell.
    shell(&["write_to_process"], &["text_input", "bytes_input"])
        .when(Any(&[Has("text_input"), Has("bytes_input")])),
    read(&["read", "notebook_read"], &["path", "file_path", "notebook_path"]),
    list(&["grep", "glob"], &["path"]),
    write(&["edit", "write", "notebook_edit"], &["path", "file_path", "notebook_path"]),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        project: &["$DEVIN_PROJECT_DIR"],
        failed: &[Flag("tool_response.success", false)],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    dispatcher: Some(Dispatcher {
        tool: "mcp_call_tool",
        server: &["server_name", "server"],
        name: &["tool_name", "tool"],
        arguments: &["arguments"],
    }),
    // Anyone can set a variable, so it counts only where the payload is not Claude Code's.
    is_caller: |call, payload| {
        let is_named =
            call.variable("DEVIN_PROJECT_DIR").is_some() || Is("tool_name", "exec").shows_in(payload, 0);
        is_named && !claude_code::may_have_sent(payload)
    },
    ..Protocol::BASE
};
