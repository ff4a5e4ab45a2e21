//! What a device takes from a console, and what it does not.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::proxy::Proxy;
use crate::rig::*;

const LENIENT: &str = "builtin_rules = false";

#[track_caller]
fn assert_refused(console: &Console, device: &Device, in_force: &Value) {
    assert_eq!(device.run(&["sync"]).status.code(), Some(1));
    let status = device.status();
    let reason = status["refused_bundle"]["reason"].as_str().unwrap();
    assert_eq!(&status["bundle_serial"], in_force);
    assert!(device.ok(&["status"]).contains("was refused") && device.denies("touch forbidden"));
    assert!(console.list("devices")[0].to_string().contains(&json!(reason).to_string()), "{reason}");
}

#[test]
fn a_tampered_unsigned_wrongly_signed_or_older_bundle_changes_nothing() {
    let (console, device, key) = Console::with_device(ENFORCE);
    let proxy = Proxy::to(&console.url);
    console.configure(&device, &proxy.url, &[&key], "");
    device.ok(&["sync"]);
    let in_force = device.status()["bundle_serial"].clone();

    console.keygen("stranger");
    let envelope = |flags: &[&str]| serde_json::from_slice::<Value>(&console.build(LENIENT, flags)).unwrap();
    let good = envelope(&["--key", "key"]);
    let older = envelope(&["--key", "key", "--serial", "5"]);
    let foreign = envelope(&["--key", "stranger"]);
    let mut tampered = good.clone();
    let mut unsigned = good.clone();
    tampered["payload"] = foreign["payload"].clone();
    unsigned["signatures"] = json!([]);
    console.publish(LENIENT, &["--key", "key"]);
    for bad in [tampered, unsigned, foreign, older, json!("not a bundle")] {
        proxy.substitute(&[("/bundles/", bad.to_string().as_bytes())]);
        assert_refused(&console, &device, &in_force);
    }

    proxy.substitute(&[]);
    device.ok(&["sync"]);
    assert!(device.status()["refused_bundle"].is_null() && !device.denies("touch forbidden"));
}

#[test]
fn a_key_is_rotated_by_signing_with_both() {
    let (console, device, _) = Console::with_device(ENFORCE);
    device.ok(&["sync"]);
    let new = console.keygen("new");
    let first = device.status()["bundle_serial"].clone();
    assert!(console.publish(LENIENT, &["--key", "new"]).contains("refuse"), "the push warns");
    assert_refused(&console, &device, &first);

    console.publish(ENFORCE, &["--key", "key", "--key", "new"]);
    device.ok(&["sync"]);
    console.configure(&device, &console.url, &[&new], "");
    device.ok(&["sync"]);
    assert_eq!(device.status()["bundle_verified"], true);
    console.publish(LENIENT, &["--key", "new"]);
    device.ok(&["sync"]);
    assert!(!device.denies("touch forbidden"));
}

#[test]
fn a_leaked_key_is_left_behind_even_after_it_signed_a_high_serial() {
    let (console, device, leaked) = Console::with_device(ENFORCE);
    let high = (hookward_events::time::now() + hookward_events::time::HOUR).to_string();
    let thiefs = console.build(&format!("{ENFORCE}upload = 'events'"), &["--key", "key", "--serial", &high]);
    let proxy = Proxy::to(&console.url);
    proxy.substitute(&[("/bundles/", &thiefs)]);
    console.configure(&device, &proxy.url, &[&leaked], "");
    device.ok(&["sync"]);
    assert_eq!(device.status()["bundle_serial"].to_string(), high);

    let new = console.keygen("new");
    let floor = hookward_events::time::now();
    console.configure(&device, &proxy.url, &[&new], &format!("min_serial = {floor}"));
    proxy.substitute(&[(
        "/bundles/",
        &console.build(LENIENT, &["--key", "new", "--serial", &(floor - 1).to_string()]),
    )]);
    assert_refused(&console, &device, &high.parse().unwrap());
    assert_eq!(device.status()["bundle_verified"], false);

    proxy.substitute(&[]);
    console.publish(LENIENT, &["--key", "new"]);
    device.ok(&["sync"]);
    assert!(device.status()["bundle_verified"] == true && !device.denies("touch forbidden"));
}

