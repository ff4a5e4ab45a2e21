//! VS Code Copilot Chat.

mod setup;
mod tools;

use super::{claude_code, copilot};
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "vscode",
    name: "VS Code Copilot Chat",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("UserPromptSubmit", Prompt).denies(Discontinue("stopReason")),
    on("PreToolUse", Call).denies(BothDecisions).asks(),
    on("PostToolUse", Result),
    on("Stop", Reply),
    on("SubagentStart", SubagentStart),
    on("SubagentStop", SubagentEnd),
];

const TOOLS: &[Tool] = &[
    shell(&["run_in_terminal", "runTerminalCommand", "send_to_terminal"], &["command"]),
    computed(&["create_and_run_task"], tools::task).in_folder(&["workspaceFolder"]),
    computed(&["run_vscode_command"], tools::editor_command),
    read(&["read_file", "view_image"], &["filePath"]),
    search(&["grep_search"], &[], &["includePattern"]),
    list(&["list_dir"], &["path"]),
    write(
        &["create_file", "replace_string_in_file", "insert_edit_into_file", "edit_notebook_file"],
        &["filePath"],
    ),
    write(&["editFiles", "multi_replace_string_in_file"], &["files", "replacements.filePath"]),
    write(&["create_directory"], &["dirPath"]),
    patch(&["apply_patch"], &["input"]),
    fetch(&["fetch_webpage"], &["urls"]),
];

static PROTOCOL: Protocol = Protocol {
    fields: Fields { session: &["session_id", "sessionId"], ..Fields::SNAKE_CASE },
    // Little tells its payloads from Claude Code's. With both tables, and a deny that both obey, a mistake
    // between the two costs only the label.
    tools: &[TOOLS, claude_code::TOOLS],
    mcp: &[Joined("mcp_", "_")],
    guests: &[&copilot::VENDOR],
    is_caller: |call, payload| {
        let has = |path| Has(path).shows_in(payload, 0);
        let names_its_event = has("hook_event_name") || has("hookEventName");
        // Through Claude Code's entry it takes more to tell: Claude Code sends no time, and sets `AI_AGENT`.
        let is_not_claude = has("timestamp")
            && !has("permission_mode")
            && !call.variable("AI_AGENT").is_some_and(|agent| agent.starts_with("claude-code"));
        let shares_the_file = call.agent == copilot::VENDOR.id && call.event.starts_with(char::is_lowercase);
        names_its_event && (is_not_claude || shares_the_file) && !copilot::is_caller(call, payload)
    },
    ..Protocol::BASE
};
