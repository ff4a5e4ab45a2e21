//! Values that follow a telling name and `=` or `:`, in any syntax: a shell's, JSON, YAML, a header or a query.

use super::values::without_scheme;
use super::{Naming, TextKind, in_value, looks_random, naming};
use crate::text;

/// How far a name, and the quotes before it, are looked back for.
const LOOK_BACK: usize = 256;
const LONGEST_VALUE: usize = 8192;
const QUOTES: &str = "\"'`\\";
/// What follows `password:` in code that declares one.
const TYPES: &[&str] =
    &["any", "bool", "boolean", "bytes", "int", "number", "object", "str", "string", "text", "unknown"];

pub(super) fn find(text: &str, kind: TextKind) -> Vec<&str> {
    let mut found = Vec::new();
    if kind == TextKind::Word {
        found.extend(whole_word(text));
    }
    let mut done = 0;
    for (at, _) in text.match_indices(['=', ':']) {
        if at >= done
            && let Some(secret) = Pair::at(text, at).and_then(|pair| pair.secret(kind))
        {
            done = secret.as_ptr().addr() - text.as_ptr().addr() + secret.len();
            found.push(secret);
        }
    }
    found
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

/// `text` before the first of the characters in `ends`.
///
/// A long line may hold a pair every few bytes. Searching for one character at a time is many times faster than
/// testing each character against a set.
fn up_to_any<'t>(mut text: &'t str, ends: &str) -> &'t str {
    for end in ends.chars() {
        text = text.split_once(end).map_or(text, |(before, _)| before);
    }
    text
}

/// In a word that is one setting or one header, the value goes on to the end, whatever is in it.
fn whole_word(word: &str) -> Option<&str> {
    let (name, value) = word.split_once(['=', ':'])?;
    if !name.trim_start_matches('/').chars().all(is_name_char) || value.starts_with([':', '=', '"', '\'']) {
        return None;
    }
    let is_header = word[name.len()..].starts_with(':');
    // In `--env=API_KEY=value`, the setting is the flag's value.
    if name.starts_with('-') && naming(name) == Naming::Ordinary {
        return if value.starts_with('-') { None } else { whole_word(value) };
    }
    let value = if is_header { value.trim_start() } else { value };
    let is_cookie = name.eq_ignore_ascii_case("cookie");
    let has_more_pairs =
        value.split(['&', ';', ',']).skip(1).any(|rest| rest.trim_end_matches('=').contains('='));
    let is_prose = without_scheme(name, value).contains(char::is_whitespace)
        && (is_header || name.contains(char::is_lowercase) && !name.starts_with('-'));
    if !is_cookie && (has_more_pairs || is_prose || value.contains('\n')) {
        return None;
    }
    in_value(name, value)
}

struct Pair<'t> {
    /// The line up to the name.
    before: &'t str,
    name: &'t str,
    /// With the quotes and blanks around it.
    separator: &'t str,
    /// The line up to the value, and from it on.
    head: &'t str,
    rest: &'t str,
}

impl<'t> Pair<'t> {
    /// The pair whose `=` or `:` is at `at`, if its name is a telling one.
    fn at(text: &'t str, at: usize) -> Option<Self> {
        let start = text.ceil_char_boundary(at.saturating_sub(LOOK_BACK));
        let up_to_name =
            text[start..at].trim_end_matches([' ', '\t']).trim_end_matches(['"', '\'', '\\', ']']);
        let before = up_to_name.trim_end_matches(is_name_char);
        let name = &up_to_name[before.len()..];
        let after = &text[at..];
        let is_operator = ["::", "==", "://", "=~", ":-"].iter().any(|operator| after.starts_with(operator));
        if is_operator || naming(name) == Naming::Ordinary {
            return None;
        }
        let rest = [":=", "=>", "=", ":"].iter().find_map(|sign| after.strip_prefix(sign))?;
        let rest = rest.trim_start_matches([' ', '\t']);
        let value_at = text.len() - rest.len();
        let line_at = start + before.rfind('\n').map_or(0, |at| at + 1);
        Some(Self {
            before: &text[line_at..start + before.len()],
            name,
            separator: &text[start + up_to_name.len()..value_at],
            head: &text[line_at..value_at],
            rest: up_to_any(text::cut(rest, LONGEST_VALUE), "\n\r"),
        })
    }

    fn secret(&self, kind: TextKind) -> Option<&'t str> {
        let quote = ["\\\"", "\"", "'"].into_iter().find(|quote| self.rest.starts_with(quote));
        let (value, is_sure) = match quote {
            Some(quote) => self.quoted(quote)?,
            None => self.bare()?,
        };
        let secret = in_value(self.name, value)?;
        if kind == TextKind::Search {
            let secret = secret.split(['/', '|']).next()?;
            return (looks_random(secret) && !secret.contains(['*', '^', '\\'])).then_some(secret);
        }
        (is_sure || looks_random(secret)).then_some(secret)
    }

    /// The value in quotes, and whether it is surely one. After `split("token=")` the quote ends a string.
    fn quoted(&self, quote: &str) -> Option<(&'t str, bool)> {
        let inner = &self.rest[quote.len()..];
        let is_closing = |at: &usize| quote.starts_with('\\') || !inner[..*at].ends_with('\\');
        let end = inner.match_indices(quote).map(|(at, _)| at).find(is_closing);
        let value = &inner[..end.unwrap_or(inner.len())];
        let opens = self.head.matches(quote).count().is_multiple_of(2);
        let is_sentence = value.split(' ').count() > 4 && self.name.contains(char::is_lowercase);
        let is_sure = opens && end.is_some() && !is_sentence;
        (is_sure || !value.contains([')', ',', '+'])).then_some((value, is_sure))
    }

    /// The value without quotes, and whether it is surely one and not code or prose.
    fn bare(&self) -> Option<(&'t str, bool)> {
        let is_quote = |c: char| QUOTES.contains(c);
        let line = up_to_any(self.rest, QUOTES);
        let is_quoted_header = self.before.ends_with(is_quote) && self.separator.starts_with(':');
        if self.name.eq_ignore_ascii_case("cookie") && line.contains('=') && self.separator.starts_with(':') {
            return Some((line, true));
        }
        let from_value = without_scheme(self.name, line);
        let has_scheme = from_value.len() < line.len();
        let value = from_value.split(|c: char| c.is_whitespace() || "&;|,<>(){}[]".contains(c)).next()?;
        let after = &from_value[value.len()..];
        let value = value.trim_end_matches(['.', ':']);
        if after.starts_with(['(', '[', '{', '<']) && !value.is_empty() || is_member(value) {
            return None;
        }
        let is_word = value.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
        let is_code = is_word
            && (naming(value) != Naming::Ordinary && self.name.contains(char::is_lowercase)
                || TYPES.contains(&value.to_ascii_lowercase().as_str())
                || after.starts_with(')')
                || after.starts_with(", ")
                || after == ",");
        let is_setting = self.separator == "=";
        let ends_line = after.trim().is_empty();
        let is_yaml = self.separator.starts_with(':') && self.before.trim_matches([' ', '-']).is_empty();
        let is_header = is_quoted_header || has_scheme;
        Some((value, !is_code && (is_setting || ends_line && (is_yaml || is_header))))
    }
}

/// Whether `value` is code such as `config.token2`, which a digit would otherwise make look random.
fn is_member(value: &str) -> bool {
    let is_identifier = |piece: &str| {
        let stem = piece.trim_end_matches(|c: char| c.is_ascii_digit() || c == '!' || c == '?');
        !stem.is_empty() && stem.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
    };
    value.contains('.') && value.split('.').all(is_identifier)
}
