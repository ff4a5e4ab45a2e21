//! Crush.

mod setup;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "crush",
    name: "Crush",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[on("PreToolUse", Call).denies(DecisionDeny)];

const TOOLS: &[Tool] = &[
    shell(&["bash"], &["command"]).in_folder(&["working_dir"]),
    read(&["view"], &["file_path"]),
    search(&["grep"], &["path"], &["include"]),
    list(&["ls", "glob"], &["path"]),
    fetch(&["fetch", "web_fetch", "download"], &["url"]),
    write(&["write", "edit", "multiedit", "download"], &["file_path"]),
    web(&["agentic_fetch", "web_search", "sourcegraph"], &["url"]),
];

static PROTOCOL: Protocol = Protocol { tools: &[TOOLS], mcp: &[Joined("mcp_", "_")], ..Protocol::BASE };
