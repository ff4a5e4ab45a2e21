//! A deny depends on nothing else: not on the daemon, the store or the policy folder.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::rig::*;

fn with_sequence() -> Device {
    let device = Device::with_policy(ENFORCE);
    write(device.state().join("policy/rules/sequence.yaml"), include_str!("sequence.yaml"));
    device
}

#[test]
fn a_late_daemon_is_still_heard_when_the_fallback_has_no_answer() {
    let device = Device::with_policy(ENFORCE);
    let alone = relay_alone();
    let daemon = device.daemon();
    daemon.signal(Signal::SIGSTOP);
    let hook = device.start_hook(alone.path().join("hookward-hook"), &["claude-code", "PreToolUse"]);
    std::thread::scope(|scope| {
        let reply = scope.spawn(|| denial(feed(hook, shell_call("touch forbidden").to_string())));
        // The daemon has a second to itself.
        std::thread::sleep(std::time::Duration::from_millis(1300));
        daemon.signal(Signal::SIGCONT);
        assert!(reply.join().unwrap().unwrap().contains("off limits"));
    });
}

#[test]
fn a_call_that_both_the_stalled_daemon_and_the_fallback_judge_is_one_call() {
    let device = Device::with_policy(ENFORCE);
    let daemon = device.daemon();
    daemon.signal(Signal::SIGSTOP);
    assert!(device.denies("touch forbidden") && !device.denies("ls"));
    assert_eq!(device.spooled(), 1);
    daemon.signal(Signal::SIGCONT);
    assert_eq!(device.column(&["events"], "command"), ["touch forbidden", "ls"]);
    assert_eq!((device.column(&["findings"], "outcome"), device.spooled()), (vec!["blocked".to_owned()], 0));
}

#[test]
fn with_nobody_to_judge_a_call_gets_on_error_and_later_a_finding() {
    for (on_error, denied) in [("deny", true), ("pass", false)] {
        let device = Device::with_policy(&format!("{ENFORCE}on_error = '{on_error}'"));
        device.ok(&["sync"]);
        let alone = relay_alone();
        let run = |event| {
            denial(feed(device.start_hook(alone.path().join("hookward-hook"), &["claude-code", event]), "{}"))
        };
        assert_eq!((run("PreToolUse").is_some(), run("Stop")), (denied, None));
        assert_eq!(device.column(&["findings"], "rule_id"), ["hookward.unjudged"; 2]);
    }
}

#[test]
fn a_broken_policy_folder_leaves_the_last_good_one_in_force() {
    let device = Device::with_policy(ENFORCE);
    device.ok(&["sync"]);
    write(device.state().join("policy/rules/forbidden.yaml"), "id: [");
    assert!(device.denies("touch forbidden"));
    assert!(device.status()["errors"].to_string().contains("forbidden.yaml"));
}

#[test]
fn the_daemon_picks_up_a_change_to_the_policy_folder() {
    let device = Device::with_policy("builtin_rules = false");
    let _daemon = device.daemon();
    assert!(!device.denies("touch forbidden"));
    write(device.state().join("policy/policy.toml"), ENFORCE);
    eventually("the change applies", || device.denies("touch forbidden"));
}

#[test]
fn a_damaged_store_is_set_aside_and_calls_are_recorded_in_a_new_one() {
    let device = Device::with_policy(ENFORCE);
    write(device.state().join("store.db"), "what a bad disk left of the store, with no header");
    let _daemon = device.daemon();
    assert!(device.denies("touch forbidden"));
    assert_eq!(
        (device.json(&["findings"]).len(), files_holding(&device.state(), "a bad disk").len()),
        (1, 1)
    );
}

#[test]
fn a_store_that_is_deleted_under_the_daemon_is_replaced_and_counted() {
    let device = Device::with_policy(ENFORCE);
    let _daemon = device.daemon();
    assert!(device.denies("touch forbidden") && device.json(&["findings"]).len() == 1);
    fs::remove_file(device.state().join("store.db")).unwrap();
    assert_eq!(device.status()["lost"], 2);
    assert!(!device.denies("ls"));
    assert_eq!(device.column(&["events"], "command"), ["ls"]);
}

