//! Splits an object or an array that is known to be well formed into the source texts of its parts.
//!
//! A record is checked once, by `serde_json`. Checking it again at each level costs more than all the rules do.

/// An array's items, or an object's keys and values in turn.
pub(super) struct Parts<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parts<'a> {
    /// Has no parts unless `text` starts with `bracket`.
    pub(super) fn of(text: &'a str, bracket: char) -> Self {
        Self { text: text.strip_prefix(bracket).unwrap_or_default(), at: 0 }
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let bytes = self.text.as_bytes();
        let is_between = |byte: &u8| matches!(byte, b',' | b':' | b' ' | b'\t' | b'\r' | b'\n');
        while is_between(bytes.get(self.at)?) {
            self.at += 1;
        }
        let start = self.at;
        self.at = match bytes.get(start)? {
            b'}' | b']' => return None,
            b'"' => after_string(bytes, start + 1)?,
            b'{' | b'[' => after_nesting(bytes, start + 1)?,
            _ => {
                start
                    + bytes
                        .get(start..)?
                        .iter()
                        .position(|byte| is_between(byte) || matches!(byte, b'}' | b']'))?
            }
        };
        self.text.get(start..self.at)
    }
}

fn after_string(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes.get(at) == Some(&b'"') {
            return Some(at + 1);
        }
        at += 2;
    }
}

fn after_nesting(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 1_usize;
    while depth > 0 {
        let byte = bytes.get(at)?;
        at += 1;
        match byte {
            b'"' => at = after_string(bytes, at)?,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_quotes_inside_strings_end_nothing() {
        let items = [r#""a\\""#, r#""\"],""#, "-1.5e3", r#"{"}": ["]\"", {}]}"#, "[]", "null"];
        for separator in [",", " ,\r\n\t"] {
            let array = format!("[{}]", items.join(separator));
            assert!(serde_json::from_str::<serde_json::Value>(&array).is_ok());
            assert_eq!(Parts::of(&array, '[').collect::<Vec<_>>(), items);
        }
        assert_eq!(Parts::of(r#"{"a" : 1}"#, '{').collect::<Vec<_>>(), [r#""a""#, "1"]);
        assert_eq!(Parts::of(r#""[1]""#, '[').next(), None);
    }
}
