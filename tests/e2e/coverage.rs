//! Coverage follows the evidence: the hook's file, its calls, and the agent's transcript.

use std::fs;
use std::process::Stdio;

use hookward_events::time;
use serde_json::{Value, json};

use crate::rig::*;

fn hooked() -> Device {
    let device = Device::with_policy(ENFORCE);
    write(device.home().join(".claude/settings.json"), "{}\n");
    device.ok(&["hook", "install", "--agent", "claude-code"]);
    device
}

fn use_hooked(device: &Device, session: &str, id: &str, seen: &str, ran: &str) {
    device.call(tool_call(session, id, "Bash", json!({"command": seen})).to_string());
    transcribe(device, session, id, ran, time::now());
}

#[track_caller]
fn row(device: &Device) -> Value {
    device.ok(&["sync"]);
    let status = device.status();
    status["coverage"].as_array().unwrap().iter().find(|row| row["agent"] == "claude-code").unwrap().clone()
}

#[track_caller]
fn state(device: &Device) -> String {
    row(device)["state"].as_str().unwrap().to_owned()
}

/// As a hook call that does not fit leaves it.
fn lose_a_call(device: &Device) {
    write(device.state().join("spool/full.jsonl"), " ".repeat(17 << 20));
    write(device.state().join("spool/full.lost"), ".");
}

#[test]
fn a_call_that_no_hook_saw_is_judged_and_makes_the_agent_silent_until_a_session_matches() {
    let device = hooked();
    transcribe(&device, "history", "h", "ls", time::now() - time::HOUR);
    assert_eq!(state(&device), "idle");
    use_hooked(&device, "first", "a", "ls", "ls");
    assert_eq!(
        (state(&device).as_str(), device.json(&["events", "--session", "first"]).len()),
        ("active", 2)
    );

    transcribe(&device, "bypassed", "b", "touch forbidden", time::now());
    assert_eq!(state(&device), "silent");
    assert_eq!(device.column(&["findings"], "outcome"), ["after_the_fact"]);
    assert_eq!(device.run(&["hook", "status"]).status.code(), Some(1));
    let settings = device.home().join(".claude/settings.json");
    fs::write(&settings, fs::read(&settings).unwrap()).unwrap();
    assert_eq!(state(&device), "silent", "touching the hook's file clears nothing");

    use_hooked(&device, "later", "c", "ls", "ls");
    assert_eq!(state(&device), "active");
}

#[test]
fn a_deny_that_was_ignored_makes_the_agent_broken() {
    let device = hooked();
    use_hooked(&device, "s", "a", "touch forbidden", "touch forbidden");
    assert_eq!(state(&device), "broken");
    assert_eq!(device.column(&["findings"], "rule_id"), ["test.forbidden", "hookward.deny_ignored"]);
}

#[test]
fn a_call_that_was_rewritten_after_judging_is_a_finding_and_no_silence() {
    let device = hooked();
    use_hooked(&device, "s", "a", "ls", "touch forbidden");
    assert_eq!(state(&device), "active");
    assert_eq!(device.column(&["findings"], "rule_id"), ["test.forbidden", "hookward.call_rewritten"]);
}

#[test]
fn the_daemon_follows_a_transcript_unasked() {
    let device = hooked();
    transcribe(&device, "s", "a", "ls", time::now());
    let _daemon = device.daemon();
    eventually("what was there is read", || device.json(&["events"]).len() == 2);
    transcribe(&device, "s", "b", "pwd", time::now());
    eventually("what was added is read", || device.json(&["events"]).len() == 4);
}

#[test]
fn the_daemon_repairs_a_hook_and_backs_off_when_it_keeps_being_rewritten() {
    let device = hooked();
    let settings = device.home().join(".claude/settings.json");
    let _daemon = device.daemon();
    let is_hooked = || fs::read_to_string(&settings).unwrap().contains("hookward-hook");
    for round in 0..5 {
        fs::write(&settings, format!("{{\"round\": {round}}}\n")).unwrap();
        if round > 0 {
            device.ok(&["sync"]);
        }
        eventually("the hook is back", is_hooked);
    }
    fs::write(&settings, "{}\n").unwrap();
    assert_eq!((state(&device).as_str(), is_hooked()), ("uncovered", false));
    assert!(device.status()["errors"].to_string().contains("keeps rewriting"));
    assert_eq!(device.column(&["findings"], "rule_id"), ["hookward.hook_tampered"; 5]);
}

