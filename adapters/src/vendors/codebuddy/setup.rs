//! Where CodeBuddy Code lives, and where its hook goes.

use crate::setup::prelude::*;

const SETTINGS: &str = "{root}/settings.json";

pub(super) static SETUP: Setup = Setup {
    programs: &["codebuddy"],
    in_terminal: &["codebuddy"],
    packages: &["@tencent-ai/codebuddy-code"],
    root: Root::at("~/.codebuddy").moved_by(&[("CODEBUDDY_CONFIG_DIR", "")]),
    // On Windows it always uses Git Bash.
    user: Placement::of(&[Part::hooks(SETTINGS, posix_group)])
        .since("1.16.0")
        .with_gaps(&[gap("`--setting-sources` without `user` skips the hook")]),
    switches: &[Switch::stops_all(Setting::flag(SETTINGS, "/disableAllHooks", true))],
    posture: &[(Setting::word(SETTINGS, "/permissions/defaultMode", "bypassPermissions"), SKIPS_APPROVALS)],
    ..Setup::BASE
};
