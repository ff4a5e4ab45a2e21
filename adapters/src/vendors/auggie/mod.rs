//! Auggie.

mod run;
mod setup;
mod transcripts;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "auggie",
    name: "Auggie",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("SessionEnd", SessionEnd),
    on("PreToolUse", Call).denies(NestedDecision),
    on("PostToolUse", Result),
    on("Stop", Reply),
];

const TOOLS: &[Tool] = &[
    shell(&["launch-process"], &["command"]).in_folder(&["cwd"]),
    shell(&["write-process"], &["input_text"]).when(Has("input_text")),
    read(&["view"], &["path"]),
    write(&["save-file", "str-replace-editor"], &["path"]),
    patch(&["apply_patch"], &["input", "patch"]),
    delete(&["remove-files"], &["file_paths"]),
    fetch(&["web-fetch", "open-browser"], &["url"]),
    web(&["web-search"], &[]),
    list(&["codebase-retrieval"], &["workspace_folder"]),
    harmless(
        &["kill-process", "read-process", "list-processes", "view-range-untruncated", "search-untruncated"],
        because::WATCHES,
    ),
    harmless(&["view-session"], because::RECALLS),
    harmless(&["view_tasklist", "reorganize_tasklist", "update_tasks", "add_tasks"], because::PLANS),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        session: &["conversation_id"],
        model: &["context.modelName"],
        reply: &["conversation.agentTextResponse", "_exchange.exchange.response_text"],
        // An MCP tool's name cannot be split.
        mcp_server: &["mcp_metadata.mcpExecutedToolServerName"],
        mcp_tool: &["mcp_metadata.mcpExecutedToolName"],
        exit_code: &[Exit::Leading(
            "tool_output",
            "Here are the results from executing the command.\n<return-code>\n",
        )],
        failed: &[Has("tool_error")],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    ..Protocol::BASE
};
