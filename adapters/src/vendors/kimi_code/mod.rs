//! Kimi Code.

mod run;
mod setup;
mod transcripts;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "kimi-code",
    name: "Kimi Code",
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
    on("PermissionResult", PermissionAnswer),
    on("Stop", Reply),
    on("SubagentStart", SubagentStart),
    on("SubagentStop", SubagentEnd),
];

const TOOLS: &[Tool] = &[
    shell(&["Bash"], &["command"]).in_folder(&["cwd"]),
    read(&["Read", "ReadMediaFile"], &["path"]),
    search(&["Grep"], &["path"], &["glob"]),
    list(&["Glob"], &["path"]),
    write(&["Write", "Edit"], &["path"]),
    fetch(&["FetchURL"], &["url"]),
    web(&["WebSearch"], &[]),
    harmless(
        &["Agent", "AgentSwarm", "CronCreate", "CronDelete", "CronList", "TowerStatus"],
        because::DELEGATES,
    ),
    harmless(
        &[
            "CreateGoal",
            "GetGoal",
            "SetGoalBudget",
            "UpdateGoal",
            "TodoList",
            "EnterPlanMode",
            "ExitPlanMode",
        ],
        because::PLANS,
    ),
    harmless(&["AskUserQuestion"], because::TALKS),
    harmless(&["Skill"], because::LOADS),
    harmless(&["TaskList", "TaskOutput", "TaskStop", "WaitFor"], because::WATCHES),
    opaque(&["TowerInit", "TowerTeardown"], because::MAKES_WORKTREES),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        sub_agent: &["agent_name"],
        entrypoint: &["client_type"],
        exit_code: &[Exit::Last("error.message", "Command failed with exit code: ", ".")],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    elevated: &["auto", "yolo"],
    ..Protocol::BASE
};
