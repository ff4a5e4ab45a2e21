//! Editors, which cannot be run headless as the other agents are. `tests/setup/editors` installs them.

mod cursor;
mod vscode;

use hookward_adapters::{EDITORS, Evidence};
use hookward_events::Os;

use crate::endpoint::json;

#[test]
fn the_evidence_that_is_claimed_for_editors_is_what_these_tests_give() {
    let tested = [
        ("cursor", Os::Linux, Evidence::VendorCode),
        ("cursor", Os::Windows, Evidence::VendorCode),
        ("vscode", Os::Linux, Evidence::Live),
    ];
    assert_eq!(EDITORS, tested);
}

/// Each action that is on record for `agent`, as its type and subject, with paths from the project on.
fn actions(agent: &str) -> Vec<String> {
    let (events, _) = json(&format!("hookward events --agent {agent}"));
    let described = events.iter().map(|event| {
        let text = |field: &str| event[field].as_str().unwrap_or_default();
        let subject = ["command", "file_path", "url"].map(text).concat();
        format!("{} {}", text("event_type"), subject.replace("/home/dev/project/", ""))
    });
    let kinds = ["command.exec", "file.", "network.", "tool.call"];
    described.filter(|line| kinds.iter().any(|kind| line.starts_with(kind))).collect()
}

/// The row that `hook status` gives for one agent, when `command` is that command.
fn status(command: &str) -> serde_json::Value {
    json(command).0.remove(0)
}
