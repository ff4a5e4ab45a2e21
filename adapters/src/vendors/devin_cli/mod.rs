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
    shell(&["exec"], &["command"]),
    read(&["read"], &["path", "file_path"]),
    list(&["grep", "glob"], &["path"]),
    write(&["edit", "write"], &["path", "file_path"]),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        project: &["$DEVIN_PROJECT_DIR"],
        failed: &[Flag("tool_response.success", false)],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    // Anyone can set a variable, so it counts only where the payload is not Claude Code's.
    is_caller: |call, payload| {
        let is_named =
            call.variable("DEVIN_PROJECT_DIR").is_some() || Is("tool_name", "exec").shows_in(payload, 0);
        is_named && !claude_code::may_have_sent(payload)
    },
    ..Protocol::BASE
};
