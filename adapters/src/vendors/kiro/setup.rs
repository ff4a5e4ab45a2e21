//! Where Kiro lives, and where its hook goes.

use crate::setup::prelude::*;

const CLI: &str = "{root}/hooks/hookward.json";
/// `KIRO_HOME` moves the CLI's folder alone.
const IDE: &str = "~/.kiro/hooks/hookward.json";

pub(super) static SETUP: Setup = Setup {
    programs: &["kiro-cli", "kiro"],
    version_files: &[
        "/Applications/Kiro.app/Contents/Info.plist",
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
    .with_gaps(&[gap("Kiro CLI 2 runs the hook only when started with `--v3`")]),
    ..Setup::BASE
};

fn is_apart(view: &View) -> bool {
    view.path(IDE) != view.path(CLI) && view.exists("~/.kiro")
}

fn entry(call: &Call) -> Value {
    json!({
        "name": format!("hookward-{}", call.event.name),
        "trigger": call.event.name,
        "action": {"type": "command", "command": call.line(Shell::Any)},
        "timeout": TIMEOUT_SECONDS,
        "enabled": true,
    })
}
