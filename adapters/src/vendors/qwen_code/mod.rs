//! Qwen Code.

mod run;
mod setup;
mod transcripts;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "qwen-code",
    name: "Qwen Code",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("SessionEnd", SessionEnd),
    // It fires again after each batch of tools, with no prompt.
    on("UserPromptSubmit", Prompt).when(Any(&[Has("submitted_prompt"), Has("prompt")])).denies(DecisionBlock),
    on("PreToolUse", Call).denies(NestedDecision).asks(),
    on("PostToolUse", Result).masks(Replacement::StopReason),
    on("PostToolUseFailure", Failure),
    on("PermissionRequest", PermissionRequest),
    on("PermissionDenied", PermissionDenied),
    on("Stop", Reply),
    on("SubagentStart", SubagentStart),
    on("SubagentStop", SubagentEnd),
];

const TOOLS: &[Tool] = &[
    shell(&["run_shell_command"], &["command"]).in_folder(&["directory"]),
    shell(&["monitor"], &["command"]).when(Has("command")),
    read(&["read_file", "read_many_files", "zoom_image"], &["file_path", "absolute_path", "paths"]),
    search(&["grep_search", "search_file_content"], &["path"], &["glob"]),
    list(&["glob", "list_directory"], &["path"]),
    write(&["write_file", "edit", "replace", "notebook_edit"], &["file_path", "notebook_path"]),
    fetch(&["web_fetch"], &["url"]),
    web(&["web_search"], &[]),
    list(&["workflow", "lsp"], &["scriptPath", "filePath"]),
    harmless(
        &[
            "agent",
            "list_agents",
            "send_message",
            "request_shutdown",
            "team_create",
            "team_delete",
            "team_plan_approval",
            "cron_create",
            "cron_delete",
            "cron_list",
            "loop_wakeup",
        ],
        because::DELEGATES,
    ),
    harmless(
        &[
            "todo_write",
            "get_goal",
            "update_goal",
            "task_create",
            "task_list",
            "task_update",
            "enter_plan_mode",
            "exit_plan_mode",
        ],
        because::PLANS,
    ),
    harmless(&["ask_user_question", "report_findings", "record_artifact"], because::TALKS),
    harmless(&["skill", "tool_search"], because::LOADS),
    harmless(&["task_stop"], because::WATCHES),
    opaque(&["enter_worktree", "exit_worktree"], because::MAKES_WORKTREES),
    opaque(&["read_mcp_resource"], "Reads a resource of an MCP server, by that server's own address for it."),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        prompt: &["submitted_prompt", "prompt"],
        output: &["tool_response.llmContent", "tool_response", "error"],
        exit_code: &[
            Exit::Last("tool_response.llmContent", "\nExit Code: ", "\nSignal:"),
            Exit::Last("error", "\nExit Code: ", "\nSignal:"),
        ],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    // Hooks see the inner call, and transcripts this one, under one id.
    dispatcher: Some(Dispatcher {
        tool: "tool_call",
        server: &[],
        name: &["name"],
        arguments: &["arguments"],
    }),
    neutral: "{}",
    elevated: &["auto", "auto_edit", "auto-edit", "yolo"],
    unattended: &["yolo"],
    ..Protocol::BASE
};
