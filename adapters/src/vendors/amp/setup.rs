//! Where Amp lives, and where its hook goes.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["amp"],
    in_terminal: &["amp"],
    common_name: true,
    packages: &["@sourcegraph/amp", "@ampcode/cli"],
    root: Root::at("~/.config/amp"),
    user: Placement::of(&[Part::plugin("{root}/plugins")]),
    posture: &[(Setting::flag("{root}/settings.json", "/amp.dangerouslyAllowAll", true), SKIPS_APPROVALS)],
    ..Setup::BASE
};
