//! Where AionUi lives.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["AionUi", "aionui"],
    version_files: &["/Applications/AionUi.app/Contents/Info.plist"],
    root: Root::at("{apps}/AionUi"),
    marks: &["{root}", "~/.aionui"],
    ..Setup::BASE
};
