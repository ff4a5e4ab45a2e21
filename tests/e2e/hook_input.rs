//! Whatever an agent sends, and however it sends it, the hook answers in the agent's own form.

use std::io::Write;

use serde_json::json;

use crate::rig::*;

const STRICT: &str = "mode = 'enforce'\nbuiltin_rules = false\non_error = 'deny'";

/// Runs `check` through the fallback, and then through the daemon.
fn both_ways(settings: &str, check: impl Fn(&Device)) {
    check(&Device::with_policy(settings));
    let device = Device::with_policy(settings);
    let _daemon = device.daemon();
    check(&device);
}

/// Sends `input` and waits for the answer with the pipe still open.
fn with_open_pipe(device: &Device, input: &str) -> Option<String> {
    let mut hook = device.start_hook(HOOK, &["claude-code", "PreToolUse"]);
    let mut pipe = hook.stdin.take().unwrap();
    pipe.write_all(input.as_bytes()).unwrap();
    denial(hook.wait_with_output().unwrap())
}

#[test]
fn a_whole_value_is_answered_while_the_pipe_stays_open() {
    both_ways(STRICT, |device| {
        assert_eq!(with_open_pipe(device, &shell_call("ls").to_string()), None);
        assert_eq!(device.json(&["findings"]).len(), 0, "it did not wait for its deadline");
    });
}

#[test]
fn half_a_value_or_none_gets_on_error_and_a_finding() {
    for (settings, denied) in [(STRICT, true), (ENFORCE, false)] {
        let device = Device::with_policy(settings);
        for input in ["", r#"{"tool_name":"Bash","tool_input":{"command":"ls"#] {
            assert_eq!(with_open_pipe(&device, input).is_some(), denied);
        }
        assert_eq!(device.column(&["findings"], "rule_id"), ["hookward.unjudged"; 2]);
    }
}

