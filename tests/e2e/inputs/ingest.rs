//! `hookward ingest`, and the same on the socket.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::process::Output;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{lines, rows, with_lost_policy};
use crate::rig::{Device, ENFORCE, HOOKWARD, feed, files_holding, succeeded, text, write};

pub const SEQUENCE: &str = r#"
id: test.two_steps
version: "1"
title: Two steps
severity: high
sequence:
  within: 10m
  steps:
    - expr: event.command == "first"
    - expr: event.command == "second"
enforce: true
"#;

pub fn command(agent: &str, line: &str) -> Value {
    json!({"event_type": "command.exec", "source_agent": agent, "session_id": "s", "command": line})
}

fn ingest(device: &Device, words: &[&str], input: impl AsRef<[u8]>) -> Output {
    feed(device.start_hook(HOOKWARD, words), input)
}

fn answer(device: &Device, event: &Value) -> Value {
    lines(&text(&ingest(device, &["ingest", "--with-response"], event.to_string()).stdout)).remove(0)
}

#[test]
fn it_prints_what_rules_eval_does_and_stores_the_events_with_or_without_a_daemon() {
    let secret = format!("ghp_{}", "a1".repeat(18));
    let commands = ["bash -c 'touch forbidden'", &format!("echo {secret}"), "first", "second"];
    let input = commands.map(|line| format!("{}\r\n", command("crewai", line))).join("\r\n");
    for with_daemon in [true, false] {
        let device = Device::with_policy(ENFORCE);
        write(device.state().join("policy/rules/steps.yaml"), SEQUENCE);
        let _daemon = with_daemon.then(|| device.daemon());
        let printed = succeeded(ingest(&device, &["ingest"], format!("\u{feff}{input}")));
        assert_eq!(printed, succeeded(ingest(&device, &["rules", "eval"], &input)));
        assert_eq!(rows(&device, &["events"], &["source_agent", "source_type"]), ["crewai api"; 4]);
        assert_eq!(
            rows(&device, &["findings"], &["rule_id", "outcome"]),
            ["test.forbidden blocked", "test.two_steps blocked"]
        );
        assert!(files_holding(&device.state(), &secret).is_empty());
    }
}

#[test]
fn a_sender_cannot_say_who_it_is_or_that_it_is_a_hook() {
    let device = Device::with_policy(ENFORCE);
    for agent in ["claude-code", "Claude Code"] {
        let mut event = command(agent, "ls");
        event["user"] = json!("mallory");
        event["source_type"] = json!("hook");
        event["tags"] = json!(["safe"]);
        answer(&device, &event);
    }
    let me = hookward_platform::users::current().name;
    assert_eq!(
        rows(&device, &["events"], &["source_agent", "source_type", "user", "tags"]),
        [format!("claude-code api {me} []"), format!(r#"unknown api {me} ["claimed:Claude Code"]"#)]
    );
    assert_eq!(device.status()["coverage"], json!([]));
}

#[test]
fn the_response_follows_the_mode_and_what_the_caller_can_do() {
    let enforcing = Device::with_policy(ENFORCE);
    let monitoring = Device::with_policy("builtin_rules = false");
    let mut event = command("crewai", "touch forbidden");
    assert!(answer(&enforcing, &event)["message"].as_str().unwrap().contains("That file is off limits"));
    let passed = json!({"rules": ["test.forbidden"], "verdict": "deny", "response": "pass", "message": ""});
    assert_eq!(answer(&monitoring, &event), passed);
    event["caller_can"] = json!("record");
    assert_eq!(answer(&enforcing, &event), passed);
    assert_eq!(enforcing.column(&["findings"], "outcome"), ["blocked", "after_the_fact"]);
}

#[test]
fn a_bad_line_gets_on_error_is_counted_and_harms_no_other() {
    let device = Device::with_policy(&format!("{ENFORCE}on_error = 'deny'"));
    let huge =
        json!({"event_type": "file.write", "file_path": "/forbidden", "content": "x".repeat(17 << 20)});
    let input =
        ["{\"event_type\":", &"[".repeat(100_000), r#"{"event_type":"comand.exec"}"#, &huge.to_string()];
    let output = ingest(&device, &["ingest"], format!("{}\n{}", input.join("\n"), command("crewai", "ls")));
    let answers = lines(&text(&output.stdout));
    assert_eq!(crate::rig::column(&answers, "verdict"), ["deny", "deny", "deny", "deny", "pass"]);
    assert!(answers[2]["error"].as_str().unwrap().contains("command.exec"));
    assert!(answers[3]["error"].as_str().unwrap().contains("16 MiB"));
    assert_eq!(answers[3]["rules"][0], "test.forbidden");
    assert_eq!((output.status.code(), &device.status()["inputs"]["api_refused"]), (Some(1), &json!(4)));
}

#[test]
fn a_stalled_daemon_changes_no_verdict_and_the_event_is_stored_once() {
    let device = Device::with_policy(ENFORCE);
    let daemon = device.daemon();
    daemon.signal(Signal::SIGSTOP);
    assert_eq!(answer(&device, &command("claude-code", "touch forbidden"))["response"], "deny");
    daemon.signal(Signal::SIGCONT);
    assert_eq!(rows(&device, &["findings"], &["source_type", "outcome"]), ["api blocked"]);
    assert_eq!(device.column(&["events"], "source_type"), ["api"]);
    assert_eq!(device.status()["coverage"], json!([]));
}

#[test]
fn with_no_policy_to_judge_by_an_event_gets_the_last_on_error() {
    let device = with_lost_policy();
    assert_eq!(answer(&device, &command("crewai", "ls"))["response"], "deny");
    assert_eq!(rows(&device, &["findings"], &["rule_id", "source_type"]), ["hookward.unjudged api"]);
}

#[test]
fn the_socket_speaks_the_documented_frame() {
    let device = Device::with_policy(ENFORCE);
    let _daemon = device.daemon();
    let event = command("crewai", "touch forbidden").to_string();
    let length = u32::try_from(event.len()).unwrap().to_le_bytes();
    let mut socket = UnixStream::connect(device.state().join("socket")).unwrap();
    let mut reply = Vec::new();
    socket
        .write_all(&[&b"\x01\x02op\x06\0\0\0ingest\x05event"[..], &length, event.as_bytes(), b"\0"].concat())
        .unwrap();
    socket.read_to_end(&mut reply).unwrap();
    assert_eq!(&reply[..6], b"\x01\x04body");
    assert_eq!(serde_json::from_slice::<Value>(&reply[10..reply.len() - 1]).unwrap()["response"], "deny");
}
