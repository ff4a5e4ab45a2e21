//! `hookward scan` and `hookward timeline`, which judge transcripts and store nothing.

mod judge;
mod repeats;
mod scan;
mod selection;
mod summary;
mod timeline;

use std::io::{self, Write};
use std::process::ExitCode;

use hookward_events::{Record, text};
use hookward_redact::Redacted;

pub use scan::ScanArgs;
pub use timeline::TimelineArgs;

fn print_json(out: &mut impl Write, record: &Redacted<Record>) -> io::Result<()> {
    writeln!(out, "{}", record.compact())
}

/// A reader that has seen enough, as `head` does, is no failure.
fn quiet_on_closed_pipe(ended: anyhow::Result<ExitCode>) -> anyhow::Result<ExitCode> {
    match ended {
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe) =>
        {
            Ok(ExitCode::SUCCESS)
        }
        ended => ended,
    }
}

/// "1 file", "2 files".
fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A timestamp to the second, or a blank of that width.
fn short_time(timestamp: &str) -> String {
    format!("{:19}", timestamp.get(..19).unwrap_or_default().replace('T', " "))
}

/// Others' text, cut to fit a line and safe to print.
fn excerpt(content: &str) -> String {
    const SHOWN_CHARS: usize = 200;
    let start = text::first_chars(content, SHOWN_CHARS);
    text::printable(start) + if start.len() < content.len() { "…" } else { "" }
}
