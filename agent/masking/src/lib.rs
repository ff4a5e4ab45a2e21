//! Finds secrets in what a tool returns, and puts masks in their place. No I/O.
//!
//! Every result is searched while the agent waits, and nearly none holds a secret. So there are two quick passes over
//! the text: one for the prefixes of well-known tokens, and one for [`KnownValues`]. Only a hit gets a closer look.
//!
//! A false mask costs the model something that it needs. So this is far stricter than the redaction of records, which
//! also goes by the name beside a value.
//!
//! Internal to Hookward: no stable API.

mod encodings;
pub mod json;
mod known;
mod private_keys;
mod tokens;
pub mod values;

use std::ops::Range;

pub use known::KnownValues;

const MASK_START: &str = "[masked by Hookward: ";
const MASK_END: &str = ". Policy keeps secrets from the model]";
/// No description is longer.
const DESCRIPTION_BYTES: usize = 200;

/// How a secret is known to be one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    ProtectedFile,
    Environment,
    TokenForm,
}

/// One place in a text that holds a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret<'k> {
    pub range: Range<usize>,
    pub source: Source,
    /// Such as "a GitHub token". It has no quote or backslash, so it can stand inside JSON or a quoted word.
    pub description: &'k str,
}

/// The secrets in `text`, in no order. They may overlap.
pub fn find<'k>(text: &str, known: &[&'k KnownValues]) -> Vec<Secret<'k>> {
    let mut found = tokens::find(text);
    for values in known {
        values.find(text, &mut found);
    }
    found
}

/// `text` with one mask for each run of secrets that overlap or touch.
pub fn masked(text: &str, mut secrets: Vec<Secret>) -> String {
    secrets.sort_by_key(|secret| (secret.range.start, secret.source));
    let mut result = String::with_capacity(text.len());
    let mut masked_until = None;
    for Secret { range, description, .. } in secrets {
        if masked_until.is_none_or(|end| range.start > end) {
            result.push_str(text.get(masked_until.unwrap_or(0)..range.start).unwrap_or_default());
            result.extend([MASK_START, description, MASK_END]);
        }
        masked_until = masked_until.max(Some(range.end));
    }
    result.push_str(text.get(masked_until.unwrap_or(0)..).unwrap_or_default());
    result
}

/// Whether `text` has a mask in it, even one whose last sentence a model has left out.
pub fn holds_mask(text: &str) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), MASK_START).any(|start| {
        let rest = text.as_bytes().iter().skip(start + MASK_START.len());
        let mut rest = rest.take(DESCRIPTION_BYTES + MASK_END.len());
        rest.find(|byte| b"]\n\"".contains(byte)) == Some(&b']')
    })
}

/// Whether the character before `at` is the letter of an escape such as `\n`, as in JSON that a tool has printed.
fn follows_escape(text: &[u8], at: usize) -> bool {
    matches!(text.get(..at), Some([.., b'\\', b'n' | b'r' | b't']))
}

#[cfg(test)]
mod tests;
