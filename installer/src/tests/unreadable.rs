//! Protected paths in vendors' own machine policy.

use hookward_adapters::setup::{Content, Home};
use serde_json::{Value, json};

use super::*;

/// What a managed install sets for the agent, besides its hooks.
fn pins(id: &str, os: Os, unreadable: &[&str], sandbox: bool) -> Value {
    let mut machine = Machine::new(os, true);
    machine.host.unreadable = unreadable.iter().map(|&path| path.to_owned()).collect();
    let disk = machine.host.disk(&Memory::default());
    let vendor = hookward_adapters::vendor(id).unwrap();
    let mut view = machine.host.view(vendor, &disk, Home { os, path: "~", env: &[] });
    view.choices.sandbox = sandbox;
    let mut all = json!({});
    for want in view.wants() {
        let Content::Document { edits, .. } = want.content else { continue };
        for edit in edits {
            if let hookward_adapters::setup::Edit::Pin { at, value } = edit {
                all[at] = value;
            }
        }
    }
    all
}

#[test]
fn paths_go_into_vendors_policy_and_a_sandbox_only_by_choice() {
    let paths = ["~/.vault", "/etc/app.key", "C:/keys/*", "**/.env", "~/{a,b}"];
    let rules = json!(["Read(~/.vault)", "Read(//etc/app.key)", "Read(//c/keys/*)", "Read(**/.env)"]);
    assert_eq!(pins("claude-code", Os::Windows, &paths, true), json!({"/permissions/deny": rules}));
    assert_eq!(pins("claude-code", Os::Macos, &paths, false), json!({"/permissions/deny": rules}));
    assert_eq!(pins("claude-code", Os::Macos, &[], true), json!({}));
    assert_eq!(pins("claude-code", Os::Linux, &paths, false), json!({}));
    assert_eq!(pins("claude-code", Os::Macos, &paths, true)["/sandbox/enabled"], true);

    let denied =
        |sandbox| pins("codex", Os::Macos, &paths, sandbox)["/permissions/filesystem/deny_read"].clone();
    assert_eq!((denied(true), denied(false)), (json!(paths[..3]), Value::Null));
}
