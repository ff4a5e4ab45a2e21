//! A device and its console, on good days and bad.

use std::fs;

use serde_json::json;

use crate::proxy::Proxy;
use crate::rig::*;

#[test]
fn a_deny_holds_without_console_or_daemon_and_each_finding_arrives_once() {
    let (mut console, device, _) = Console::with_device(ENFORCE);
    let daemon = device.daemon();
    eventually("the daemon takes the bundle by itself", || device.status()["bundle_verified"] == true);
    assert!(!device.denies("touch harmless"));
    let reason = device.call(shell_call("cd x && touch forbidden").to_string()).unwrap();
    eventually("the finding is sent unasked", || console.list("findings").len() == 1);
    let id = column(&console.list("findings"), "id").remove(0);
    assert_eq!(
        reason,
        format!(
            "Blocked by Hookward: That file is off limits (rule test.forbidden, finding {id}). Ask in the security channel."
        )
    );
    assert!(
        device.ok(&["why"]).contains("cd x && touch forbidden")
            && device.ok(&["why", &id]).contains("security channel")
    );

    console.stop();
    assert!(device.denies("bash -c 'touch forbidden'"));
    assert_eq!(device.run(&["sync"]).status.code(), Some(1));
    drop(daemon);
    assert!(device.denies("touch forbidden") && !device.denies("touch harmless"));

    console.start();
    let _daemon = device.daemon();
    for _ in 0..2 {
        device.ok(&["sync"]);
        let mut arrived = column(&console.list("findings"), "id");
        let mut local = device.column(&["findings"], "id");
        arrived.sort();
        local.sort();
        assert_eq!((arrived.len(), &arrived), (3, &local));
    }
    assert_eq!(column(&console.list("findings"), "outcome"), ["blocked"; 3]);
    let devices = console.list("devices");
    assert_eq!((devices.len(), &devices[0]["bundle_serial"]), (1, &device.status()["bundle_serial"]));
    assert_eq!(device.json(&["verify"]), [json!({"intact": true, "records": 8})]);
}

#[test]
fn monitor_mode_records_the_verdict_and_blocks_nothing() {
    let device = Device::with_policy("builtin_rules = false");
    assert!(!device.denies("touch forbidden"));
    let findings = device.json(&["findings"]);
    assert_eq!(
        (column(&findings, "verdict"), column(&findings, "outcome")),
        (vec!["deny".into()], vec!["monitored".into()])
    );
}

#[test]
fn a_planted_secret_reaches_no_store_spool_log_or_request() {
    let (console, device, key) =
        Console::with_device(&format!("{ENFORCE}upload = 'events'\ncontent = 'full'"));
    let proxy = Proxy::to(&console.url);
    console.configure(&device, &proxy.url, &[&key], "");
    device.ok(&["sync"]);
    let plant = |round: &str| {
        let token = format!("ghp_planted{}", "0".repeat(29));
        assert!(device.denies(&format!("DB_PASSWORD=planted touch forbidden {round} {token}")));
        for (tool, input) in [
            ("Write", json!({"file_path": "/project/notes", "content": "a planted body"})),
            ("WebFetch", json!({"url": "https://me:planted@example.invalid/?api_key=planted"})),
        ] {
            device.call(tool_call("s", tool, tool, input).to_string());
        }
        let mut result = shell_call("cat notes");
        result["hook_event_name"] = "PostToolUse".into();
        result["tool_response"] = json!({"stdout": "planted output"});
        device.hook(&["claude-code", "PostToolUse"], result.to_string());
        let prompt = json!({"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": format!("{round} with {token}")});
        device.hook(&["claude-code", "UserPromptSubmit"], prompt.to_string());
        device.call(format!("{{\"broken\": {token}"));
        assert!(!files_holding(device.home(), round).is_empty());
        assert_eq!(files_holding(device.home(), "planted"), Vec::<std::path::PathBuf>::new());
    };
    plant("first-round");
    let _daemon = device.daemon();
    plant("second-round");
    device.ok(&["sync"]);
    let sent = proxy.all_that_was_sent();
    assert!(
        sent.contains("first-round with [redacted]")
            && sent.contains("second-round")
            && !sent.contains("planted")
    );
}

#[test]
fn by_default_only_findings_and_the_actions_around_them_leave() {
    let (console, device, _) = Console::with_device(ENFORCE);
    device.ok(&["sync"]);
    let after = Vec::from_iter((1..=6).map(|number| format!("echo after {number}")));
    for command in ["echo before", "touch forbidden"].into_iter().chain(after.iter().map(String::as_str)) {
        device.denies(command);
    }
    device.ok(&["sync"]);
    let mut sent = column(&console.list("events"), "command");
    sent.sort();
    assert_eq!(sent, [&after[..5], &["echo before".into(), "touch forbidden".into()]].concat());
}

#[test]
fn a_proxys_sign_in_page_is_not_taken_for_a_delivery() {
    let (console, device, key) = Console::with_device(ENFORCE);
    let proxy = Proxy::to(&console.url);
    console.configure(&device, &proxy.url, &[&key], "");
    device.ok(&["sync"]);
    assert!(device.denies("touch forbidden"));
    for page in [&b"<html>Sign in</html>"[..], b"{}"] {
        proxy.substitute(&[("/records", page)]);
        assert!(text(&device.run(&["sync"]).stderr).contains("is a proxy in the way?"));
        assert_eq!(device.status()["pending"], 1);
    }
    proxy.substitute(&[]);
    device.ok(&["sync"]);
    assert_eq!((console.list("findings").len(), &device.status()["pending"]), (1, &json!(0)));
}

#[test]
fn a_console_that_lost_its_database_is_told_everything_again() {
    let (mut console, device, key) = Console::with_device(ENFORCE);
    device.ok(&["sync"]);
    assert!(device.denies("touch forbidden"));
    device.ok(&["sync"]);
    console.stop();
    let mut fresh = Console::new();
    fresh.stop();
    fresh.url.clone_from(&console.url);
    fresh.start();
    fresh.configure(&device, &fresh.url, &[&key], "");
    device.ok(&["sync"]);
    assert_eq!((fresh.list("devices").len(), fresh.list("findings").len()), (1, 1));
    assert!(device.denies("touch forbidden"), "a console with no bundle takes none away");
}

#[test]
fn wrong_settings_are_named_and_the_last_good_ones_stay() {
    let (console, device, _) = Console::with_device(ENFORCE);
    let _daemon = device.daemon();
    device.ok(&["sync"]);
    fs::write(device.state().join("hookward.toml"), "\u{feff}# from the MDM\r\ngroups = 1\r\n").unwrap();
    assert!(device.denies("touch forbidden"));
    device.ok(&["sync"]);
    assert!(device.status()["errors"].to_string().contains("hookward.toml: `groups`"));
    assert!(console.list("devices")[0].to_string().contains("hookward.toml: `groups`"));
    assert_eq!(console.list("findings").len(), 1);
    let doctor = device.run(&["doctor"]);
    assert!(doctor.status.code() == Some(1) && text(&doctor.stdout).starts_with("fail  settings"));
}
