//! Inside a substitution, shuck's lexer reads the rest of the text again for each `${` that does not close, so its
//! time doubles with each one. This tells such text from ordinary text; it does not follow all of the grammar.

pub(super) const MOST_OPEN: usize = 12;

struct Open {
    close: u8,
    quote: Option<u8>,
}

/// Whether too many parameter expansions, and substitutions within them, are ever open at once.
pub(super) fn is_tangled(text: &str) -> bool {
    let Some(start) = text.find('(') else { return false };
    let (mut open, mut before) = (Vec::<Open>::new(), 0);
    for mut byte in text.bytes().skip(start) {
        match (before, byte, open.last_mut()) {
            (b'\\', _, Some(Open { quote: None | Some(b'"' | b'`'), .. })) => byte = 0,
            (b'$', b'{', _) => open.push(Open { close: b'}', quote: None }),
            (b'$' | b'<' | b'>', b'(', Some(_)) => open.push(Open { close: b')', quote: None }),
            (_, _, Some(last)) if last.quote.is_some() => _ = last.quote.take_if(|quote| *quote == byte),
            (_, b'\'' | b'"' | b'`', Some(last)) => last.quote = Some(byte),
            (_, _, Some(last)) if last.close == byte => _ = open.pop(),
            _ => {}
        }
        if open.len() > MOST_OPEN {
            return true;
        }
        before = byte;
    }
    false
}
