//! VS Code Copilot Chat.

pub(super) mod policy;
mod setup;
mod tools;
mod transcripts;

use super::{claude_code, copilot};
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "vscode",
    name: "VS Code Copilot Chat",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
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
    read(
        &["read_file", "view_image", "copilot_getNotebookSummary", "read_notebook_cell_output"],
        &["filePath"],
    ),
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
    web(&["github_repo", "github_text_search", "vscode_searchExtensions_internal"], &[]),
    harmless(&["runSubagent"], because::DELEGATES),
    harmless(&["manage_todo_list"], because::PLANS),
    harmless(&["vscode_askQuestions"], because::TALKS),
    harmless(
        &[
            "get_vscode_api",
            "create_new_workspace",
            "setup_tools_createNewWorkspace",
            "create_new_jupyter_notebook",
        ],
        because::LOADS,
    ),
    harmless(&["get_task_output", "get_terminal_output", "kill_terminal"], because::WATCHES),
    harmless(&["memory", "resolve_memory_file_uri", "session_store_sql"], because::RECALLS),
    harmless(&["file_search", "semantic_search", "vscode_listCodeUsages"], because::SEARCHES),
    harmless(
        &["get_errors", "testFailure", "terminal_last_command", "terminal_selection"],
        "Reads what the editor shows: problems, test results or a terminal.",
    ),
    opaque(&["install_extension"], "Installs an extension of the editor."),
    opaque(&["run_task", "run_notebook_cell"], "Runs a task or a cell that it only names."),
    opaque(&["vscode_renameSymbol"], "Renames a symbol in whichever files use it."),
];

/// Copilot Chat adds this and a counter to the model's id of a call. The editor saves the id without them.
const CALL_ID_SUFFIX: &str = "__vscode-";

static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        session: &["session_id", "sessionId"],
        call_id_suffix: Some(CALL_ID_SUFFIX),
        ..Fields::SNAKE_CASE
    },
    // Little tells its payloads from Claude Code's. With both tables, and a deny that both obey, a mistake
    // between the two costs only the label.
    tools: &[TOOLS, claude_code::TOOLS],
    mcp: &[Joined("mcp_", "_")],
    elevated: &["autoApprove", "autopilot"],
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
