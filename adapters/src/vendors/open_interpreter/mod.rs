//! Open Interpreter, which offers no hook.

mod setup;

use crate::Vendor;
use crate::protocol::Protocol;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "open-interpreter",
    name: "Open Interpreter",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: &[],
    protocol: &Protocol::BASE,
};
