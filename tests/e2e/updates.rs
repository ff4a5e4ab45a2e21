//! Self-update, from `release sign` to a device that runs the new programs or keeps the old.
//!
//! A test's release is two scripts that claim a later version and hand the rest to the built programs.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use crate::formats::assert_readable_by_the_first_release;
use crate::rig::*;

const NAMES: [&str; 2] = ["hookward", "hookward-hook"];

struct Fleet {
    console: Console,
    device: Device,
    policy_key: String,
    update_key: String,
}

impl Fleet {
    fn new() -> Self {
        let (console, device, policy_key) = Console::with_device(&format!("{ENFORCE}on_error = 'deny'"));
        let fleet = Self { update_key: console.keygen("update-key"), console, device, policy_key };
        fleet.configure(&format!("update_keys = [{:?}]", fleet.update_key));
        fs::create_dir(fleet.program("")).unwrap();
        // A file that this process wrote could still be open in another test's child, and then cannot be run.
        succeeded(Command::new("cp").args([HOOKWARD, HOOK]).arg(fleet.program("")).output().unwrap());
        for name in NAMES {
            fs::hard_link(fleet.program(name), fleet.program(&format!("built-{name}"))).unwrap();
        }
        fleet.device.ok(&["sync"]);
        fleet
    }

    fn configure(&self, more: &str) {
        self.console.configure(&self.device, &self.console.url, &[&self.policy_key], more);
    }

    fn program(&self, name: &str) -> PathBuf {
        self.device.home().join("programs").join(name)
    }

    fn daemon(&self) -> Running {
        let daemon = self.device.command(self.program("hookward"), &["daemon"]).stderr(Stdio::null()).spawn();
        let daemon = Running(daemon.unwrap());
        eventually("the daemon answers", || self.device.status()["daemon_running"] == true);
        daemon
    }

    fn release(&self, words: &[&str]) -> Output {
        let mut command = self.console.engineer.command(HOOKWARD, &[&["release"], words].concat());
        command.env("HOOKWARD_CONSOLE", &self.console.url).env("HOOKWARD_TOKEN", &self.console.admin_token);
        command.output().unwrap()
    }

    /// Writes the file `release`. Its programs run the shell line `first` before they do their work.
    fn sign(&self, version: &str, key: &str, first: &str) {
        for name in NAMES {
            let built = self.program(&format!("built-{name}"));
            let script = format!(
                "#!/bin/sh\n[ \"$1\" = --version ] && echo {name} {version} && exit\n{first}\nexec {built:?} \"$@\"\n"
            );
            write(self.console.engineer.home().join("new").join(name), script);
        }
        let system = format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH);
        let flags = ["--version", version, "--system", &system, "--key", key, "--out", "release"];
        succeeded(self.release(&[&["sign", "new"], &flags[..]].concat()));
    }

    fn offer(&self, version: &str, key: &str, first: &str) {
        self.sign(version, key, first);
        succeeded(self.release(&["push", "release"]));
        // The daemon may start again before it has answered.
        self.device.run(&["sync"]);
    }

    fn is_at(&self, version: &str) -> bool {
        let said =
            |name| succeeded(self.device.command(self.program(name), &["--version"]).output().unwrap());
        NAMES.iter().all(|name| said(name).trim() == format!("{name} {version}"))
    }

    fn journal(&self) -> Value {
        serde_json::from_slice(&fs::read(self.device.state().join("update.json")).unwrap_or_default())
            .unwrap_or_default()
    }

    fn assert_denies(&self) {
        let hook = self.device.start_hook(self.program("hookward-hook"), &["claude-code", "PreToolUse"]);
        assert!(denial(feed(hook, shell_call("touch forbidden").to_string())).is_some());
    }

    fn await_complaint(&self, words: &str) {
        eventually(words, || self.device.status()["errors"].to_string().contains(words));
        self.device.ok(&["sync"]);
        assert!(self.console.list("devices")[0].to_string().contains(words));
        assert!(self.is_at(env!("CARGO_PKG_VERSION")));
        self.assert_denies();
    }
}

#[test]
fn a_release_arrives_in_its_wave_while_hooks_answer_and_the_device_stays_itself() {
    let fleet = Fleet::new();
    let mut daemon = fleet.daemon();
    fleet.assert_denies();
    fleet.sign("90.0.0", "update-key", "");
    assert!(succeeded(fleet.release(&["push", "release", "--waves", "pilot"])).contains("pilot"));
    fleet.device.ok(&["sync"]);
    let before = (fleet.device.status()["device_id"].take(), fleet.device.json(&["findings"]).remove(0));
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert!(fleet.journal().is_null() && !fleet.program(".hookward-update").exists());

    assert!(succeeded(fleet.release(&["advance"])).contains("everyone"));
    fleet.device.run(&["sync"]);
    eventually("the new daemon has started", || {
        fleet.assert_denies();
        fleet.journal()["starts"] == 1
    });
    eventually("the probation is over", || fleet.journal()["stage"] == "installed");
    assert!(fleet.is_at("90.0.0") && daemon.0.try_wait().unwrap().is_none());
    let status = fleet.device.status();
    assert_eq!((&status["daemon_running"], &status["errors"]), (&json!(true), &json!([])));
    assert_eq!((status["device_id"].clone(), fleet.device.json(&["findings"]).remove(0)), before);
    fleet.device.ok(&["verify"]);
}

