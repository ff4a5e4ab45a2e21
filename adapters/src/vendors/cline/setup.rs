//! Where Cline lives, and where its hook goes.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["cline"],
    in_terminal: &["cline"],
    packages: &["cline"],
    root: Root::at("~/.cline").moved_by(&[("CLINE_DIR", "")]),
    user: Placement::of(&[Part::new("{root}/hooks", Holds::Scripts)])
        .with_gaps(&[gap("the older editor extension reads its hooks from another folder")]),
    ..Setup::BASE
};
