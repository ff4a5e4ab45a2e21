//! CodeBuddy Code.

mod run;
mod setup;
mod transcripts;

use super::claude_code;
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "codebuddy",
    name: "CodeBuddy Code",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("SessionEnd", SessionEnd),
    on("UserPromptSubmit", Prompt).denies(ExitCode),
    on("PreToolUse", Call).denies(NestedDecision),
    on("PostToolUse", Result),
    on("PostToolUseFailure", Failure),
    on("PermissionRequest", PermissionRequest),
    on("PermissionDenied", PermissionDenied),
    on("Stop", Reply),
    on("SubagentStart", SubagentStart),
    on("SubagentStop", SubagentEnd),
];

/// Its other tools are Claude Code's.
const TOOLS: &[Tool] = &[
    list(&["LSP"], &["filePath"]),
    upload(&["ImageGen", "ImageEdit", "VideoGen"], &["image", "image1", "image2", "image3", "last_image"]),
    upload(&["AudioTranscribe"], &["filePath"]),
    write(&["ImageGen", "ImageEdit", "VideoGen"], &["output_dir"]).when(Has("output_dir")),
    harmless(
        &["Agent", "SendMessage", "TeamCreate", "TeamDelete", "CronCreate", "CronDelete", "CronList"],
        because::DELEGATES,
    ),
    harmless(
        &["TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "EnterPlanMode", "ExitPlanMode"],
        because::PLANS,
    ),
    harmless(&["AskUserQuestion", "PushNotification", "ReportFindings"], because::TALKS),
    harmless(&["Skill", "ToolSearch", "WaitForMcpServers"], because::LOADS),
    harmless(&["TaskOutput", "TaskStop"], because::WATCHES),
    harmless(&["REPL"], because::ORCHESTRATES),
    harmless(&["DeferExecuteTool"], "Calls another tool, which is judged under its own name."),
    opaque(&["EnterWorktree", "LeaveWorktree"], because::MAKES_WORKTREES),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        // The start of a session names no folder.
        project: &["$CODEBUDDY_PROJECT_DIR"],
        version: &["version"],
        entrypoint: &["client"],
        exit_code: &[Exit::Number("tool_response.exitCode")],
        failed: &[Flag("tool_response.is_error", true)],
        // The main agent has an `agent_type` too, and only a subagent has an id.
        sub_agent: &["agent_id"],
        ..Fields::SNAKE_CASE
    },
    tools: &[claude_code::TOOLS, TOOLS],
    elevated: claude_code::ELEVATED,
    ..Protocol::BASE
};
