//! Claude Cowork's audit logs: Claude Code's messages in another envelope. Known only second-hand.

use crate::transcript::prelude::*;
use crate::vendors::claude_code::transcripts::read;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[Source::new("{root}", 5, |name| name == "audit.jsonl", &AUDIT)],
    ..Transcripts::NONE
};

static AUDIT: Format = Format::new(Layout::Lines, |row| row.has("_audit_timestamp"), read);
