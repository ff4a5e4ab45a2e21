//! Claude Code.

mod locks;
mod run;
mod setup;
pub(super) mod transcripts;

use super::{copilot, cursor, devin_cli, grok, trae, vscode};
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "claude-code",
    name: "Claude Code",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("SessionEnd", SessionEnd),
    on("UserPromptSubmit", Prompt).denies(DecisionBlock),
    on("PreToolUse", Call).denies(NestedDecision).asks(),
    on("PostToolUse", Result).masks(Replacement::UpdatedToolOutput),
    on("Stop", Reply),
    // Compaction sends it too, with no type.
    on("SubagentStop", SubagentEnd).when(Not(&Is("agent_type", ""))),
    // Before 2.1.101, one event name that it does not know makes it ignore the whole file.
    on("PostToolUseFailure", Failure).since("2.1.0").repeated(Repeated::ToManagedHooks),
    on("SubagentStart", SubagentStart).since("2.0.43"),
    on("PermissionRequest", PermissionRequest).since("2.0.45"),
    on("PermissionDenied", PermissionDenied).since("2.1.89"),
    on("ConfigChange", ConfigChange).since("2.1.49"),
];

pub(super) const TOOLS: &[Tool] = &[
    shell(&["Bash", "PowerShell"], &["command"]),
    shell(&["Monitor"], &["command"]).when(Has("command")),
    read(&["Read", "NotebookRead"], &["file_path", "notebook_path"]),
    upload(&["Artifact", "Projects"], &["file_path", "file_paths", "local_path"]),
    list(&["Workflow"], &["scriptPath"]),
    search(&["Grep"], &["path"], &["glob"]),
    list(&["Glob", "LS"], &["path"]),
    write(&["Write", "Edit", "MultiEdit", "NotebookEdit"], &["file_path", "notebook_path"]),
    write(&["Artifact"], &["out_dir"]).when(Has("out_dir")),
    fetch(&["WebFetch"], &["url"]),
    fetch(&["Monitor"], &["ws.url"]).when(Has("ws")),
    web(&["WebSearch"], &[]),
];

/// Its forks have the tools above, and others of their own in place of these.
const UNJUDGED_TOOLS: &[Tool] = &[
    harmless(
        &[
            "Agent",
            "Task",
            "ListAgents",
            "SendMessage",
            "ScheduleWakeup",
            "CronCreate",
            "CronDelete",
            "CronList",
        ],
        because::DELEGATES,
    ),
    harmless(
        &[
            "TodoWrite",
            "TaskCreate",
            "TaskGet",
            "TaskList",
            "TaskUpdate",
            "EnterPlanMode",
            "ExitPlanMode",
            "MarkChapter",
        ],
        because::PLANS,
    ),
    harmless(&["AskUserQuestion", "ReportFindings"], because::TALKS),
    harmless(&["Skill", "ToolSearch", "DeferredToolPlaceholder"], because::LOADS),
    harmless(&["TaskOutput", "TaskStop"], because::WATCHES),
    opaque(&["EnterWorktree", "ExitWorktree"], because::MAKES_WORKTREES),
];

pub(super) const ELEVATED: &[&str] = &["acceptEdits", "auto", "bypassPermissions"];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        project: &["$CLAUDE_PROJECT_DIR"],
        version: &["$AI_AGENT"],
        entrypoint: &["$CLAUDE_CODE_ENTRYPOINT"],
        exit_code: &[
            Exit::Leading("error", "Exit code "),
            Exit::Leading("tool_response", "Error: Exit code "),
        ],
        // A managed hook hears of a failure twice, the second time as a result that is only this text.
        failed: &[Starts("tool_response", "Error:")],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS, UNJUDGED_TOOLS],
    elevated: ELEVATED,
    unattended: &["bypassPermissions", "dontAsk"],
    guests: &[
        &cursor::VENDOR,
        &grok::VENDOR,
        &devin_cli::VENDOR,
        &trae::VENDOR,
        &copilot::VENDOR,
        &vscode::VENDOR,
    ],
    tidy: |event| event.cli_version = version_in(&event.cli_version).unwrap_or_default(),
    ..Protocol::BASE
};

/// `AI_AGENT` reads `claude-code_2-1-358_harness`.
fn version_in(variable: &str) -> Option<String> {
    Some(variable.strip_prefix("claude-code_")?.split('_').next()?.replace('-', "."))
}

/// Every payload of Claude Code's names its transcript.
pub(super) fn may_have_sent(payload: &serde_json::Value) -> bool {
    Has("transcript_path").shows_in(payload, 0)
}
