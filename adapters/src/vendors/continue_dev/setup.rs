//! Where Continue lives.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["cn"],
    in_terminal: &["cn"],
    common_name: true,
    packages: &["@continuedev/cli"],
    root: Root::at("~/.continue").moved_by(&[("CONTINUE_GLOBAL_DIR", "")]),
    ..Setup::BASE
};
