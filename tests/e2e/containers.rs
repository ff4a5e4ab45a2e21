//! `hookward container`, as far as it goes without a container. `tests/live/containers.rs` runs an agent in one.

use std::fs;
use std::os::unix::fs::symlink;

use hookward_events::time;

use crate::rig::*;

#[test]
fn the_kit_goes_into_devcontainer_json_once_and_its_feature_links_every_folder_of_policy() {
    let device = Device::with_policy(ENFORCE);
    assert!(text(&device.run(&["container", "docker"]).stderr).contains("daemon is not running"));
    let _daemon = device.daemon();
    let file = device.home().join(".devcontainer/devcontainer.json");
    let start = "\u{feff}{\r\n  // Ours.\r\n  \"mounts\": [\r\n    \"source=a,target=/a\"";
    write(&file, format!("{start}\r\n  ],\r\n}}\r\n"));
    let [first, second] = [(); 2].map(|()| {
        device.ok(&["container", "devcontainer", "--add"]);
        fs::read_to_string(&file).unwrap()
    });
    assert!(first == second && first.starts_with(start) && first.contains("\"./hookward\""), "{first}");
    assert!(first.contains(
        "source=${localEnv:HOME}/.hookward/containers/${localEnv:USER}/kit,target=/hookward,readonly"
    ));

    let flags = device.ok(&["container", "docker"]);
    let folders =
        Vec::from_iter(flags.split("target=/etc/").skip(1).map(|rest| rest.split(',').next().unwrap()));
    let feature = fs::read_to_string(file.with_file_name("hookward/install.sh")).unwrap();
    assert!(
        folders.contains(&"claude-code") && feature.contains(&format!(" in {}; do", folders.join(" "))),
        "{flags}"
    );
}

#[test]
fn links_that_a_container_plants_in_its_kit_are_replaced_and_never_followed() {
    let device = Device::with_policy(ENFORCE);
    let _daemon = device.daemon();
    let flags = device.ok(&["container", "docker"]);
    let kit = std::path::Path::new(flags.split(['=', ',']).nth(4).unwrap());
    let outside = device.home().join("outside");
    write(outside.join("0.jsonl"), "not ours");
    for planted in ["etc/codex", "state/spool", "bin"] {
        fs::remove_dir_all(kit.join(planted)).unwrap();
        symlink(&outside, kit.join(planted)).unwrap();
    }
    fs::remove_file(kit.join("socket")).unwrap();

    device.ok(&["container", "docker"]);
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
    assert!(
        fs::read_to_string(kit.join("etc/codex/hooks.json")).unwrap().contains("/hookward/bin/hookward-hook")
    );
    assert!(std::os::unix::net::UnixStream::connect(kit.join("socket")).is_ok());
}

#[test]
fn a_containers_transcript_gets_a_row_of_its_own_and_leaves_the_hosts_alone() {
    let device = Device::with_policy(ENFORCE);
    device.ok(&["hook", "install", "--agent", "claude-code"]);
    device.ok(&["sync"]);
    let transcript = transcribe(&device, "inside", "call", "ls", time::now() + 1000);
    let moved = fs::read_to_string(&transcript).unwrap().replace("/tmp/project", "/no-such-top/app");
    write(&transcript, moved);
    device.ok(&["sync"]);
    let rows = device.status()["coverage"].as_array().unwrap().clone();
    assert_eq!(
        [column(&rows, "agent"), column(&rows, "state")],
        [["claude-code", "container"], ["idle", "uncovered"]]
    );
}
