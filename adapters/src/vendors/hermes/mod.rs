//! Hermes Agent.

mod run;
mod setup;
mod transcripts;

use crate::protocol::Sign;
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
    on("post_tool_call", Result).repeated(Repeated::WhenOurPluginSays),
    on("pre_approval_request", PermissionRequest).of_tool("terminal"),
    on("post_approval_response", PermissionAnswer).of_tool("terminal"),
    on("post_llm_call", Reply),
    on("subagent_start", SubagentStart),
    on("subagent_stop", SubagentEnd),
];

/// These take a URL or a local path in one argument.
const MEDIA_TOOLS: &[&str] = &["vision_analyze", "video_analyze"];
const MEDIA: &[&str] = &["image_url", "video_url"];
const IS_ON_THE_WEB: Sign = Any(&[Starts("image_url", "http"), Starts("video_url", "http")]);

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
    code(&["browser_console"], &["expression"], "node -e").when(Has("expression")),
    fetch(MEDIA_TOOLS, MEDIA).when(IS_ON_THE_WEB),
    list(MEDIA_TOOLS, MEDIA).when(Not(&Any(&[IS_ON_THE_WEB, Starts("image_url", "data:")]))),
    list(&["project_create"], &["path"]),
    opaque(
        &[
            "browser_back",
            "browser_click",
            "browser_get_images",
            "browser_press",
            "browser_scroll",
            "browser_snapshot",
            "browser_type",
            "browser_vision",
        ],
        because::BROWSES,
    ),
    opaque(&["cronjob"], "Schedules a prompt, or a script that is already in a file."),
    opaque(&["skill_manage"], "Changes the files of a skill, which it names by the skill."),
    harmless(&["delegate_task"], because::DELEGATES),
    harmless(&["todo"], because::PLANS),
    harmless(&["clarify"], because::TALKS),
    harmless(&["skill_view", "skills_list"], because::LOADS),
    harmless(&["memory", "session_search", "project_list", "project_switch"], because::RECALLS),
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
        output: &["extra.result"],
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
    // Only a plugin can answer this one.
    unhooked: &[on("transform_tool_result", Result).masks_by_plugin().extra_call()],
    ..Protocol::BASE
};
