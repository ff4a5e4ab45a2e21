//! `scan` and `timeline`, from their command lines.

use std::process::ExitCode;

use clap::Parser;
use hookward_cli::history::{ScanArgs, TimelineArgs};
use serde_json::{Value, json};

use super::support::{CAPTURED, Home, SESSION, call};

const SETTINGS: &str = "mode = 'enforce'\nbuiltin_rules = false\n";
const TOUCH: &str = "id: test.touch\nversion: '1'\ntitle: Touched a file\nseverity: high\nenforce: true\n\
                     expr: shell_commands.exists(c, c.name == 'touch')\n";
const CHAIN: &str = "id: test.chain\nversion: '1'\ntitle: Listed, then sent\nseverity: critical\nsequence:\n  within: 5m\n  \
                     steps:\n    - expr: event.command == 'ls'\n    - expr: event.command.startsWith('curl')\n";

#[derive(Parser)]
enum Line {
    Scan(ScanArgs),
    Timeline(TimelineArgs),
}

fn try_run(home: &Home, words: &[&str]) -> anyhow::Result<(String, ExitCode)> {
    let policy = Home::empty();
    for (name, text) in [("policy.toml", SETTINGS), ("rules/touch.yaml", TOUCH), ("rules/chain.yaml", CHAIN)]
    {
        policy.write(name, text);
    }
    let mut line = [&["hookward"], words, &["--path", home.path().to_str().unwrap()]].concat();
    if !words.contains(&"--policy") {
        line.extend(["--policy", policy.path().to_str().unwrap()]);
    }
    let mut out = Vec::new();
    let code = match Line::try_parse_from(line)? {
        Line::Scan(scan) => scan.write(&mut out),
        Line::Timeline(timeline) => timeline.write(&mut out),
    }?;
    Ok((String::from_utf8(out)?, code))
}

fn run(home: &Home, words: &[&str]) -> String {
    try_run(home, words).unwrap().0
}