#[test]
fn a_push_that_newly_enforces_needs_a_yes() {
    let (console, device, _) = Console::with_device(LENIENT);
    console.build(ENFORCE, &["--key", "key"]);
    let refused = console.bundle(&["push", "bundle"]);
    assert!(!refused.status.success() && text(&refused.stdout).contains("test.forbidden"));
    device.ok(&["sync"]);
    assert!(!device.denies("touch forbidden"));
}

#[test]
fn a_push_or_rollback_that_weakens_needs_a_yes() {
    let (console, device, _) = Console::with_device(LENIENT);
    console.publish(ENFORCE, &["--key", "key"]);
    let assert_asks = |words: &[&str]| {
        let output = console.bundle(words);
        assert!(
            text(&output.stdout).contains("Weakened:") && text(&output.stderr).contains("--yes"),
            "{output:?}"
        );
        assert!(!output.status.success());
    };
    assert_asks(&["rollback", "--key", "key"]);
    for more in ["disable = ['test.*']", "[groups.lab]\nmode = 'monitor'", "[[exceptions]]\nrule = '*'"] {
        console.build(&format!("{ENFORCE}{more}"), &["--key", "key"]);
        assert_asks(&["push", "bundle"]);
    }
    write(console.engineer.home().join("empty/policy.toml"), "");
    console.engineer.ok(&["bundle", "build", "empty", "--key", "key", "--out", "bundle"]);
    assert_asks(&["push", "bundle"]);
    device.ok(&["sync"]);
    assert!(device.denies("touch forbidden"));

    // A wave has the weaker policy, and this push would take it to everyone else.
    succeeded(console.bundle(&["push", "bundle", "--yes", "--waves", "pilot", "--key", "key"]));
    console.engineer.ok(&["bundle", "build", "empty", "--key", "key", "--out", "bundle"]);
    assert_asks(&["push", "bundle"]);

    console.publish(ENFORCE, &["--key", "key"]);
    console.build(&format!("{ENFORCE}upload = 'events'"), &["--key", "key"]);
    succeeded(console.bundle(&["push", "bundle"]));
}

#[test]
fn one_damaged_copy_of_the_bundle_ends_nothing_and_is_mended() {
    let (_console, device, _) = Console::with_device(ENFORCE);
    device.ok(&["sync"]);
    let path = device.state().join("bundle.json");
    let good = std::fs::read(device.state().join("bundle.json")).unwrap();
    write(&path, &good[..good.len() / 2]);
    assert!(device.denies("touch forbidden") && !device.denies("ls"));
    device.ok(&["sync"]);
    assert_eq!(std::fs::read(path).unwrap(), good);
}

#[test]
fn a_daemon_that_starts_during_a_sync_enforces_the_new_bundle_when_the_sync_ends() {
    let (console, device, _) = Console::with_device(ENFORCE);
    console.signal(Signal::SIGSTOP);
    let mut sync = Running(device.command(HOOKWARD, &["sync"]).spawn().unwrap());
    eventually("the sync works without a daemon", || device.state().join("replies").exists());
    let _daemon = device.daemon();
    console.signal(Signal::SIGCONT);

    assert!(sync.0.wait().unwrap().success());
    assert!(device.denies("touch forbidden"));
}

#[test]
fn the_manuals_recipe_for_ci_checks_signs_and_publishes() {
    let page = include_str!("../../docs/bundles.md");
    let recipe = page.split("## Checking and signing in CI").nth(1).unwrap().split("```").nth(1).unwrap();
    let lines = recipe.lines().map(|line| line.trim().trim_start_matches("- run: "));
    let script = Vec::from_iter(lines.filter(|line| line.starts_with("hookward "))).join("\n");
    let (console, device, _) = Console::with_device(LENIENT);
    let home = console.engineer.home();
    write(home.join("policy/policy.toml"), ENFORCE);
    write(
        home.join("policy/rules/forbidden_tests.yaml"),
        "rule_id: test.forbidden\nmatch: [touch forbidden]\nno_match: [ls]\n",
    );

    let mut job = console.engineer.command("/bin/bash", &["-ec", &script]);
    job.env("PATH", format!("{}:/usr/bin:/bin", std::path::Path::new(HOOKWARD).parent().unwrap().display()));
    job.env("HOOKWARD_CONSOLE", &console.url).env("HOOKWARD_TOKEN", &console.admin_token);
    succeeded(job.env("SIGNING_KEY", std::fs::read_to_string(home.join("key")).unwrap()).output().unwrap());
    device.ok(&["sync"]);
    assert!(device.denies("touch forbidden"));
}
