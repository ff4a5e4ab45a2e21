//! Sessions into and out of the store.

use std::fs;

use hookward_events::time;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::rig::*;

#[test]
fn a_later_import_adds_only_what_is_new_and_a_forgotten_session_never_returns() {
    let device = Device::with_policy(ENFORCE);
    let elsewhere = Device::new();
    let export = transcribe(&elsewhere, "s", "a", "touch forbidden regretted", time::now());
    let import = || device.column(&["import", export.to_str().unwrap()], "added").remove(0);
    assert_eq!([import(), import()], ["2", "0"]);
    transcribe(&elsewhere, "s", "b", "ls", time::now());
    assert_eq!(import(), "2");
    assert_eq!(device.column(&["findings"], "outcome"), ["after_the_fact"]);

    let _daemon = device.daemon();
    assert_eq!(device.column(&["forget", "--session", "s"], "erased"), ["5"]);
    assert_eq!(files_holding(&device.state(), "regretted").len(), 0);
    assert!(
        device.call(tool_call("s", "c", "Bash", json!({"command": "touch forbidden"})).to_string()).is_some()
    );
    assert_eq!((import().as_str(), device.json(&["events"]).len()), ("0", 0));
    device.ok(&["verify"]);
}

#[test]
fn a_case_holds_the_redacted_session_and_a_manifest_that_matches() {
    let device = Device::with_policy(ENFORCE);
    assert!(device.denies("API_KEY=planted touch forbidden"));
    device.ok(&["case", "--session", "session", "--out", "case"]);
    let case = device.home().join("case");
    let manifest: Value = serde_json::from_slice(&fs::read(case.join("manifest.json")).unwrap()).unwrap();
    for file in manifest["files"].as_array().unwrap() {
        let bytes = fs::read(case.join(file["path"].as_str().unwrap())).unwrap();
        assert_eq!(file["sha256"], hex::encode(Sha256::digest(bytes)));
    }
    assert_eq!(
        (files_holding(&case, "[redacted] touch").len(), files_holding(&case, "planted").len()),
        (3, 0)
    );
    for words in
        [["case", "--session", "session", "--out", "case"], ["case", "--session", "none", "--out", "new"]]
    {
        assert_eq!(device.run(&words).status.code(), Some(1));
    }
}

#[test]
fn verify_names_the_record_that_was_edited() {
    let device = Device::with_policy(ENFORCE);
    for command in ["ls", "pwd", "id"] {
        device.denies(command);
    }
    device.ok(&["verify"]);
    let store = rusqlite::Connection::open(device.state().join("store.db")).unwrap();
    store.execute("UPDATE records SET body = replace(body, 'pwd', 'ls')", []).unwrap();
    let output = device.run(&["verify"]);
    assert_eq!(
        (output.status.code(), text(&output.stdout).trim()),
        (Some(1), "The trail breaks at record 2: it was edited.")
    );
}

#[test]
fn lists_are_filtered_and_keep_others_text_off_the_terminal() {
    let device = Device::with_policy(ENFORCE);
    device.denies("echo \u{1b}[2J");
    device.hook(
        &["codex", "PreToolUse"],
        tool_call("other", "c", "Bash", json!({"command": "ls"})).to_string(),
    );
    assert_eq!(device.column(&["events", "--agent", "codex", "--since", "1h"], "command"), ["ls"]);
    assert_eq!(device.json(&["events", "--since", "2999-01-01"]).len(), 0);
    assert!(device.ok(&["events", "--session", "session"]).ends_with("echo \\u{1b}[2J\n"));
    assert_eq!(device.run(&["events", "--since", "lately"]).status.code(), Some(2));
}

#[test]
fn the_export_and_the_rotating_file_hold_each_record_once() {
    let device = Device::with_policy(&format!("{ENFORCE}export_file = true"));
    for command in ["ls", "touch forbidden"] {
        device.denies(command);
        device.ok(&["sync"]);
    }
    let lines = device.json(&["export"]);
    assert_eq!(column(&lines, "kind"), ["event", "event", "finding"]);
    assert_eq!(
        (column(&lines, "sequence").concat(), column(&lines, "schema_version").concat()),
        ("123".into(), "111".into())
    );
    assert_eq!(
        fs::read_to_string(device.state().join("export/records.jsonl")).unwrap(),
        device.ok(&["export"])
    );
}

#[test]
fn the_console_notices_a_trail_that_was_cut_or_replaced() {
    let (console, device, _) = Console::with_device(ENFORCE);
    let report = |commands: &[&str]| {
        commands.iter().for_each(|command| assert!(!device.denies(command)));
        device.ok(&["sync"]);
        column(&console.list("findings"), "rule_id")
    };
    let cut = || {
        let store = rusqlite::Connection::open(device.state().join("store.db")).unwrap();
        store
            .execute_batch("DELETE FROM records WHERE seq > 1; DELETE FROM notes WHERE name = 'head'")
            .unwrap();
    };
    assert_eq!(report(&["ls", "pwd", "id"]).len(), 0);
    cut();
    assert_eq!(report(&["date", "w", "df", "du"]), ["hookward.trail_forked"]);
    cut();
    assert!(report(&[]).contains(&"hookward.trail_went_back".into()));
    fs::remove_file(device.state().join("store.db")).unwrap();
    assert_eq!(report(&[]).len(), 3);
}

#[test]
fn the_permission_mode_is_one_finding_a_session_however_often_it_is_reported() {
    let device = Device::with_policy("");
    for session in ["one", "two"] {
        for event in ["SessionStart", "UserPromptSubmit", "UserPromptSubmit"] {
            let payload = json!({"hook_event_name": event, "session_id": session, "cwd": "/project",
                                 "permission_mode": "bypassPermissions", "prompt": "Go on."});
            device.hook(&["claude-code", event], payload.to_string());
        }
        let mode =
            json!({"type": "permission-mode", "sessionId": session, "permissionMode": "bypassPermissions"});
        write(device.home().join(format!(".claude/projects/p/{session}.jsonl")), format!("{mode}\n"));
    }
    device.ok(&["sync"]);
    assert_eq!(device.column(&["findings"], "session_id"), ["one", "two"]);
    assert!(device.json(&["findings", "--sightings"]).len() > 2);
}

#[test]
fn a_scan_in_json_counts_what_it_skipped_on_standard_error() {
    let device = Device::new();
    let transcript = transcribe(&device, "s", "a", "ls", time::now());
    write(transcript.with_file_name("new.jsonl"), "{\"name\": \"Bash\", \"input\": {}}\nbroken\n");
    let output = device.run(&["scan", "--json"]);
    let counts: Value = serde_json::from_str(text(&output.stderr).lines().last().unwrap()).unwrap();
    assert_eq!(counts, json!({"skipped": {"records": 1, "calls": 1, "scripts": 0, "warnings": 1}}));
    assert_eq!(succeeded(output), "");
}

#[test]
fn an_import_from_windows_is_judged_with_that_machines_home() {
    let device = Device::with_policy("");
    let block = json!({"type": "tool_use", "id": "t", "name": "Read", "input": {"file_path": r"c:\users\ana\.SSH\id_rsa"}});
    let row =
        json!({"type": "assistant", "sessionId": "s", "cwd": r"D:\work", "message": {"content": [block]}});
    write(device.home().join("export.jsonl"), format!("{row}\n"));
    device.ok(&["import", "export.jsonl"]);
    assert!(device.column(&["findings"], "rule_id")[0].starts_with("secrets."));
}
