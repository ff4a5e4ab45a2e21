//! The body of a private key in PEM form, also where a tool has put a number or a file's name before each line.

use std::ops::Range;

use crate::follows_escape;

pub(crate) const DESCRIPTION: &str = "a private key";
/// Both the first and the last line end like this, and PGP's have another word before their dashes.
pub(crate) const HEADER_END: &str = " PRIVATE KEY";
/// A run of base64 this long is a line of the key. Only the last line is shorter.
const FULL_LINE: usize = 40;
/// The most that lies between two lines of a key, or before the first: a path, a number or an encrypted key's headers.
const LONGEST_GAP: usize = 160;

/// `from` is just after [`HEADER_END`]. `None` where code or prose only mentions the header.
pub(crate) fn body(text: &str, from: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let after = bytes.get(from..)?;
    let before = bytes.get(from.saturating_sub(40)..from)?;
    let opening = memchr::memmem::rfind(before, b"-----")?;
    if !before.get(opening..)?.starts_with(b"-----BEGIN")
        || !(after.starts_with(b"-----") || after.starts_with(b" BLOCK-----"))
    {
        return None;
    }
    let mut body: Option<Range<usize>> = None;
    let mut last_run_end = from;
    let mut at = from;
    while at < bytes.len() && at - body.as_ref().map_or(from, |body| body.end) <= LONGEST_GAP {
        let rest = bytes.get(at..)?;
        if rest.starts_with(b"-----END") {
            return body.map(|body| body.start..last_run_end);
        }
        let length =
            rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte)).count();
        let start = at + usize::from(follows_escape(bytes, at + 1));
        at += length.max(1);
        if length > 0 && start < at {
            last_run_end = at;
            if is_line_of_key(bytes.get(start..at)?) {
                body = Some(body.map_or(start, |body| body.start)..at);
            }
        }
    }
    body
}

fn is_line_of_key(run: &[u8]) -> bool {
    run.len() >= FULL_LINE && run.iter().any(u8::is_ascii_uppercase) && run.iter().any(u8::is_ascii_lowercase)
}
