//! Hermes Agent.

mod run;
mod setup;
mod transcripts;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "hermes",
    name: "Hermes Agent",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("on_session_start", SessionStart),
    // `on_session_end` fires after every turn.
    on("on_session_finalize", SessionEnd),
    on("pre_llm_call", Prompt),
    on("pre_tool_call", Call).denies(DecisionBlock),
    on("post_tool_call", Result),
    on("pre_approval_request", PermissionRequest).of_tool("terminal"),
    on("post_approval_response", PermissionAnswer).of_tool("terminal"),
    on("post_llm_call", Reply),
    on("subagent_start", SubagentStart),
    on("subagent_stop", SubagentEnd),
];

const TOOLS: &[Tool] = &[
    shell(&["terminal"], &["command"]).in_folder(&["workdir"]),
    // What is typed into a running process, which may be a shell.
    shell(&["process"], &["data"]).when(Has("data")),
    code(&["execute_code"], &["code"], "python3 -c"),
    read(&["read_file"], &["path"]),
    search(&["search_files"], &["path"], &["file_glob"]),
    write(&["write_file", "patch"], &["path"]),
    patch(&["patch"], &["patch"]),
    fetch(&["web_extract", "browser_navigate"], &["url", "urls"]),
    web(&["web_search"], &[]),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        session: &["session_id", "extra.session_key"],
        sub_agent: &["extra.child_role", "extra.child_session_id"],
        model: &["extra.model"],
        entrypoint: &["extra.platform"],
        prompt: &["extra.user_message"],
        reply: &["extra.assistant_response"],
        // An approval has its command in `extra`.
        input: &["tool_input", "extra"],
        call_id: &["extra.tool_call_id"],
        duration: &["extra.duration_ms"],
        exit_code: &[Exit::Last("extra.result", r#""exit_code":"#, "")],
        failed: &[Is("extra.status", "error"), Is("extra.status", "blocked")],
        answer: &["extra.choice"],
        reason: &["extra.description"],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    mcp: &[Joined("mcp_", "_")],
    ..Protocol::BASE
};
