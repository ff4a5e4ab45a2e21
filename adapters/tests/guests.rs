//! One agent running the hook entry that we wrote for another.

use std::fs;

use hookward_adapters::{Decoded, HookCall, decode};
use hookward_events::{Os, Verdict};
use serde_json::{Value, json};

use crate::fixtures::{Capture, event_of};
use crate::support::{decode_json, gists, printed, repository};

fn through(agent: &str, event: &str, variables: &[&str], payload: &[u8]) -> Decoded {
    let env: Vec<_> = variables.iter().map(|name| ((*name).to_owned(), "1".to_owned())).collect();
    decode(&HookCall { agent, event, payload, env: &env, os: Os::Linux })
}

/// Each guest: its id, its own entry's event, a variable that it sets, its payload, and where its deny is.
fn guests() -> Vec<(&'static str, &'static str, &'static str, Value, &'static str)> {
    let input = json!({"command": "ls"});
    let nested = "/hookSpecificOutput/permissionDecision";
    let time = "2026-05-01T10:00:00Z";
    let cursor = json!({"cursor_version": "1", "hook_event_name": "preToolUse", "tool_name": "Shell",
        "tool_input": input, "cwd": "", "workspace_roots": []});
    let vscode = json!({"timestamp": time, "hook_event_name": "PreToolUse", "tool_name": "run_in_terminal",
        "tool_input": input, "tool_use_id": "t"});
    vec![
        ("cursor", "preToolUse", "", cursor, "/permission"),
        (
            "grok",
            "PreToolUse",
            "",
            json!({"toolName": "run_terminal_command", "toolInput": input}),
            "/decision",
        ),
        ("copilot", "preToolUse", "", json!({"toolName": "bash", "toolArgs": input}), "/permissionDecision"),
        (
            "copilot",
            "preToolUse",
            "",
            json!({"toolName": "bash", "toolArgs": input.to_string()}),
            "/permissionDecision",
        ),
        (
            "copilot",
            "PreToolUse",
            "",
            json!({"timestamp": time, "tool_name": "Bash", "tool_input": input}),
            nested,
        ),
        ("vscode", "PreToolUse", "", vscode, nested),
        (
            "devin-cli",
            "PreToolUse",
            "DEVIN_PROJECT_DIR",
            json!({"tool_name": "exec", "tool_input": input}),
            "/decision",
        ),
        (
            "trae",
            "PreToolUse",
            "TRAE_PROJECT_DIR",
            json!({"tool_name": "RunCommand", "tool_input": input}),
            nested,
        ),
    ]
}

#[test]
fn a_guest_of_claude_codes_entry_is_read_and_answered_as_through_its_own() {
    for (id, own_event, variable, payload, decision) in guests() {
        let payload = payload.to_string().into_bytes();
        for (entry, event) in [("claude-code", "PreToolUse"), (id, own_event)] {
            let decoded = through(entry, event, &[variable], &payload);
            assert_eq!(decoded.events[0].source_agent, id, "through {entry}");
            assert_eq!(gists(&decoded), ["command.exec ls"], "{id} through {entry}");
            let reply = printed(&decoded.reply(Verdict::Deny, "R"));
            let word = if id == "devin-cli" { "block" } else { "deny" };
            assert_eq!(reply.pointer(decision), Some(&json!(word)), "{id} through {entry}");
        }
    }
}

#[test]
fn a_guests_own_name_for_an_event_is_found_by_its_meaning() {
    let decoded =
        decode_json("claude-code", "UserPromptSubmit", &json!({"cursor_version": "1", "prompt": "hi"}));
    assert_eq!(decoded.events[0].vendor_event, "beforeSubmitPrompt");
    assert_eq!(printed(&decoded.reply(Verdict::Deny, "R")), json!({"continue": false, "user_message": "R"}));
}

#[test]
fn grok_is_recognised_behind_cursors_entry() {
    let payload = json!({"hookEventName": "pre_tool_use", "workspaceRoot": "/w", "toolName": "run_terminal_command",
        "toolInput": {"command": "ls"}});
    let decoded = decode_json("cursor", "beforeShellExecution", &payload);
    assert_eq!(
        (decoded.events[0].source_agent.as_str(), gists(&decoded)),
        ("grok", vec!["command.exec ls".into()])
    );
    assert_eq!(printed(&decoded.reply(Verdict::Deny, "R")), json!({"decision": "deny", "reason": "R"}));
}

#[test]
fn vs_code_is_recognised_behind_the_file_that_it_shares_with_copilot() {
    let payload =
        json!({"hook_event_name": "PreToolUse", "tool_name": "read_file", "tool_input": {"filePath": "/a"}});
    let decoded = decode_json("copilot", "preToolUse", &payload);
    assert_eq!(
        (decoded.events[0].source_agent.as_str(), gists(&decoded)),
        ("vscode", vec!["file.read /a".into()])
    );
    assert_eq!(
        printed(&decoded.reply(Verdict::Deny, "R"))["hookSpecificOutput"]["permissionDecision"],
        "deny"
    );
}

fn payloads_of(agent: &str) -> impl Iterator<Item = (String, Vec<u8>)> {
    Capture::all()
        .into_iter()
        .filter(move |capture| capture.vendor.id == agent)
        .flat_map(|capture| capture.payloads())
}

#[test]
fn no_variable_makes_claude_code_pass_for_a_guest() {
    let listed = fs::read_to_string(repository().join("adapters/hook-env.txt")).unwrap();
    let variables: Vec<&str> = listed.lines().collect();
    for (name, payload) in payloads_of("claude-code") {
        let decoded = through("claude-code", event_of(&name), &variables, &payload);
        assert_eq!(decoded.events[0].source_agent, "claude-code", "{name}");
    }
}

#[test]
fn real_copilot_payloads_are_no_evidence_of_another_agent() {
    for (name, payload) in payloads_of("copilot").filter(|(name, _)| name.ends_with("-pascal")) {
        for entry in ["claude-code", "vscode"] {
            let decoded = through(entry, event_of(&name), &["COPILOT_CLI"], &payload);
            assert_eq!(decoded.events[0].source_agent, "copilot", "{name} through {entry}");
        }
    }
}
