//! Settings that arrive late, are being replaced, or cannot be read.

use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::rig::*;

/// A device that would deny even what it cannot judge, with Claude Code hooked.
fn hooked_device() -> Device {
    let device = Device::with_policy(&format!("{ENFORCE}on_error = 'deny'"));
    fs::create_dir(device.home().join(".claude")).unwrap();
    device.ok(&["hook", "install", "--agent", "claude-code"]);
    device
}

fn is_hooked(device: &Device) -> bool {
    !files_holding(&device.home().join(".claude"), "hookward-hook").is_empty()
}

fn settings(device: &Device) -> PathBuf {
    device.state().join("hookward.toml")
}

#[test]
fn report_only_that_arrives_late_takes_the_hooks_out_until_it_goes() {
    let device = hooked_device();
    let _daemon = device.daemon();
    assert!(device.denies("touch forbidden"));
    write(settings(&device), "report_only = true\ngroups = ['pilot']");
    eventually("status says so", || device.ok(&["status"]).contains("reporting only"));
    // A session that began earlier still calls the hook.
    assert!(!device.denies("touch forbidden"));
    eventually("the hook is out", || !is_hooked(&device));

    write(settings(&device), "groups = ['pilot']");
    eventually("the hook is back", || is_hooked(&device));
    assert!(device.denies("touch forbidden"));
    assert_eq!(device.column(&["findings"], "outcome"), ["blocked", "monitored", "blocked"]);
}

#[test]
fn with_report_only_and_no_daemon_nothing_denies_and_sync_takes_the_hooks_out() {
    let device = hooked_device();
    write(settings(&device), "report_only = true");
    assert!(!device.denies("touch forbidden"));
    device.ok(&["sync"]);
    assert!(!is_hooked(&device));

    let relay = relay_alone();
    let relay_alone_denies = || {
        let hook = device.start_hook(relay.path().join("hookward-hook"), &["claude-code", "PreToolUse"]);
        denial(feed(hook, shell_call("ls").to_string())).is_some()
    };
    assert!(!relay_alone_denies());
    write(settings(&device), "report_only = false");
    device.ok(&["sync"]);
    assert!(relay_alone_denies());

    // With no policy that loads, calls get the last `on_error`.
    write(device.state().join("bundle.json"), "{");
    write(settings(&device), "report_only = true");
    device.ok(&["sync"]);
    assert!(!device.denies("ls"));
}

#[test]
fn settings_that_are_being_replaced_are_not_dropped_and_bring_no_hook_back() {
    let device = hooked_device();
    let whole = "groups = ['pilot']\nreport_only = true\n";
    write(settings(&device), whole);
    let mut daemon = Some(device.daemon());
    eventually("the hook is out", || !is_hooked(&device));
    for _with_and_without_the_daemon in 0..2 {
        for meanwhile in [None, Some(""), Some("groups = ['pilot']\n"), Some("groups = ['pil")] {
            match meanwhile {
                Some(text) => write(settings(&device), text),
                None => fs::remove_file(settings(&device)).unwrap(),
            }
            if daemon.is_some() {
                // Long enough for it to have looked twice.
                sleep(Duration::from_millis(2500));
            }
            let status = device.status();
            assert_eq!(
                (&status["report_only"], &status["groups"]),
                (&json!(true), &json!(["pilot"])),
                "{meanwhile:?}"
            );
            assert!(!device.denies("touch forbidden") && !is_hooked(&device), "{meanwhile:?}");
            write(settings(&device), whole);
            device.ok(&["sync"]);
        }
        daemon = None;
    }
}

#[test]
fn commands_that_need_settings_which_do_not_parse_name_the_cause_and_fail() {
    let broken: [(&[u8], &str); 3] = [
        (b"console_url = https://console.example.invalid", "line 1, `console_url`"),
        (b"groups = ['Z\xfcrich']", "Save it again with the encoding UTF-8"),
        (b"console_url = 'ftp://console.example.invalid'", "must start with https://"),
    ];
    for (contents, cause) in broken {
        let device = Device::new();
        write(settings(&device), contents);
        for words in ["sync", "doctor", "mdm check", "hook install --agent claude-code", "status"] {
            let output = device.run(&Vec::from_iter(words.split(' ')));
            let said = text(&output.stdout) + &text(&output.stderr);
            assert!(said.contains("hookward.toml") && said.contains(cause), "{words}: {said}");
            assert_eq!(output.status.code(), Some(i32::from(words != "status")), "{words}");
        }
    }
}

#[test]
fn sync_goes_on_with_the_last_good_settings_and_still_fails() {
    let (console, device, _) = Console::with_device(ENFORCE);
    let _daemon = device.daemon();
    device.ok(&["sync"]);
    write(settings(&device), "console_url = ");
    assert!(device.denies("touch forbidden"));
    let output = device.run(&["sync"]);
    assert!(output.status.code() == Some(1) && text(&output.stderr).contains("hookward.toml: line 1"));
    assert_eq!(console.list("findings").len(), 1);
}