#[test]
fn the_size_of_a_write_is_neither_a_deny_nor_a_way_past_a_path_rule() {
    let body = "x".repeat(20 << 20);
    let write = |path: &str| {
        format!(r#"{{"tool_name":"Write","tool_input":{{"content":"{body}","file_path":"{path}"}}}}"#)
    };
    let device = Device::with_policy(STRICT);
    let _daemon = device.daemon();
    assert_eq!(device.call(write("/project/large")), None);
    assert!(device.call(write("/project/forbidden")).unwrap().contains("test.forbidden"));
    assert_eq!(device.column(&["events"], "diff_bytes"), [body.len().to_string(), body.len().to_string()]);
}

#[test]
fn an_unknown_event_is_read_to_its_end_and_kept_as_other() {
    both_ways(STRICT, |device| {
        let payload = json!({"hook_event_name": "FromTheFuture", "text": "x".repeat(200_000)});
        assert_eq!(denial(device.hook(&["claude-code", "FromTheFuture"], payload.to_string())), None);
        let events = device.json(&["events"]);
        assert_eq!(
            (&events[0]["event_type"], &events[0]["vendor_event"]),
            (&json!("other"), &json!("FromTheFuture"))
        );
    });
}

#[test]
fn odd_encodings_are_judged_in_full() {
    both_ways(ENFORCE, |device| {
        let around = |before: &[u8], inside: &[u8], after: &[u8]| {
            [
                before,
                br#"{"tool_name":"Bash","tool_input":{"command":"echo "#,
                inside,
                br#"; touch forbidden"}}"#,
                after,
            ]
            .concat()
        };
        for payload in [
            around(b"\xef\xbb\xbf", b"a", b"\r\n"),
            around(b"", br"\ud83d", b""),
            around(b"", b"\xff", b""),
            around(b"", br"\u0000", b""),
            around(b" ", b"a", b"} trailing"),
        ] {
            assert!(
                device.call(&payload).is_some_and(|reason| reason.contains("test.forbidden")),
                "{}",
                text(&payload)
            );
        }
    });
}

#[test]
fn a_line_on_which_the_shell_parser_panics_is_judged_and_stays_out_of_the_log() {
    both_ways(ENFORCE, |device| {
        assert!(device.denies("PASSWORD=hunter2 touch forbidden; echo $(a)\\\né`a`"));
        assert_eq!(device.column(&["findings"], "rule_id"), ["test.forbidden"]);
        assert_eq!(files_holding(device.home(), "hunter2"), [] as [std::path::PathBuf; 0]);
    });
}

#[test]
fn odd_shapes_get_no_opinion_and_are_counted() {
    both_ways(ENFORCE, |device| {
        let shapes = ["null", "[]", "plain words", r#"{"tool_name":"Bash","tool_input":null}"#];
        for payload in shapes {
            assert_eq!(device.call(payload), None);
        }
        assert_eq!(device.column(&["findings"], "rule_id"), ["hookward.unjudged"; 4]);
    });
}

#[test]
fn words_from_a_newer_hook_line_are_no_usage_error() {
    let device = Device::with_policy(ENFORCE);
    let words = ["claude-code", "PreToolUse", "--later", "x", "--scope", "managed"];
    assert!(denial(device.hook(&words, shell_call("touch forbidden").to_string())).is_some());
    for words in [&[][..], &["no-such-agent", "Event"], &["claude-code"]] {
        assert_eq!(denial(device.hook(words, "{}")), None);
    }
}

#[test]
fn a_closed_stream_neither_kills_the_hook_nor_loses_the_call() {
    both_ways(ENFORCE, |device| {
        let words = ["claude-code", "PreToolUse"];
        let call = || shell_call("touch forbidden").to_string();
        let mut unheard = device.start_hook(HOOK, &words);
        drop(unheard.stdout.take());
        assert_eq!(feed(unheard, call()).status.code(), Some(0));
        let without = |streams| {
            let line = format!(r#"exec "$0" "$@" {streams}"#);
            denial(feed(device.start_hook("/bin/sh", &["-c", &line, HOOK, words[0], words[1]]), call()))
        };
        assert_eq!(without(">&- 2>&-"), None);
        assert!(without("2>&-").is_some());
        assert_eq!(device.column(&["findings"], "outcome"), ["blocked"; 3]);
    });
}

#[test]
fn ask_becomes_deny_where_the_agent_would_ignore_it() {
    let device = Device::with_policy(&format!("{ENFORCE}ask = ['test.*']"));
    let payload = shell_call("touch forbidden").to_string();
    assert!(
        text(&device.hook(&["claude-code", "PreToolUse"], &payload).stdout)
            .contains(r#""permissionDecision":"ask""#)
    );
    assert!(denial(device.hook(&["codex", "PreToolUse"], &payload)).is_some());
    assert_eq!(device.column(&["findings"], "outcome"), ["asked", "blocked"]);
}

#[test]
fn one_call_through_two_entries_gets_one_verdict_and_one_record() {
    both_ways(ENFORCE, |device| {
        let call = json!({"cursor_version": "1", "hook_event_name": "preToolUse", "conversation_id": "c", "tool_use_id": "t",
                          "tool_name": "Shell", "tool_input": {"command": "touch forbidden"}, "cwd": "", "workspace_roots": []});
        for entry in [["cursor", "preToolUse"], ["claude-code", "PreToolUse"]] {
            assert!(text(&device.hook(&entry, call.to_string()).stdout).contains(r#""permission":"deny""#));
        }
        assert_eq!(device.column(&["events"], "source_agent"), ["cursor"]);
        assert_eq!((device.json(&["findings"]).len(), device.json(&["events", "--sightings"]).len()), (1, 2));
    });
}

#[test]
fn thirty_two_hooks_at_once_are_all_judged_and_recorded() {
    both_ways(ENFORCE, |device| {
        let hooks: Vec<_> =
            (0..32).map(|_| device.start_hook(HOOK, &["claude-code", "PreToolUse"])).collect();
        let payloads = ["touch forbidden", "touch harmless"].map(|command| shell_call(command).to_string());
        std::thread::scope(|scope| {
            for (index, (hook, payload)) in hooks.into_iter().zip(payloads.iter().cycle()).enumerate() {
                scope.spawn(move || assert_eq!(denial(feed(hook, payload)).is_some(), index % 2 == 0));
            }
        });
        assert_eq!((device.json(&["events"]).len(), device.json(&["findings"]).len()), (32, 16));
    });
}
