//! Codex.

mod locks;
mod run;
mod setup;
pub(super) mod transcripts;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "codex",
    name: "Codex",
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
    // It counts `ask` as a failed hook, and runs the tool.
    on("PreToolUse", Call).denies(NestedDecision),
    on("PostToolUse", Result)
        .masks_unless(Flag("tool_response.isError", true), Replacement::Decision("block")),
    on("PermissionRequest", PermissionRequest),
    on("Stop", Reply),
    on("SubagentStart", SubagentStart),
    on("SubagentStop", SubagentEnd),
];

/// Hooks call every shell tool `Bash`. The other names are the model's, as transcripts have them.
const TOOLS: &[Tool] = &[
    patching_shell(&["Bash", "shell", "shell_command", "exec_command", "local_shell"], &["command", "cmd"])
        .in_folder(&["workdir"]),
    patch(&["apply_patch"], &["command", "input", "patch"]),
    read(&["view_image", "read_file"], &["path", "file_path"]),
    write(&["create_file", "edit_file"], &["path"]),
    web(&["web_search"], &["url"]),
    read(&["multi_env_copy_file"], &["source_path"]),
    write(&["multi_env_copy_file"], &["target_path"]),
    opaque(&["write_stdin"], "Types into a running process. Codex runs no hook for it."),
    harmless(&["exec"], because::ORCHESTRATES),
    harmless(&["wait"], because::WATCHES),
    harmless(&["tool_search", "list_agent_models"], because::LOADS),
    harmless(
        &[
            "spawn_agent",
            "followup_task",
            "interrupt_agent",
            "list_agents",
            "send_message",
            "send_input",
            "wait_agent",
            "close_agent",
            "resume_agent",
        ],
        because::DELEGATES,
    ),
    harmless(
        &[
            "create_channel",
            "get_channels",
            "list_threads",
            "post",
            "read_post",
            "read_thread",
            "search_posts",
            "subscribe",
            "unsubscribe",
        ],
        "Uses the message board that its own agents share.",
    ),
    harmless(&["update_plan", "create_goal", "get_goal", "update_goal"], because::PLANS),
    harmless(&["request_user_input", "send_message_to_user_async"], because::TALKS),
    harmless(
        &["new_context", "get_context_remaining", "curr_time"],
        "Reads the clock, or measures or clears the model's context.",
    ),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        project: &["workspace_cwd"],
        failed: &[Flag("tool_response.isError", true)],
        reason: &["tool_input.description"],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    elevated: &["acceptEdits", "bypassPermissions"],
    ..Protocol::BASE
};
