//! Cline.

mod run;
mod setup;
mod transcripts;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "cline",
    name: "Cline",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("TaskStart", SessionStart),
    on("TaskResume", SessionStart),
    on("SessionShutdown", SessionEnd),
    on("UserPromptSubmit", Prompt),
    on("PreToolUse", Call).denies(Cancel),
    on("PostToolUse", Result),
    on("TaskComplete", Reply),
];

/// Each kind has the CLI's tools, which take lists in several shapes, and then the older editor's.
const TOOLS: &[Tool] = &[
    commands(&["run_commands"], &["commands"]),
    shell(&["execute_command"], &["command"]),
    read(&["read_files"], &["files", "files.path", "path", "paths", "file_paths"]),
    read(&["read_file"], &["path"]),
    search(&["search_files", "list_files"], &["path"], &["file_pattern"]),
    write(&["editor", "write_to_file", "replace_in_file"], &["path"]),
    patch(&["apply_patch"], &["input"]),
    fetch(&["fetch_web_content", "web_fetch"], &["requests.url", "url"]),
    web(&["browser_action", "web_search"], &["url"]),
    opaque(&["search_codebase"], because::SEARCHES),
    harmless(&["ask_question", "submit_and_exit"], because::TALKS),
    harmless(
        &[
            "spawn_agent",
            "ux_verifier",
            "team_spawn_teammate",
            "team_shutdown_teammate",
            "team_status",
            "team_run_task",
            "team_cancel_run",
            "team_list_runs",
            "team_await_runs",
            "team_send_message",
            "team_broadcast",
            "team_read_mailbox",
            "team_cleanup",
        ],
        because::DELEGATES,
    ),
    harmless(
        &[
            "team_task",
            "team_mission_log",
            "team_create_outcome",
            "team_attach_outcome_fragment",
            "team_review_outcome_fragment",
            "team_finalize_outcome",
            "team_list_outcomes",
        ],
        because::PLANS,
    ),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        // `taskId` is not what names the transcript.
        session: &["sessionContext.rootSessionId", "taskId"],
        project: &["workspaceRoots.0"],
        sub_agent: &[],
        version: &["clineVersion"],
        prompt: &["userPromptSubmit.prompt"],
        reply: &["turn.outputText"],
        tool: &["tool_call.name", "tool_result.name", "preToolUse.toolName", "postToolUse.toolName"],
        // `parameters` has every value turned into a string, so it comes last.
        input: &["tool_call.input", "tool_result.input", "preToolUse.parameters", "postToolUse.parameters"],
        call_id: &["tool_call.id", "tool_result.id"],
        duration: &["tool_result.durationMs", "postToolUse.executionTimeMs"],
        exit_code: &[Exit::Leading("tool_result.output.#.error", "Command exited with code ")],
        failed: &[
            Has("tool_result.error"),
            Flag("tool_result.output.#.success", false),
            Flag("postToolUse.success", false),
        ],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    mcp: &[Joined("", "__")],
    neutral: r#"{"cancel":false}"#,
    ..Protocol::BASE
};
