//! Goose.

mod setup;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "goose",
    name: "Goose",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("SessionEnd", SessionEnd),
    on("UserPromptSubmit", Prompt),
    on("PreToolUse", Call).denies(DecisionBlock),
    on("PostToolUse", Result),
    on("PostToolUseFailure", Failure),
    on("Stop", Reply),
];

/// Older builds put the extension's name before its own tools too.
const TOOLS: &[Tool] = &[
    shell(&["shell", "developer__shell"], &["command"]),
    read(&["read_image", "developer__read_image"], &["source"]),
    list(&["tree", "developer__tree"], &["path"]),
    write(&["write", "edit", "developer__write", "developer__edit"], &["path"]),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields { cwd: &["working_dir"], prompt: &["message"], ..Fields::SNAKE_CASE },
    tools: &[TOOLS],
    mcp: &[Joined("", "__")],
    // It counts `{}` as a failed hook.
    neutral: "",
    ..Protocol::BASE
};
