//! Kilo's database and exports, which are OpenCode's.

use crate::transcript::prelude::*;
use crate::vendors::opencode::transcripts::{DATABASE, EXPORT};

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[Source::new(
        "{data}/kilo",
        1,
        |name| name.starts_with("kilo") && name.ends_with(".db"),
        &DATABASE,
    )],
    exports: &[&EXPORT],
    is_derived: true,
    ..Transcripts::NONE
};
