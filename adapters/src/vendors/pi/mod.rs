//! Pi.

mod run;
mod setup;
pub(super) mod transcripts;

use crate::plugin::ENDS_WITH_A_REPLY;
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "pi",
    name: "Pi",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("session_start", SessionStart),
    on("session_shutdown", SessionEnd),
    on("input", Prompt),
    on("tool_call", Call).denies(DecisionDeny),
    on("tool_result", Result).masks_by_plugin(),
    on("agent_end", Reply).when(ENDS_WITH_A_REPLY),
];

const TOOLS: &[Tool] = &[
    shell(&["bash", "powershell"], &["command"]),
    read(&["read"], &["path"]),
    search(&["grep"], &["path"], &["glob"]),
    list(&["find", "ls"], &["path"]),
    write(&["write", "edit"], &["path"]),
    harmless(&["codemode"], because::ORCHESTRATES),
    harmless(&["tool_search"], because::LOADS),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        prompt: &["event.text"],
        exit_code: &[Exit::Number("event.structuredContent.exit_code")],
        failed: &[Flag("event.isError", true)],
        ..Protocol::CALLBACKS.fields
    },
    tools: &[TOOLS],
    resolver: Some(crate::tools::as_pi_does),
    plugin: Some(&[("hookward.js", include_str!("plugin.js"))]),
    ..Protocol::CALLBACKS
};
