//! Where VS Code lives, and where its hook goes.

use crate::setup::prelude::*;

/// Copilot CLI loads the same folder, so one file serves both.
const HOOKS: &str = "~/.copilot/hooks/hookward.json";
const USER: &str = "{root}/settings.json";

pub(super) static SETUP: Setup = Setup {
    version_files: &[
        "/Applications/Visual Studio Code.app/Contents/Info.plist",
        "/usr/share/code/resources/app/package.json",
        "/snap/code/current/usr/share/code/resources/app/package.json",
        "{local}/Programs/Microsoft VS Code/resources/app/package.json",
        "C:/Program Files/Microsoft VS Code/resources/app/package.json",
    ],
    root: Root::at("{apps}/Code/User"),
    marks: &["{root}", "~/.vscode", "~/.vscode-server"],
    user: Placement::of(&[Part::header(HOOKS, "/version", "1"), Part::hooks(HOOKS, guarded_shells)])
        .with_gaps(&[gap("in SSH, WSL and container windows, hooks run on the other machine")]),
    runs_lines_of: Some("copilot"),
    switches: &[
        Switch::stops_all(Setting::flag(USER, "/chat.useHooks", false)),
        Switch::stops_all(Setting::flag(USER, "/chat.hookFilesLocations/~0~1.copilot~1hooks", false)),
    ],
    posture: &[(Setting::flag(USER, "/chat.tools.global.autoApprove", true), SKIPS_APPROVALS)],
    ..Setup::BASE
};