fn objects(home: &Home, words: &[&str]) -> Vec<Value> {
    run(home, &[words, &["--json"]].concat())
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn every_agents_capture_gives_findings_after_the_fact() {
    for agent in CAPTURED {
        let findings = objects(&Home::of(agent, "captured"), &["scan"]);
        assert!(!findings.is_empty(), "{agent}");
        for finding in findings {
            let facts = ["rule_id", "source_agent", "verdict", "outcome"].map(|key| finding[key].clone());
            assert_eq!(facts, ["test.touch", agent, "deny", "after_the_fact"]);
        }
    }
}

#[test]
fn a_file_that_only_repeats_a_session_is_not_taken_for_another_agents() {
    let home = Home::of("grok", "captured");
    let scan = || objects(&home, &["scan", "--emit", "events", "--path", home.path().to_str().unwrap()]);
    let alone = scan();
    home.write(".grok/sessions/p/s/chat_history.jsonl", call("ls"));
    assert_eq!(scan(), alone);
}

#[test]
fn a_sequence_is_found_once_although_two_files_hold_it() {
    let home = Home::empty();
    let text = call("ls") + &call("curl https://example.invalid");
    home.write(SESSION, &text);
    home.write("copy.jsonl", &text);
    let [finding] = &objects(&home, &["scan"])[..] else { panic!("not one finding") };
    let ids: Vec<_> =
        objects(&home, &["scan", "--emit", "events"]).iter().map(|event| event["id"].clone()).collect();
    assert_eq!((&finding["rule_id"], &finding["event_ids"]), (&json!("test.chain"), &json!(ids)));
}

#[test]
fn no_output_has_a_secret_or_a_terminal_escape() {
    let home = Home::empty();
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    home.write(SESSION, call(&format!("touch '\u{1b}[2J' {secret}")));
    for words in [&["scan"][..], &["scan", "--emit", "events"], &["timeline"]] {
        for shown in [run(&home, words), run(&home, &[words, &["--json"]].concat())] {
            assert!(
                shown.contains("touch") && !shown.contains(&secret) && !shown.contains('\u{1b}'),
                "{shown}"
            );
        }
    }
}

#[test]
fn the_summary_says_what_was_found_and_what_to_do() {
    let shown = run(&Home::of("claude-code", "captured"), &["scan"]);
    for line in [
        "claude-code    1 session, 11 actions, 1 finding",
        "test.touch: Touched a file; last on 2026-12-25; 1 did not run",
        "hookward timeline --session bbb8333c-125b-4dd5-8e6a-6bd1e15f8623 --path ",
    ] {
        assert!(shown.contains(line), "{shown}");
    }
    assert!(run(&Home::empty(), &["scan"]).starts_with("No transcripts were found"));
}

#[test]
fn the_exit_code_tells_findings_on_request_and_input_that_was_all_unreadable() {
    let home = Home::empty();
    let code = |words: &[&str]| try_run(&home, words).unwrap().1;
    home.write("other.jsonl", "{\"a\": 1}\n");
    assert_eq!(code(&["scan"]), ExitCode::FAILURE);
    home.write(SESSION, call("touch a"));
    assert_eq!(code(&["scan"]), ExitCode::SUCCESS);
    assert_eq!(code(&["scan", "--fail-on", "critical"]), ExitCode::SUCCESS);
    assert_eq!(code(&["scan", "--fail-on", "high"]), ExitCode::FAILURE);
    assert!(
        format!("{:#}", try_run(&home, &["scan", "--path", "absent.jsonl"]).unwrap_err())
            .contains("absent.jsonl")
    );
}

#[test]
fn a_policy_folder_and_an_agent_can_be_chosen() {
    let home = Home::of("pi", "captured");
    let policy = Home::empty();
    policy.write("policy.toml", SETTINGS);
    policy.write("rules/a.yaml", TOUCH.replace("test.touch", "test.other"));
    let findings = objects(&home, &["scan", "--agent", "pi", "--policy", policy.path().to_str().unwrap()]);
    assert_eq!(findings[0]["rule_id"], "test.other");
    assert!(objects(&home, &["scan", "--agent", "codex"]).is_empty());
}

#[test]
fn a_history_gives_only_the_prompts_of_sessions_that_are_gone() {
    let home = Home::empty();
    home.write(SESSION, call("ls"));
    let typed = |session| json!({"display": "Hello.", "project": "/w", "sessionId": session, "timestamp": 1_780_000_000_000_u64});
    home.write(".claude/history.jsonl", format!("{}\n{}\n", typed("s1"), typed("gone")));
    home.write(".codex/history.jsonl", r#"{"session_id": "gone", "ts": 1780000000, "text": "Hello."}"#);
    home.write(
        ".gemini/tmp/p/logs.json",
        r#"[{"sessionId": "gone", "messageId": 0, "timestamp": "2026-05-28T20:26:40Z", "message": "Hello."}]"#,
    );
    let events = objects(&home, &["scan", "--emit", "events", "--content", "preview"]);
    assert_eq!(events.len(), 4);
    for prompt in &events[1..] {
        let facts = ["session_id", "timestamp", "content_preview"].map(|key| prompt[key].clone());
        assert_eq!(facts, ["gone", "2026-05-28T20:26:40.000Z", "Hello."]);
    }
}

#[test]
fn a_timeline_puts_a_subagents_steps_in_their_place_and_says_how_calls_ended() {
    let shown = run(&Home::of("claude-code", "captured"), &["timeline", "--session", "bbb8"]);
    let mut rest = &*shown;
    for step in [
        "2026-12-25 04:21:05  prompt   Run the scripted steps.",
        "exit 3  [exit 3]",
        "missing.txt  [failed]",
        "run      touch denied-canary  [denied]",
        "! high test.touch: Touched a file",
        "| run      echo from-subagent\n",
        "reply    All steps done.",
    ] {
        rest = rest.split_once(step).unwrap_or_else(|| panic!("{step} is not in its place:\n{shown}")).1;
    }
}

#[test]
fn sessions_are_listed_and_an_unclear_id_is_refused() {
    let home = Home::of("codex", "captured");
    assert_eq!(objects(&home, &["timeline", "--list"]).len(), 2);
    let refusal = |id| try_run(&home, &["timeline", "--session", id]).unwrap_err().to_string();
    assert!(refusal("01a2").starts_with("2 sessions start with `01a2`"));
    assert!(refusal("ffff").starts_with("no transcript has a session `ffff`"));
}
