//! Grok Build.

mod setup;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "grok",
    name: "Grok Build",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("SessionEnd", SessionEnd),
    on("UserPromptSubmit", Prompt),
    on("PreToolUse", Call).denies(DecisionDeny),
    on("PostToolUse", Result),
    on("PostToolUseFailure", Failure),
    on("PermissionDenied", PermissionDenied),
    on("Stop", Reply),
    on("SubagentStart", SubagentStart),
    on("SubagentStop", SubagentEnd),
];

const TOOLS: &[Tool] = &[
    shell(&["run_terminal_command", "Bash"], &["command"]),
    shell(&["monitor"], &["command"]).when(Has("command")),
    read(&["read_file", "Read"], &["target_file", "file_path"]),
    search(&["grep"], &["path", "target_directory"], &["glob"]),
    list(&["list_dir"], &["target_directory"]),
    write(&["search_replace", "write", "Edit"], &["file_path"]),
    fetch(&["web_fetch"], &["url"]),
    web(&["web_search"], &[]),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        session: &["sessionId"],
        project: &["workspaceRoot"],
        sub_agent: &["subagentType", "subagentId"],
        model: &["modelId"],
        mode: &["permissionMode"],
        reply: &["lastAssistantMessage"],
        tool: &["toolName"],
        // Past 128 KiB this is the start of the JSON, as a string.
        input: &["toolInput"],
        call_id: &["toolUseId"],
        duration: &["durationMs"],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    mcp: &[Joined("", "__")],
    elevated: super::claude_code::ELEVATED,
    is_caller: |_, payload| {
        let has = |path| Has(path).shows_in(payload, 0);
        // Copilot has `toolInput` too, in the one payload that has `hookName`.
        has("workspaceRoot") || has("toolInput") && !has("hookName")
    },
    ..Protocol::BASE
};
