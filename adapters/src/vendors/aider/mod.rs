//! Aider, which offers no hook.

mod setup;

use crate::Vendor;
use crate::protocol::Protocol;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "aider",
    name: "Aider",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: &[],
    protocol: &Protocol::BASE,
};
