//! The search for values that are known to be secret, in each of their spellings.
//!
//! A user may have thousands of spellings. An automaton for them would take megabytes, be slow to build and read every
//! byte. This reads four bytes at every few positions, and asks a bit set whether any spelling has them near its start.
//! It can also follow a spelling across a line break, which `base64` puts in at every 76 characters.

use std::ops::Range;

use crate::encodings::{self, ValueEncoding};
use crate::values::SecretValue;
use crate::{Secret, Source};

const GRAM_BYTES: usize = 4;
const LONGEST_STRIDE: usize = 8;
/// A longer value is sought in pieces, so that a tool that shows only a part of it gives away little.
const PIECE_BYTES: usize = 64;
/// The values' bytes beyond this many are not sought. It bounds the memory for one user at a few megabytes.
const MOST_BYTES: usize = 64 << 10;
const MOST_VALUES: usize = 1000;
const FILTER_BITS: u32 = 18;
/// The most blanks, with the line break, that lie between two lines of an encoding.
const LONGEST_BREAK: usize = 32;
const TOO_ALIKE: &str = "output that is too much like a secret to be searched";

/// It has no `Debug`, so that it cannot end up in a log.
pub struct KnownValues {
    source: Source,
    descriptions: Vec<String>,
    spellings: Vec<Spelling>,
    /// In the order of their bytes.
    grams: Vec<Gram>,
    filter: Vec<u64>,
    stride: usize,
}

struct Spelling {
    bytes: Box<[u8]>,
    encoding: ValueEncoding,
    description: usize,
}

/// Four bytes of a spelling, and where in it they are.
struct Gram {
    bytes: u32,
    spelling: u32,
    offset: u8,
}

impl KnownValues {
    /// Past the limits, the earlier values count.
    pub fn new(source: Source, values: &[SecretValue]) -> Self {
        let mut descriptions = Vec::new();
        let mut spellings = Vec::new();
        for value in Self::within_limits(values) {
            let description = descriptions.len();
            descriptions.push(value.description());
            for (text, encoding) in pieces(&value.text).into_iter().flat_map(encodings::spellings) {
                spellings.push(Spelling { bytes: text.into_bytes().into(), encoding, description });
            }
        }
        let stride = spellings.iter().map(Spelling::longest_stride).min().unwrap_or(LONGEST_STRIDE);
        let mut grams = Vec::new();
        for (index, spelling) in (0..).zip(&spellings) {
            let windows = spelling.bytes.windows(GRAM_BYTES).take(spelling.grams_needed(stride));
            grams.extend((0..).zip(windows).filter_map(|(offset, window)| {
                Some(Gram { bytes: gram_at(window, 0)?, spelling: index, offset })
            }));
        }
        grams.sort_unstable_by_key(|gram| gram.bytes);
        let mut filter = vec![0; if grams.is_empty() { 0 } else { (1 << FILTER_BITS) / 64 }];
        for gram in &grams {
            let (word, bit) = place_in_filter(gram.bytes);
            filter[word] |= bit;
        }
        Self { source, descriptions, spellings, grams, filter, stride }
    }

    /// Those of `values` that would be sought.
    pub fn within_limits(values: &[SecretValue]) -> impl Iterator<Item = &SecretValue> {
        let mut room = MOST_BYTES;
        let fits = move |value: &&SecretValue| {
            let left = room.checked_sub(value.text.len());
            room = left.unwrap_or(room);
            left.is_some()
        };
        values.iter().filter(|value| value.is_distinctive()).filter(fits).take(MOST_VALUES)
    }

