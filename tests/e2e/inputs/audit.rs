//! `hookward import` of an Agent Governance Toolkit audit file, as `write_audit.py` makes one.

use super::{fixture, rows};
use crate::rig::{Device, ENFORCE, text, write};

fn recorded() -> String {
    text(&fixture("imports/agent-governance-toolkit-5.0.0.jsonl"))
}

/// Imports the device's `audit.jsonl` with its key.
pub fn assert_imports(device: &Device) {
    write(device.home().join("key"), "test key\n");
    let import = || device.column(&["import", "audit.jsonl", "--key", "key"], "added");
    assert_eq!([import(), import()], [["7"], ["0"]]);
    assert_eq!(
        rows(
            device,
            &["events", "--agent", "agent-governance-toolkit"],
            &["event_type", "tool_name", "tags"]
        ),
        [
            "tool.call search []",
            "tool.result search []",
            "command.exec shell []",
            "command.result shell []",
            "tool.call drop_table []",
            "permission.denied drop_table []",
            "other  []",
        ]
    );
    assert_eq!(rows(device, &["findings"], &["rule_id", "outcome"]), ["test.forbidden after_the_fact"]);
}

#[test]
fn a_file_is_imported_as_an_editor_may_have_saved_it() {
    let device = Device::with_policy(ENFORCE);
    write(device.home().join("audit.jsonl"), format!("\u{feff}{}\r\n", recorded().replace('\n', "\r\n")));
    assert_imports(&device);
}

#[test]
fn without_the_key_its_records_are_marked() {
    let device = Device::with_policy(ENFORCE);
    write(device.home().join("audit.jsonl"), recorded());
    device.ok(&["import", "audit.jsonl"]);
    assert_eq!(device.column(&["events"], "tags"), [r#"["unauthenticated"]"#; 7]);
}

#[test]
fn a_file_that_fails_its_own_check_adds_nothing() {
    let device = Device::with_policy(ENFORCE);
    let good = recorded();
    let lines: Vec<&str> = good.lines().collect();
    for (contents, key, cause) in [
        (good.replace("touch forbidden", "touch harmless"), "test key", "line 3: its content"),
        ([lines[0], lines[2]].join("\n"), "test key", "line 2: it does not follow"),
        (lines[1..].join("\n"), "test key", "line 1: it does not follow"),
        (good[..good.len() - 20].to_owned(), "test key", "line 5: it is not a whole"),
        (good.clone(), "another key", "line 1: its signature"),
    ] {
        write(device.home().join("audit.jsonl"), contents);
        write(device.home().join("key"), key);
        let output = device.run(&["import", "audit.jsonl", "--key", "key"]);
        assert!(!output.status.success() && text(&output.stderr).contains(cause), "{}", text(&output.stderr));
    }
    assert_eq!(device.json(&["events"]).len(), 0);
}
