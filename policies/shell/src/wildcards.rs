//! Matches names against `*`, `?` and `[…]`, as shells and search tools do.
//!
//! A pattern is used a few times and then dropped, so it is matched as it is written and never compiled.

use crate::Dialect;

/// How one shell or tool reads a pattern.
#[derive(Clone, Copy)]
pub(crate) struct Matching {
    /// Whether a name's leading dot is matched only by a dot.
    pub hides_dot_files: bool,
    pub ignores_case: bool,
    pub has_classes: bool,
}

impl Matching {
    /// As `find -name`, `grep --include` and `case` match.
    pub const PLAIN: Self = Self { hides_dot_files: false, ignores_case: false, has_classes: true };

    pub fn of_shell(dialect: Dialect) -> Self {
        Self {
            hides_dot_files: dialect == Dialect::Posix,
            ignores_case: dialect != Dialect::Posix,
            has_classes: dialect != Dialect::Cmd,
        }
    }

    pub fn is_pattern(self, text: &str) -> bool {
        text.contains(['*', '?']) || self.has_classes && text.contains('[') && text.contains(']')
    }

    /// Whether `pattern` matches all of `name`. A `/` is a character like any other.
    pub fn name(self, pattern: &str, name: &str) -> bool {
        if self.hides_dot_files && name.starts_with('.') && !pattern.starts_with('.') {
            return false;
        }
        // On Windows this also matches a name without a dot.
        if self.ignores_case && pattern == "*.*" {
            return true;
        }
        let mut pattern = pattern;
        let mut name = name;
        // Only the latest star ever needs to take more.
        let mut after_star = None;
        while let Some(letter) = name.chars().next() {
            if let Some(rest) = pattern.strip_prefix('*') {
                pattern = rest;
                after_star = Some((rest, name));
            } else if let Some(rest) = self.after_letter(pattern, letter) {
                pattern = rest;
                name = without_first(name);
            } else if let Some((rest, from)) = after_star {
                pattern = rest;
                name = without_first(from);
                after_star = Some((rest, name));
            } else {
                return false;
            }
        }
        pattern.bytes().all(|byte| byte == b'*')
    }

    /// Whether `pattern` matches `path` part by part, where `**` stands for any number of parts.
    pub fn path(self, pattern: &str, path: &str) -> bool {
        let names: Vec<&str> = path.split('/').collect();
        // Item `n` says whether the pattern so far can match the first `n` names.
        let mut reached = vec![false; names.len() + 1];
        reached[0] = true;
        for part in pattern.split('/') {
            if part == "**" {
                for (index, name) in names.iter().enumerate() {
                    reached[index + 1] |= reached[index] && self.name("*", name);
                }
                continue;
            }
            for (index, name) in names.iter().enumerate().rev() {
                reached[index + 1] = reached[index] && self.name(part, name);
            }
            reached[0] = false;
        }
        reached[names.len()]
    }

    /// The rest of `pattern`, if its first item matches `letter`.
    fn after_letter(self, pattern: &str, letter: char) -> Option<&str> {
        let first = pattern.chars().next()?;
        if first == '['
            && self.has_classes
            && let Some((class, rest)) = split_class(without_first(pattern))
        {
            let is_in_class = class_has(class, letter)
                || self.ignores_case && class_has(&class.to_lowercase(), letter.to_ascii_lowercase());
            return is_in_class.then_some(rest);
        }
        let is_same = first == letter || self.ignores_case && first.to_lowercase().eq(letter.to_lowercase());
        (first == '?' || is_same).then(|| without_first(pattern))
    }
}

fn without_first(text: &str) -> &str {
    let mut letters = text.chars();
    letters.next();
    letters.as_str()
}

/// Splits what follows a `[` at the `]` that closes it.
fn split_class(text: &str) -> Option<(&str, &str)> {
    let members = text.strip_prefix(['!', '^']).unwrap_or(text);
    let mut rest = members.strip_prefix(']').unwrap_or(members);
    while !rest.starts_with(']') {
        rest = match rest.strip_prefix("[:") {
            Some(named) => named.split_once(":]")?.1,
            None if rest.is_empty() => return None,
            None => without_first(rest),
        };
    }
    Some((&text[..text.len() - rest.len()], without_first(rest)))
}

fn class_has(class: &str, letter: char) -> bool {
    let members = class.strip_prefix(['!', '^']);
    let mut rest = members.unwrap_or(class);
    let mut is_member = false;
    while let Some(first) = rest.chars().next() {
        if let Some((name, after)) = rest.strip_prefix("[:").and_then(|named| named.split_once(":]")) {
            is_member |= match name {
                "alpha" => letter.is_alphabetic(),
                "alnum" => letter.is_alphanumeric(),
                "digit" => letter.is_ascii_digit(),
                "lower" => letter.is_lowercase(),
                "upper" => letter.is_uppercase(),
                "punct" => letter.is_ascii_punctuation(),
                "space" | "blank" => letter.is_whitespace(),
                _ => true,
            };
            rest = after;
            continue;
        }
        rest = without_first(rest);
        let mut last = first;
        if let Some(end) = rest.strip_prefix('-').and_then(|range| range.chars().next()) {
            last = end;
            rest = without_first(without_first(rest));
        }
        is_member |= (first..=last).contains(&letter);
    }
    is_member != members.is_some()
}

/// The patterns that a search tool's `*.{js,ts}` stands for.
pub(crate) fn alternatives(pattern: &str) -> Vec<String> {
    const MOST_BYTES: usize = 4096;
    let mut done = vec![String::new()];
    let mut rest = pattern;
    while let Some((head, tail)) = rest.split_once('{')
        && let Some((choices, after)) = tail.split_once('}')
        && done.len() * choices.split(',').count() * pattern.len() <= MOST_BYTES
    {
        let extended = |start| choices.split(',').map(move |choice| format!("{start}{head}{choice}"));
        done = done.iter().flat_map(extended).collect();
        rest = after;
    }
    done.into_iter().map(|start| start + rest).collect()
}
