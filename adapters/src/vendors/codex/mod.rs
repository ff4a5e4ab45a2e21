//! Codex.

mod run;
mod setup;
pub(super) mod transcripts;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "codex",
    name: "Codex",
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
    // It counts `ask` as a failed hook, and runs the tool.
    on("PreToolUse", Call).denies(NestedDecision),
    on("PostToolUse", Result),
    on("PermissionRequest", PermissionRequest),
    on("Stop", Reply),
    on("SubagentStart", SubagentStart),
    on("SubagentStop", SubagentEnd),
];

/// Hooks call every shell tool `Bash`. The other names are the model's, as transcripts have them.
const TOOLS: &[Tool] = &[
    patching_shell(&["Bash", "shell", "shell_command", "exec_command", "local_shell"], &["command", "cmd"])
        .in_folder(&["workdir"]),
    patch(&["apply_patch"], &["command", "input", "patch"]),
    read(&["view_image", "read_file"], &["path", "file_path"]),
    write(&["create_file", "edit_file"], &["path"]),
    web(&["web_search"], &["url"]),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        project: &["workspace_cwd"],
        failed: &[Flag("tool_response.isError", true)],
        reason: &["tool_input.description"],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    elevated: &["acceptEdits", "bypassPermissions"],
    ..Protocol::BASE
};