#[test]
fn a_littered_spool_folder_hides_no_call_and_holds_back_no_alarm() {
    let device = hooked();
    let spool = device.state().join("spool");
    for number in 0..3000 {
        write(spool.join(format!("{number}.jsonl")), if number % 2 == 0 { "" } else { "junk\n" });
        write(spool.join(format!("{number}.other")), "");
    }
    fs::create_dir(spool.join("folder.jsonl")).unwrap();
    nix::unistd::mkfifo(&spool.join("pipe.jsonl"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    fs::remove_file(spool.join("0.jsonl")).unwrap();
    assert!(device.denies("touch forbidden"));
    transcribe(&device, "bypassed", "b", "ls", time::now());

    assert_eq!(device.column(&["findings"], "outcome"), ["blocked"]);
    assert_eq!(state(&device), "silent");
    assert_eq!(device.status()["lost"], 1500);
    assert_eq!(fs::read_dir(spool).unwrap().count(), 3000 + 2, "only what is no spool is left");
}

#[test]
fn no_loss_and_no_missing_file_ends_an_alarm() {
    for alarm in ["silent", "broken"] {
        let device = hooked();
        if alarm == "broken" {
            use_hooked(&device, "s", "a", "touch forbidden", "touch forbidden");
        }
        let transcript = transcribe(&device, "s", "b", "ls", time::now());
        assert_eq!(state(&device), alarm);
        let changes: [(&str, &dyn Fn()); 6] = [
            ("junk", &|| write(device.state().join("spool/own.jsonl"), "x\n")),
            ("a full spool", &|| lose_a_call(&device)),
            ("an unreadable call", &|| drop(device.call("x"))),
            ("a deleted transcript", &|| fs::remove_file(&transcript).unwrap()),
            ("a new store", &|| fs::remove_file(device.state().join("store.db")).unwrap()),
            ("a new install", &|| {
                for command in ["uninstall", "install"] {
                    device.ok(&["hook", command, "--agent", "claude-code"]);
                }
            }),
        ];
        for (name, change) in changes {
            change();
            assert_eq!(state(&device), alarm, "after {name}");
        }
    }
}

#[test]
fn a_call_is_excused_only_by_a_real_loss_or_a_missing_hook_and_a_loss_is_no_health() {
    let device = hooked();
    assert_eq!(state(&device), "idle");
    device.ok(&["hook", "uninstall", "--agent", "claude-code"]);
    transcribe(&device, "unhooked", "a", "ls", time::now() - 1);
    std::thread::sleep(std::time::Duration::from_millis(50));
    device.ok(&["hook", "install", "--agent", "claude-code"]);
    assert_eq!(state(&device), "idle");

    transcribe(&device, "lost", "b", "ls", time::now());
    lose_a_call(&device);
    let after_loss = row(&device);
    assert_eq!(after_loss["state"], "unverified");
    assert!(after_loss["problems"].to_string().contains("were lost"));

    // A loss also covers the moment after it.
    std::thread::sleep(std::time::Duration::from_secs(1));
    transcribe(&device, "bypassed", "c", "ls", time::now());
    write(device.state().join("spool/own.lost"), "...");
    let settings = device.home().join(".claude/settings.json");
    fs::write(&settings, fs::read(&settings).unwrap()).unwrap();
    assert_eq!(state(&device), "silent");
}

#[test]
fn a_hook_call_that_comes_late_ends_the_silence_of_its_call() {
    let device = hooked();
    transcribe(&device, "s", "a", "ls", time::now());
    assert_eq!(state(&device), "silent");
    device.call(tool_call("s", "a", "Bash", json!({"command": "ls"})).to_string());
    assert_eq!(state(&device), "active");
}

#[test]
fn a_hook_call_tells_of_a_moved_folder_by_its_variables_or_its_transcript() {
    for way in ["variable", "payload"] {
        let device = hooked();
        let moved = device.home().join("work");
        transcribe(&device, "s", "a", "echo moved", time::now());
        fs::create_dir(&moved).unwrap();
        fs::rename(device.home().join(".claude/projects"), moved.join("projects")).unwrap();
        let mut payload = tool_call("s", "a", "Bash", json!({"command": "echo moved"}));
        let mut hook = device.command(HOOK, &["claude-code", "PreToolUse"]);
        if way == "variable" {
            hook.env("CLAUDE_CONFIG_DIR", &moved);
        } else {
            payload["transcript_path"] = json!(moved.join("projects/-project/s.jsonl"));
        }
        feed(hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap(), payload.to_string());
        assert_eq!(device.json(&["events", "--sightings"]).len(), 1);

        let row = row(&device);
        assert_eq!(device.json(&["events", "--sightings"]).len(), 3, "{way}");
        assert!(
            row["state"] == "uncovered" && row["reason"].to_string().contains("CLAUDE_CONFIG_DIR"),
            "{row}"
        );
        fs::remove_dir_all(moved).unwrap();
        assert_eq!(state(&device), "active");
    }
}

#[test]
fn a_flood_of_files_and_a_locked_database_are_problems_and_the_rest_is_read() {
    let device = hooked();
    let transcript = transcribe(&device, "s", "a", "ls", time::now());
    // Long paths reach the limit with few files.
    let deep = transcript.with_file_name(vec!["x".repeat(250); 5].join("/"));
    let old = std::time::SystemTime::now() - std::time::Duration::from_secs(60);
    for number in 0..4500 {
        let path = deep.join(format!("{number:0>240}.jsonl"));
        write(&path, "\n");
        fs::File::open(path).unwrap().set_modified(old).unwrap();
    }
    write(device.home().join(".hermes/state.db"), "");
    let database = rusqlite::Connection::open(device.home().join(".hermes/state.db")).unwrap();
    database.execute_batch("CREATE TABLE messages (id); BEGIN EXCLUSIVE").unwrap();

    let row = row(&device);
    assert!(row["state"] == "silent" && row["problems"].to_string().contains("more files"), "{row}");
    assert!(device.ok(&["status"]).contains("problem: Transcript state.db: database is locked."));
}
