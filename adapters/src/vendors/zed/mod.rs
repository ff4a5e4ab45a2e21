//! Zed, which offers no hook.

mod setup;

use crate::Vendor;
use crate::protocol::Protocol;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "zed",
    name: "Zed",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: &[],
    protocol: &Protocol::BASE,
};
