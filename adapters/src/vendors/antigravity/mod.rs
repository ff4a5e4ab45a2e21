//! Google Antigravity.

mod setup;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "antigravity",
    name: "Google Antigravity",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    // `{}` denies here. Its `ask` leaves the call to the user's own settings, and its `force_ask` is
    // approved unseen in a mode that the payload does not name.
    on("PreToolUse", Call).denies(DecisionDeny).neutral(r#"{"decision":"ask"}"#),
    on("PostToolUse", Result),
    on("Stop", Reply),
];

const TOOLS: &[Tool] = &[
    shell(&["run_command"], &["CommandLine"]).in_folder(&["Cwd"]),
    // What is typed into a running process, which may be a shell.
    shell(&["manage_task", "send_command_input"], &["Input"]).when(Has("Input")),
    read(&["view_file"], &["AbsolutePath"]),
    search(&["grep_search"], &["SearchPath"], &["Includes"]),
    list(&["list_dir", "find_by_name"], &["DirectoryPath", "SearchDirectory"]),
    write(&["write_to_file", "replace_file_content", "multi_replace_file_content"], &["TargetFile"]),
    fetch(&["read_url_content"], &["Url"]),
    web(&["search_web"], &[]),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        session: &["conversationId"],
        project: &["workspacePaths.0"],
        tool: &["toolCall.name"],
        input: &["toolCall.args"],
        // Nothing else pairs a result with its call.
        call_id: &["stepIdx"],
        failed: &[Has("error")],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    dispatcher: Some(Dispatcher {
        tool: "call_mcp_tool",
        server: &["ServerName"],
        name: &["ToolName"],
        arguments: &["Arguments"],
    }),
    neutral: "{}",
    ..Protocol::BASE
};
