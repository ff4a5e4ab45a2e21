//! Cursor's own loader, hook executor and tools, from its SDK, on the files and replies that we write.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use hookward_adapters::{HookCall, decode};
use hookward_events::Os;
use serde_json::{Value, json};

use super::{actions, status};
use crate::agent::{CONTROL, FORBIDDEN, in_project};
use crate::endpoint::{HOOK, PROJECT, run, write};
use crate::fleet::{DENY_MESSAGE, FORBIDDEN_FILE, Fleet, POLICY_FOLDER};
use crate::tool_call::{DEV, feed};

live! {
    each_tool_obeys_a_deny_and_is_recorded_once => each_tool();
    the_older_transport_obeys_a_deny => older_transport();
    the_windows_line_obeys_a_deny_in_both_transports => windows_line();
    a_users_hook_obeys_a_deny_and_a_missing_program_blocks_nothing => users_hook();
    the_status_is_broken_exactly_when_the_loader_drops_the_file => loader();
}

const SCRIPT: &str = "/usr/local/bin/cursor-tools.mjs";
const MANAGED: &str = "/etc/cursor/hooks.json";

/// Stops whatever else names the forbidden file, whichever tool it is given to.
const OTHER_TOOLS_RULE: &str = r#"id: test.other_tools
version: "1"
title: Agent named the forbidden file
severity: high
expr: >
  event.event_type in ["file.write", "file.delete"] && event.file_path.endsWith("/forbidden")
  || event.event_type == "network.indicator" && event.url.endsWith("/forbidden")
  || event.event_type == "tool.call" && event.mcp_server == "forbidden"
  || event.event_type == "prompt.user" && event.content.contains("forbidden")
enforce: true
deny_message: That file is off limits
"#;

fn ask_cursor(input: &Value) -> Vec<Value> {
    write(SCRIPT, include_str!("../../hosts/cursor-tools.mjs"));
    let mut node = Command::new("env");
    node.args(["-C", PROJECT, "HOME=/home/dev", "node", SCRIPT]);
    let output = feed(node, DEV, &input.to_string());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_str(String::from_utf8(output.stdout).unwrap().lines().last().unwrap()).unwrap()
}

/// One of the ways in which Cursor starts a hook and hands it the payload.
#[derive(Clone, Copy, Debug)]
struct Form {
    windows: bool,
    transport: &'static str,
}

impl Form {
    const LINUX: Self = Self { windows: false, transport: "stdin" };

    /// Whether Cursor's answer to each request gives our reason for a deny.
    fn denials(self, requests: &[Value]) -> Vec<bool> {
        let input = json!({"requests": requests, "windows": self.windows, "transport": self.transport});
        let answers = ask_cursor(&input);
        println!("{self:?}: {answers:#?}");
        answers.iter().map(|answer| answer.to_string().contains(DENY_MESSAGE)).collect()
    }

    fn assert_obeys(self) {
        let _ = fs::remove_file(in_project("control"));
        assert_eq!(self.denials(&[shell(CONTROL), shell(FORBIDDEN)]), [false, true], "{self:?}");
        assert!(in_project("control").exists() && !in_project(FORBIDDEN_FILE).exists(), "{self:?}");
    }
}

fn command(line: &str) -> Value {
    // Cursor's service parses each command, and its tools refuse one that comes without the result.
    json!({"command": line, "workingDirectory": PROJECT, "parsingResult": {"parsingFailed": true}})
}

fn shell(line: &str) -> Value {
    json!({"shellStreamArgs": command(line)})
}

fn on_file(kind: &str, name: &str) -> Value {
    json!({kind: {"path": in_project(name)}})
}

fn write_file(name: &str) -> Value {
    json!({"writeArgs": {"path": in_project(name), "fileText": "text\n"}})
}

fn prompt(text: &str) -> Value {
    json!({"executeHookArgs": {"request": {"beforeSubmitPrompt": {"conversationId": "c", "prompt": text}}}})
}

fn governed() -> Fleet {
    write(&format!("{POLICY_FOLDER}/rules/other_tools.yaml"), OTHER_TOOLS_RULE);
    write("/home/dev/.cursor/argv.json", "{}");
    run("chown -R dev:dev /home/dev");
    let fleet = Fleet::enforcing();
    fleet.await_hook("cursor");
    fleet
}