    pub(crate) fn find<'k>(&'k self, text: &str, found: &mut Vec<Secret<'k>>) {
        if self.grams.is_empty() {
            return;
        }
        let bytes = text.as_bytes();
        // Values and text that are made to resemble each other must not hold up the daemon.
        let mut tries_left = 100_000 + 4 * bytes.len();
        let mut at = 0;
        while let Some(gram) = gram_at(bytes, at) {
            let (word, bit) = place_in_filter(gram);
            if self.filter[word] & bit != 0 {
                let first = self.grams.partition_point(|own| own.bytes < gram);
                for own in self.grams[first..].iter().take_while(|own| own.bytes == gram) {
                    if tries_left == 0 {
                        found.push(Secret {
                            range: 0..text.len(),
                            source: self.source,
                            description: TOO_ALIKE,
                        });
                        return;
                    }
                    tries_left -= 1;
                    let spelling = &self.spellings[own.spelling as usize];
                    if let Some(range) = spelling.around(bytes, at, own.offset.into()) {
                        let description = &self.descriptions[spelling.description];
                        found.push(Secret { range, source: self.source, description });
                    }
                }
            }
            at += self.stride;
        }
    }
}

fn gram_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn place_in_filter(gram: u32) -> (usize, u64) {
    let hash = gram.wrapping_mul(0x9E37_79B1) >> (32 - FILTER_BITS);
    (hash as usize / 64, 1 << (hash % 64))
}

/// Each piece overlaps the one before by half, so that their masks join in any encoding.
fn pieces(value: &str) -> Vec<&str> {
    let last_start = value.len().saturating_sub(PIECE_BYTES);
    let starts = (0..last_start).step_by(PIECE_BYTES / 2).chain([last_start]);
    starts
        .filter_map(|start| {
            value.get(value.floor_char_boundary(start)..value.ceil_char_boundary(start + PIECE_BYTES))
        })
        .collect()
}

impl Spelling {
    /// The longest step that is sure to land on a whole gram. A line break may leave only half of the spelling whole.
    fn longest_stride(&self) -> usize {
        let whole = if self.encoding == ValueEncoding::Text {
            self.bytes.len()
        } else {
            self.bytes.len().div_ceil(2)
        };
        whole.saturating_sub(GRAM_BYTES - 1).clamp(1, LONGEST_STRIDE)
    }

    /// Enough for one stride, on either side of a line break.
    fn grams_needed(&self, stride: usize) -> usize {
        if self.encoding == ValueEncoding::Text { stride } else { 2 * stride + GRAM_BYTES }
    }

    /// Where the spelling is in `text`, if its byte `offset` is at `at`.
    fn around(&self, text: &[u8], at: usize, offset: usize) -> Option<Range<usize>> {
        let (head, tail) = self.bytes.split_at_checked(offset)?;
        if self.encoding == ValueEncoding::Text {
            let range = at.checked_sub(offset)?..at + tail.len();
            return (text.get(range.clone())? == &*self.bytes).then_some(range);
        }
        let mut end = at;
        for byte in tail {
            end += break_after(text, end);
            if text.get(end)? != byte {
                return None;
            }
            end += 1;
        }
        let mut start = at;
        for byte in head.iter().rev() {
            start = start.checked_sub(break_before(text, start) + 1)?;
            if text.get(start)? != byte {
                return None;
            }
        }
        if let ValueEncoding::Base64 { has_bits_before, has_bits_after } = self.encoding {
            let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
            let follows_base64 =
                break_before(text, start) == 0 && text.get(..start)?.last().is_some_and(is_base64);
            start -= usize::from(has_bits_before && follows_base64);
            end += usize::from(has_bits_after && text.get(end).is_some_and(is_base64));
        }
        Some(start..end)
    }
}

/// The length of the line break and indentation that start at `at`. In JSON that a tool prints, a break is an escape.
fn break_after(text: &[u8], at: usize) -> usize {
    let mut length = 0;
    while length < LONGEST_BREAK {
        length += match text.get(at + length..) {
            Some([b'\n' | b'\r' | b' ' | b'\t', ..]) => 1,
            Some([b'\\', b'n' | b'r', ..]) => 2,
            _ => break,
        };
    }
    length
}

/// As [`break_after`], for one that ends at `at`.
fn break_before(text: &[u8], at: usize) -> usize {
    let mut length = 0;
    while length < LONGEST_BREAK {
        length += match text.get(..at - length) {
            Some([.., b'\n' | b'\r' | b' ' | b'\t']) => 1,
            Some([.., b'\\', b'n' | b'r']) => 2,
            _ => break,
        };
    }
    length
}
