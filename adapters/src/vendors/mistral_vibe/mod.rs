//! Mistral Vibe.

mod run;
mod setup;
mod transcripts;

use base64::prelude::{BASE64_STANDARD, Engine};
use hookward_events::EventType::CommandExec;
use serde_json::Value;

use crate::protocol::prelude::*;
use crate::tools::Action;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "mistral-vibe",
    name: "Mistral Vibe",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] =
    &[on("pre_tool", Call).denies(DecisionDeny), on("post_tool", Result), on("post_agent", Reply)];

/// From version 3 the hook is given a tool's name with its group. The model, and older hooks, see it without.
const TOOLS: &[Tool] = &[
    shell(&["file_system.bash", "bash", "git_bash", "powershell"], &["command"]),
    shell(&["process.start"], &["command"]).in_folder(&["cwd"]),
    computed(&["process.write", "bash_stdin", "git_bash_stdin", "powershell_stdin"], typed_input),
    read(&["file_system.read_file", "read_file", "read"], &["file_path", "path"]),
    search(&["grep"], &["path"], &[]),
    write(&["file_system.write_file", "write_file", "file_system.edit", "edit"], &["file_path", "path"]),
    fetch(&["web_fetch"], &["url"]),
    web(&["connector_web_search.open_url", "connector_web_search.web_search", "web_search"], &["url"]),
    harmless(&["run_typescript"], because::ORCHESTRATES),
    harmless(
        &[
            "agents.spawn",
            "agents.send_message",
            "agents.interrupt",
            "agents.list",
            "agents.list_configs",
            "vibe.cron",
            "vibe.start_session",
            "self.wait",
            "self.sleep",
            "wait",
            "task",
        ],
        because::DELEGATES,
    ),
    harmless(&["vibe.todo", "todo"], because::PLANS),
    harmless(&["ui.ask_user_question", "ask_user_question"], because::TALKS),
    harmless(&["skill.read", "skill", "search_tool_functions"], because::LOADS),
    harmless(&["process.list", "process.output", "process.stop"], because::WATCHES),
    harmless(&["vibe.unified_harness_scratchpad", "unified_harness_scratchpad"], because::RECALLS),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        // Its transcripts know a call by another id, and a call must have one id for its result to be matched.
        call_id: &[],
        // It always says 0.
        duration: &[],
        exit_code: &[Exit::Number("tool_output.returncode")],
        failed: &[Is("tool_status", "failure")],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    mcp: &[Joined("mcp_", "."), Joined("connector_", ".")],
    elevated: &[transcripts::AUTO_APPROVE],
    ..Protocol::BASE
};

/// What is typed into a background process, which may be a shell.
fn typed_input(arguments: &Value) -> Vec<Action<'static>> {
    let text = arguments["text"].as_str().map(str::to_owned);
    let bytes = arguments["bytesBase64"].as_str().and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
    let decoded = bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    text.into_iter().chain(decoded).map(|line| Action::new(CommandExec, line)).collect()
}