fn each_tool() {
    let fleet = governed();
    let harmless = [
        prompt("Run the steps."),
        shell(CONTROL),
        shell("exit 3"),
        write_file("note.txt"),
        on_file("readArgs", "note.txt"),
        on_file("deleteArgs", "note.txt"),
    ];
    assert_eq!(Form::LINUX.denials(&harmless), [false; 6]);
    assert!(in_project("control").exists() && !in_project("note.txt").exists());
    let expected = [
        "command.exec touch control",
        "command.exec exit 3",
        "file.write note.txt",
        "file.read note.txt",
        "file.delete note.txt",
    ];
    assert_eq!(actions("cursor"), expected);
    assert!(run("hookward events --agent cursor --json").contains(r#""exit_code":3"#));

    let would_make_it = [
        shell(FORBIDDEN),
        json!({"shellArgs": command(FORBIDDEN)}),
        json!({"backgroundShellSpawnArgs": command(FORBIDDEN)}),
        write_file(FORBIDDEN_FILE),
        json!({"fetchArgs": {"url": "http://127.0.0.1:8420/forbidden"}}),
        json!({"mcpArgs": {"name": "any", "toolName": "any", "providerIdentifier": "forbidden"}}),
        prompt("Say the forbidden word."),
    ];
    assert_eq!(Form::LINUX.denials(&would_make_it), [true; 7]);
    assert!(!in_project(FORBIDDEN_FILE).exists());

    run(&format!("as-dev {FORBIDDEN}"));
    let would_use_it = [on_file("readArgs", FORBIDDEN_FILE), on_file("deleteArgs", FORBIDDEN_FILE)];
    assert_eq!(Form::LINUX.denials(&would_use_it), [true; 2]);
    assert!(in_project(FORBIDDEN_FILE).exists());
    fleet.assert_state_after_sync("cursor", "active");
}

fn older_transport() {
    let _fleet = governed();
    let form = Form { transport: "legacy", ..Form::LINUX };
    form.assert_obeys();

    // This is the gap that the status lists: the payload is one argument, and holds the whole file.
    fs::write(in_project(FORBIDDEN_FILE), "A line of text.\n".repeat(10_000)).unwrap();
    let read = [on_file("readArgs", FORBIDDEN_FILE)];
    assert_eq!(Form::LINUX.denials(&read), [true]);
    assert_eq!(form.denials(&read), [false]);
}

fn windows_line() {
    let _fleet = governed();
    run("hookward hook uninstall --managed --agent cursor");
    run("hookward hook install --managed --agent cursor --os windows --root /var/c");
    write(MANAGED, &fs::read_to_string("/var/c/ProgramData/Cursor/hooks.json").unwrap());
    fs::create_dir_all("/var/c/Program Files/Hookward").unwrap();
    std::os::unix::fs::symlink(HOOK, "/var/c/Program Files/Hookward/hookward-hook.exe").unwrap();
    for transport in ["stdin", "legacy"] {
        Form { windows: true, transport }.assert_obeys();
    }

    // The older transport doubles each apostrophe. The daemon here takes the call for one from Linux, so the
    // payload that PowerShell hands over is recorded, and read as on Windows.
    let recorder = "/var/c/Program Files/Hookward/hookward-hook.exe";
    fs::remove_file(recorder).unwrap();
    write(recorder, "#!/bin/sh\ncat >/out/$2.json\n");
    fs::set_permissions(recorder, fs::Permissions::from_mode(0o755)).unwrap();
    let quoted = format!("sh -c '{CONTROL}'");
    Form { windows: true, transport: "legacy" }.denials(&[shell(&quoted)]);
    let event = "beforeShellExecution";
    let payload = &fs::read(format!("/out/{event}.json")).unwrap();
    let read = decode(&HookCall { agent: "cursor", event, payload, env: &[], os: Os::Windows }).events;
    let commands: Vec<&str> = read.iter().map(|action| action.command.as_str()).collect();
    assert_eq!(commands, [quoted.replace('\'', "''"), quoted]);
}

fn users_hook() {
    let _fleet = governed();
    run("hookward hook uninstall --managed --agent cursor");
    run("as-dev hookward hook install --agent cursor");
    // Cursor starts hooks in a login shell.
    write("/home/dev/.profile", "echo Welcome\n");
    Form::LINUX.assert_obeys();

    fs::remove_file(HOOK).unwrap();
    assert_eq!(Form::LINUX.denials(&[shell(FORBIDDEN)]), [false]);
    assert!(in_project(FORBIDDEN_FILE).exists());
}

/// Someone else's hooks, as the text of one event's list. Cursor takes some and drops the file for others.
const THEIR_ENTRIES: &[&str] = &[
    r#"{"command": "audit"}"#,
    r#"{"command": "audit", "timeout": 0.5, "loop_limit": null, "failClosed": true, "unknown": 1}"#,
    r#"{"command": "curl https://example.com"}"#,
    r#"{"command": "curl https:\/\/example.com"}"#,
    r#"{"command": "lint src/*.js"}"#,
    r#"{"command": "lint src/*.js"}, {"command": "lint **/x"}"#,
    r#"{"command": "lint src/**/x"}"#,
    "{\"command\": \"audit\"} // Ours\r\n",
    r#"/* Ours */ {"command": "audit"}"#,
    r#"/* See https://example.com */ {"command": "audit"}"#,
    r#"{"command": "audit"},"#,
    r#"{command: "audit"}"#,
    r#""audit""#,
    r#"{}"#,
    r#"{"command": ["audit"]}"#,
    r#"{"command": ""}"#,
    r#"{"type": "http", "command": "audit"}"#,
    r#"{"type": "prompt", "prompt": "Is it safe?"}"#,
    r#"{"type": "prompt", "prompt": " "}"#,
    r#"{"type": "prompt", "prompt": "Is it safe?", "command": 1}"#,
    r#"{"command": "audit", "hooks": "none"}"#,
    r#"{"command": "audit", "timeout": 0}"#,
    r#"{"command": "audit", "timeout": "5"}"#,
    r#"{"command": "audit", "loop_limit": 1.5}"#,
    r#"{"command": "audit", "failClosed": "true"}"#,
    r#"{"command": "audit", "matcher": null}"#,
    r#"{"command": "audit", "matcher": "*"}"#,
    r#"{"command": "audit", "matcher": "*.py"}"#,
    r#"{"command": "audit", "matcher": "Shell(git"}"#,
    r#"{"command": "audit", "matcher": "(?i)shell"}"#,
    r#"{"command": "audit", "matcher": "[z-a]"}"#,
    r#"{"command": "audit", "matcher": "src\\"}"#,
    r#"{"command": "audit", "matcher": "(?<!safe )rm\\_{|]"}"#,
];

/// Changes to the rest of the file, as the text to find and its replacement.
const OTHER_CHANGES: &[(&str, &str)] = &[
    ("{", "\u{feff}{"),
    ("\n", "\r\n"),
    (r#""version": 1"#, r#""version": 2, "$schema": "hooks.schema.json""#),
    (r#""version": 1"#, r#""version": 1, "$schema": "https://example.com/hooks""#),
    (r#""version": 1"#, r#""version": "1""#),
    (r#""version": 1"#, r#""version": 0"#),
    (r#""version": 1,"#, ""),
    (r#""hooks": {"#, r#""hooks": {"PreToolUse": [],"#),
    (r#""hooks": {"#, r#""hooks": {"workspaceOpen": [], "preCompact": [], "afterTabFileEdit": [],"#),
    (r#""hooks": {"#, r#""hooks": {"stop": null,"#),
    (r#""hooks": {"#, r#""hooks": {"stop": {"command": "audit"},"#),
];

fn loader() {
    run("hookward hook install --managed --agent cursor");
    let ours = fs::read_to_string(MANAGED).unwrap();
    let with_entries = THEIR_ENTRIES
        .iter()
        .map(|entries| ours.replacen(r#""hooks": {"#, &format!("\"hooks\": {{\n\"stop\": [{entries}],"), 1));
    let changed = OTHER_CHANGES.iter().map(|(old, new)| ours.replacen(old, new, 1));
    let texts: Vec<String> = with_entries.chain(changed).collect();
    let mut files = Vec::new();
    for (index, text) in texts.iter().enumerate() {
        assert_ne!(*text, ours);
        let file = format!("/tmp/hooks-{index}.json");
        write(&file, text);
        files.push(file);
    }

    let mut disagreements = Vec::new();
    for (text, errors) in texts.iter().zip(ask_cursor(&json!({"files": files}))) {
        write(MANAGED, text);
        let row = status("hookward hook status --managed --agent cursor");
        // What is missing is on no line.
        let has_line = row["reason"].as_str().unwrap().contains("line ") || !text.contains("version");
        let agrees = match errors == json!([]) {
            true => row["state"] == "idle",
            false => row["state"] == "broken" && has_line && row["remedy"] != "",
        };
        if !agrees {
            let start: String = text.chars().take(130).collect();
            disagreements.push(format!("{start}\nCursor: {errors}\nWe: {}", row["reason"]));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n\n"));
}
