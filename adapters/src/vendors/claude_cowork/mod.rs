//! Claude Cowork, which offers no hook.

mod setup;
mod transcripts;

use super::claude_code;
use crate::Vendor;
use crate::protocol::Protocol;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "claude-cowork",
    name: "Claude Cowork",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: None,
    events: &[],
    protocol: &PROTOCOL,
};

/// Its transcripts hold Claude Code's tools.
static PROTOCOL: Protocol =
    Protocol { tools: &[claude_code::TOOLS], elevated: claude_code::ELEVATED, ..Protocol::BASE };
