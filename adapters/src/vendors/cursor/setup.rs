//! Where Cursor lives, and where its hook goes.

use crate::setup::prelude::*;

const MANAGED: &str = "{managed}/hooks.json";
const USER: &str = "{root}/hooks.json";

pub(super) static SETUP: Setup = Setup {
    programs: &["cursor-agent", "cursor"],
    version_files: &[
        "/Applications/Cursor.app/Contents/Info.plist",
        "/usr/share/cursor/resources/app/package.json",
        "{local}/Programs/cursor/resources/app/package.json",
        "C:/Program Files/cursor/resources/app/package.json",
    ],
    root: Root::at("~/.cursor"),
    managed_folder: PerOs {
        linux: "/etc/cursor",
        macos: "/Library/Application Support/Cursor",
        windows: "C:/ProgramData/Cursor",
    },
    managed: Placement::of(&[Part::header(MANAGED, "/version", "1"), Part::hooks(MANAGED, entry)]),
    user: Placement::of(&[Part::header(USER, "/version", "1"), Part::hooks(USER, entry)]),
    posture: &[(Setting::word("{root}/cli-config.json", "/approvalMode", "unrestricted"), SKIPS_APPROVALS)],
    ..Setup::BASE
};

fn entry(call: &Call) -> Value {
    let mut entry = json!({"command": call.line(Shell::PowerShell), "timeout": TIMEOUT_SECONDS});
    if let Some(matcher) = call.event.matcher {
        entry["matcher"] = matcher.into();
    }
    entry
}
