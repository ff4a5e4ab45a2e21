//! Kiro.

mod setup;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "kiro",
    name: "Kiro",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("UserPromptSubmit", Prompt),
    on("PreToolUse", Call).denies(ExitCode),
    on("PostToolUse", Result),
    on("Stop", Reply),
];

const TOOLS: &[Tool] = &[
    shell(&["execute_bash", "execute_pwsh", "execute_cmd", "shell"], &["command"])
        .in_folder(&["working_dir", "cwd"]),
    read(&["fs_read", "read", "read_file"], &["path", "operations.path", "operations.image_paths"]),
    write(&["fs_write", "fs_append", "write", "str_replace"], &["path"]),
    delete(&["delete_file"], &["targetFile", "path"]),
    web(&["web_fetch", "web_search"], &["url"]),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields { failed: &[Flag("tool_response.success", false)], ..Fields::SNAKE_CASE },
    tools: &[TOOLS],
    mcp: &[Joined("@", "/")],
    unhooked: &[on("agentSpawn", SessionStart)],
    ..Protocol::BASE
};
