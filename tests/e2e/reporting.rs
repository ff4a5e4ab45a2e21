//! Heartbeats, pulls and uploads do not depend on each other, and what the console is owed reaches it.

use std::fs;
use std::process::Command;
use std::time::Duration;

use hookward_events::time;
use serde_json::{Value, json};

use crate::proxy::{Fate, Proxy};
use crate::rig::*;

const MONITOR: &str = "builtin_rules = false\n";

/// An enrolled device that reaches its console through a proxy.
struct Proxied {
    console: Console,
    device: Device,
    proxy: Proxy,
}

impl Proxied {
    fn new(policy: &str) -> Self {
        let (console, device, key) = Console::with_device(policy);
        let proxy = Proxy::to(&console.url);
        console.configure(&device, &proxy.url, &[&key], "");
        device.ok(&["sync"]);
        Self { console, device, proxy }
    }

    fn findings(&self, field: &str) -> Vec<String> {
        column(&self.console.list("findings"), field)
    }

    fn shown(&self) -> Value {
        self.console.list("devices").remove(0)
    }

    /// Stores a finding and publishes a bundle. Gives a check of whether both have arrived.
    fn new_work(&self) -> impl Fn() -> bool {
        let findings = self.findings("id").len();
        let serial = self.device.status()["bundle_serial"].take();
        self.device.denies("touch forbidden");
        self.console.publish(ENFORCE, &["--key", "key"]);
        move || self.findings("id").len() > findings && self.device.status()["bundle_serial"] != serial
    }

    fn call_in(&self, session: &str, command: &str) {
        let id = format!("call-{}", fastrand::u64(..));
        self.device.call(tool_call(session, &id, "Bash", json!({"command": command})).to_string());
    }

    /// Makes every record this many days older.
    fn age_the_store(&self, days: i64) {
        self.device.ok(&["events"]);
        let store = rusqlite::Connection::open(self.device.state().join("store.db")).unwrap();
        store.execute("UPDATE records SET stored = stored - ?", [days * time::DAY]).unwrap();
    }
}

#[test]
fn sync_pulls_and_uploads_whatever_becomes_of_the_heartbeat() {
    let fleet = Proxied::new(MONITOR);
    for status in [400, 413, 429, 500, 503] {
        fleet.proxy.set_fate("/heartbeat", Fate::Refused(status, ""));
        let has_arrived = fleet.new_work();
        let output = fleet.device.run(&["sync"]);
        assert!(output.status.code() == Some(1) && text(&output.stderr).contains(&format!("HTTP {status}")));
        assert!(has_arrived(), "after HTTP {status}");
    }
    fleet.proxy.set_fate("/heartbeat", Fate::Hangs);
    let has_arrived = fleet.new_work();
    let mut sync = Running(fleet.device.command(HOOKWARD, &["sync"]).spawn().unwrap());
    eventually("the policy and the finding arrive", has_arrived);
    assert!(sync.0.try_wait().unwrap().is_none(), "the heartbeat has timed out");
}

#[test]
fn the_daemon_pulls_and_uploads_whatever_becomes_of_its_heartbeats() {
    let fleet = Proxied::new(MONITOR);
    for fate in [Fate::Refused(500, ""), Fate::Refused(429, "retry-after: 2\r\n"), Fate::Hangs] {
        fleet.proxy.set_fate("/heartbeat", fate);
        let _daemon = fleet.device.daemon();
        for _ in 0..2 {
            eventually(&format!("the policy and the finding arrive: {fate:?}"), fleet.new_work());
        }
    }
}

