//! Where Kiro lives, and where its hook goes.

use crate::setup::prelude::*;

const CLI: &str = "{root}/hooks/hookward.json";
/// `KIRO_HOME` moves the CLI's folder alone.
const IDE: &str = "~/.kiro/hooks/hookward.json";

pub(super) static SETUP: Setup = Setup {
    programs: &["kiro-cli", "kiro"],
    in_terminal: &["kiro-cli"],
    version_files: &[
        "/Applications/Kiro.app/Contents/Info.plist",
        "/usr/share/kiro/resources/app/package.json",
        "{local}/Programs/Kiro/resources/app/package.json",
    ],
    root: Root::at("~/.kiro").moved_by(&[("KIRO_HOME", "")]),
    marks: &["{root}", "~/.kiro"],
    user: Placement::of(&[
        Part::header(CLI, "/version", "\"v1\""),
        Part::hooks_under(CLI, "/hooks", Lists::One, entry),
        Part::header(IDE, "/version", "\"v1\"").when(is_apart),
        Part::hooks_under(IDE, "/hooks", Lists::One, entry).when(is_apart),
    ])
    .since("1.0.182")
    .with_gaps(&[gap("Kiro CLI 2 runs the hook only when started with `--v3`")]),
    inspect: old_cli,
    ..Setup::BASE
};

/// The CLI has numbers of its own, which start at 1.20, while the IDE's have not come that far.
fn old_cli(view: &View) -> Option<Fault> {
    const OLDEST: &str = "2.13.0";
    let is_from_the_ide = view.setup().version_files.iter().any(|file| {
        let document = view.document(file);
        document["version"] == view.version || document["CFBundleShortVersionString"] == view.version
    });
    let is_old = !is_from_the_ide && !is_older(view.version, "1.20") && is_older(view.version, OLDEST);
    is_old.then(|| {
        Fault::new(
            format!("Kiro CLI {} is too old to run the hook.", view.version),
            format!("Update it to {OLDEST} or later."),
        )
    })
}

fn is_apart(view: &View) -> bool {
    view.path(IDE) != view.path(CLI) && view.exists("~/.kiro")
}

fn entry(call: &HookInvocation) -> Value {
    json!({
        "name": format!("hookward-{}", call.event.name),
        "trigger": call.event.name,
        "action": {"type": "command", "command": call.line(Shell::Any)},
        "timeout": TIMEOUT_SECONDS,
        "enabled": true,
    })
}
