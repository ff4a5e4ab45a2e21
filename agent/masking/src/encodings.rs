//! The ways in which tools commonly spell a value.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ValueEncoding {
    /// Plain or escaped, on one line.
    Text,
    /// Programs break these two into lines.
    Hex,
    /// Only the characters that the value alone decides. One on either side holds a few more of its bits.
    Base64 { has_bits_before: bool, has_bits_after: bool },
}

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// What curl, Python's `quote`, JavaScript's `encodeURIComponent` and a browser's form leave as it is.
const URL_DIALECTS: [&AsciiSet; 4] = [
    UNRESERVED,
    &UNRESERVED.remove(b'/'),
    &UNRESERVED.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')'),
    &UNRESERVED.remove(b'*').add(b'~'),
];

/// Without repeats.
pub(crate) fn spellings(value: &str) -> Vec<(String, ValueEncoding)> {
    let mut texts = vec![value.to_owned()];
    let quoted = serde_json::Value::from(value).to_string();
    texts.extend(quoted.get(1..quoted.len() - 1).map(str::to_owned));
    for dialect in URL_DIALECTS {
        let encoded = utf8_percent_encode(value, dialect).to_string();
        texts.extend([encoded.replace("%20", "+"), with_small_escapes(&encoded), encoded]);
    }
    let mut all: Vec<_> = texts.into_iter().map(|text| (text, ValueEncoding::Text)).collect();
    all.extend([hex::encode(value), hex::encode_upper(value)].map(|text| (text, ValueEncoding::Hex)));
    for bytes_before in 0..3 {
        let (text, encoding) = in_base64(value, bytes_before);
        all.push((text.replace('+', "-").replace('/', "_"), encoding));
        all.push((text, encoding));
    }
    all.sort();
    all.dedup();
    all
}

/// Base64 takes three bytes at a time, so a value has three spellings, by how many bytes of its group come first.
fn in_base64(value: &str, bytes_before: usize) -> (String, ValueEncoding) {
    let encoded = STANDARD_NO_PAD.encode([&vec![0; bytes_before], value.as_bytes()].concat());
    let first_bit = bytes_before * 8;
    let end_bit = first_bit + value.len() * 8;
    let own = encoded.get(first_bit.div_ceil(6)..end_bit / 6).unwrap_or_default();
    let encoding = ValueEncoding::Base64 {
        has_bits_before: bytes_before > 0,
        has_bits_after: !end_bit.is_multiple_of(6),
    };
    (own.to_owned(), encoding)
}

fn with_small_escapes(encoded: &str) -> String {
    let mut digits_left = 0;
    let lower = |letter: char| {
        let is_digit = digits_left > 0;
        digits_left = if letter == '%' { 2 } else { (digits_left - 1).max(0) };
        if is_digit { letter.to_ascii_lowercase() } else { letter }
    };
    encoded.chars().map(lower).collect()
}
