//! `scan` judges what a transcript holds, once, or says what it skipped.

use std::fs;

use clap::Parser;
use hookward_cli::history::ScanArgs;
use serde_json::{Value, json};

use super::support::{CAPTURED, Home, SESSION, call, fixture};

const ROLLOUT: &str = ".codex/sessions/2026/07/01/rollout.jsonl";

#[derive(Parser)]
struct Line {
    #[command(flatten)]
    scan: ScanArgs,
}

/// By the built-in catalog.
fn scan(home: &Home, words: &[&str]) -> String {
    let policy = Home::empty();
    policy.write("policy.toml", "");
    let folders = ["--path", home.path().to_str().unwrap(), "--policy", policy.path().to_str().unwrap()];
    let line = Line::parse_from([&["scan"], &folders[..], words].concat());
    let mut out = Vec::new();
    line.scan.write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn column(home: &Home, emit: &str, field: &str) -> Vec<String> {
    let objects = scan(home, &["--json", "--emit", emit]);
    let objects = objects.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    objects.filter_map(|object| Some(object[field].as_str()?.to_owned())).collect()
}

fn commands(home: &Home) -> Vec<String> {
    column(home, "events", "command")
}

fn lines(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

fn home_with(name: &str, text: String) -> Home {
    let home = Home::empty();
    home.write(name, text);
    home
}

fn rollout(folder: &str, items: &[Value]) -> String {
    let row = |kind, payload: &Value| json!({"timestamp": "2026-07-01T10:00:00.000Z", "type": kind, "payload": payload});
    let kind = |item: &Value| if item["type"] == "item_completed" { "event_msg" } else { "response_item" };
    let header = row("session_meta", &json!({"id": "thread", "cwd": folder}));
    lines(&[vec![header], items.iter().map(|item| row(kind(item), item)).collect()].concat())
}

fn script(id: &str, source: &str) -> Value {
    json!({"type": "custom_tool_call", "name": "exec", "call_id": id, "input": source})
}

fn words(command: &[&str]) -> Value {
    let arguments = json!({"command": command}).to_string();
    json!({"type": "function_call", "name": "shell", "call_id": command.concat(), "arguments": arguments})
}

#[test]
fn a_subagents_calls_in_progress_rows_count_once_with_or_without_its_own_file() {
    let own_row: Value = serde_json::from_str(&call("echo inner")).unwrap();
    let answer =
        json!({"type": "tool_result", "tool_use_id": "t10", "content": "Exit code 3", "is_error": true});
    let progress =
        |data| json!({"type": "progress", "sessionId": "s1", "cwd": "/home/dev/project", "data": data});
    let step = |row| {
        progress(
            json!({"type": "agent_progress", "agentId": "a1", "message": row, "normalizedMessages": [own_row]}),
        )
    };
    let rows = [
        step(own_row.clone()),
        progress(json!({"type": "hook_progress", "command": "some hook"})),
        step(json!({"type": "user", "message": {"content": [answer]}})),
    ];
    let home = home_with(SESSION, call("ls") + &lines(&rows));
    assert_eq!(commands(&home), ["ls", "echo inner"]);
    assert_eq!(column(&home, "events", "sub_agent"), ["a1", "a1"]);
    assert!(scan(&home, &[]).ends_with("No findings.\n"));
    home.write(".claude/projects/p/s1/subagents/agent-a1.jsonl", call("echo inner"));
    assert_eq!(commands(&home), ["ls", "echo inner"]);
}

#[test]
fn each_call_of_a_script_is_judged_and_a_script_that_cannot_be_read_is_reported() {
    let patch = r#"await tools.apply_patch("*** Begin Patch\n*** Delete File: gone.txt\n*** End Patch")"#;
    let several = format!(
        "await Promise.all(['ls', 'cat ~/.ssh/id_rsa'].map(command => tools.shell_command({{command}}))); {patch}"
    );
    let home = home_with(ROLLOUT, rollout("/home/dev/p", &[script("a", &several)]));
    assert_eq!(commands(&home), ["ls", "cat ~/.ssh/id_rsa"]);
    assert_eq!(column(&home, "events", "file_path"), ["gone.txt"]);
    assert_eq!(column(&home, "findings", "subject"), ["cat ~/.ssh/id_rsa"]);

    home.write(
        ROLLOUT,
        rollout("/home/dev/p", &[script("a", "await tools.shell_command({command: load('x')})")]),
    );
    let shown = scan(&home, &[]);
    assert!(shown.contains("1 script not read in full") && !shown.contains("No findings"), "{shown}");
}

#[test]
fn a_scripts_call_counts_once_whether_its_item_comes_early_late_or_never() {
    let item = |command: &str| {
        let item = json!({"type": "CommandExecution", "id": format!("exec-{command}"), "command": ["bash", "-lc", command], "exit_code": 0});
        json!({"type": "item_completed", "item": item})
    };
    let source = "await tools.exec_command({cmd: 'early'}); await tools.exec_command({cmd: 'late'}); await tools.exec_command({cmd: 'refused'})";
    let output = json!({"type": "custom_tool_call_output", "call_id": "a", "output": "Script failed"});
    let cut_off = script("b", "await tools.exec_command({cmd: 'last'})");
    let text = rollout("/w", &[script("a", source), item("early"), output, item("late"), cut_off]);
    let home = home_with(ROLLOUT, text.replace(r#"{"timestamp""#, r#"{"ordinal":1,"timestamp""#));
    assert_eq!(commands(&home), ["early", "late", "refused", "last"]);
}

#[test]
fn a_rollout_with_no_wrapper_is_read_wherever_it_lies() {
    let context = "<environment_context>\n  <cwd>/Users/ana/app</cwd>\n</environment_context>";
    let output = json!({"output": "\"exit_code\":0", "metadata": {"exit_code": 2}}).to_string();
    let rows = [
        json!({"id": "old", "timestamp": "2025-08-20T13:20:47.060Z", "instructions": null}),
        json!({"record_type": "state"}),
        json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": context}]}),
        words(&["cat", "/Users/ana/.ssh/id_rsa"]),
        json!({"type": "function_call_output", "call_id": "cat/Users/ana/.ssh/id_rsa", "output": output}),
        words(&["apply_patch", "*** Begin Patch\n*** Delete File: gone.txt\n*** End Patch"]),
    ];
    let document = json!({"session": rows[0], "items": rows[2..]}).to_string();
    for (name, text) in
        [(ROLLOUT, lines(&rows)), ("copy.jsonl", lines(&rows)), (".codex/sessions/rollout.json", document)]
    {
        let home = home_with(name, text);
        assert_eq!(column(&home, "findings", "session_id"), ["old"], "{name}");
        assert_eq!(column(&home, "findings", "timestamp"), ["2025-08-20T13:20:47.060Z"], "{name}");
        assert_eq!(column(&home, "events", "file_path"), ["gone.txt"], "{name}");
        assert!(scan(&home, &["--json", "--emit", "events"]).contains(r#""exit_code":2"#), "{name}");
    }
}

#[test]
fn a_list_of_words_from_windows_is_judged_as_it_ran_there() {
    let read_key = r"Get-Content 'C:\Users\ana\.ssh\id_rsa'";
    for folder in [r"D:\work\app", r"\\server\share\app", r"\\?\D:\work", r"C:\Users\ana\app"] {
        for (command, line) in [
            (&["pwsh.exe", "-Command", read_key][..], read_key),
            (
                &[r"C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe", "-NoProfile", "-c", read_key],
                read_key,
            ),
            (
                &["cmd.exe", "/c", r"type C:\Users\ana\.ssh\id_rsa"],
                r"cmd.exe /c 'type C:\Users\ana\.ssh\id_rsa'",
            ),
            (&["bash", "-lc", "cat '/x' ~/.ssh/id_rsa"], "bash -lc 'cat ''/x'' ~/.ssh/id_rsa'"),
        ] {
            let home = home_with(ROLLOUT, rollout(folder, &[words(command)]));
            assert_eq!(column(&home, "findings", "subject"), [line], "{folder}");
            assert!(column(&home, "findings", "rule_id")[0].starts_with("secrets."), "{folder} {line}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_linked_project_is_read_and_a_broken_link_is_reported() {
    let elsewhere = home_with("s1.jsonl", call("ls"));
    let home = home_with(".claude/projects/other/s2.jsonl", call("pwd").replace("s1", "s2"));
    let link = home.path().join(".claude/projects/p");
    std::os::unix::fs::symlink(elsewhere.path(), &link).unwrap();
    assert_eq!((commands(&home), home.found().len()), (vec!["pwd".into(), "ls".into()], 2));
    drop(elsewhere);
    assert!(scan(&home, &[]).contains("1 warning above"));
}

#[test]
fn a_copy_under_another_session_counts_once_and_a_like_call_elsewhere_counts_again() {
    let original = call("ls").replace("\"t2\"", "\"toolu_0123456789abcdefghijk\"");
    let home = home_with(SESSION, original.clone());
    home.write(".claude/projects/p/s2.jsonl", original.replace("s1", "s2"));
    assert_eq!(commands(&home), ["ls"]);
    for session in ["s3", "s4"] {
        home.write(&format!(".claude/projects/p/{session}.jsonl"), call("ls").replace("s1", session));
    }
    assert_eq!(commands(&home), ["ls"; 3]);

    let cursor = Home::of("cursor", "written");
    let before = commands(&cursor);
    let path = cursor.found().remove(0).path;
    fs::copy(&path, path.with_file_name("z-copy.jsonl")).unwrap();
    assert_eq!(commands(&cursor), before);
}

#[test]
fn what_a_fork_copied_counts_in_its_parent_or_else_in_the_fork() {
    let mut forks = 0;
    // Today's Codex refers to the parent, and copies nothing.
    for agent in CAPTURED.into_iter().filter(|&agent| fixture(agent, "forked").is_dir() && agent != "codex") {
        let parent = Home::of(agent, "awkward");
        let fork = Home::of(agent, "forked");
        let expected = commands(&parent);
        let sessions = column(&parent, "findings", "session_id");
        assert_eq!(commands(&fork), expected, "{agent}, the fork alone");
        if fork.databases.is_empty() {
            fs::rename(parent.path(), fork.path().join("z-parent")).unwrap();
            assert_eq!(commands(&fork), expected, "{agent}, with its parent");
            assert!(column(&fork, "findings", "session_id").starts_with(&sessions), "{agent}");
        }
        forks += 1;
    }
    assert!(forks > 2);
    assert_eq!(commands(&Home::of("codex", "written"))[0], "echo copied");
}

#[test]
fn the_permission_mode_is_one_finding_a_session_and_one_line_in_the_summary() {
    let home = Home::empty();
    for session in ["s1", "s2"] {
        let mode = |mode| json!({"type": "permission-mode", "sessionId": session, "permissionMode": mode});
        let rows =
            lines(&["bypassPermissions", "dontAsk", "auto", "acceptEdits", "bypassPermissions"].map(mode));
        home.write(&format!(".claude/projects/p/{session}.jsonl"), rows);
    }
    assert_eq!(column(&home, "findings", "session_id"), ["s1", "s2"]);
    let shown = scan(&home, &[]);
    assert!(shown.starts_with("\nRead 2 files") && shown.contains(" 2  tamper.permission_mode: "), "{shown}");
}

#[test]
fn a_call_of_an_unknown_shape_is_counted_and_never_gives_a_plain_no_findings() {
    let assistant = |block| json!({"type": "assistant", "sessionId": "s1", "message": {"content": [{"type": "text", "text": "Now."}, block]}});
    for unknown in [
        json!({"type": "from-the-future", "step": {"name": "Bash", "input": {"line": "ls"}}}),
        json!({"type": "progress", "data": {"type": "new_progress", "steps": [{"command": "ls"}]}}),
        assistant(json!({"type": "shell_call", "line": "ls"})),
        assistant(json!({"type": "tool_use", "id": "x", "name": "Bash", "input": {"line": "ls"}})),
        assistant(json!({"type": "tool_use", "id": "x", "name": "NewShell", "input": {"command": "ls -l"}})),
    ] {
        let shown = scan(&home_with(SESSION, call("ls") + &lines(std::slice::from_ref(&unknown))), &[]);
        assert!(shown.contains("1 call skipped") && !shown.contains("No findings"), "{unknown}: {shown}");
    }
    let in_codex = rollout("/w", &[json!({"type": "shell_call", "action": {"commands": ["ls"]}})]);
    assert!(scan(&home_with(ROLLOUT, in_codex), &[]).contains("1 call skipped"));
    for nothing in ["{\"a\": 1}\n", "{\"type\": \"summary\"}\n"] {
        assert!(scan(&home_with(SESSION, nothing.into()), &[]).contains("Nothing was judged"));
    }
}

#[test]
fn nothing_in_a_real_session_is_taken_for_a_skipped_call() {
    for agent in CAPTURED {
        let shown = scan(&Home::of(agent, "captured"), &[]);
        assert!(!shown.contains("skipped"), "{agent}: {shown}");
    }
}
