//! Coverage follows the evidence: the hook's file, its calls, and the agent's transcript.

use std::fs;

use hookward_events::time;
use serde_json::json;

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
fn state(device: &Device) -> String {
    device.ok(&["sync"]);
    let status = device.status();
    let mut rows = status["coverage"].as_array().unwrap().iter().filter(|row| row["agent"] == "claude-code");
    rows.next().unwrap()["state"].as_str().unwrap().to_owned()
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
