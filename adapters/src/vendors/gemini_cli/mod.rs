//! Gemini CLI.

mod run;
mod setup;
mod transcripts;

use crate::HookCall;
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "gemini-cli",
    name: "Gemini CLI",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("SessionEnd", SessionEnd),
    on("BeforeAgent", Prompt).denies(DecisionDeny),
    on("BeforeTool", Call).denies(DecisionDeny).asks(),
    on("AfterTool", Result).masks(Replacement::Decision("deny")),
    on("Notification", PermissionRequest).when(Is("notification_type", "ToolPermission")),
    on("AfterAgent", Reply),
];

/// `exec`, `edit` and `info` are its kinds of permission prompt.
const TOOLS: &[Tool] = &[
    shell(&["run_shell_command", "exec"], &["command"]).in_folder(&["dir_path", "directory"]),
    read(&["read_file"], &["file_path", "absolute_path"]),
    read(&["read_many_files"], &["include", "paths"]),
    search(
        &["grep_search", "search_file_content"],
        &["dir_path", "path"],
        &["include_pattern", "include", "glob"],
    ),
    list(&["list_directory", "glob"], &["dir_path", "path"]),
    write(&["write_file", "replace", "edit"], &["file_path", "filePath"]),
    fetch_from_text(&["web_fetch", "info"], &["url", "urls", "prompt"]),
    web(&["google_web_search"], &[]),
    harmless(&["invoke_agent"], because::DELEGATES),
    harmless(&["update_topic", "write_todos", "enter_plan_mode"], because::PLANS),
    harmless(&["list_background_processes", "read_background_output"], because::WATCHES),
    harmless(&["activate_skill"], because::LOADS),
    harmless(&["ask_user"], because::TALKS),
    harmless(
        &[
            "tracker_add_dependency",
            "tracker_create_task",
            "tracker_get_task",
            "tracker_list_tasks",
            "tracker_update_task",
            "tracker_visualize",
        ],
        because::PLANS,
    ),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        reply: &["prompt_response"],
        tool: &["tool_name", "details.type"],
        input: &["tool_input", "details"],
        output: &["tool_response.llmContent", "tool_response"],
        mcp_server: &["mcp_context.server_name", "details.serverName"],
        mcp_tool: &["mcp_context.tool_name", "details.toolName"],
        exit_code: &[Exit::Last("tool_response.llmContent", "\nExit Code: ", "\nProcess Group")],
        failed: &[Has("tool_response.error")],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    mcp: &[Joined("mcp_", "_")],
    resolver: Some(crate::tools::as_gemini_does),
    neutral: "{}",
    launch_mode,
    elevated: &["auto_edit", "autoEdit", "yolo"],
    ..Protocol::BASE
};

fn launch_mode(call: &HookCall) -> Option<&'static str> {
    let skips_approvals = ["--yolo", "--yolo=true", "-y", "--approval-mode=yolo"];
    if skips_approvals.iter().any(|option| call.has_option(option)) {
        return Some("yolo");
    }
    call.has_option("--approval-mode=auto_edit").then_some("auto_edit")
}
