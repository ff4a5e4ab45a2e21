//! OpenClaw.

mod run;
mod setup;
mod transcripts;

use crate::plugin::ENDS_WITH_A_REPLY;
use crate::protocol::Sign;
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "openclaw",
    name: "OpenClaw",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("session_start", SessionStart),
    on("session_end", SessionEnd),
    on("before_agent_run", Prompt),
    on("before_tool_call", Call).denies(DecisionDeny).asks(),
    on("after_tool_call", Result).repeated(Repeated::WhenOurPluginSays),
    on("agent_end", Reply).when(ENDS_WITH_A_REPLY),
    on("subagent_spawned", SubagentStart),
    on("subagent_ended", SubagentEnd),
];

/// In code mode `exec` runs JavaScript.
const IS_CODE: Sign = Any(&[Has("code"), Has("language")]);

const TOOLS: &[Tool] = &[
    shell(&["exec", "bash"], &["command"])
        .in_folder(&["workdir", "cwd"])
        .when(Any(&[Has("command"), Not(&IS_CODE)])),
    // What is typed into a running process, which may be a shell.
    shell(&["process"], &["data", "literal", "text"]).when(Any(&[Has("data"), Has("literal"), Has("text")])),
    list(&["ls"], &["path"]),
    read(&["read"], &["path", "file_path"]),
    write(&["write", "edit"], &["path", "file_path"]),
    patch(&["apply_patch"], &["input"]),
    fetch(&["web_fetch"], &["url"]),
    web(&["web_search", "browser"], &["targetUrl", "url"]),
    shell(&["terminal"], &["data"]).when(Has("data")),
    read(&["file_fetch", "dir_fetch", "dir_list", "memory_get"], &["path"]),
    write(&["file_write"], &["path"]),
    write(&["nodes"], &["outPath"]).when(Has("outPath")),
    upload(&["browser"], &["paths"]),
    upload(&["message"], &["media", "attachments.media"]),
    fetch(&["canvas"], &["url"]).when(Has("url")),
    computed(&["automations"], crate::tools::commands_by_shape),
    opaque(
        &["conversations_send", "conversations_turn", "tts", "talk_voice", "transcripts"],
        "Speaks or listens in a chat, a call or a meeting.",
    ),
    opaque(&["mobile_ui", "node_inference"], "Acts on a paired device."),
    opaque(
        &["gateway", "plugins", "secrets", "skill_workshop"],
        "Changes OpenClaw's own version, plugins, credentials or skills.",
    ),
    opaque(&["portal"], "Opens a route to a local port."),
    harmless(&["tool_call"], "Calls another tool, for which the hook runs too."),
    harmless(&["tool_search", "tool_describe"], because::LOADS),
    harmless(
        &[
            "openclaw",
            "agents_list",
            "agents_wait",
            "subagents",
            "sessions_send",
            "sessions_spawn",
            "sessions_yield",
            "intent",
        ],
        because::DELEGATES,
    ),
    harmless(&["create_goal", "get_goal", "update_goal", "progress_card"], because::PLANS),
    harmless(&["ask_user", "dashboard", "theme"], because::TALKS),
    harmless(
        &[
            "memory_search",
            "conversations_list",
            "session_status",
            "sessions",
            "sessions_history",
            "sessions_list",
            "sessions_search",
        ],
        because::RECALLS,
    ),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        session: &["context.sessionId", "event.sessionId", "context.sessionKey"],
        sub_agent: &["event.label", "event.childSessionKey", "event.targetSessionKey"],
        prompt: &["event.prompt"],
        input: &["event.params"],
        duration: &["event.durationMs"],
        exit_code: &[Exit::Number("event.result.details.exitCode")],
        failed: &[Has("event.error")],
        ..Protocol::CALLBACKS.fields
    },
    tools: &[TOOLS],
    mcp: &[Joined("", "__")],
    unhooked: &[on("tool_result_middleware", Result).masks_by_plugin().extra_call()],
    resolver: Some(crate::tools::as_pi_does),
    plugin: Some(&[("index.js", include_str!("plugin.js"))]),
    ..Protocol::CALLBACKS
};
