//! Where Codebuff lives.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["codebuff"],
    in_terminal: &["codebuff"],
    packages: &["codebuff"],
    root: Root::at("~/.config/manicode"),
    ..Setup::BASE
};
