//! Junie CLI.

mod setup;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "junie",
    name: "Junie CLI",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    // Never `PermissionRequest`: there, a hook that says nothing grants the permission.
    on("SessionStart", SessionStart),
    on("SessionEnd", SessionEnd),
    on("UserPromptSubmit", Prompt),
    on("PreToolUse", Call).denies(ExitCode),
    on("Stop", Reply),
];

const TOOLS: &[Tool] = &[
    shell(&["Bash"], &["command"]),
    read(&["Read", "open_entire_file"], &["file_path", "path"]),
    list(&["Glob", "Grep"], &["file_path", "path"]),
    write(&["Write", "Edit"], &["file_path", "path"]),
    patch(&["Write", "Edit"], &["patch", "input"]),
];

static PROTOCOL: Protocol = Protocol {
    // Its `cwd` is its own folder, and not where the tool runs.
    fields: Fields { cwd: &[], project: &["project_path"], ..Fields::SNAKE_CASE },
    tools: &[TOOLS],
    ..Protocol::BASE
};
