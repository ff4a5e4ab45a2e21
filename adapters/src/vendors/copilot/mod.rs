//! GitHub Copilot CLI.

mod run;
pub(super) mod setup;
mod transcripts;

use serde_json::Value;

use crate::protocol::prelude::*;
use crate::{HookCall, json};

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "copilot",
    name: "GitHub Copilot CLI",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("sessionStart", SessionStart),
    on("sessionEnd", SessionEnd),
    on("userPromptSubmitted", Prompt).denies(DecisionBlock),
    on("preToolUse", Call).denies(FlatDecision).asks(),
    on("postToolUse", Result).masks(Replacement::ModifiedResult),
    on("postToolUseFailure", Failure),
    on("permissionRequest", PermissionCheck),
    on("agentStop", Reply),
    on("subagentStart", SubagentStart),
    on("subagentStop", SubagentEnd),
];

/// The second dialect has Claude Code's names for the tools, and keeps Copilot's for their arguments.
const TOOLS: &[Tool] = &[
    shell(&["bash", "powershell"], &["command"]),
    shell(&["write_bash", "write_powershell"], &["input"]).when(Has("input")),
    read(&["view", "Read"], &["path", "file_path"]),
    search(&["grep", "rg"], &["path", "paths"], &["glob"]),
    list(&["glob"], &["path", "paths"]),
    patch(&["apply_patch", "Edit"], &["input", "patch"]),
    write(&["create", "edit", "Write"], &["path", "file_path"]),
    fetch(&["web_fetch", "WebFetch"], &["url"]),
    web(&["web_search", "WebSearch"], &[]),
    harmless(&["task", "read_agent", "write_agent", "list_agents", "Agent"], because::DELEGATES),
    harmless(
        &["read_bash", "stop_bash", "list_bash", "read_powershell", "stop_powershell", "list_powershell"],
        because::WATCHES,
    ),
    harmless(&["skill", "fetch_copilot_cli_documentation"], because::LOADS),
    harmless(&["sql", "session_store_sql"], because::RECALLS),
    harmless(&["ask_user", "task_complete", "report_intent"], because::TALKS),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        // A subagent has a session id of its own, but its transcript is its parent's.
        session: &["parentAgentId", "parent_agent_id", "sessionId", "session_id"],
        project: &["$CLAUDE_PROJECT_DIR"],
        sub_agent: &["agentType", "agent_type", "agentName", "agent_name"],
        version: &["$COPILOT_CLI_BINARY_VERSION"],
        tool: &["toolName", "tool_name"],
        input: &["toolArgs", "toolInput", "tool_input"],
        output: &["toolResult.textResultForLlm", "tool_result.text_result_for_llm", "error"],
        exit_code: &[
            Exit::Last("toolResult.textResultForLlm", " completed with exit code ", ">"),
            Exit::Last("tool_result.text_result_for_llm", " completed with exit code ", ">"),
        ],
        failed: &[Is("toolResult.resultType", "failure"), Is("tool_result.result_type", "failure")],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    mcp: &[Joined("", "/"), JoinedAtLast("-")],
    elevated: &["allow-all", "allow-all-tools"],
    launch_mode,
    // The second dialect, which it speaks to entries with Claude Code's event names.
    unhooked: &[
        on("PreToolUse", Call).denies(BothDecisions).asks(),
        on("UserPromptSubmit", Prompt).denies(DecisionBlock),
        on("Stop", Reply),
    ],
    guests: &[&super::vscode::VENDOR],
    is_caller,
    ..Protocol::BASE
};

fn launch_mode(call: &HookCall) -> Option<&'static str> {
    if call.has_option("--allow-all") || call.has_option("--yolo") {
        return Some("allow-all");
    }
    let by_variable = call.variable("COPILOT_ALLOW_ALL").is_some_and(|value| value == "true" || value == "1");
    (by_variable || call.has_option("--allow-all-tools")).then_some("allow-all-tools")
}

pub(super) fn is_caller(call: &HookCall, payload: &Value) -> bool {
    let has = |path| Has(path).shows_in(payload, 0);
    let in_own_dialect = has("toolArgs") || payload["timestamp"].is_number();
    // Claude Code sends no time, and VS Code sends a call id.
    let in_second_dialect = has("timestamp")
        && !has("tool_use_id")
        && !has("permission_mode")
        && (call.variable("COPILOT_CLI").is_some()
            || json::text(payload, &["tool_name"]).starts_with(char::is_uppercase)
            || call.agent == VENDOR.id && call.event.starts_with(char::is_uppercase));
    in_own_dialect || in_second_dialect
}