#[test]
fn heartbeats_go_on_while_pulls_and_uploads_fail_and_say_so() {
    let mut fleet = Proxied::new(MONITOR);
    fleet.console.stop();
    fleet.console.start_with(&["--heartbeat-seconds", "2"]);
    let is_transfer = |path: &str| path.contains("/records") || path.contains("/bundles");
    fleet
        .proxy
        .set_rule(move |path, _| if is_transfer(path) { Fate::Refused(500, "") } else { Fate::PassedOn });
    let has_arrived = fleet.new_work();
    assert_eq!(fleet.device.run(&["sync"]).status.code(), Some(1));
    let errors = fleet.shown()["errors"].to_string();
    assert!(errors.contains("cannot pull the policy") && errors.contains("records were refused"), "{errors}");

    fleet.proxy.set_rule(move |path, _| if is_transfer(path) { Fate::Hangs } else { Fate::PassedOn });
    let daemon = fleet.device.daemon();
    let heartbeats = fleet.proxy.times_of("/heartbeat").len();
    let downloads = fleet.proxy.times_of("/bundles").len();
    eventually("more heartbeats come", || fleet.proxy.times_of("/heartbeat").len() > heartbeats + 3);
    assert_eq!(fleet.proxy.times_of("/bundles").len(), downloads + 1, "the download has timed out");

    drop(daemon);
    fleet.proxy.set_fate("", Fate::PassedOn);
    fleet.device.ok(&["sync"]);
    assert!(has_arrived() && fleet.shown()["errors"] == json!([]));
}

#[test]
fn a_push_reaches_the_daemon_from_a_console_that_directs_only_in_reply_to_heartbeats() {
    let mut fleet = Proxied::new(MONITOR);
    fleet.console.stop();
    fleet.console.start_with(&["--heartbeat-seconds", "3000"]);
    fleet.proxy.set_fate("/directions", Fate::Refused(404, ""));
    let _daemon = fleet.device.daemon();
    eventually("the daemon waits for news", || !fleet.proxy.times_of("/wait").is_empty());
    eventually("the policy and the finding arrive", fleet.new_work());
    assert_eq!(fleet.device.status()["errors"], json!([]));
}

#[test]
fn a_record_that_a_firewall_refuses_holds_back_no_other_and_is_not_lost() {
    let fleet = Proxied::new(ENFORCE);
    fleet
        .proxy
        .set_rule(|_, body| if body.contains("offensive") { Fate::Refused(403, "") } else { Fate::PassedOn });
    let calls = |round: &str| {
        for name in ["first", "offensive", "last"] {
            fleet.call_in(&format!("{round}-{name}"), &format!("touch forbidden {name}"));
        }
    };
    calls("by-hand");
    let output = fleet.device.run(&["sync"]);
    assert!(output.status.success() && text(&output.stderr).contains("HTTP 403"), "{output:?}");
    assert_eq!(fleet.findings("id").len(), 2);

    calls("by-daemon");
    let _daemon = fleet.device.daemon();
    eventually("the other findings arrive", || fleet.findings("id").len() == 4);
    fleet.proxy.set_fate("", Fate::PassedOn);
    fleet.device.ok(&["sync"]);
    let status = fleet.device.status();
    assert_eq!((fleet.findings("id").len(), &status["pending"], &status["lost"]), (6, &json!(0), &json!(0)));
}

#[test]
fn everything_gets_through_a_proxy_that_takes_only_small_bodies() {
    let fleet = Proxied::new(&format!("{ENFORCE}upload = 'events'"));
    fleet.proxy.set_rule(|_, body| if body.len() > 20_000 { Fate::Refused(413, "") } else { Fate::PassedOn });
    let servers = (0..300).map(|number| (format!("server-{number}"), json!({"command": "serve"})));
    write(
        fleet.device.home().join(".claude.json"),
        json!({"mcpServers": Value::from_iter(servers)}).to_string(),
    );
    for number in 0..30 {
        fleet.device.denies(&format!("echo {number} {}", "word ".repeat(500)));
    }
    fleet.device.ok(&["sync"]);
    assert_eq!(fleet.console.list("events").len(), 30);
    let shown = fleet.shown();
    let sent = shown["mcp_servers"].as_array().unwrap().len() as u64;
    assert!(sent > 0 && sent + shown["left_out"]["mcp_servers"].as_u64().unwrap() == 300, "{shown:#}");
}

