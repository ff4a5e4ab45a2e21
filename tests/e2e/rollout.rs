//! Pushing rules safely: long polls, waves, trials and pauses, between real devices and a real console.

use serde_json::{Value, json};

use crate::rig::*;

const LENIENT: &str = "builtin_rules = false\n";

#[track_caller]
fn status(console: &Console) -> Value {
    serde_json::from_slice(&console.bundle(&["status", "--json"]).stdout).unwrap()
}

/// A monitoring fleet of a pilot device and another, with an enforcing bundle pushed to the pilots.
fn waved(pilot_settings: &str) -> (Console, Device, Device) {
    let (console, other, key) = Console::with_device(LENIENT);
    let pilot = Device::new();
    console.configure(&pilot, &console.url, &[&key], "groups = ['pilot']");
    [&pilot, &other].into_iter().for_each(|device| drop(device.ok(&["sync"])));
    console.configure(&pilot, &console.url, &[&key], &format!("groups = ['pilot']\n{pilot_settings}"));
    console.build(ENFORCE, &["--key", "key"]);
    succeeded(console.bundle(&["push", "bundle", "--yes", "--waves", "pilot", "--key", "key"]));
    (console, pilot, other)
}

fn enforces(device: &Device) -> bool {
    device.ok(&["sync"]);
    device.denies("touch forbidden")
}

#[test]
fn a_push_reaches_a_waiting_daemon_with_no_heartbeat_due() {
    let (mut console, device, _) = Console::with_device(LENIENT);
    console.stop();
    console.start_with(&["--heartbeat-seconds", "3000"]);
    let _daemon = device.daemon();
    eventually("the daemon has reported", || !device.status()["last_sync"].is_null());
    console.publish(ENFORCE, &["--key", "key"]);
    eventually("the bundle is in force", || device.status()["mode"] == "enforce");
}

#[test]
fn waves_go_in_turn_and_an_abort_needs_no_key() {
    let (console, pilot, other) = waved("");
    assert_eq!((enforces(&pilot), enforces(&other)), (true, false));
    let shown = succeeded(console.bundle(&["status"]));
    let advance: Vec<_> = shown.split('`').nth(1).unwrap().split(' ').skip(2).collect();
    succeeded(console.bundle(&advance));
    for stale in [&advance[..], &["abort", "--serial", "5"]] {
        assert!(text(&console.bundle(stale).stderr).contains("has changed after you looked"));
    }
    assert_eq!((enforces(&other), &status(&console)["rollout"]["state"]), (true, &json!("complete")));
    std::fs::remove_file(console.engineer.home().join("key")).unwrap();
    assert!(succeeded(console.bundle(&["abort"])).contains("test.forbidden will not deny"));
    assert_eq!((enforces(&pilot), enforces(&other)), (false, false));
    assert_eq!(status(&console)["running"], 2);
}

#[test]
fn a_push_goes_through_when_nobody_reads_what_it_prints() {
    let (console, device, _) = Console::with_device(LENIENT);
    console.build(ENFORCE, &["--key", "key"]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut push = console.bundle_command(&["push", "bundle", "--yes"]);
    succeeded(push.stdout(writer).output().unwrap());
    assert!(enforces(&device));
}

#[test]
fn a_rollout_halts_when_devices_refuse_the_bundle() {
    let (console, pilot, _other) = waved("min_serial = 9000000000000");
    assert_eq!(pilot.run(&["sync"]).status.code(), Some(1));
    eventually("it halts", || status(&console)["rollout"]["reason"] == "1 of 1 devices refused the bundle.");
    assert_eq!(
        [console.bundle(&["advance"]), console.bundle(&["status"])].map(|output| output.status.code()),
        [Some(1); 2]
    );
}

#[test]
fn a_rollout_halts_on_unpredicted_denies_until_it_is_resumed() {
    let (console, pilot, other) = waved("");
    assert!(enforces(&pilot));
    (0..9).for_each(|_| assert!(pilot.denies("touch forbidden")));
    pilot.ok(&["sync"]);
    eventually("it halts", || status(&console)["rollout"]["state"] == "halted");
    assert!(
        status(&console)["rollout"]["reason"]
            .as_str()
            .unwrap()
            .starts_with("test.forbidden stopped 10 calls")
    );
    assert_eq!((enforces(&pilot), enforces(&other)), (true, false));
    for step in ["resume", "advance"] {
        succeeded(console.bundle(&[step]));
    }
    assert!(enforces(&other));
}

#[test]
fn a_trial_tells_what_would_have_been_blocked_and_blocks_nothing() {
    let (console, device, _) = Console::with_device(LENIENT);
    device.ok(&["sync"]);
    for command in ["ls", "touch forbidden", "TOKEN=planted touch forbidden", "echo some text > notes"] {
        device.denies(command);
    }
    console.publish(&format!("{LENIENT}commands = 'hashed'"), &["--key", "key"]);
    device.ok(&["sync"]);
    device.denies("touch forbidden");
    console.keygen("stranger");
    let trial = |key| {
        succeeded(console.bundle(&["trial", "policy", "--key", key, "--wait", "0"]));
        device.ok(&["sync"]);
        device.ok(&["sync"]);
        serde_json::from_str::<Value>(&succeeded(console.bundle(&["trial", "--json"]))).unwrap()
    };
    let results = trial("key");
    let counts = ["reported", "whole", "redacted", "hashed", "bodies"].map(|count| results[count].clone());
    assert_eq!(counts, [1, 2, 2, 1, 1]);
    assert_eq!(
        results["rules"],
        json!([{"rule_id": "test.forbidden", "matches": 2, "would_block": 2, "devices": 1, "blocked_devices": 1,
                "examples": ["touch forbidden", "TOKEN=[redacted] touch forbidden"]}])
    );
    assert!(!device.denies("touch forbidden"));
    let refused = trial("stranger");
    assert_eq!((&refused["refused"], &refused["rules"]), (&json!(1), &json!([])));
}

#[test]
fn a_pause_holds_for_whom_it_names_with_or_without_the_daemon() {
    let (console, device, _) = Console::with_device(&format!("{ENFORCE}console_may_pause = '1h'"));
    assert!(enforces(&device));
    let pause = |flags: &[&str]| console.bundle(&[&["pause", "test.forbidden"], flags].concat());
    assert!(text(&pause(&["--minutes", "61"]).stderr).contains("60 minutes in all"));
    succeeded(pause(&["--user", "someone-else"]));
    assert!(enforces(&device));
    succeeded(pause(&["--user", &device.column(&["events"], "user")[0]]));
    assert!(!enforces(&device));
    let _daemon = device.daemon();
    assert!(!enforces(&device));
    assert_eq!(device.column(&["findings"], "outcome").pop().unwrap(), "monitored");
    succeeded(console.bundle(&["unpause", "test.forbidden"]));
    assert!(enforces(&device));
}

#[test]
fn a_console_cannot_pause_what_the_signed_policy_does_not_let_it() {
    let (console, device, key) = Console::with_device(ENFORCE);
    let proxy = crate::proxy::Proxy::to(&console.url);
    console.configure(&device, &proxy.url, &[&key], "");
    assert!(enforces(&device));
    let reply = json!({"version": 1, "pauses": [{"rule_id": "test.forbidden", "seconds": 3600}]});
    proxy.substitute(&[("/heartbeat", reply.to_string().as_bytes())]);
    assert!(enforces(&device));
}
