//! Where Zed lives.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    // `zed` is also the event daemon of ZFS.
    programs: &["zeditor"],
    version_files: &["/Applications/Zed.app/Contents/Info.plist"],
    root: Root { default: PerOs::unix("{config}/zed", "{apps}/Zed"), overrides: &[] },
    marks: &["{root}", "~/.local/zed.app"],
    posture: &[(
        Setting::flag("{root}/settings.json", "/agent/always_allow_tool_actions", true),
        SKIPS_APPROVALS,
    )],
    ..Setup::BASE
};
