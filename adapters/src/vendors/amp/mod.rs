//! Amp.

mod setup;

use crate::plugin::ENDS_WITH_A_REPLY;
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "amp",
    name: "Amp",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("session.start", SessionStart),
    on("agent.start", Prompt),
    on("tool.call", Call).denies(DecisionDeny),
    on("tool.result", Result),
    on("agent.end", Reply).when(ENDS_WITH_A_REPLY),
];

const TOOLS: &[Tool] = &[
    shell(&["Bash", "shell_command"], &["cmd", "command"]).in_folder(&["cwd", "workdir"]),
    read(&["Read"], &["path"]),
    search(&["Grep", "glob", "finder"], &["path"], &["glob"]),
    write(&["create_file", "edit_file", "undo_edit", "apply_patch"], &["path"]),
    patch(&["apply_patch"], &["patchText", "patch", "input"]),
    fetch(&["read_web_page"], &["url"]),
    web(&["web_search"], &[]),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        session: &["event.thread.id"],
        prompt: &["event.message"],
        tool: &["event.tool"],
        call_id: &["event.toolUseID"],
        exit_code: &[Exit::Number("event.output.exitCode")],
        failed: &[Is("event.status", "error"), Is("event.status", "cancelled")],
        ..Protocol::CALLBACKS.fields
    },
    tools: &[TOOLS],
    // Amp looks for TypeScript, which this JavaScript also is.
    plugin: Some(&[("hookward.ts", include_str!("plugin.js"))]),
    ..Protocol::CALLBACKS
};
