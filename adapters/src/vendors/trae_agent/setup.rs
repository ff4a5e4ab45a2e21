//! Where Trae Agent lives.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["trae-cli"],
    in_terminal: &["trae-cli"],
    packages: &["trae_agent"],
    root: Root::at("~/.trae-agent"),
    ..Setup::BASE
};
