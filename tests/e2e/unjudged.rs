//! Padding never turns a deny into a pass, and what is not the call's own doing stops nobody.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Output;

use hookward_events::time;
use hookward_protocol::frame::Frame;
use hookward_protocol::message::{Daemon, Request, Response};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::rig::*;

const DENIED: &str = "touch forbidden";
const UNPARSED: &str = "echo 'open";
const ADVICE: &str = "split it into smaller calls, or simplify it";
const WORDS: [&str; 2] = ["claude-code", "PreToolUse"];

/// `pass`, `ask` or `deny`, and the reason.
#[track_caller]
fn decision(output: Output) -> (String, String) {
    assert!(output.status.success(), "{output:?}");
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let field = |name: &str| reply["hookSpecificOutput"][name].as_str().map(str::to_owned);
    (
        field("permissionDecision").unwrap_or("pass".into()),
        field("permissionDecisionReason").unwrap_or_default(),
    )
}

fn decide(device: &Device, payload: impl ToString) -> String {
    decision(device.hook(&WORDS, payload.to_string())).0
}

/// The denied call, behind padding that goes past one limit each.
fn padded_calls() -> Vec<(&'static str, String)> {
    let line = |before: String| shell_call(&format!("{before}{DENIED}")).to_string();
    let wrapped = |open: &str, close: &str, times| {
        shell_call(&format!("{}{DENIED}{}", open.repeat(times), close.repeat(times))).to_string()
    };
    let argument = |padding: String| {
        format!(r#"{{"tool_input":{{"padding":{padding},"command":"{DENIED}"}},"tool_name":"Bash"}}"#)
    };
    let members: String = (0..200_100).map(|number| format!("\"{number}\":0,")).collect();
    vec![
        ("words", line(": {0..63}{0..63}{0..63}; ".into())),
        ("launchers", line("env ".repeat(300))),
        ("a variable", line(format!("a=x; {}", "a=$a$a; ".repeat(30)))),
        ("nested substitutions", wrapped("echo $(", ")", 3000)),
        ("nested groups", wrapped("{ ", "; }", 3000)),
        ("commands", line(":;".repeat(1_000_000))),
        ("bytes of a line", line(format!(": {}; ", "x".repeat(9 << 20)))),
        ("levels of JSON", argument(format!("{}{}", "[".repeat(5000), "]".repeat(5000)))),
        (
            "values of JSON",
            format!(r#"{{"tool_input":{{{members}"command":"{DENIED}"}},"tool_name":"Bash"}}"#),
        ),
        ("bytes of a payload", argument(format!("\"{}\"", "x".repeat(65 << 20)))),
    ]
}

fn assert_padding_never_passes(device: &Device) {
    for (padding, payload) in padded_calls() {
        let mut hook = device.start_hook(HOOK, &WORDS);
        // On a slow machine the hook stops reading before the end of the largest.
        let _ = hook.stdin.take().unwrap().write_all(payload.as_bytes());
        let (verdict, reason) = decision(hook.wait_with_output().unwrap());
        assert_ne!(verdict, "pass", "{padding}");
        assert!(reason.contains("test.forbidden") || reason.contains(ADVICE), "{padding}: {reason}");
    }
}

#[test]
fn padding_past_each_limit_never_passes_through_the_daemon() {
    let device = Device::with_policy(ENFORCE);
    let _daemon = device.daemon();
    assert_padding_never_passes(&device);
}

#[test]
fn padding_past_each_limit_never_passes_without_the_daemon() {
    let device = Device::with_policy(ENFORCE);
    device.ok(&["sync"]);
    assert_padding_never_passes(&device);
}

#[test]
fn the_developer_is_asked_where_someone_is_there_to_answer() {
    for with_daemon in [false, true] {
        let device = Device::with_policy(ENFORCE);
        let _daemon = with_daemon.then(|| device.daemon());
        let mut call = shell_call(UNPARSED);
        let (verdict, reason) = decision(device.hook(&WORDS, call.to_string()));
        assert!(verdict == "ask" && reason.contains(ADVICE), "{verdict}: {reason}");
        assert_eq!(decision(device.hook(&["codex", "PreToolUse"], call.to_string())).0, "deny");
        call["permission_mode"] = json!("bypassPermissions");
        assert_eq!(decide(&device, call), "deny");
        assert_eq!(device.column(&["findings"], "outcome"), ["asked", "blocked", "blocked"]);
    }
}

#[test]
fn a_prompt_or_a_result_past_a_limit_is_not_stopped() {
    let device = Device::with_policy(ENFORCE);
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    for event in ["UserPromptSubmit", "PostToolUse"] {
        let payload =
            format!(r#"{{"prompt":"a","tool_name":"Bash","tool_input":{{"command":"ls","deep":{deep}}}}}"#);
        assert_eq!(denial(device.hook(&["claude-code", event], payload)), None);
    }
    assert_eq!(device.column(&["findings"], "verdict"), ["pass"; 2]);
}

#[test]
fn an_ingested_event_is_stopped_for_its_own_text_and_not_for_its_shape() {
    let device = Device::with_policy(ENFORCE);
    let large = format!(r#"{{"content":"{}","event_type":"file.write"}}"#, "x".repeat(17 << 20));
    let input = [
        json!({"event_type": "command.exec", "command": UNPARSED}).to_string(),
        json!({"event_type": "command.exec", "command": UNPARSED, "caller_can": "ask"}).to_string(),
        large,
        json!({"event_type": "from.the.future"}).to_string(),
    ];
    let output = feed(device.start_hook(HOOKWARD, &["ingest", "--with-response"]), input.join("\n"));
    let answers: Vec<Value> = text(&output.stdout).lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(column(&answers, "response"), ["deny", "ask", "deny", "pass"]);
}

fn long_call() -> Value {
    shell_call(&format!(": {}; {DENIED}", "x".repeat(40_000)))
}

fn through_relay_alone(device: &Device, folder: &Path, call: &Value) -> String {
    decision(feed(device.start_hook(folder.join("hookward-hook"), &WORDS), call.to_string())).0
}

#[test]
fn when_nobody_answers_in_time_a_long_call_is_stopped_and_its_real_records_are_kept() {
    for (on_error, verdict, outcome) in
        [("", "deny", "blocked"), ("on_error = 'pass'", "pass", "after_the_fact")]
    {
        let device = Device::with_policy(&format!("{ENFORCE}{on_error}"));
        let alone = relay_alone();
        let daemon = device.daemon();
        daemon.signal(Signal::SIGSTOP);
        assert_eq!(through_relay_alone(&device, alone.path(), &long_call()), verdict);
        assert_eq!(through_relay_alone(&device, alone.path(), &shell_call("ls")), "pass");
        daemon.signal(Signal::SIGCONT);
        let real =
            || device.json(&["findings"]).into_iter().find(|found| found["rule_id"] == "test.forbidden");
        eventually("the real finding is stored", || real().is_some());
        assert_eq!(real().unwrap()["outcome"], outcome);
        assert!(real().unwrap()["subject"].as_str().unwrap().starts_with(": xxx"));
    }
}

#[test]
fn a_broken_install_stops_no_call_however_long() {
    let device = Device::with_policy(ENFORCE);
    device.ok(&["sync"]);
    assert_eq!(through_relay_alone(&device, relay_alone().path(), &long_call()), "pass");
}

fn request(payload: &str) -> Request<'_> {
    let [agent, event] = WORDS.map(Into::into);
    Request { call_id: "late".into(), agent, event, payload: payload.as_bytes(), ..Request::default() }
}

/// Runs the relay's child as the relay would, and gives its answer.
fn ask_fallback(device: &Device, request: &Request) -> Response {
    let output = feed(device.start_hook(HOOKWARD, &["judge-call"]), request.encode());
    let mut rest = &output.stdout[..];
    let frames = std::iter::from_fn(|| Frame::read_trusted(&mut rest).ok());
    frames.filter_map(|frame| Response::decode(&frame)).last().unwrap()
}

#[test]
fn a_clock_that_is_put_forward_as_the_fallback_starts_costs_no_verdict() {
    let device = Device::with_policy(ENFORCE);
    let script = device.home().join("script.sh");
    write(&script, DENIED);
    let payload = shell_call(&format!("sh {}", script.display())).to_string();
    let request = Request { answer_by: Some(time::now() - time::DAY), ..request(&payload) };
    assert_eq!(ask_fallback(&device, &request).verdict, "deny");
}

fn ask_daemon(device: &Device, request: &Request) {
    let mut socket = UnixStream::connect(device.state().join("socket")).unwrap();
    socket.write_all(&request.encode()).unwrap();
    assert_eq!(Response::decode(&Frame::read_trusted(&mut socket).unwrap()).unwrap().verdict, "deny");
}

#[test]
fn a_placeholder_and_the_real_record_are_both_kept_in_either_order() {
    for placeholder_first in [true, false] {
        let device = Device::with_policy(ENFORCE);
        let _daemon = device.daemon();
        let payload = shell_call(DENIED).to_string();
        let line = json!({"version": 1, "call_id": "late", "returned": "pass",
                          "unjudged": {"agent": WORDS[0], "event": WORDS[1], "time": time::now()}});
        if !placeholder_first {
            ask_daemon(&device, &request(&payload));
        }
        write(device.home().join("line"), format!("{line}\n"));
        std::fs::rename(device.home().join("line"), device.state().join("spool/relay.jsonl")).unwrap();
        eventually("the line is taken in", || {
            device.column(&["findings"], "rule_id").contains(&"hookward.unjudged".into())
        });
        if placeholder_first {
            ask_daemon(&device, &request(&payload));
        }
        let mut findings = device.column(&["findings"], "rule_id");
        findings.sort();
        assert_eq!(findings, ["hookward.unjudged", "test.forbidden"]);
        assert_eq!(device.column(&["findings"], "outcome"), ["after_the_fact"; 2]);
        assert!(device.column(&["events"], "command").contains(&DENIED.into()));
        assert_eq!(device.status()["lost"], 0);
    }
}

/// Rules that each take most of their steps over a line of a hundred commands, and run before the one that denies.
fn with_slow_rules(device: &Device) {
    let expr = "shell_commands.exists(a, shell_commands.exists(b, shell_commands.exists(c, \
                a.statement_id + b.statement_id + c.statement_id < 0)))";
    for number in 0..400 {
        let rule = json!({"id": format!("slow.r{number}"), "version": "1", "title": "Slow", "severity": "low",
                          "enforce": true, "expr": expr});
        write(device.state().join(format!("policy/rules/slow{number}.yaml")), rule.to_string());
    }
}

#[test]
fn a_short_call_that_is_slow_by_its_own_text_is_stopped_and_recorded() {
    let device = Device::with_policy(ENFORCE);
    with_slow_rules(&device);
    let payload = shell_call(&format!("{}{DENIED}", ":; ".repeat(80))).to_string();
    let response = ask_fallback(&device, &request(&payload));
    assert!(response.verdict == "ask" && response.stdout.contains("not enough time"), "{response:?}");
    let spooled = files_holding(&device.state().join("spool"), DENIED);
    assert_eq!(spooled.len(), 1);
}

#[test]
fn a_long_call_that_the_daemon_turns_away_cannot_slip_past_a_sequence() {
    let device = Device::with_policy(ENFORCE);
    write(device.state().join("policy/rules/sequence.yaml"), include_str!("sequence.yaml"));
    let verdict = |command: &str, padding: usize, daemon| {
        let input = json!({"command": command, "description": "x".repeat(padding)});
        let payload = tool_call("session", "call", "Bash", input).to_string();
        ask_fallback(&device, &Request { daemon, ..request(&payload) }).verdict
    };
    assert_eq!(verdict("echo two", 40_000, Daemon::Busy), "ask");
    assert_eq!(verdict("ls", 40_000, Daemon::Busy), "pass");
    assert_eq!(verdict("echo two", 10, Daemon::Busy), "pass");
    assert_eq!(verdict("echo two", 40_000, Daemon::Absent), "pass");
}

#[test]
fn the_console_can_pause_it() {
    let (console, device, _) = Console::with_device(&format!("{ENFORCE}console_may_pause = '1h'"));
    device.ok(&["sync"]);
    assert_eq!(decide(&device, shell_call(UNPARSED)), "ask");
    let pause = http().post(format!("{}/api/v1/pauses", console.url)).bearer_auth(&console.admin_token);
    pause.json(&json!({"rule_id": "hookward.unjudged"})).send().unwrap().error_for_status().unwrap();
    device.ok(&["sync"]);
    assert_eq!(decide(&device, shell_call(UNPARSED)), "pass");
    assert_eq!(decide(&device, shell_call(DENIED)), "deny");
}
