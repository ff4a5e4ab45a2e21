//! Where Open Interpreter lives.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["interpreter"],
    in_terminal: &["interpreter"],
    common_name: true,
    packages: &["open_interpreter"],
    root: Root::at("{apps}/open-interpreter"),
    marks: &["{root}", "{local}/open-interpreter", "~/.openinterpreter"],
    ..Setup::BASE
};
