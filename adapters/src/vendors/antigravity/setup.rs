//! Where Antigravity lives, and where its hook goes.

use crate::setup::prelude::*;

/// Its top-level keys are the names of hooks.
const HOOKS: &str = "~/.gemini/config/hooks.json";

pub(super) static SETUP: Setup = Setup {
    programs: &["agy", "antigravity"],
    in_terminal: &["agy"],
    version_files: &[
        "/Applications/Antigravity.app/Contents/Info.plist",
        "{local}/Programs/Antigravity/resources/app/package.json",
    ],
    root: Root::at("~/.gemini/antigravity"),
    marks: &["{root}", "~/.gemini/antigravity-cli"],
    user: Placement::of(&[Part::hooks_under(HOOKS, "/hookward", Lists::ByEvent, entry)])
        .with_gaps(&[gap("on Windows, every tool is denied while the hook's program is missing")]),
    switches: &[Switch::stops_all(Setting::flag(HOOKS, "/hookward/enabled", false))],
    inspect: missing_short_name,
    ..Setup::BASE
};

/// It denies a call that gets no decision, so the line is guarded where it can be. Only tool events take a matcher group.
fn entry(call: &HookInvocation) -> Value {
    let handler =
        json!({"type": "command", "command": call.guarded_line(Shell::Unquoted), "timeout": TIMEOUT_SECONDS});
    if call.is_about_a_tool() { json!({"matcher": "*", "hooks": [handler]}) } else { handler }
}

/// A volume can be made without short names.
fn missing_short_name(view: &View) -> Option<Fault> {
    let short = with_short_name(view.program);
    let is_missing =
        view.home.os == Os::Windows && view.files.exists(view.program) && !view.files.exists(&short);
    is_missing.then(|| {
        Fault::new(
            format!("Antigravity takes no quotes, so its line names {short}, which does not exist."),
            "Give Program Files its short name with `fsutil file setshortname`, or set `hooks = false` under [agents.antigravity].",
        )
    })
}
