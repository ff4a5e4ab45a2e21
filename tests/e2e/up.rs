//! `hookward up`, as a new user meets it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use nix::sys::signal::Signal;

use crate::rig::*;

/// Gives the running command and the sign-in link, once it has said how to undo everything.
fn up(device: &Device, flags: &[&str]) -> (Running, String) {
    let words = [&["up", "--port", "0"], flags].concat();
    let mut up = Running(device.command(HOOKWARD, &words).stdout(Stdio::piped()).spawn().unwrap());
    let lines = BufReader::new(up.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let said: Vec<String> = lines.take_while(|line| !line.starts_with("To undo")).collect();
    let link = said.iter().find(|line| line.contains("/login?token=")).unwrap_or_else(|| panic!("{said:#?}"));
    (up, link.trim().to_owned())
}

#[test]
fn up_changes_no_agent_before_a_yes_and_then_denies_the_canary() {
    let device = Device::new();
    let settings = device.home().join(".claude/settings.json");
    write(&settings, "{ \"model\": \"mine\" }\n");
    let (mut first, _) = up(&device, &[]);
    assert_eq!(fs::read_to_string(&settings).unwrap(), "{ \"model\": \"mine\" }\n");
    first.signal(Signal::SIGINT);
    assert!(first.0.wait().unwrap().success());

    let (second, link) = up(&device, &["--yes"]);
    assert!(fs::read_to_string(&settings).unwrap().contains("hookward-hook"));
    assert!(device.denies("touch hookward-canary") && !device.denies("cat ~/.ssh/id_rsa"));
    assert!(http().get(&link).send().unwrap().headers().contains_key("set-cookie"));
    assert_eq!(http().get(&link).send().unwrap().status(), 401, "the link works once");
    assert_eq!(device.status()["bundle_verified"], true);

    device.ok(&["hook", "uninstall"]);
    device.ok(&["sync"]);
    assert_eq!(fs::read_to_string(&settings).unwrap(), "{ \"model\": \"mine\" }\n");
    drop(second);
    eventually("the console stops with it", || http().get(&link).send().is_err());
}