#[test]
fn a_call_that_was_answered_survives_a_kill_before_it_is_stored() {
    let device = Device::with_policy(ENFORCE);
    let daemon = device.daemon();
    // The daemon waits a moment for this lock, and has answered by then.
    let other = rusqlite::Connection::open(device.state().join("store.db")).unwrap();
    other.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert!(device.denies("touch forbidden"));
    drop((daemon, other));
    assert_eq!(device.column(&["findings"], "outcome"), ["blocked"]);
}

#[test]
fn a_store_that_is_locked_loses_no_call() {
    let device = Device::with_policy(ENFORCE);
    let _daemon = device.daemon();
    let other = rusqlite::Connection::open(device.state().join("store.db")).unwrap();
    other.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert!(device.denies("touch forbidden"));
    drop(other);
    eventually("the call is stored", || device.json(&["findings"]).len() == 1);
}

#[test]
fn a_spool_is_its_owners_word_and_is_redacted_again() {
    let device = Device::with_policy(ENFORCE);
    let event = json!({"event_type": "command.exec", "user": "someone-else", "command": "TOKEN=planted run"});
    let forged =
        json!({"version": 1, "call_id": "c", "user": "someone-else", "sightings": [{"event": event}]});
    write(device.state().join("spool/any.jsonl"), format!("half a li\n{forged}\n"));
    write(device.home().join("elsewhere"), forged.to_string().replace("\"c\"", "\"linked\""));
    std::os::unix::fs::symlink(device.home().join("elsewhere"), device.state().join("spool/link.jsonl"))
        .unwrap();
    let events = device.json(&["events"]);
    assert_eq!(column(&events, "command"), ["TOKEN=[redacted] run"]);
    assert_ne!(events[0]["user"], "someone-else");
    assert_eq!(device.status()["lost"], 1);
}

#[test]
fn a_sequence_keeps_its_state_across_a_killed_daemon() {
    let device = with_sequence();
    let daemon = device.daemon();
    assert!(!device.denies("echo two") && !device.denies("echo one"));
    drop(daemon);
    let _daemon = device.daemon();
    std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| assert!(device.denies("echo two")))));
    let findings = device.json(&["findings"]);
    assert_eq!((findings.len(), findings[0]["event_ids"].as_array().unwrap().len()), (1, 2));
    assert_eq!(
        device.call(tool_call("another", "c", "Bash", json!({"command": "echo two"})).to_string()),
        None
    );
}

#[test]
fn a_sequence_blocks_whichever_of_its_steps_the_store_refuses() {
    for locked_for in [["one", "two"], ["one", ""], ["", "two"]] {
        let device = with_sequence();
        let _daemon = device.daemon();
        let other = rusqlite::Connection::open(device.state().join("store.db")).unwrap();
        other.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
        let denies = |step: &str| {
            // Reading waits for every call that has been answered.
            device.status();
            let is_locked = locked_for.contains(&step);
            if is_locked {
                other.execute_batch("BEGIN IMMEDIATE").unwrap();
            }
            let is_denied = device.denies(&format!("echo {step}"));
            if is_locked {
                eventually("the call is spooled", || device.state().join(own_spool()).exists());
                other.execute_batch("ROLLBACK").unwrap();
            }
            is_denied
        };
        assert!(!denies("one") && denies("two"), "{locked_for:?}");
        eventually("the finding is stored", || device.column(&["findings"], "outcome") == ["blocked"]);
    }
}

fn own_spool() -> String {
    format!("spool/{}.jsonl", nix::unistd::geteuid())
}

#[test]
fn a_sequence_blocks_while_the_store_takes_no_write_at_all() {
    let device = with_sequence();
    let _daemon = device.daemon();
    let other = rusqlite::Connection::open(device.state().join("store.db")).unwrap();
    other.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
    other
        .execute_batch("CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT RAISE(ABORT, 'full'); END")
        .unwrap();
    assert!(!device.denies("echo two") && !device.denies("echo one") && device.denies("echo two"));
    other.execute_batch("DROP TRIGGER full").unwrap();
    eventually("the finding is stored", || device.column(&["findings"], "outcome") == ["blocked"]);
    assert!(device.denies("echo two"));
}

#[test]
fn without_the_daemon_a_sequence_is_judged_afterwards() {
    let device = with_sequence();
    assert!(!device.denies("echo one") && !device.denies("echo two"));
    assert_eq!(device.column(&["findings"], "outcome"), ["after_the_fact"]);
}
