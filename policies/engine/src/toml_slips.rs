//! The slips that an editor or habit leaves in a TOML file, and that the parser's own messages do not name.
//!
//! No message quotes the file, which may hold a secret.

pub const BACKSLASH: &str = "In double quotes a backslash starts an escape. Put the text in single quotes, as in \
                             'C:\\certs\\ca.pem', or write each backslash twice.";

/// The likely cause of a syntax error at this byte of `text`, with its remedy.
pub fn likely_cause(text: &str, offset: usize) -> Option<&'static str> {
    let start = text[..text.floor_char_boundary(offset)].rfind('\n').map_or(0, |end| end + 1);
    let mut characters = text[start..].lines().next()?.chars();
    let mut open_quote = None;
    while let Some(character) = characters.next() {
        match (open_quote, character) {
            (None, '#') => break,
            (None, '"' | '\'') => open_quote = Some(character),
            (None, _) if is_odd_space(character) => {
                return Some(
                    "The line has a no-break or zero-width space, as copied text often does. Type it again.",
                );
            }
            (None, _) if is_curly_quote(character) => return Some(CURLY_QUOTES),
            (Some('"'), '\\') => {
                let is_escape = match characters.next() {
                    Some('"') => characters.as_str().contains('"'),
                    Some('u' | 'U' | 'x') => {
                        characters.as_str().bytes().take(2).all(|byte| byte.is_ascii_hexdigit())
                    }
                    next => next.is_some_and(|next| "btnfre\\".contains(next)),
                };
                if !is_escape {
                    return Some(BACKSLASH);
                }
            }
            (Some(quote), _) if character == quote => open_quote = None,
            // A text that opens with a straight quote, and closes with a curly one.
            (Some(quote), _) if is_curly_quote(character) && !characters.as_str().contains(quote) => {
                return Some(CURLY_QUOTES);
            }
            _ => {}
        }
    }
    None
}

/// Whether a value is a Windows path whose backslashes all happened to be escapes, as in `"C:\temp\root.pem"`.
pub fn is_garbled_path(value: &str) -> bool {
    matches!(value.as_bytes(), [drive, b':', ..] if drive.is_ascii_alphabetic())
        && value.contains(char::is_control)
}

const CURLY_QUOTES: &str = "The line has curly quotes, as a word processor makes them. Use straight quotes.";

fn is_curly_quote(character: char) -> bool {
    matches!(character, '“' | '”' | '„' | '‘' | '’' | '‚' | '«' | '»')
}

fn is_odd_space(character: char) -> bool {
    !character.is_ascii()
        && (character.is_whitespace()
            || matches!(character, '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_slip_is_named_where_the_parser_stops() {
        for (line, words) in [
            ("a\u{a0}= 1", "no-break"),
            ("\u{2003}a = 1", "no-break"),
            ("a = [\"x\",\u{202f}\"y\"]", "no-break"),
            ("a = “x”", "curly"),
            ("a = [‘x’]", "curly"),
            ("a = \"x”", "curly"),
            (r#"a = "C:\certs""#, "backslash"),
            (r#"a = "C:\Users\ana""#, "backslash"),
            (r#"a = "C:\temp\""#, "backslash"),
            (r#"a = "\\server\share""#, "backslash"),
        ] {
            let text = format!("b = 'é\u{a0}“'\r\n{line}\r\n");
            let offset = toml_edit::Document::parse(text.as_str()).unwrap_err().span().unwrap().start;
            assert!(likely_cause(&text, offset).is_some_and(|cause| cause.contains(words)), "{line}");
        }
    }

    #[test]
    fn what_is_in_a_text_or_a_comment_is_no_cause() {
        for line in ["a = \"“x”\u{a0}\\n\\u00e9\" b", r"a = 'C:\certs' b", "a = b # “c”"] {
            assert_eq!(likely_cause(line, 0), None, "{line}");
        }
    }
}
