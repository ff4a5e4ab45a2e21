//! Kilo Code, a fork of OpenCode with the same plugin interface.

mod run;
mod setup;
mod transcripts;

use crate::Vendor;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "kilo",
    name: "Kilo Code",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: super::opencode::EVENTS,
    protocol: &super::opencode::PROTOCOL,
};
