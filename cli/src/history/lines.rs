//! How the two commands print a record.

use std::io::{self, Write};

use hookward_events::{Record, text};
use hookward_redact::Redacted;

pub fn print_json(out: &mut impl Write, record: &Redacted<Record>) -> io::Result<()> {
    writeln!(out, "{}", record.compact())
}

/// A timestamp to the second, or a blank of that width.
pub fn short_time(timestamp: &str) -> String {
    format!("{:19}", timestamp.get(..19).unwrap_or_default().replace('T', " "))
}

/// Others' text, cut to fit a line and safe to print.
pub fn excerpt(content: &str) -> String {
    const SHOWN_CHARS: usize = 200;
    let start = text::first_chars(content, SHOWN_CHARS);
    text::printable(start) + if start.len() < content.len() { "…" } else { "" }
}
