//! Factory Droid.

mod run;
mod setup;
mod transcripts;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "factory",
    name: "Factory Droid",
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
    // It runs the tool after `ask` in its automatic modes, and does not report the mode reliably.
    on("PreToolUse", Call).denies(NestedDecision),
    on("PostToolUse", Result),
    // A headless run sends no prompt, and starts in mode `off` whatever it runs in.
    on("Stop", Reply).reports_mode(),
    on("SubagentStop", SubagentEnd),
];

const TOOLS: &[Tool] = &[
    shell(&["Execute"], &["command"]),
    read(&["Read"], &["file_path"]),
    search(&["Grep"], &["path", "file_path"], &["glob_pattern", "glob"]),
    list(&["Glob", "LS"], &["path", "file_path", "folder", "directory_path"]),
    write(&["Create", "Edit", "MultiEdit"], &["file_path"]),
    patch(&["ApplyPatch"], &["input", "patch"]),
    fetch(&["FetchUrl"], &["url"]),
    web(&["WebSearch"], &[]),
    upload(&["slack_post_file"], &["filePath"]),
    list(&["GenerateImage", "Task"], &["input_image_paths", "image_paths"]),
    harmless(&["Loop"], because::DELEGATES),
    harmless(&["TodoWrite", "ExitSpecMode"], because::PLANS),
    harmless(&["TaskOutput", "TaskStop"], because::WATCHES),
    harmless(&["Skill", "ToolSearch"], because::LOADS),
    opaque(&["GenerateDroid"], "Saves a new subagent's definition, under a name that it makes up."),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        project: &["$CLAUDE_PROJECT_DIR"],
        exit_code: &[Exit::Last("tool_response", "[Process exited with code ", "]")],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    mcp: &[Joined("", "___")],
    elevated: &["auto-low", "auto-medium", "auto-high"],
    ..Protocol::BASE
};
