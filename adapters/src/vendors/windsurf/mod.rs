//! Windsurf.

mod setup;
mod transcripts;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "windsurf",
    name: "Windsurf",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("pre_user_prompt", Prompt).denies(ExitCode),
    on("pre_run_command", Call).of_tool("run_command").denies(ExitCode),
    on("pre_read_code", Call).of_tool("read_code").denies(ExitCode),
    on("pre_write_code", Call).of_tool("write_code").denies(ExitCode),
    on("pre_mcp_tool_use", Call).of_tool("mcp_tool_use").denies(ExitCode),
    on("post_run_command", Result).of_tool("run_command"),
    on("post_read_code", Result).of_tool("read_code"),
    on("post_write_code", Result).of_tool("write_code"),
    on("post_mcp_tool_use", Result).of_tool("mcp_tool_use"),
    on("post_cascade_response", Reply),
];

/// Its payloads name no tool: the event does.
const TOOLS: &[Tool] = &[
    shell(&["run_command"], &["command_line", "command"]),
    read(&["read_code"], &["file_path"]),
    write(&["write_code", "code_action"], &["file_path", "path"]),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        session: &["trajectory_id"],
        cwd: &["tool_info.cwd"],
        model: &["model_name"],
        prompt: &["tool_info.user_prompt"],
        reply: &["tool_info.response"],
        input: &["tool_info.mcp_tool_arguments", "tool_info"],
        mcp_server: &["tool_info.mcp_server_name"],
        mcp_tool: &["tool_info.mcp_tool_name"],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    // Only a command names a folder, which is its own and not the project's.
    tidy: |event| event.project_path.clear(),
    ..Protocol::BASE
};
