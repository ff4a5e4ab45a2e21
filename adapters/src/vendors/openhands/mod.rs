//! OpenHands.

mod setup;

use crate::protocol::Sign;
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "openhands",
    name: "OpenHands",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("SessionEnd", SessionEnd),
    on("UserPromptSubmit", Prompt).denies(DecisionDeny),
    on("PreToolUse", Call).denies(DecisionDeny),
    on("PostToolUse", Result),
    on("Stop", Reply),
];

/// The editor's `command` is a verb, and no shell's.
const VIEWS: Sign = Is("command", "view");

const TOOLS: &[Tool] = &[
    shell(&["terminal", "execute_bash"], &["command"]),
    read(&["file_editor", "str_replace_editor"], &["path"]).when(VIEWS),
    write(&["file_editor", "str_replace_editor"], &["path"]).when(Not(&VIEWS)),
    patch(&["apply_patch"], &["patch"]),
    web(&["browser_navigate"], &["url"]),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        cwd: &["working_dir"],
        prompt: &["message"],
        exit_code: &[Exit::Number("tool_response.exit_code")],
        failed: &[Flag("tool_response.is_error", true)],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    ..Protocol::BASE
};
