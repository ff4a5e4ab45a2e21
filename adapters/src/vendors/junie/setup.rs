//! Where Junie lives, and where its hook goes.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["junie"],
    in_terminal: &["junie"],
    packages: &["@jetbrains/junie", "@jetbrains/junie-cli"],
    root: Root::at("~/.junie"),
    user: Placement::of(&[Part::hooks("{root}/config.json", group)])
        .with_gaps(&[gap("its ACP and server modes may run no hook")]),
    ..Setup::BASE
};
