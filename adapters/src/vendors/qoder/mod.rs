//! Qoder.

mod setup;

use super::claude_code;
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "qoder",
    name: "Qoder",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("UserPromptSubmit", Prompt).denies(ExitCode),
    on("PreToolUse", Call).denies(NestedDecision),
    on("PostToolUse", Result),
    on("PostToolUseFailure", Failure),
    on("Stop", Reply),
];

/// Its editors' own names. It uses Claude Code's too.
const TOOLS: &[Tool] = &[
    shell(&["run_in_terminal"], &["command"]),
    read(&["read_file"], &["file_path", "path"]),
    list(&["grep_code", "search_file", "list_dir"], &["file_path", "path"]),
    write(&["create_file", "search_replace"], &["file_path", "path"]),
    delete(&["delete_file"], &["file_path", "path"]),
    fetch(&["fetch_content"], &["url"]),
    web(&["search_web"], &[]),
];

static PROTOCOL: Protocol =
    Protocol { tools: &[TOOLS, claude_code::TOOLS], elevated: claude_code::ELEVATED, ..Protocol::BASE };
