//! Where Agent Zero lives, and where its hook goes.

use crate::setup::prelude::*;

/// It has no folder in a home: `--settings` names its source tree.
pub(super) static SETUP: Setup = Setup {
    marks: &[],
    user: Placement::of(&[Part::plugin("{settings}/usr/extensions/python")])
        .with_gaps(&[gap("the agent's own shell may be able to edit the extension")]),
    ..Setup::BASE
};
