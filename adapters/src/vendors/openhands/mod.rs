//! OpenHands.

mod run;
mod setup;
mod transcripts;

use hookward_events::Event;
use serde_json::Value;

use crate::protocol::Sign;
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "openhands",
    name: "OpenHands",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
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
    opaque(
        &["task", "delegate"],
        "Hands work to a subagent, whose calls are judged only afterwards, from its transcript.",
    ),
    harmless(&["task_tracker", "think"], because::PLANS),
    harmless(&["finish"], because::TALKS),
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
    unwrap_mcp,
    ..Protocol::BASE
};

/// An MCP tool's name does not tell its server. Only the kind of the arguments shows what it is.
fn unwrap_mcp(call: &mut Event, arguments: &mut Value) {
    if arguments["kind"] == "MCPToolAction"
        && let Some(inner) = arguments.get_mut("data").filter(|inner| inner.is_object())
    {
        call.mcp_tool.clone_from(&call.tool_name);
        *arguments = inner.take();
    }
}
