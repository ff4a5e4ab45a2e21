//! The backslash escapes of `$'…'`, `printf`, `echo -e` and fish.

use super::TextCursor;
use crate::text::Text;

/// Resolves the escapes in `escaped`, which is a slice of `source`.
pub(crate) fn unescape(source: &Text, escaped: &str) -> Text {
    let mut cursor = TextCursor::new(escaped);
    let mut plain = Text::default();
    loop {
        plain.push(source, cursor.take_while(|c| c != '\\'));
        let start = cursor.at();
        if !cursor.eat("\\") {
            return plain;
        }
        if let Some(meaning) = escape(&mut cursor) {
            plain.push_decoded(source, cursor.since(start), meaning.encode_utf8(&mut [0; 4]));
        }
    }
}

/// Reads what follows a backslash.
pub(super) fn escape(cursor: &mut TextCursor) -> Option<char> {
    let next = cursor.peek()?;
    if !next.is_digit(8) {
        cursor.bump();
    }
    let mut number = |radix: u32, most: usize| {
        let digits = cursor.rest().chars().take(most).take_while(|c| c.is_digit(radix)).count();
        u32::from_str_radix(cursor.take(digits), radix).ok().and_then(char::from_u32)
    };
    match next {
        'x' => number(16, 2),
        'u' => number(16, 4),
        'U' => number(16, 8),
        '0'..='7' => number(8, 3),
        'n' => Some('\n'),
        't' => Some('\t'),
        'r' => Some('\r'),
        'e' | 'E' => Some('\x1b'),
        other => Some(other),
    }
}
