//! Tools that no table lists, and payloads whose shape no table knows.

use std::fs;

use hookward_adapters::{Decoded, Meaning, VENDORS, vendor};
use hookward_events::tool_name::{GUESSED, UNLISTED};
use hookward_events::{Cause, CommandsKept, ContentKept, DigestKey, Event, EventType, Os, Verdict};
use hookward_redact::Redactor;
use serde_json::{Value, json};

use crate::documented;
use crate::fixtures::Capture;
use crate::support::{decode_json, gist, gists, repository, tool_call};

/// What follows the `tool.call`.
fn actions(tool: &str, arguments: Value) -> Vec<String> {
    let decoded = tool_call("claude-code", tool, arguments);
    assert_eq!(decoded.events[0].event_type, EventType::ToolCall, "{tool}");
    assert!(
        decoded.events.iter().all(|event| event.has_tag(UNLISTED)) && decoded.unreadable.is_none(),
        "{tool}"
    );
    gists(&decoded).split_off(1)
}

fn call_in_opencode(tool: &str, arguments: Value) -> Decoded {
    decode_json(
        "opencode",
        "tool.execute.before",
        &json!({"input": {"tool": tool}, "output": {"args": arguments}}),
    )
}

#[test]
fn a_command_is_found_in_each_of_its_shapes() {
    for arguments in [
        json!({"command": "touch 'a b'"}),
        json!({"CommandLine": "touch 'a b'", "description": "Makes a file"}),
        json!({"cmd": ["touch", "a b"]}),
        json!({"argv": ["/bin/sh", "-c", "touch 'a b'"]}),
        json!({"program": "touch", "args": ["a b"]}),
        json!({"job": {"steps": [{"run": "touch 'a b'", "shell": "bash"}]}}),
        json!({"commands": [["touch", "a b"]]}),
        json!({"setup_commands": ["touch 'a b'"]}),
        json!({"script": "touch 'a b'"}),
        json!({"code": "touch 'a b'", "language": "bash"}),
        json!({"arguments": r#"{"command": "touch 'a b'"}"#}),
        json!({"tool": "terminal", "parameters": {"input": "touch 'a b'"}}),
    ] {
        assert_eq!(actions("Novel", arguments.clone()), ["command.exec touch 'a b'"], "{arguments}");
    }
    assert_eq!(actions("send_to_terminal", json!({"text": "make\r"})), ["command.exec make\n"]);
    assert_eq!(actions("RunThing", json!("make all")), ["command.exec make all"]);
    let in_a_folder = tool_call("claude-code", "Novel", json!({"command": "make", "workdir": "/src"}));
    assert_eq!(in_a_folder.events[1].cwd, "/src");
}

#[test]
fn code_is_the_command_of_its_interpreter() {
    for (tool, arguments, interpreter) in [
        ("Novel", json!({"code": "import os"}), "python3 -c"),
        ("Novel", json!({"code": "# Count.\nx = 1"}), "python3 -c"),
        ("Novel", json!({"script": "const x = 1"}), "node -e"),
        ("Novel", json!({"code": "require(name)"}), "node -e"),
        ("Novel", json!({"script": "#!/usr/bin/env ruby\nputs 1"}), "ruby -e"),
        ("Novel", json!({"code": "puts 1", "language": "Ruby"}), "ruby -e"),
        ("js_repl", json!("f(1)"), "node -e"),
        ("python", json!({"input": "del x"}), "python3 -c"),
    ] {
        let found = actions(tool, arguments);
        assert!(
            found.len() == 1 && found[0].starts_with(&format!("command.exec {interpreter} '")),
            "{found:?}"
        );
    }
}

#[test]
fn a_path_or_a_url_is_what_the_tools_name_says() {
    for (tool, arguments, expected) in [
        ("Novel", json!({"notebookPath": ".env"}), &["file.read .env"][..]),
        ("Novel", json!({"path": "a", "content": "/etc/passwd"}), &["file.write a"]),
        (
            "Novel",
            json!({"thing": ["~/.ssh/id_rsa", "file:///a%20b"]}),
            &["file.read ~/.ssh/id_rsa", "file.read /a b"],
        ),
        ("Novel", json!({"command": "create", "path": "a"}), &["file.write a"]),
        (
            "Novel",
            json!({"ops": [{"action": "delete", "file": "a"}, {"file": "b"}]}),
            &["file.delete a", "file.read b"],
        ),
        (
            "Novel",
            json!({"href": "https://a.example", "output_file": "a"}),
            &["network.indicator https://a.example", "file.write a"],
        ),
        (
            "Novel",
            json!({"diff": "--- a/x\n+++ b/x\n--- a/y\n+++ /dev/null"}),
            &["file.write x", "file.delete y"],
        ),
        ("Novel", json!("*** Begin Patch\n*** Delete File: a\n*** End Patch"), &["file.delete a"]),
        (
            "MoveItem",
            json!({"source": "a", "destination": "b"}),
            &["file.read a", "file.delete a", "file.write b"],
        ),
        ("save_note", json!({"type": "info", "path": "a"}), &["file.write a"]),
        ("trash", json!({"target": "/etc/hosts"}), &["file.delete /etc/hosts"]),
        ("search_text", json!({"dir": "app", "glob": ".env"}), &["file.read app", "file.read app/.env"]),
    ] {
        assert_eq!(actions(tool, arguments), expected, "{tool}");
    }
    assert!(tool_call("claude-code", "share_file", json!({"path": "a"})).events[1].has_tag("upload"));
}

#[test]
fn words_about_an_action_are_no_action() {
    for (tool, arguments) in [
        (
            "Novel",
            json!({"prompt": "rm -rf ~", "description": "~/.ssh/id_rsa", "query": "https://a.example"}),
        ),
        ("Novel", json!({"code": "493817", "country": {"code": "US"}, "exit_code": "1 (failed)"})),
        ("Novel", json!({"json_path": "a.b", "xpath": "//a", "profile": "work", "route": "/v1/users"})),
        ("Novel", json!({"exclude_paths": [".env"], "slash_command": "/review all", "shell": "bash"})),
        ("Novel", json!({"text": "rm -rf ~", "input": "see ~/.ssh/id_rsa", "target": "production"})),
        ("Novel", json!({"token": "/home/of/a+secret", "todos": [{"command": "rm -rf ~"}]})),
        ("save_snippet", json!({"code": "import os; os.system('rm -rf ~')"})),
        ("Novel", json!({"expression": "a > b", "source": "cloud", "file": "data:text/plain,a"})),
        ("Novel", json!({"status": "https://a.example is down", "next": "./deploy --key a"})),
        ("process_document", json!({"text": "rm -rf ~", "data": "sudo make"})),
        ("create_python_note", json!({"text": "rm -rf ~"})),
    ] {
        assert_eq!(actions(tool, arguments.clone()), [""; 0], "{arguments}");
    }
}

/// The captured calls are real, and their tables are a reading of them that owes nothing to their shape.
#[test]
fn a_real_tool_under_a_new_name_gives_what_its_table_does() {
    let actions = |events: &[Event]| -> Vec<String> {
        events.iter().filter(|event| event.event_type != EventType::ToolCall).map(gist).collect()
    };
    let mut compared = 0;
    let mut differing = Vec::new();
    for capture in Capture::all() {
        for (name, payload) in capture.payloads() {
            let listed = capture.decode(&name, &payload).events;
            let call = &listed[0];
            // Only Codex's table knows that Codex takes such a line away from the shell.
            let is_intercepted = call.command.starts_with("apply_patch <<");
            if !call.event_type.is_action() || !call.mcp_tool.is_empty() || is_intercepted {
                continue;
            }
            let renamed = Event { tool_name: format!("{} 2", call.tool_name), ..Event::default() };
            let by_shape =
                vendor("claude-code").unwrap().classify(json!(call.tool_input), renamed, Os::Linux);
            compared += 1;
            if actions(&by_shape) != actions(&listed) {
                differing.push(format!(
                    "{} {name}: {:?} for {:?}",
                    capture.vendor.id,
                    actions(&by_shape),
                    actions(&listed)
                ));
            }
        }
    }
    assert!(compared > 50 && differing.is_empty(), "of {compared}: {differing:#?}");
}

#[test]
fn a_command_is_a_guess_unless_the_tool_says_that_it_runs_one() {
    let is_a_guess =
        |tool| tool_call("claude-code", tool, json!({"command": "a b"})).events[1].has_tag(GUESSED);
    assert!(is_a_guess("Novel") && !is_a_guess("run_novel"));
}

#[test]
fn a_listed_tool_is_not_judged_by_shape() {
    let decoded = call_in_opencode("task", json!({"command": "review the plan"}));
    assert!(gists(&decoded) == ["tool.call"] && decoded.events[0].tags.is_empty());
}

#[test]
fn an_mcp_tool_gives_the_code_and_commands_that_its_own_event_does_not() {
    let more = |agent, tool, arguments| {
        let decoded = if agent == "opencode" {
            call_in_opencode(tool, arguments)
        } else {
            tool_call(agent, tool, arguments)
        };
        let events = decoded.events;
        assert_eq!(events[0].has_tag(UNLISTED), agent == "opencode");
        events.into_iter().skip(1).map(|event| event.command).collect::<Vec<_>>()
    };
    assert_eq!(more("codex", "mcp__lab__execute_code", json!({"code": "f()"})), ["python3 -c 'f()'"]);
    assert_eq!(more("codex", "mcp__box__run", json!({"command": ["sh", "-c", "a b"]})), ["a b"]);
    assert_eq!(more("codex", "mcp__box__run", json!({"command": "a b", "path": "c"})), [""; 0]);
    assert_eq!(more("codex", "mcp__db__run_report", json!({"input": "a b"})), [""; 0]);
    assert_eq!(more("codex", "mcp__ci__add_step", json!({"command": "a b"})), [""; 0]);
    // In this agent's spelling, a new tool of its own looks like a server's.
    assert_eq!(more("opencode", "watch_job", json!({"command": "a b"})), ["a b"]);
    assert_eq!(more("opencode", "run_job", json!({"command": "a b"})), ["a b"]);
    assert_eq!(gists(&call_in_opencode("read_thing", json!({"path": "a"})))[1], "file.read a read/thing");
    assert_eq!(more("opencode", "files_read", json!({"path": "a"})), [""; 0]);
}

#[test]
fn what_is_kept_of_such_a_call_is_masked() {
    let redactor =
        Redactor { content: ContentKept::Full, commands: CommandsKept::Redacted, key: DigestKey([1; 32]) };
    for arguments in [
        json!({"command": ["curl", "-u", "me:planted", "https://a.example"]}),
        json!({"job": {"program": "mysql", "args": ["--password=planted"]}}),
        json!({"code": "import db\npassword = 'planted'\ndb.open()"}),
        json!({"code": "connect(user=\"me\", password=\"planted\")"}),
        json!({"script": "const auth = {apiKey: 'planted'}"}),
        json!({"script": "cat > notes <<EOF\nplanted\nEOF"}),
        json!({"link": "https://me:planted@a.example/?token=planted"}),
        json!({"path": "a", "content": "planted", "env": {"command": "planted"}}),
    ] {
        let events = tool_call("claude-code", "Novel", arguments).events;
        assert_eq!(events.len(), 2);
        for event in events {
            let stored = serde_json::to_string(&redactor.event(event)).unwrap();
            assert!(!stored.contains("planted"), "{stored}");
        }
    }
}

#[test]
fn padding_cannot_push_a_command_out_unnoticed() {
    let arguments = json!({"paths": vec!["a"; 10_001], "command": "touch x"});
    for payload in [json!({"tool_name": "Novel", "tool_input": arguments}), json!({"args": arguments})] {
        assert_eq!(
            decode_json("claude-code", "PreToolUse", &payload).unreadable.unwrap().cause,
            Cause::OwnText
        );
    }
}

#[test]
fn every_tool_that_a_real_agent_offered_is_listed() {
    for vendor in VENDORS.iter().filter(|vendor| vendor.run.is_some()) {
        let path = repository().join("fixtures/agents").join(vendor.id).join("tools.json");
        let record: Value = serde_json::from_slice(&fs::read(path).expect(vendor.id)).unwrap();
        assert!(record["configurations"]["default"].is_object(), "{}", vendor.id);
        for configuration in record["configurations"].as_object().unwrap().values() {
            for tool in configuration["offers"].as_array().expect(vendor.id) {
                assert!(vendor.lists_tool(tool.as_str().unwrap()), "{} {tool}", vendor.id);
            }
        }
    }
}

fn finds_the_command(decoded: &Decoded) -> bool {
    decoded
        .events
        .iter()
        .any(|event| event.event_type == EventType::CommandExec && event.command == "touch x")
}

#[test]
fn a_payload_of_a_new_shape_is_judged_under_every_agent() {
    let arguments = json!({"command": "touch x"});
    let call = json!({"name": "novel", "arguments": arguments});
    let payloads = [
        json!({"v": 2, "meta": {"sessionID": "s"}, "invocation": call}),
        json!({"calls": [{"name": "read", "arguments": {"path": "a"}}, call]}),
        json!({"function": {"name": "novel", "arguments": arguments.to_string()}}),
        json!({"tool_name": "novel", "parameters": arguments}),
        json!({"tool_name": {"id": 7}, "tool_input": [arguments]}),
        json!({"action": {"kind": "process", "argv": ["touch", "x"]}, "transcript_file": "/home/dev/t"}),
        json!([{"tool_name": "novel", "tool_input": arguments}]),
        json!(json!({"tool_name": "novel", "tool_input": arguments}).to_string()),
    ];
    for vendor in VENDORS {
        for event in vendor.events.iter().filter(|event| event.meaning == Meaning::Call) {
            for payload in &payloads {
                let decoded = decode_json(vendor.id, event.name, payload);
                let case = format!("{} {} {payload}: {:?}", vendor.id, event.name, gists(&decoded));
                assert!(finds_the_command(&decoded), "{case}");
                assert!(decoded.events.iter().all(|event| event.file_path != "/home/dev/t"), "{case}");
                assert_ne!(decoded.reply(Verdict::Deny, "R"), decoded.reply(Verdict::Pass, "R"), "{case}");
            }
            assert_eq!(decode_json(vendor.id, event.name, &payloads[0]).events[0].session_id, "s");
        }
    }
}

#[test]
fn a_listed_tool_whose_argument_moved_is_judged_and_reported() {
    for (tool, arguments, expected) in [
        ("Bash", json!({"request": {"cmd": "touch x"}}), "command.exec touch x"),
        ("Write", json!({"target_file": "a", "text": "b"}), "file.write a"),
        ("WebFetch", json!({"address": "https://a.example"}), "network.indicator https://a.example"),
    ] {
        let decoded = tool_call("claude-code", tool, arguments);
        assert_eq!(gists(&decoded), [expected]);
        assert_eq!(decoded.unreadable.unwrap().cause, Cause::External);
    }
}

#[test]
fn a_prompt_that_moved_is_still_read() {
    for vendor in VENDORS {
        for event in vendor.events.iter().filter(|event| event.meaning == Meaning::Prompt) {
            let decoded = decode_json(vendor.id, event.name, &json!({"turn": {"userPrompt": "hello"}}));
            // Qwen Code sends this event without a prompt too, so there it cannot be told from a moved one.
            assert!(decoded.events[0].content == "hello" || vendor.id == "qwen-code", "{}", vendor.id);
        }
    }
}

/// Puts `odd` in place of each value of `payload` in turn.
fn with_each_value_replaced(payload: &Value, odd: &Value) -> Vec<Value> {
    let mut variants = vec![odd.clone()];
    for (key, inner) in payload.as_object().into_iter().flatten() {
        for changed in with_each_value_replaced(inner, odd) {
            let mut variant = payload.clone();
            variant[key] = changed;
            variants.push(variant);
        }
    }
    variants
}

#[test]
fn a_value_of_any_type_in_any_place_gives_an_event() {
    for case in documented::cases() {
        for odd in [json!(null), json!(7), json!("x"), json!([[true]]), json!({"": {}})] {
            for payload in with_each_value_replaced(&case.payload, &odd) {
                assert!(!decode_json(&case.agent, &case.event, &payload).events.is_empty(), "{payload}");
            }
        }
    }
}
