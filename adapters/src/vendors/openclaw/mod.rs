//! OpenClaw.

mod run;
mod setup;
mod transcripts;

use crate::plugin::ENDS_WITH_A_REPLY;
use crate::protocol::Sign;
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "openclaw",
    name: "OpenClaw",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("session_start", SessionStart),
    on("session_end", SessionEnd),
    on("before_agent_run", Prompt),
    on("before_tool_call", Call).denies(DecisionDeny).asks(),
    on("after_tool_call", Result),
    on("agent_end", Reply).when(ENDS_WITH_A_REPLY),
    on("subagent_spawned", SubagentStart),
    on("subagent_ended", SubagentEnd),
];

/// In code mode `exec` runs JavaScript.
const IS_CODE: Sign = Any(&[Has("code"), Has("language")]);

const TOOLS: &[Tool] = &[
    shell(&["exec", "bash"], &["command"])
        .in_folder(&["workdir", "cwd"])
        .when(Any(&[Has("command"), Not(&IS_CODE)])),
    // What is typed into a running process, which may be a shell.
    shell(&["process"], &["data", "literal", "text"]).when(Any(&[Has("data"), Has("literal"), Has("text")])),
    list(&["ls"], &["path"]),
    read(&["read"], &["path", "file_path"]),
    write(&["write", "edit"], &["path", "file_path"]),
    patch(&["apply_patch"], &["input"]),
    fetch(&["web_fetch"], &["url"]),
    web(&["web_search", "browser"], &["targetUrl", "url"]),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        session: &["context.sessionId", "event.sessionId", "context.sessionKey"],
        sub_agent: &["event.label", "event.childSessionKey", "event.targetSessionKey"],
        prompt: &["event.prompt"],
        input: &["event.params"],
        duration: &["event.durationMs"],
        exit_code: &[Exit::Number("event.result.details.exitCode")],
        failed: &[Has("event.error")],
        ..Protocol::CALLBACKS.fields
    },
    tools: &[TOOLS],
    mcp: &[Joined("", "__")],
    resolver: Some(crate::tools::as_pi_does),
    plugin: Some(&[("index.js", include_str!("plugin.js"))]),
    ..Protocol::CALLBACKS
};
