//! Payloads that are not clean JSON, or not small. One that went unread would let its call run unseen.

use hookward_adapters::{Decoded, VENDORS};
use hookward_events::{Confidence, EventType, Verdict};
use serde_json::json;

use crate::fixtures::Capture;
use crate::support::{decode_bytes, gists, tool_call};

const CALL: &str = r#"{"tool_name":"Bash","tool_input":{"command":"touch é"}}"#;

fn call(payload: impl AsRef<[u8]>) -> Decoded {
    decode_bytes("claude-code", "PreToolUse", payload.as_ref())
}

fn with_command(spelled: &[u8]) -> Decoded {
    call([br#"{"tool_name":"Bash","tool_input":{"command":""#, spelled, b"\"}}"].concat())
}

#[test]
fn a_bom_utf_16_line_ends_and_trailing_bytes_change_nothing() {
    let utf_16: Vec<u8> = format!("\u{feff}{CALL}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let others = [format!("\u{feff}{CALL}"), format!("\r\n{CALL}\r\n"), format!("{CALL}\0{{junk")];
    for payload in others.map(String::into_bytes).into_iter().chain([utf_16]) {
        let decoded = call(payload);
        assert_eq!(gists(&decoded), ["command.exec touch é"]);
        assert_eq!(decoded.unreadable, None);
    }
}

#[test]
fn a_command_is_read_whole_past_bytes_that_are_no_text() {
    let cases: [(&[u8], &str); 4] = [
        (br"echo \ud83d; touch x", "echo \u{fffd}; touch x"),
        (b"echo \xff; touch x", "echo \u{fffd}; touch x"),
        (br"echo \u0000; touch x", "echo \0; touch x"),
        (b"echo\n\ttouch x", "echo\n\ttouch x"),
    ];
    for (spelled, command) in cases {
        let decoded = with_command(spelled);
        assert_eq!((decoded.events[0].command.as_str(), decoded.unreadable), (command, None));
    }
}

#[test]
fn what_holds_no_call_is_unreadable_and_can_still_be_denied() {
    let no_input = r#"{"tool_name":"Bash","tool_input":null}"#;
    let wrong_type = r#"{"tool_name":"Write","tool_input":{"file_path":7}}"#;
    for payload in ["", " ", "null", "[]", "7", "{}", "not json", no_input, wrong_type] {
        let decoded = call(payload);
        assert!(decoded.unreadable.is_some(), "{payload}");
        assert_eq!(gists(&decoded), ["tool.call"], "{payload}");
        assert!(decoded.reply(Verdict::Deny, "R").stdout.contains("deny"), "{payload}");
    }
}

#[test]
fn a_payload_cut_short_is_read_as_far_as_it_goes() {
    let decoded =
        call(r#"{"session_id":"s","tool_name":"Write","tool_input":{"file_path":"/a","content":"hal"#);
    assert_eq!(gists(&decoded), ["file.write /a"]);
    assert_eq!((decoded.events[0].session_id.as_str(), decoded.events[0].confidence), ("s", Confidence::Low));
    assert_eq!(decoded.unreadable.unwrap().why, "the payload cannot be read in full: it is cut short");
}

#[test]
fn deep_nesting_hides_nothing_that_lies_beside_it() {
    for (open, close) in [("[", "]"), (r#"{"a":"#, "}")] {
        let deep = format!("{}\"]}}\"{}", open.repeat(100_000), close.repeat(100_000));
        let decoded =
            call(format!(r#"{{"tool_input":{{"pad":{deep},"command":"touch x"}},"tool_name":"Bash"}}"#));
        assert_eq!(gists(&decoded), ["command.exec touch x"]);
        assert!(decoded.unreadable.unwrap().why.contains("nested"));
    }
}

#[test]
fn a_large_write_keeps_its_path_and_is_no_problem() {
    let body = "a line, with \"quotes\"\n".repeat(1 << 20);
    let decoded = tool_call("claude-code", "Write", json!({"content": body, "file_path": "/etc/hosts"}));
    assert_eq!(gists(&decoded), ["file.write /etc/hosts"]);
    assert_eq!((decoded.events[0].diff_bytes, decoded.unreadable), (body.len() as u64, None));
}

#[test]
fn a_large_patch_is_held_once_however_many_files_it_has() {
    let file = |n| format!("*** Add File: {n}\n+{}\n", "x".repeat(4000));
    let patch: String = (0..500).map(file).collect();
    let decoded = tool_call("codex", "apply_patch", json!({"command": patch, "note": "small"}));
    assert_eq!(decoded.events.len(), 500);
    assert_eq!(decoded.events.iter().filter(|event| event.tool_input.contains_key("command")).count(), 1);
    assert!(decoded.events.iter().all(|event| event.tool_input["note"] == "small"));
}

#[test]
fn more_actions_than_the_limit_are_reported() {
    let patch = "*** Delete File: a\n".repeat(10_001);
    let decoded = tool_call("codex", "apply_patch", json!({"command": patch}));
    assert_eq!(decoded.events.len(), 10_000);
    assert_eq!(decoded.unreadable.unwrap().why, "the call holds more than 10,000 actions");
}

#[test]
fn an_unknown_event_or_agent_is_kept_and_never_blocked() {
    for (agent, event) in
        [("claude-code", "AddedNextYear"), ("added-next-year", "PreToolUse"), ("aider", "Stop")]
    {
        let decoded = decode_bytes(agent, event, br#"{"session_id":"s"}"#);
        let [only] = decoded.events.as_slice() else { panic!("{agent} {event}") };
        assert_eq!((only.event_type, only.session_id.as_str()), (EventType::Other, "s"));
        assert_eq!((only.source_agent.as_str(), only.vendor_event.as_str()), (agent, event));
        assert_eq!(decoded.reply(Verdict::Deny, "R"), Default::default());
    }
}

#[test]
fn a_damaged_payload_gives_an_event_under_every_agent() {
    let mut random = fastrand::Rng::with_seed(7);
    for capture in Capture::all() {
        for (name, payload) in capture.payloads() {
            let whole = payload.trim_ascii_end().len();
            assert!(capture.decode(&name, &payload[..random.usize(..whole)]).unreadable.is_some(), "{name}");
            for _ in 0..8 {
                let mut damaged = payload.clone();
                damaged[random.usize(..whole)] = *random.choice(b"\"\\{}[],:\xff\xc3u0").unwrap();
                assert!(!capture.decode(&name, &damaged).events.is_empty());
                let other = random.choice(VENDORS).unwrap();
                let event = random.choice(other.events).map_or("", |event| event.name);
                assert!(!decode_bytes(other.id, event, &damaged).events.is_empty());
            }
        }
    }
}