#[test]
fn uploads_wait_as_long_as_they_are_asked_to() {
    const BY_DATE: &str =
        "date: Sun, 01 Mar 2020 12:00:00 GMT\r\nretry-after: Sun, 01 Mar 2020 12:00:08 GMT\r\n";
    let fleet = Proxied::new(ENFORCE);
    let refuse_once = |fate: Fate, run: &dyn Fn()| {
        let earlier = fleet.proxy.times_of("/records").len();
        let findings = fleet.findings("id").len();
        let fate = std::cell::Cell::new(fate);
        fleet.proxy.set_rule(move |path, _| {
            if path.contains("/records") { fate.replace(Fate::PassedOn) } else { Fate::PassedOn }
        });
        assert!(fleet.device.denies("touch forbidden"));
        run();
        eventually("the finding arrives", || fleet.findings("id").len() > findings);
        let times = fleet.proxy.times_of("/records");
        assert!(times[earlier + 1] - times[earlier] >= Duration::from_secs(8));
    };
    refuse_once(Fate::Refused(429, BY_DATE), &|| drop(fleet.device.ok(&["sync"])));
    let _daemon = fleet.device.daemon();
    for fate in [Fate::Refused(503, BY_DATE), Fate::Refused(413, "retry-after: 8\r\n")] {
        refuse_once(fate, &|| {});
    }
}

#[test]
fn after_a_month_offline_the_console_gets_the_findings_and_the_rest_has_expired() {
    let mut fleet = Proxied::new(ENFORCE);
    fleet.console.stop();
    for command in ["echo before", "touch forbidden"] {
        fleet.device.denies(command);
    }
    fleet
        .device
        .call(tool_call("another", "call", "Bash", json!({"command": "echo afterwards"})).to_string());
    fleet.age_the_store(31);
    assert_eq!(fleet.device.run(&["sync"]).status.code(), Some(1));
    assert_eq!(fleet.device.column(&["events"], "command"), ["echo before", "touch forbidden"]);
    assert_eq!(files_holding(&fleet.device.state(), "afterwards").len(), 0);

    fleet.console.start();
    fleet.device.ok(&["sync"]);
    assert_eq!(
        (fleet.findings("subject"), fleet.console.list("events").len()),
        (vec!["touch forbidden".into()], 2)
    );
    assert_eq!((fleet.device.json(&["events"]).len(), &fleet.device.status()["lost"]), (0, &json!(0)));
}

#[test]
fn a_device_with_no_console_expires_its_findings() {
    let device = Device::with_policy(ENFORCE);
    assert!(device.denies("touch forbidden") && device.json(&["findings"]).len() == 1);
    let store = rusqlite::Connection::open(device.state().join("store.db")).unwrap();
    store.execute("UPDATE records SET stored = stored - ?", [31 * time::DAY]).unwrap();
    device.ok(&["sync"]);
    assert_eq!((device.json(&["findings"]).len(), &device.status()["lost"]), (0, &json!(0)));
}

#[test]
fn a_restored_snapshot_raises_a_finding_however_much_it_has_stored_since() {
    for calls_before_the_snapshot in [0, 2] {
        let fleet = Proxied::new(ENFORCE);
        let store_and_sync = |calls: usize| {
            (0..calls).for_each(|_| assert!(!fleet.device.denies("ls")));
            fleet.device.run(&["sync"]).status.success()
        };
        assert!(store_and_sync(calls_before_the_snapshot));
        let snapshot = fleet.device.home().join("snapshot");
        succeeded(Command::new("cp").arg("-a").arg(fleet.device.state()).arg(&snapshot).output().unwrap());

        // A reply that is lost also leaves the console ahead of what the device knows that it has said.
        fleet.proxy.set_fate("/heartbeat", Fate::ReplyLost);
        assert!(!store_and_sync(2));
        fleet.proxy.set_fate("", Fate::PassedOn);
        assert!(store_and_sync(1) && fleet.findings("rule_id").is_empty());

        fs::remove_dir_all(fleet.device.state()).unwrap();
        fs::rename(&snapshot, fleet.device.state()).unwrap();
        for _ in 0..2 {
            assert!(store_and_sync(6));
            assert_eq!(fleet.findings("rule_id"), ["hookward.trail_forked"]);
        }
    }
}
