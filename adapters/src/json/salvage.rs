//! A JSON reader for what `serde_json` gives up on. A payload that does not parse would let its call go
//! ahead unseen, so this keeps all that it can: the start of what is cut short, and whatever lies beside
//! a part that is too deep or too large.

use serde_json::{Map, Value};

use super::{MOST_VALUES, Read};

const DEEPEST: usize = 128;
/// Past [`MOST_VALUES`], an object still keeps this many members, so that padding hides no argument.
const MEMBERS_ALWAYS_KEPT: usize = 256;

const CUT_SHORT: &str = "it is cut short";
const NOT_JSON: &str = "it is not valid JSON";
const TOO_DEEP: &str = "it is nested more than 128 levels deep";
const TOO_MANY: &str = "it holds more than 200,000 values";
pub(super) const LIMITS: [&str; 2] = [TOO_DEEP, TOO_MANY];

pub(super) fn read(text: &str) -> Read {
    if text.trim().is_empty() {
        return Read { value: Value::Null, problem: Some("it is empty".to_owned()) };
    }
    let mut reader = Reader { rest: text, values: 0, problem: None };
    let value = reader.value(0);
    Read { value, problem: reader.problem.map(str::to_owned) }
}

struct Reader<'a> {
    rest: &'a str,
    values: usize,
    problem: Option<&'static str>,
}

impl<'a> Reader<'a> {
    /// Keeps the first problem, except that a limit outranks the others, since it can stop the call.
    fn note(&mut self, problem: &'static str) {
        let outranks = |noted| LIMITS.contains(&problem) && !LIMITS.contains(&noted);
        if self.problem.is_none_or(outranks) {
            self.problem = Some(problem);
        }
    }

    fn give_up(&mut self) {
        self.note(if self.rest.is_empty() { CUT_SHORT } else { NOT_JSON });
        self.rest = "";
    }

    fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.as_bytes().first().copied()
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(bytes).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        if found {
            self.advance(1);
        }
        found
    }

    fn value(&mut self, depth: usize) -> Value {
        self.values += 1;
        match self.peek() {
            Some(b'{' | b'[') if depth >= DEEPEST => self.skip(1, TOO_DEEP),
            Some(b'{' | b'[') if depth > 1 && self.values > MOST_VALUES => self.skip(1, TOO_MANY),
            Some(b'{') => self.object(depth),
            Some(b'[') => self.array(depth),
            Some(b'"') => Value::String(self.string()),
            _ => self.word(),
        }
    }

    fn object(&mut self, depth: usize) -> Value {
        // Room for several is most of what a flood of small objects or arrays would take.
        let mut members = Map::with_capacity(1);
        self.advance(1);
        while !self.eat(b'}') {
            if self.values > MOST_VALUES && members.len() >= MEMBERS_ALWAYS_KEPT {
                self.skip(0, TOO_MANY);
                break;
            }
            let key = (self.peek() == Some(b'"')).then(|| self.string());
            let has_colon = key.is_some() && self.eat(b':');
            let (Some(key), true) = (key, has_colon) else {
                self.give_up();
                break;
            };
            members.insert(key, self.value(depth + 1));
            if !self.goes_on(b'}') {
                break;
            }
        }
        Value::Object(members)
    }

    fn array(&mut self, depth: usize) -> Value {
        let mut items = Vec::new();
        self.advance(1);
        while !self.eat(b']') {
            if self.values > MOST_VALUES {
                self.skip(0, TOO_MANY);
                break;
            }
            items.push(self.value(depth + 1));
            if !self.goes_on(b']') {
                break;
            }
        }
        items.shrink_to_fit();
        Value::Array(items)
    }

    fn goes_on(&mut self, closer: u8) -> bool {
        let goes_on = self.eat(b',') || self.peek() == Some(closer);
        if !goes_on {
            self.give_up();
        }
        goes_on
    }

    /// Passes over the rest of an array or object, without recursion, from `opener` bytes on.
    fn skip(&mut self, opener: usize, why: &'static str) -> Value {
        self.note(why);
        self.advance(opener);
        let mut open = 1_usize;
        while open > 0
            && let Some(next) =
                self.rest.bytes().position(|byte| matches!(byte, b'"' | b'[' | b']' | b'{' | b'}'))
        {
            self.advance(next);
            if self.rest.starts_with('"') {
                self.quoted();
            } else if matches!(self.advance(1), "[" | "{") {
                open += 1;
            } else {
                open -= 1;
            }
        }
        Value::Null
    }

    fn word(&mut self) -> Value {
        let end =
            self.rest.find([',', '}', ']', ' ', '\n', '\r', '\t', '"', '[', '{']).unwrap_or(self.rest.len());
        let word = self.advance(end);
        serde_json::from_str(word).unwrap_or_else(|_| {
            // Python writes these for numbers that JSON has no form for.
            if !matches!(word, "NaN" | "Infinity" | "-Infinity") {
                self.note(if self.rest.is_empty() && self.values > 1 { CUT_SHORT } else { NOT_JSON });
            }
            Value::Null
        })
    }

    /// The string that starts here as it is spelled, and whether its closing quote was found.
    fn quoted(&mut self) -> (&'a str, bool) {
        let bytes = self.rest.as_bytes();
        let mut from = 1;
        while let Some(found) = bytes.get(from..).and_then(|rest| memchr::memchr(b'"', rest)) {
            from += found + 1;
            let before = bytes.get(..from - 1).unwrap_or_default();
            if before.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0 {
                return (self.advance(from), true);
            }
        }
        self.note(CUT_SHORT);
        (self.advance(bytes.len()), false)
    }

    fn string(&mut self) -> String {
        let (spelled, closed) = self.quoted();
        serde_json::from_str(spelled)
            .unwrap_or_else(|_| unescape(spelled.get(1..spelled.len() - usize::from(closed)).unwrap_or("")))
    }
}

