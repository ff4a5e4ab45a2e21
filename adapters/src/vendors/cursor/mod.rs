//! Cursor.

mod apostrophes;
mod loader;
mod setup;
mod transcripts;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "cursor",
    name: "Cursor",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("sessionStart", SessionStart),
    on("sessionEnd", SessionEnd),
    on("beforeSubmitPrompt", Prompt).denies(Discontinue("user_message")),
    // It ignores `ask` here and names no MCP server, so three kinds of tool go to their own events.
    on("preToolUse", Call).denies(Permission).matching("^(?!(?:Shell|Read|ReadFile|MCP:.*)$).*"),
    on("beforeShellExecution", Call).of_tool("Shell").denies(Permission).asks(),
    // Cursor accepts a question here, and runs the tool.
    on("beforeMCPExecution", Call).denies(Permission),
    on("beforeReadFile", Call).of_tool("Read").denies(PermissionForUser),
    on("postToolUse", Result),
    on("postToolUseFailure", Failure),
    on("afterAgentResponse", Reply),
    on("subagentStart", SubagentStart),
    on("subagentStop", SubagentEnd),
];

const TOOLS: &[Tool] = &[
    shell(&["Shell", "run_terminal_cmd"], &["command"]).in_folder(&["cwd", "working_directory"]),
    read(&["Read", "ReadFile", "read_file"], FILE),
    search(&["Grep"], FILE, &["glob"]),
    list(&["List"], FILE),
    write(&["FetchMcpResource"], &["download_path"]).when(Has("download_path")),
    write(&["Write", "Edit", "StrReplace", "edit_file", "search_replace"], FILE),
    delete(&["Delete", "delete_file"], FILE),
    fetch(&["Fetch", "WebFetch"], &["url"]),
    web(&["WebSearch", "web_search"], &[]),
    harmless(&["Task"], because::DELEGATES),
    harmless(&["ReadLints"], "Reads the problems that the editor shows for a file."),
    opaque(&["ListMcpResources", "FetchMcpResource"], "Lists or reads the resources of an MCP server."),
    opaque(&["WriteShellStdin"], "Types into a running shell. The hook is given only the text's length."),
    opaque(&["ComputerUse", "RecordScreen"], "Works the mouse and keyboard, or records the screen."),
];

const FILE: &[&str] = &["file_path", "path", "target_file"];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        session: &["parent_conversation_id", "conversation_id", "session_id"],
        sub_agent: &["subagent_type", "subagent_id"],
        version: &["cursor_version"],
        reply: &["text"],
        mcp_server: &["mcp_server_name"],
        duration: &["duration"],
        exit_code: &[
            Exit::Last("tool_output", r#""exitCode":"#, ""),
            Exit::Leading("error_message", "Command failed with exit code "),
        ],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    mcp: &[WithoutServer("MCP:")],
    // Under `failClosed` silence is a deny.
    neutral: "{}",
    unhooked: &[
        on("beforeTabFileRead", Call).of_tool("Read").denies(PermissionForUser),
        on("afterShellExecution", Result).of_tool("Shell"),
        on("afterMCPExecution", Result),
        on("afterFileEdit", Result).of_tool("Edit"),
        on("afterAgentThought", Reasoning),
    ],
    guests: &[&super::grok::VENDOR],
    is_caller: |_, payload| Has("cursor_version").shows_in(payload, 0),
    ungarbled: apostrophes::halved,
    ..Protocol::BASE
};
