//! Where Pi lives, and where its hook goes.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["pi"],
    in_terminal: &["pi"],
    common_name: true,
    packages: &["@earendil-works/pi-coding-agent", "@mariozechner/pi-coding-agent"],
    root: Root::at("~/.pi/agent").moved_by(&[("PI_CODING_AGENT_DIR", "")]),
    user: Placement::of(&[Part::plugin("{root}/extensions")])
        .with_gaps(&[gap("`--no-extensions` skips the extension")]),
    switches: &[
        Switch::stops_all(Setting::new(SETTINGS, "/extensions", Test::Lists("-extensions/hookward"))),
        Switch::stops_all(Setting::new(SETTINGS, "/extensions", Test::Lists("!extensions/hookward"))),
    ],
    ..Setup::BASE
};

const SETTINGS: &str = "{root}/settings.json";
