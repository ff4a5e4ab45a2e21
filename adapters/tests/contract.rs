//! What holds for every agent in the registry.

use std::collections::BTreeSet;
use std::fs;

use hookward_adapters::{HookEvent, Meaning, Reply, VENDORS, Vendor, vendor};
use hookward_events::{CommandsKept, ContentKept, DigestKey, EventType, Verdict};
use hookward_redact::Redactor;
use serde_json::{Value, json};

use crate::documented;
use crate::fixtures::{Capture, event_of};
use crate::support::{decode_json, printed, repository};

const NESTED: &str = r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"R"}}"#;
const DENY: &str = r#"{"decision":"deny","reason":"R"}"#;
const BLOCK: &str = r#"{"decision":"block","reason":"R"}"#;
/// Exit code 2 with the reason on stderr, for agents that are not known to take any JSON.
const EXIT_2: &str = "";

/// Each agent's reply to a tool call, stated apart from the adapters: for no opinion, and for a deny.
const REPLIES: &[(&[&str], &str, &str)] = &[
    (&["claude-code", "codex", "auggie", "factory", "kimi-code", "qoder", "codebuddy", "trae"], "", NESTED),
    (&["qwen-code"], "{}", NESTED),
    (&["copilot"], "", r#"{"permissionDecision":"deny","permissionDecisionReason":"R"}"#),
    (
        &["vscode"],
        "",
        r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"R"},"permissionDecision":"deny","permissionDecisionReason":"R"}"#,
    ),
    (&["cursor"], "{}", r#"{"permission":"deny","user_message":"R","agent_message":"R"}"#),
    (&["gemini-cli"], "{}", DENY),
    (&["antigravity"], r#"{"decision":"ask"}"#, DENY),
    (&["grok", "openhands", "crush", "opencode", "kilo", "openclaw", "pi", "amp", "agent-zero"], "", DENY),
    (&["mistral-vibe"], "", DENY),
    (&["hermes", "goose", "devin-cli"], "", BLOCK),
    (&["cline"], r#"{"cancel":false}"#, r#"{"cancel":true,"errorMessage":"R"}"#),
    (&["windsurf", "kiro", "junie"], "", EXIT_2),
];

fn hooked() -> impl Iterator<Item = (&'static Vendor, &'static HookEvent)> {
    VENDORS.iter().flat_map(|vendor| vendor.events.iter().map(move |event| (*vendor, event)))
}

fn on_stdout(text: &str) -> Reply {
    Reply { stdout: text.to_owned(), ..Reply::default() }
}

#[test]
fn a_tool_call_is_passed_and_denied_in_the_agents_own_form() {
    for vendor in VENDORS.iter().filter(|vendor| vendor.has_hooks()) {
        let (_, neutral, deny) = REPLIES.iter().find(|(ids, ..)| ids.contains(&vendor.id)).expect(vendor.id);
        let call = vendor.events.iter().find(|event| event.meaning == Meaning::Call).expect(vendor.id);
        let by_exit_code = Reply { stderr: "R\n".to_owned(), exit_code: 2, ..Reply::default() };
        let deny = if *deny == EXIT_2 { by_exit_code } else { on_stdout(deny) };
        assert_eq!(vendor.reply(call.name, Verdict::Pass, "R"), on_stdout(neutral), "{}", vendor.id);
        assert_eq!(vendor.reply(call.name, Verdict::Deny, "R"), deny, "{}", vendor.id);
    }
}

#[test]
fn a_pass_grants_nothing_and_says_nothing() {
    for (vendor, event) in hooked() {
        let Reply { stdout, stderr, exit_code } = vendor.reply(event.name, Verdict::Pass, "R");
        let has_an_opinion = ["allow", "approve", "continue", "R"].iter().any(|word| stdout.contains(word));
        assert!(!has_an_opinion && stderr.is_empty() && exit_code == 0, "{} {}", vendor.id, event.name);
    }
}

#[test]
fn only_a_call_or_a_prompt_is_ever_refused() {
    // Elsewhere a refusal makes an agent go on working, or hides a result.
    for (vendor, event) in hooked() {
        let refuses =
            vendor.reply(event.name, Verdict::Deny, "R") != vendor.reply(event.name, Verdict::Pass, "");
        assert_eq!(refuses, event.can_block(), "{} {}", vendor.id, event.name);
        match event.meaning {
            Meaning::Call => assert!(refuses, "{} {}", vendor.id, event.name),
            Meaning::Prompt => {}
            _ => assert!(!refuses, "{} {}", vendor.id, event.name),
        }
    }
}

#[test]
fn ask_is_a_deny_wherever_it_is_not_honoured() {
    let mut asking = Vec::new();
    for (vendor, event) in hooked() {
        let ask = vendor.reply(event.name, Verdict::Ask, "R");
        assert_eq!(ask != vendor.reply(event.name, Verdict::Deny, "R"), event.can_ask(), "{}", vendor.id);
        if event.can_ask() {
            assert!(ask.stdout.contains(r#":"ask""#) && !ask.stdout.contains("deny"), "{}", vendor.id);
            asking.push(format!("{} {}", vendor.id, event.name));
        }
    }
    let honoured = [
        "claude-code PreToolUse",
        "cursor beforeShellExecution",
        "copilot preToolUse",
        "gemini-cli BeforeTool",
        "qwen-code PreToolUse",
        "vscode PreToolUse",
        "openclaw before_tool_call",
    ];
    assert_eq!(asking, honoured);
}

#[test]
fn ask_is_a_deny_in_an_unattended_mode() {
    for (agent, mode, word) in [
        ("claude-code", "default", "ask"),
        ("claude-code", "acceptEdits", "ask"),
        ("claude-code", "bypassPermissions", "deny"),
        ("claude-code", "dontAsk", "deny"),
        ("qwen-code", "yolo", "deny"),
    ] {
        let decoded = decode_json(agent, "PreToolUse", &json!({"permission_mode": mode, "tool_name": "Any"}));
        assert_eq!(decoded.can_ask, word == "ask", "{mode}");
        assert_eq!(
            printed(&decoded.reply(Verdict::Ask, "R"))["hookSpecificOutput"]["permissionDecision"],
            word
        );
    }
}

#[test]
fn a_deny_always_has_a_reason_and_any_reason_stays_text() {
    let message = "\"}\n\\ é 😀";
    for (vendor, event) in hooked().filter(|(_, event)| event.can_block()) {
        let unexplained = vendor.reply(event.name, Verdict::Deny, " ");
        assert!(format!("{unexplained:?}").contains("Hookward"), "{}", vendor.id);
        let reply = vendor.reply(event.name, Verdict::Deny, message);
        if reply.exit_code == 0 {
            assert!(reply.stdout.is_ascii(), "{}", vendor.id);
            assert!(printed(&reply).to_string().contains(&json!(message).to_string()), "{}", vendor.id);
        } else {
            assert_eq!(reply.stderr.trim_end(), message);
        }
    }
}

/// Every payload that we have, real or documented, with its agent and event.
fn payloads() -> Vec<(String, String, Value)> {
    let real = Capture::all().into_iter().flat_map(|capture| {
        capture.payloads().into_iter().map(move |(name, payload)| {
            let payload = serde_json::from_slice(&payload).expect("a fixture is JSON");
            (capture.vendor.id.to_owned(), event_of(&name).to_owned(), payload)
        })
    });
    real.chain(documented::cases().map(|case| (case.agent, case.event, case.payload))).collect()
}

/// Adds `suffix` to each string that lies under a key for which `chosen` holds.
fn plant(value: &mut Value, suffix: &str, chosen: &dyn Fn(&str) -> bool, is_chosen: bool) {
    match value {
        Value::String(text) if is_chosen => text.push_str(suffix),
        Value::Array(items) => items.iter_mut().for_each(|item| plant(item, suffix, chosen, is_chosen)),
        Value::Object(members) => {
            members
                .iter_mut()
                .for_each(|(key, member)| plant(member, suffix, chosen, is_chosen || chosen(key)));
        }
        _ => {}
    }
}

#[test]
fn no_planted_secret_survives_redaction() {
    let secret = format!("ghp_{}", "Zq7".repeat(12));
    let redactor =
        Redactor { content: ContentKept::Full, commands: CommandsKept::Redacted, key: DigestKey([1; 32]) };
    let mut in_a_command = BTreeSet::new();
    for (agent, event, payload) in payloads() {
        // Once everywhere, and once with the tool's name left alone, so that the call is still classified.
        let subjects =
            ["command", "commands", "cmd", "code", "command_line", "CommandLine", "path", "file_path", "url"];
        for everywhere in [true, false] {
            let mut payload = payload.clone();
            plant(&mut payload, &format!(" {secret}"), &|key| subjects.contains(&key), everywhere);
            for event in decode_json(&agent, &event, &payload).events {
                if event.event_type == EventType::CommandExec && event.command.contains(&secret) {
                    in_a_command.insert(agent.clone());
                }
                let stored = serde_json::to_string(&redactor.event(event)).unwrap();
                assert!(!stored.contains(&secret), "{agent}: {stored}");
            }
        }
    }
    let with_hooks = VENDORS.iter().filter(|vendor| vendor.has_hooks()).map(|vendor| vendor.id.to_owned());
    assert_eq!(in_a_command, with_hooks.collect(), "every agent needs a payload of a command");
}

#[test]
fn no_file_body_or_tool_output_reaches_a_stored_field() {
    let is_body = |key: &str| {
        let parts =
            ["content", "file_text", "new_", "old_", "newString", "edits", "diff", "_response", "Result"];
        parts.iter().any(|part| key.contains(part))
            || ["tool_output", "tool_error", "error", "result"].contains(&key)
    };
    for (agent, event, mut payload) in payloads() {
        let hook = vendor(&agent).unwrap().events.iter().find(|hook| hook.name == event);
        if hook.is_some_and(|hook| matches!(hook.meaning, Meaning::Prompt | Meaning::Reply)) {
            continue;
        }
        plant(&mut payload, "BODY", &is_body, false);
        let events = serde_json::to_string(&decode_json(&agent, &event, &payload).events).unwrap();
        assert!(!events.contains("BODY"), "{agent} {event}: {events}");
    }
}

#[test]
fn ids_and_event_names_are_unique_and_need_no_quoting() {
    let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    assert_eq!(VENDORS.iter().map(|vendor| vendor.id).collect::<BTreeSet<_>>().len(), VENDORS.len());
    let mut seen = BTreeSet::new();
    for (vendor, event) in hooked() {
        assert!(
            is_plain(vendor.id) && is_plain(event.name) && seen.insert((vendor.id, event.name)),
            "{}",
            event.name
        );
    }
}

#[test]
fn the_manual_describes_every_field_and_type_of_an_event() {
    let manual = fs::read_to_string(repository().join("docs/events.md")).unwrap();
    let Value::Object(fields) = json!(hookward_events::Event::default()) else {
        panic!("an event is an object")
    };
    for name in fields.keys().map(String::as_str).chain(EventType::ALL.iter().map(|kind| kind.as_str())) {
        assert!(manual.contains(&format!("`{name}`")), "docs/events.md lacks `{name}`");
    }
}
