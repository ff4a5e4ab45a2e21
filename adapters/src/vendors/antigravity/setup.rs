//! Where Antigravity lives, and where its hook goes.

use crate::setup::prelude::*;

/// Its top-level keys are the names of hooks.
const HOOKS: &str = "~/.gemini/config/hooks.json";

pub(super) static SETUP: Setup = Setup {
    programs: &["agy", "antigravity"],
    version_files: &[
        "/Applications/Antigravity.app/Contents/Info.plist",
        "{local}/Programs/Antigravity/resources/app/package.json",
    ],
    root: Root::at("~/.gemini/antigravity"),
    marks: &["{root}", "~/.gemini/antigravity-cli"],
    user: Placement::of(&[Part::hooks_under(HOOKS, "/hookward", Lists::ByEvent, entry)]),
    switches: &[Switch::stops_all(Setting::flag(HOOKS, "/hookward/enabled", false))],
    ..Setup::BASE
};

/// It denies a call that gets no decision, so the line is guarded. Only tool events take a matcher group.
fn entry(call: &Call) -> Value {
    let handler =
        json!({"type": "command", "command": call.guarded_line(Shell::Any), "timeout": TIMEOUT_SECONDS});
    if call.is_about_a_tool() { json!({"matcher": "*", "hooks": [handler]}) } else { handler }
}