#[test]
fn a_bad_release_leaves_the_old_programs_and_says_why() {
    let fleet = Fleet::new();
    let _daemon = fleet.daemon();
    fleet.offer("90.0.0", "key", "");
    fleet.await_complaint("no key in `update_keys`");
    fleet.offer("90.0.1", "update-key", "exit 101");
    fleet.await_complaint("failed its health check");

    // As a console whose database was changed would serve it.
    fleet.sign("90.0.2", "update-key", "");
    succeeded(fleet.release(&["push", "release", "--waves", "pilot"]));
    let database = rusqlite::Connection::open(fleet.console.engineer.home().join("data/console.db")).unwrap();
    assert_eq!(database.execute("UPDATE release_parts SET body = lower(body) WHERE part = 1", []), Ok(1));
    succeeded(fleet.release(&["advance"]));
    fleet.device.ok(&["sync"]);
    fleet.await_complaint("release 90.0.2 is not installed");

    succeeded(fleet.release(&["withdraw"]));
    fleet.device.ok(&["sync"]);
    eventually("the complaint ends", || fleet.device.status()["errors"] == json!([]));

    let path = fleet.console.engineer.home().join("release");
    let mut file: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    file["archive"] = "AAAA".into();
    write(&path, file.to_string());
    assert!(text(&fleet.release(&["push", "release"]).stderr).contains("not those that were signed"));
}

#[test]
fn a_daemon_that_keeps_dying_after_an_update_brings_the_old_programs_back() {
    let fleet = Fleet::new();
    let mut daemon = fleet.daemon();
    fleet.offer("90.0.0", "update-key", "");
    for starts in 1..=3 {
        eventually("the new daemon has started", || fleet.journal()["starts"] == starts);
        drop(daemon);
        assert!(fleet.is_at("90.0.0"));
        daemon = fleet.daemon();
    }
    fleet.device.ok(&["sync"]);
    fleet.await_complaint("the old programs are back");
}

/// The policy of the tests below, which 0.1.0 refuses. It stops nothing, so that its effect shows.
fn publish_for_this_version_alone(console: &Console) {
    console.publish("builtin_rules = false", &["--key", "key", "--min-agent-version", "0.2.0"]);
}

#[test]
fn a_release_that_is_taken_back_leaves_only_what_the_old_programs_read() {
    let mut fleet = Fleet::new();
    let daemon = fleet.daemon();
    fleet.offer("90.0.0", "update-key", "");
    eventually("the new daemon has started", || fleet.journal()["starts"] == 1);
    drop(daemon);
    // The journal as 0.1.0 writes it.
    let mut journal = fleet.journal();
    journal.as_object_mut().unwrap().remove("old_version").unwrap();
    write(fleet.device.state().join("update.json"), journal.to_string());
    publish_for_this_version_alone(&fleet.console);

    assert!(text(&fleet.device.run(&["sync"]).stderr).contains("past probation"));
    fleet.assert_denies();
    let relay = relay_alone();
    let unjudged =
        fleet.device.start_hook(relay.path().join("hookward-hook"), &["claude-code", "PreToolUse"]);
    assert!(denial(feed(unjudged, shell_call("ls").to_string())).is_some());
    assert_eq!(fleet.device.spooled(), 1);
    assert_readable_by_the_first_release(&fleet.device);

    for _ in 2..=3 {
        let _daemon = fleet.daemon();
        fleet.device.ok(&["sync"]);
        assert!(!fleet.device.denies("touch forbidden"), "the daemon applies the new bundle at once");
    }
    assert_readable_by_the_first_release(&fleet.device);

    fleet.console.stop();
    let _daemon = fleet.daemon();
    assert!(fleet.is_at(env!("CARGO_PKG_VERSION")) && fleet.journal()["stage"] == "failed");
    fleet.assert_denies();
    assert_eq!(fleet.device.json(&["events"]).len(), 5);
    fleet.device.ok(&["verify"]);
}

#[test]
fn a_bundle_that_waited_for_the_end_of_probation_is_saved_then() {
    let (console, device, _) = Console::with_device(ENFORCE);
    write(device.state().join("update.json"), r#"{"format":1,"release_id":"00","stage":"probation"}"#);
    let daemon = device.daemon();
    publish_for_this_version_alone(&console);
    let published = fs::read(console.engineer.home().join("bundle")).unwrap();
    eventually("the bundle is saved", || {
        fs::read(device.state().join("bundle.copy.json")).is_ok_and(|saved| saved == published)
    });
    drop(daemon);
    assert!(fs::read_to_string(device.state().join("update.json")).unwrap().contains("installed"));
}
