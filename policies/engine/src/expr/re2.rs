//! `matches`: RE2 patterns on the `regex` crate, whose syntax differs in classes, braces and escapes.

use std::sync::OnceLock;

use regex::Regex;

/// Compiled when first needed, since most calls reach few patterns.
pub struct Pattern {
    pub source: String,
    compiled: OnceLock<Result<Regex, String>>,
}

impl Pattern {
    pub fn new(source: String) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    /// The steps that a search costs.
    pub fn cost(text: &str) -> usize {
        4 + text.len() / 8
    }

    pub fn regex(&self) -> Result<&Regex, &str> {
        let compile = || {
            Regex::new(&translate(&self.source)).map_err(|error| {
                // The lines above the last quote the translation, which the author never wrote.
                error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
            })
        };
        self.compiled.get_or_init(compile).as_ref().map_err(String::as_str)
    }
}

fn translate(pattern: &str) -> String {
    let mut out = String::with_capacity(pattern.len());
    let mut rest = pattern;
    // How many members the open class has, and whether the last of them could begin a range.
    let mut class: Option<(usize, bool)> = None;
    while let Some(c) = take(&mut rest) {
        let Some((members, may_range)) = class else {
            match c {
                '\\' => drop(escape(&mut rest, &mut out)),
                '[' => {
                    out.push(c);
                    out.extend(rest.starts_with('^').then(|| take(&mut rest)).flatten());
                    class = Some((0, false));
                }
                '{' if !is_count(rest) => out.push_str(r"\{"),
                _ => out.push(c),
            }
            continue;
        };
        let named = rest.split_once(":]").filter(|(name, _)| c == '[' && name.starts_with(':'));
        class = match (c, named) {
            (']', _) if members > 0 => {
                out.push(c);
                None
            }
            (_, Some((name, after))) => {
                out.extend(["[", name, ":]"]);
                rest = after;
                Some((members + 1, false))
            }
            ('-', _) if may_range && !rest.starts_with(']') => {
                out.push(c);
                take(&mut rest).map(|last| member(last, &mut rest, &mut out));
                Some((members + 1, false))
            }
            _ => Some((members + 1, member(c, &mut rest, &mut out))),
        };
    }
    out
}

fn take(rest: &mut &str) -> Option<char> {
    let mut chars = rest.chars();
    let c = chars.next();
    *rest = chars.as_str();
    c
}

/// Whether `rest` follows the `{` of `{2}`, `{2,}` or `{2,5}`. RE2 takes any other brace literally.
fn is_count(rest: &str) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    rest.split_once('}').is_some_and(|(inside, _)| {
        let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
        !least.is_empty() && digits(least) && digits(most)
    })
}

/// Writes one member of a class, where RE2 has no nesting and no set operators. True for a single character.
fn member(c: char, rest: &mut &str, out: &mut String) -> bool {
    match c {
        '\\' => return escape(rest, out),
        '[' | ']' | '&' | '~' | '-' | '^' => out.extend(['\\', c]),
        _ => out.push(c),
    }
    true
}

/// Writes what follows a backslash. True for a single character.
fn escape(rest: &mut &str, out: &mut String) -> bool {
    let Some(c) = take(rest) else {
        out.push('\\');
        return true;
    };
    let is_octal = |c: char| c.is_digit(8);
    match c {
        'd' => out.push_str("[0-9]"),
        'D' => out.push_str("[^0-9]"),
        's' => out.push_str(r"[\t\n\f\r ]"),
        'S' => out.push_str(r"[^\t\n\f\r ]"),
        'w' => out.push_str("[0-9A-Za-z_]"),
        'W' => out.push_str("[^0-9A-Za-z_]"),
        'b' => out.push_str(r"(?-u:\b)"),
        'B' => out.push_str(r"(?-u:\B)"),
        '<' | '>' => out.push(c),
        'Q' => {
            let (literal, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            out.push_str(&regex::escape(literal));
            *rest = after;
        }
        'p' | 'P' | 'x' if rest.starts_with('{') => {
            let (inside, after) = rest.split_at(rest.find('}').map_or(rest.len(), |close| close + 1));
            match inside.strip_prefix("{^") {
                Some(name) => out.extend([if c == 'p' { r"\P{" } else { r"\p{" }, name]),
                None => out.extend(['\\', c].into_iter().chain(inside.chars())),
            }
            *rest = after;
        }
        'x' => out.extend(['\\', c].into_iter().chain(take(rest)).chain(take(rest))),
        _ if c == '0' || (is_octal(c) && rest.starts_with(is_octal)) => {
            let more = (0..2).map_while(|_| rest.starts_with(is_octal).then(|| take(rest)).flatten());
            let code =
                [c].into_iter().chain(more).fold(0, |code, digit| code * 8 + digit.to_digit(8).unwrap_or(0));
            out.push_str(&format!(r"\x{{{code:x}}}"));
        }
        _ => out.extend(['\\', c]),
    }
    !"dDsSwWpP".contains(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_mean_in_re2() {
        for (pattern, matching, other) in [
            (r"^\d$", "7", "٧"),
            (r"^\w+$", "a_1", "é"),
            (r"a\sb", "a\tb", "a\u{a0}b"),
            (r"^\S$", "\u{b}", " "),
            (r"\brm\b", "érmé", "form"),
            (r"a\Bb", "ab", "a b"),
            (r"^[^\s\d]$", "é", "4"),
            (r"^[\w-.]+$", "a-b.c", "a,b"),
            (r"^[[a]$", "[", "b"),
            (r"^[]a]$", "]", "b"),
            (r"^[^]a]$", "b", "]"),
            (r"^[a&&b]$", "&", "c"),
            (r"^[+--]$", ",", "a"),
            (r"^[a-c-e]$", "-", "d"),
            (r"^[[:alpha:]_]+$", "a_", "1"),
            (r"^\${HOME}$", "${HOME}", "$HOME"),
            (r"^a{2}{$", "aa{", "a{"),
            (r"^a{,2}$", "a{,2}", "aa"),
            (r"^\Qa.*\E+$", "a.**", "ab"),
            (r"^\<a\>\/\-$", "<a>/-", "a"),
            (r"^\101\0\x41\x{42}$", "A\0AB", "101"),
            (r"^\p{^Greek}\pL$", "aβ", "ββ"),
            (r"(?i)^(?P<n>curl)\z", "CURL", "curl\n"),
        ] {
            let compiled = Pattern::new(pattern.into());
            let regex = compiled.regex().unwrap_or_else(|why| panic!("{pattern}: {why}"));
            assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern}");
        }
    }

    #[test]
    fn what_re2_refuses_is_refused() {
        for pattern in ["(a", "[a", r"(a)\1", "(?=a)", "a\\", "*a"] {
            assert!(Pattern::new(pattern.into()).regex().is_err(), "{pattern}");
        }
    }
}
