//! Where Qoder lives, and where its hook goes.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["qodercli", "qoder"],
    packages: &["@qoder-ai/qodercli"],
    version_files: &["/Applications/Qoder.app/Contents/Info.plist"],
    root: Root::at("~/.qoder").moved_by(&[("QODER_CONFIG_DIR", ""), ("QODER_CLI_HOME", "/.qoder")]),
    marks: &["{root}", "~/.qoder-cn"],
    user: Placement::of(&[
        Part::hooks("{root}/settings.json", group),
        Part::hooks("~/.qoder-cn/settings.json", group).when(|view| view.exists("~/.qoder-cn")),
    ]),
    ..Setup::BASE
};