/// Resolves escapes, with U+FFFD for half a surrogate pair. What is no escape stays as it is.
fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some((plain, escape)) =
        memchr::memchr(b'\\', rest.as_bytes()).and_then(|at| rest.split_at_checked(at))
    {
        text.push_str(plain);
        rest = escape;
        let units = std::iter::from_fn(|| {
            let (digits, after) = rest.strip_prefix("\\u")?.split_at_checked(4)?;
            let unit = u16::from_str_radix(digits, 16).ok()?;
            rest = after;
            Some(unit)
        });
        text.extend(char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)));
        if rest.len() == escape.len() {
            let (c, length) = match escape.as_bytes().get(1) {
                Some(b'n') => ('\n', 2),
                Some(b'r') => ('\r', 2),
                Some(b't') => ('\t', 2),
                Some(b'b') => ('\u{8}', 2),
                Some(b'f') => ('\u{c}', 2),
                Some(byte @ (b'"' | b'\\' | b'/')) => (char::from(*byte), 2),
                _ => ('\\', 1),
            };
            text.push(c);
            rest = escape.get(length..).unwrap_or("");
        }
    }
    text.push_str(rest);
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SAMPLE: &str =
        r#" {"a": [1, -2.5e3, true, null, {}, [], "\\"], "é\n": {"b": "\"\ud83d\ude00\u0000\/ü"}} "#;

    #[test]
    fn valid_json_reads_as_the_library_reads_it() {
        let Read { value, problem } = read(SAMPLE);
        assert_eq!(value, serde_json::from_str::<Value>(SAMPLE).unwrap());
        assert_eq!(problem, None);
    }

    #[test]
    fn every_cut_is_noticed() {
        let whole = SAMPLE.trim();
        for (end, _) in whole.char_indices().skip(1) {
            assert_eq!(read(&whole[..end]).problem.as_deref(), Some(CUT_SHORT), "{}", &whole[..end]);
        }
    }

    #[test]
    fn a_string_with_one_bad_escape_keeps_its_good_ones() {
        let Read { value, problem } = read("[\"\\ud83d\\n\\ud83d\\ude00\\ude00\\\\u0041\\q\\u12\t\", NaN]");
        assert_eq!(value, json!(["\u{fffd}\n😀\u{fffd}\\u0041\\q\\u12\t", null]));
        assert_eq!(problem, None);
    }

    #[test]
    fn what_follows_a_flood_of_values_is_still_read() {
        for flood in [
            format!("[{}0]", "[\"]\"],".repeat(MOST_VALUES)),
            format!("{{{}\"z\":0}}", (0..MOST_VALUES + 9).map(|n| format!("\"{n}\":0,")).collect::<String>()),
        ] {
            let Read { value, problem } =
                read(&format!(r#"{{"in": {{"pad": {flood}, "run": "x"}}, "id": 1}}"#));
            assert_eq!((&value["in"]["run"], &value["id"]), (&json!("x"), &json!(1)));
            assert!(value["in"]["pad"].to_string().len() < flood.len());
            assert_eq!(problem.as_deref(), Some(TOO_MANY));
        }
    }
}
