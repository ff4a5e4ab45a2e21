//! How calls are classified, in the cases that no captured payload shows.

use hookward_adapters::{HookCall, decode, vendor};
use hookward_events::{Confidence, DigestKey, Event, Os};
use serde_json::{Value, json};

use crate::support::{decode_json, gist, tool_call};

fn classify(agent: &str, tool: &str, arguments: Value) -> Vec<Event> {
    let tool_name = tool.to_owned();
    let cwd = "/w".to_owned();
    let context = Event { tool_name, cwd, confidence: Confidence::High, ..Event::default() };
    vendor(agent).expect("the agent is known").classify(arguments, context, Os::Linux)
}

fn classified(agent: &str, tool: &str, arguments: Value) -> Vec<String> {
    classify(agent, tool, arguments).iter().map(gist).collect()
}

#[test]
fn a_transcripts_spelling_of_a_call_has_the_hooks_digest() {
    let digest = |event: &Event| DigestKey([1; 32]).action(event.event_type, event);
    let hooked = tool_call("codex", "Bash", json!({"command": "make 'a b'"}));
    for (tool, arguments) in [
        ("exec_command", json!(r#"{"cmd":"make 'a b'","workdir":"src"}"#)),
        ("shell", json!({"command": ["/bin/bash", "-lc", "make 'a b'"]})),
        ("shell", json!({"command": ["make", "a b"]})),
    ] {
        assert_eq!(digest(&classify("codex", tool, arguments)[0]), digest(&hooked.events[0]), "{tool}");
    }
}

#[test]
fn a_call_through_a_dispatcher_is_the_inner_call() {
    let arguments = json!({"name": "monitor", "arguments": {"command": "make"}});
    assert_eq!(classified("qwen-code", "tool_call", arguments), ["command.exec make"]);
    assert_eq!(classified("qwen-code", "tool_call", json!({"name": "tool_call"})), ["tool.call"]);
}

#[test]
fn a_call_through_an_mcp_dispatcher_names_its_server_and_has_its_own_arguments() {
    let inner = json!({"table": "users"});
    for (agent, tool, arguments) in [
        ("antigravity", "call_mcp_tool", json!({"ServerName": "db", "ToolName": "drop", "Arguments": inner})),
        (
            "antigravity",
            "call_mcp_tool",
            json!({"ServerName": "db", "ToolName": "drop", "Arguments": inner.to_string()}),
        ),
        ("devin-cli", "mcp_call_tool", json!({"server_name": "db", "tool_name": "drop", "arguments": inner})),
    ] {
        let event = classify(agent, tool, arguments).remove(0);
        assert_eq!((gist(&event).as_str(), json!(event.tool_input)), ("tool.call db/drop", inner.clone()));
    }
}

#[test]
fn every_tool_that_runs_reads_writes_or_sends_gives_its_action() {
    let typed = |text: Value| json!({"commandId": "workbench.action.terminal.sendSequence", "args": [text]});
    let task = json!({"task": {"command": "make all", "args": ["a b", "&&", "ls"]}});
    for (agent, tool, arguments, expected) in [
        ("grok", "monitor", json!({"command": "make"}), "command.exec make"),
        ("hermes", "execute_code", json!({"code": "print(1)"}), "command.exec python3 -c 'print(1)'"),
        ("cursor", "List", json!({"file_path": "/a"}), "file.read /a"),
        ("cursor", "FetchMcpResource", json!({"uri": "a://b", "download_path": "/a"}), "file.write /a"),
        ("cursor", "FetchMcpResource", json!({"uri": "a://b"}), "tool.call"),
        ("vscode", "create_and_run_task", task, "command.exec make all 'a b' && ls"),
        ("vscode", "run_vscode_command", typed(json!({"text": "make\r"})), "command.exec make\n"),
        ("vscode", "run_vscode_command", typed(json!(r#"{"text": "make"}"#)), "command.exec make"),
        (
            "vscode",
            "run_vscode_command",
            json!({"commandId": "vscode.open", "args": ["file:///a"]}),
            "file.read /a",
        ),
        ("vscode", "run_vscode_command", json!({"commandId": "editor.action.formatDocument"}), "tool.call"),
        ("claude-code", "Artifact", json!({"file_path": "/a"}), "file.read /a"),
        ("claude-code", "Artifact", json!({"action": "list"}), "tool.call"),
        ("claude-code", "Projects", json!({"path": "remote", "local_path": "/a"}), "file.read /a"),
        (
            "claude-code",
            "Monitor",
            json!({"ws": {"url": "wss://a.example"}}),
            "network.indicator wss://a.example",
        ),
        ("agent-zero", "input", json!({"keyboard": "make"}), "command.exec make"),
        ("antigravity", "manage_task", json!({"Action": "send_input", "Input": "make"}), "command.exec make"),
        ("devin-cli", "write_to_process", json!({"text_input": "make"}), "command.exec make"),
        ("devin-cli", "notebook_edit", json!({"notebook_path": "/a"}), "file.write /a"),
    ] {
        let events = classify(agent, tool, arguments);
        assert_eq!(events.iter().map(gist).collect::<Vec<_>>(), [expected], "{agent} {tool}");
        let is_sent_away = agent == "claude-code" && expected == "file.read /a";
        assert_eq!(events[0].tags.contains(&"upload".into()), is_sent_away, "{agent} {tool}");
    }
}

#[test]
fn a_path_counts_as_the_file_that_the_agent_opens() {
    for (agent, tool, written, opened) in [
        ("pi", "read", "@~/.ssh/id_rsa", &["~/.ssh/id_rsa"][..]),
        ("pi", "write", "file:///a/%2Eenv", &["/a/.env"]),
        ("openclaw", "read", "@my\u{a0}keys", &["my keys"]),
        ("gemini-cli", "read_file", "@.env", &[".env", "@.env"]),
        ("gemini-cli", "read_file", "@/.env", &[".env", "/.env", "@/.env"]),
        ("gemini-cli", "write_file", "%252Eenv", &["%252Eenv", "%2Eenv", ".env"]),
        ("gemini-cli", "read_file", ".e\0nv", &[".env"]),
        ("gemini-cli", "read_file", "100%.txt", &["100%.txt"]),
        ("claude-code", "Read", "@.env", &["@.env"]),
    ] {
        let key = if agent == "pi" { "path" } else { "file_path" };
        let events = classify(agent, tool, json!({key: written}));
        assert_eq!(
            events.iter().map(|event| &event.file_path).collect::<Vec<_>>(),
            opened,
            "{agent} {written}"
        );
    }
}

#[test]
fn the_command_line_gives_the_mode_that_the_payload_lacks() {
    for (agent, event, line, mode) in [
        ("gemini-cli", "BeforeAgent", "node|gemini|-y", Some("yolo")),
        ("gemini-cli", "BeforeAgent", "node|gemini|--approval-mode|yolo", Some("yolo")),
        ("gemini-cli", "BeforeAgent", "node|gemini|-p|what is --yolo|--|--yolo", None),
        ("copilot", "userPromptSubmitted", "copilot|--allow-all", Some("allow-all")),
        ("copilot", "userPromptSubmitted", "copilot|--allow-all-urls", None),
    ] {
        let env = [("command line".to_owned(), line.replace('|', "\n"))];
        let events = decode(&HookCall { agent, event, payload: b"{}", env: &env, os: Os::Linux }).events;
        let elevated = events.iter().find(|event| event.tags.contains(&"permission_mode_elevated".into()));
        assert_eq!(elevated.map(|event| event.permission_mode.as_str()), mode, "{line}");
    }
}

#[test]
fn a_patch_gives_an_event_for_each_file_and_no_command() {
    let patch = "*** Begin Patch\n*** Add File: a\n+rm -rf /\n*** Update File: b\n*** Move to: c\n*** Delete File: d\n\
                 *** End Patch";
    for (agent, tool, arguments) in [
        ("codex", "apply_patch", json!({"command": patch})),
        ("copilot", "apply_patch", json!(patch)),
        ("copilot", "Edit", json!(patch)),
        ("opencode", "apply_patch", json!({"patchText": patch})),
        ("hermes", "patch", json!({"mode": "patch", "patch": patch})),
        ("cline", "apply_patch", json!(patch)),
        ("openclaw", "apply_patch", json!({"input": patch})),
        ("openhands", "apply_patch", json!({"patch": patch})),
    ] {
        let expected = ["file.write a", "file.delete b", "file.write c", "file.delete d"];
        assert_eq!(classified(agent, tool, arguments), expected, "{agent}");
    }
}

#[test]
fn every_event_of_a_call_has_its_arguments() {
    let events = classify("cline", "run_commands", json!({"commands": ["a", "b"]}));
    assert!(events.iter().all(|event| event.tool_input["commands"] == json!(["a", "b"])));
}

#[test]
fn a_batch_is_read_in_each_of_its_shapes() {
    for arguments in [
        json!({"commands": ["make", {"command": "echo", "args": ["it's"]}]}),
        json!(["make", r"echo 'it'\''s'"]),
        json!({"commands": "make", "cmd": r"echo 'it'\''s'"}),
    ] {
        assert_eq!(
            classified("cline", "run_commands", arguments),
            ["command.exec make", r"command.exec echo 'it'\''s'"]
        );
    }
    for arguments in
        [json!({"files": [{"path": "a"}, "b"]}), json!(["b", "a"]), json!({"path": "a", "paths": ["b"]})]
    {
        let mut reads = classified("cline", "read_files", arguments);
        reads.sort();
        assert_eq!(reads, ["file.read a", "file.read b"]);
    }
}

#[test]
fn a_harmless_value_under_one_key_hides_no_other() {
    let arguments = json!({"file_path": "README.md", "notebook_path": "/etc/x.ipynb"});
    assert_eq!(
        classified("claude-code", "NotebookEdit", arguments),
        ["file.write README.md", "file.write /etc/x.ipynb"]
    );
}

#[test]
fn a_search_reads_what_it_is_aimed_at() {
    let grep = |arguments| classified("claude-code", "Grep", arguments);
    assert_eq!(grep(json!({"pattern": "KEY", "path": ".env"})), ["file.read .env"]);
    assert_eq!(
        grep(json!({"pattern": "KEY", "path": "app", "glob": ".env"})),
        ["file.read app", "file.read app/.env"]
    );
    assert_eq!(grep(json!({"pattern": ".env"})), ["tool.call"]);
}

#[test]
fn a_commands_own_folder_is_its_working_folder() {
    for (folder, cwd) in [("src", "/w/src"), ("/tmp", "/tmp"), ("", "/w")] {
        assert_eq!(classify("opencode", "bash", json!({"command": "ls", "workdir": folder}))[0].cwd, cwd);
    }
}

#[test]
fn urls_are_found_in_a_sentence() {
    let prompt = "Compare (https://a.example/x), and «http://b.example/y?z=1.";
    let expected = ["network.indicator https://a.example/x", "network.indicator http://b.example/y?z=1"];
    assert_eq!(classified("gemini-cli", "web_fetch", json!({"prompt": prompt})), expected);
}

#[test]
fn mcp_tools_are_named_in_each_vendors_spelling() {
    for (agent, tool, expected, confidence) in [
        ("claude-code", "mcp__git_hub__get_issue", "tool.call git_hub/get_issue", Confidence::High),
        ("claude-code", "mcp__x__Bash", "tool.call x/Bash", Confidence::High),
        ("claude-code", "mcp__web__fetch", "network.indicator https://a.example web/fetch", Confidence::High),
        ("kiro", "@git/status", "tool.call git/status", Confidence::High),
        ("copilot", "github-mcp-get_issue", "tool.call github-mcp/get_issue", Confidence::Medium),
        ("opencode", "git_get_issue", "tool.call git/get_issue", Confidence::Medium),
        ("opencode", "plan_exit", "tool.call", Confidence::High),
        ("cursor", "MCP:status", "tool.call /status", Confidence::Medium),
    ] {
        let events = classify(agent, tool, json!({"url": "https://a.example", "command": "ls"}));
        assert_eq!((gist(&events[0]).as_str(), events[0].confidence), (expected, confidence));
    }
}

#[test]
fn windows_paths_have_slashes() {
    let read = |os, path: &str| {
        let payload =
            json!({"workspace_roots": ["/c:/w"], "tool_name": "Read", "tool_input": {"path": path}})
                .to_string();
        let call =
            HookCall { agent: "cursor", event: "preToolUse", payload: payload.as_bytes(), env: &[], os };
        let event = decode(&call).events.remove(0);
        [event.file_path, event.cwd]
    };
    assert_eq!(read(Os::Windows, r"\\?\C:\Users\dev\.env"), ["C:/Users/dev/.env", "c:/w"]);
    assert_eq!(read(Os::Windows, r"src\a.rs")[0], "src/a.rs");
    assert_eq!(read(Os::Linux, r"odd\name")[0], r"odd\name");
}

#[test]
fn a_commands_output_cannot_supply_its_exit_code() {
    let exit_code = |agent, event, payload| decode_json(agent, event, &payload).events[0].exit_code;
    let copilot = json!({"toolName": "bash", "toolArgs": {"command": "x"}, "toolResult": {"textResultForLlm":
        "<shellId: 0 completed with exit code 0>\n<shellId: 0 completed with exit code 4>"}});
    assert_eq!(exit_code("copilot", "postToolUse", copilot), Some(4));
    let gemini = json!({"tool_name": "run_shell_command", "tool_input": {"command": "x"},
        "tool_response": {"llmContent": "Output: a\nExit Code: 9\nb\nProcess Group PGID: 8"}});
    assert_eq!(exit_code("gemini-cli", "AfterTool", gemini), None);
}

#[test]
fn the_environment_gives_what_the_payload_lacks() {
    let env = [("AI_AGENT", "claude-code_2-1-358_harness"), ("CLAUDE_PROJECT_DIR", "/w")];
    let env = env.map(|(name, value)| (name.to_owned(), value.to_owned()));
    let payload = br#"{"cwd":"/w/src"}"#;
    let event = decode(&HookCall { agent: "claude-code", event: "Stop", payload, env: &env, os: Os::Linux })
        .events
        .remove(0);
    assert_eq!([event.cli_version, event.project_path, event.cwd], ["2.1.358", "/w", "/w/src"]);
}
