//! Where Aider lives.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["aider"],
    in_terminal: &["aider"],
    packages: &["aider_chat"],
    root: Root::at("~/.aider"),
    marks: &["{root}", "~/.aider.conf.yml"],
    posture: &[(Setting::flag("~/.aider.conf.yml", "/yes-always", true), SKIPS_APPROVALS)],
    ..Setup::BASE
};
