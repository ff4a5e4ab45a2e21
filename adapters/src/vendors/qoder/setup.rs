//! Where Qoder lives, and where its hook goes.

use crate::setup::prelude::*;

const USER: &str = "{root}/settings.json";
const CHINA: &str = "~/.qoder-cn/settings.json";

pub(super) static SETUP: Setup = Setup {
    programs: &["qodercli", "qoder"],
    in_terminal: &["qodercli"],
    packages: &["@qoder-ai/qodercli"],
    version_files: &["/Applications/Qoder.app/Contents/Info.plist"],
    root: Root::at("~/.qoder").moved_by(&[("QODER_CONFIG_DIR", ""), ("QODER_CLI_HOME", "/.qoder")]),
    marks: &["{root}", "~/.qoder-cn"],
    user: Placement::of(&[
        Part::hooks(USER, group),
        Part::hooks(CHINA, group).when(|view| view.exists("~/.qoder-cn")),
    ])
    .with_gaps(&[gap("a project's `disableAllHooks` skips the hook")]),
    switches: &[
        Switch::stops_all(Setting::flag(USER, "/disableAllHooks", true)),
        Switch::stops_all(Setting::flag(USER, "/hooksConfig/enabled", false)),
        Switch::stops_all(Setting::flag(CHINA, "/disableAllHooks", true)),
        Switch::stops_all(Setting::flag(CHINA, "/hooksConfig/enabled", false)),
    ],
    ..Setup::BASE
};
