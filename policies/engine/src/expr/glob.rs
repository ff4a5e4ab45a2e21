//! `glob`: path patterns, matched in linear time and without a regular expression, which would take
//! longer to compile than a cold process has. ASCII letter case is ignored on every system, and on macOS and Windows
//! so is whatever else their file systems ignore.

use std::str::Chars;
use std::sync::OnceLock;

use hookward_events::Os;

use super::sieve::{self, Sieve};
use super::spelling::{HomeNames, fold, strip_ignoring_case};

const MAX_ALTERNATIVES: usize = 4096;

pub struct Globs {
    pub sources: Vec<String>,
    /// For each source. Its braces are multiplied out only when a text gets through its sieve.
    patterns: Vec<(Sieve, OnceLock<Shapes>)>,
    is_ascii: bool,
    /// The same patterns as macOS and Windows fold them, if they are not ASCII.
    for_macos: OnceLock<Box<Globs>>,
    for_windows: OnceLock<Box<Globs>>,
}

type Shapes = Result<Vec<Shape>, &'static str>;

/// One pattern without braces, split so that most texts are turned away by a comparison.
struct Shape {
    prefix: String,
    suffix: String,
    middle: Vec<Token>,
    /// The longest literal run in `middle`.
    needle: String,
}

#[derive(Clone, PartialEq)]
enum Token {
    Char(char),
    Class {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
    /// Anything within a segment.
    Star,
    /// Anything at all.
    Deep,
}

impl Globs {
    pub fn new(sources: Vec<String>) -> Self {
        Self {
            patterns: sources.iter().map(|source| (Sieve::new(source), OnceLock::new())).collect(),
            is_ascii: sources.iter().all(|source| source.is_ascii()),
            for_macos: OnceLock::new(),
            for_windows: OnceLock::new(),
            sources,
        }
    }

    /// Prepares every pattern now, and gives the number of their alternatives.
    pub fn check(&self) -> Result<usize, String> {
        let count = |(source, (_, shapes)): (&String, &(_, OnceLock<Shapes>))| {
            let shapes = shapes.get_or_init(|| expand(source)).as_ref();
            shapes.map(Vec::len).map_err(|why| format!("bad glob pattern {source:?}: {why}"))
        };
        self.sources.iter().zip(&self.patterns).map(count).sum()
    }

    /// The first pattern that matches. A path in the home matches under each of its names. Adds its cost to `steps`.
    pub fn find(&self, text: &str, home: &HomeNames, steps: &mut usize) -> Option<&str> {
        let position =
            self.position(text, home, steps).or_else(|| self.position_folded(text, home, steps))?;
        self.sources.get(position).map(String::as_str)
    }

    fn position_folded(&self, text: &str, home: &HomeNames, steps: &mut usize) -> Option<usize> {
        let folded = match home.os {
            Os::Linux => return None,
            _ if self.is_ascii && text.is_ascii() => return None,
            Os::Macos => &self.for_macos,
            Os::Windows => &self.for_windows,
        };
        let fold_all =
            || Box::new(Self::new(self.sources.iter().map(|source| fold(source, home.os).into()).collect()));
        let globs = if self.is_ascii { self } else { folded.get_or_init(fold_all) };
        *steps += text.len();
        globs.position(&fold(text, home.os), home, steps)
    }

    fn position(&self, text: &str, home: &HomeNames, steps: &mut usize) -> Option<usize> {
        *steps += 1 + self.patterns.len() / 2 + text.len() / 8;
        let pairs = sieve::pairs_in(text);
        let in_home = home.strip(text);
        let mut lower = None;
        self.sources.iter().zip(&self.patterns).position(|(source, (sieve, shapes))| {
            let may_spell_home = in_home.is_some() && !source.starts_with(['~', '*']);
            if !sieve.passes(if may_spell_home { pairs | home.pairs } else { pairs }) {
                return false;
            }
            let shapes = shapes.get_or_init(|| expand(source)).as_deref().unwrap_or_default();
            *steps += (2 + shapes.len() / 2) * (1 + text.len() / 256);
            let lower: &String = lower.get_or_insert_with(|| text.to_ascii_lowercase());
            let after_home = in_home.map(|rest| &lower[lower.len() - rest.len()..]);
            shapes.iter().any(|shape| {
                shape.matches_after(0, lower)
                    || after_home.is_some_and(|rest| shape.matches_in_home(rest, home))
            })
        })
    }
}

/// A pattern that matches just `text`.
pub fn escape(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for c in text.chars() {
        if matches!(c, '\\' | '*' | '?' | '[' | ']' | '{' | '}' | ',') {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}

fn expand(source: &str) -> Shapes {
    let (alternatives, None) = alternatives(&mut source.chars(), 0)? else { return Err("a `}` has no `{`") };
    let mut shapes = Vec::new();
    for tokens in alternatives {
        for tokens in without_optional_folders(tokens)? {
            shapes.push(Shape::new(&tokens)?);
        }
    }
    Ok(shapes)
}

/// Reads up to the end, or to the `,` or `}` that ends a choice, and says which it was.
fn alternatives(chars: &mut Chars, depth: usize) -> Result<(Vec<Vec<Token>>, Option<char>), &'static str> {
    let mut all = vec![Vec::new()];
    while let Some(c) = chars.next() {
        let token = match c {
            '}' => return Ok((all, Some(c))),
            ',' if depth > 0 => return Ok((all, Some(c))),
            '{' if depth == 16 => return Err("braces nest too deeply"),
            '{' => {
                all = product(&all, &choices(chars, depth + 1)?)?;
                continue;
            }
            '*' if chars.as_str().starts_with('*') => {
                *chars = chars.as_str().trim_start_matches('*').chars();
                Token::Deep
            }
            '*' => Token::Star,
            '?' => Token::Class { negated: true, ranges: Vec::new() },
            '[' => class(chars)?,
            '\\' => Token::Char(chars.next().ok_or("it ends with a backslash")?.to_ascii_lowercase()),
            _ => Token::Char(c.to_ascii_lowercase()),
        };
        all.iter_mut().for_each(|tokens| tokens.push(token.clone()));
    }
    Ok((all, None))
}

fn choices(chars: &mut Chars, depth: usize) -> Result<Vec<Vec<Token>>, &'static str> {
    let mut all = Vec::new();
    loop {
        let (choice, end) = alternatives(chars, depth)?;
        all.extend(choice);
        if end.ok_or("a `{` is never closed")? == '}' {
            return Ok(all);
        }
    }
}

fn product(starts: &[Vec<Token>], ends: &[Vec<Token>]) -> Result<Vec<Vec<Token>>, &'static str> {
    if starts.len() * ends.len() > MAX_ALTERNATIVES {
        return Err("it stands for more than 4096 alternatives");
    }
    Ok(starts.iter().flat_map(|start| ends.iter().map(move |end| [&start[..], end].concat())).collect())
}

fn class(chars: &mut Chars) -> Result<Token, &'static str> {
    let negated = chars.as_str().starts_with(['!', '^']) && chars.next().is_some();
    let mut ranges = Vec::new();
    loop {
        let first = chars.next().ok_or("a `[` is never closed")?;
        if first == ']' && !ranges.is_empty() {
            return Ok(Token::Class { negated, ranges });
        }
        let is_range = chars.as_str().starts_with('-') && !chars.as_str().starts_with("-]");
        let last = if is_range { chars.nth(1).ok_or("a `[` is never closed")? } else { first };
        if first > last {
            return Err("a range runs backwards");
        }
        ranges.push((first, last));
    }
}

/// A `**` segment may stand for no segment at all, so each one gives a pattern with it and one without.
fn without_optional_folders(tokens: Vec<Token>) -> Result<Vec<Vec<Token>>, &'static str> {
    const SLASH: Token = Token::Char('/');
    if !tokens.contains(&Token::Deep) {
        return Ok(vec![tokens]);
    }
    let mut all = vec![Vec::new()];
    let mut rest = &tokens[..];
    let mut at_segment = true;
    while let Some((token, after)) = rest.split_first() {
        let optional =
            (at_segment && rest.starts_with(&[Token::Deep, SLASH])) || rest == [SLASH, Token::Deep];
        if optional && let Some((pair, after)) = rest.split_at_checked(2) {
            all = product(&all, &[Vec::new(), pair.to_vec()])?;
            rest = after;
        } else {
            all.iter_mut().for_each(|tokens| tokens.push(token.clone()));
            rest = after;
            at_segment = *token == SLASH;
        }
    }
    Ok(all)
}

impl Shape {
    fn new(tokens: &[Token]) -> Result<Self, &'static str> {
        let is_wild = |token: &Token| !matches!(token, Token::Char(_));
        let text = |tokens: &[Token]| -> String {
            tokens
                .iter()
                .filter_map(|token| if let Token::Char(c) = token { Some(*c) } else { None })
                .collect()
        };
        let (prefix, rest) = tokens.split_at(tokens.iter().position(is_wild).unwrap_or(tokens.len()));
        let (middle, suffix) = rest.split_at(rest.iter().rposition(is_wild).map_or(0, |last| last + 1));
        if middle.len() >= u128::BITS as usize {
            return Err("more than 127 characters stand between its first and last wildcard");
        }
        let needle = text(middle.split(is_wild).max_by_key(|run| run.len()).unwrap_or_default());
        Ok(Self { prefix: text(prefix), suffix: text(suffix), middle: middle.to_vec(), needle })
    }

    /// Whether it starts with a name of the home, and goes on to match `rest`. A wildcard never stands for the home:
    /// `/home/*/**` means other people's files.
    fn matches_in_home(&self, rest: &str, home: &HomeNames) -> bool {
        if self.prefix.starts_with('~') {
            return self.matches_after(1, rest);
        }
        let is_spelt_out = |name: &&String| strip_ignoring_case(&self.prefix, name).is_some();
        home.names.iter().filter(is_spelt_out).any(|name| self.matches_after(name.len(), rest))
    }

    /// Whether it matches `text` once the first `skipped` bytes of its prefix are left out.
    #[inline]
    fn matches_after(&self, skipped: usize, text: &str) -> bool {
        // The affixes are short, and most texts differ at once, so a call to `memcmp` would cost more.
        let prefix = &self.prefix[skipped..];
        let suffix = &self.suffix;
        let has_affixes = text.len() >= prefix.len() + suffix.len()
            && suffix.bytes().rev().zip(text.bytes().rev()).all(|(wanted, own)| wanted == own)
            && prefix.bytes().zip(text.bytes()).all(|(wanted, own)| wanted == own);
        let Some(text) = has_affixes.then(|| &text[prefix.len()..text.len() - suffix.len()]) else {
            return false;
        };
        match &self.middle[..] {
            [] => text.is_empty(),
            [Token::Deep] => true,
            [Token::Star] => !text.contains('/'),
            _ => text.contains(&self.needle) && self.simulate(text),
        }
    }

    /// Follows every way through `middle` at once: bit `n` says that `n` tokens can have matched.
    fn simulate(&self, text: &str) -> bool {
        let stars = (self.middle.iter().enumerate())
            .filter(|(_, token)| matches!(token, Token::Star | Token::Deep))
            .fold(0u128, |bits, (at, _)| bits | 1 << at);
        let skipping_stars = |mut states: u128| {
            while (states & stars) << 1 & !states != 0 {
                states |= (states & stars) << 1;
            }
            states
        };
        let mut states = skipping_stars(1);
        for c in text.chars() {
            let mut next = 0;
            while states != 0 {
                let at = states.trailing_zeros() as usize;
                states &= states - 1;
                next |= match self.middle.get(at) {
                    Some(Token::Deep) => 1 << at,
                    Some(Token::Star) if c != '/' => 1 << at,
                    Some(Token::Char(own)) if *own == c => 2 << at,
                    Some(Token::Class { negated, ranges }) if c != '/' && holds(ranges, c) != *negated => {
                        2 << at
                    }
                    _ => 0,
                };
            }
            if next == 0 {
                return false;
            }
            states = skipping_stars(next);
        }
        states >> self.middle.len() & 1 == 1
    }
}

fn holds(ranges: &[(char, char)], c: char) -> bool {
    [c, c.to_ascii_uppercase()].iter().any(|c| ranges.iter().any(|(first, last)| (first..=last).contains(&c)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_whole_paths_by_segment() {
        let cases: &[(&str, &[&str], &[&str])] = &[
            (
                "~/.kube/config",
                &["~/.kube/config", "~/.KUBE/Config", "/home/dev/.kube/config"],
                &["~/.kube/configs"],
            ),
            ("~/.ssh/**", &["~/.ssh", "~/.ssh/a/b"], &["~/.sshd", "/home/developer/.ssh/a"]),
            ("**/.env", &[".env", "/.env", "/a/b/.env"], &["a.env", "/a/.env/x"]),
            ("/a/**/b", &["/a/b", "/a/x/y/b"], &["/ab", "/a/xb"]),
            ("**/.git/**", &[".git", "/r/.git", "/r/.git/hooks/x"], &["/r/a.git/x", "/r/.github"]),
            ("/etc/*", &["/etc/.hidden", "/etc/"], &["/etc/a/b", "/etc"]),
            ("*a*b?", &["ab.", "xxaxxbé"], &["a/bc", "ab", "ab/"]),
            ("id_{rsa,e{c,d}*}{,.bak}", &["id_rsa", "id_ed25519.bak"], &["id_dsa", "id_rsa.pub"]),
            ("sd[A-C][!0-9]", &["sdax"], &["sda1", "sddx"]),
            ("[]-]\\*,", &["]*,", "-*,"], &["]a,"]),
            ("ab*ba", &["abba"], &["aba"]),
            ("http**.sh", &["https://a/b.sh"], &["ftp://a.sh"]),
        ];
        let home = HomeNames::new(&crate::Context::sample(Os::Linux).place());
        for (pattern, matching, others) in cases {
            let globs = Globs::new(vec![pattern.to_string()]);
            for text in *matching {
                assert_eq!(globs.find(text, &home, &mut 0), Some(*pattern), "{text}");
            }
            for text in *others {
                assert_eq!(globs.find(text, &home, &mut 0), None, "{pattern} {text}");
            }
        }
    }

    #[test]
    fn the_sieve_never_turns_away_a_text_that_matches() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut written = |pieces: &[&str]| -> String {
            (0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        };
        let mut matched = 0;
        for _ in 0..3000 {
            let source = written(&[
                "a",
                "bA",
                "é",
                "/",
                "*",
                "**",
                "?",
                "{",
                ",",
                "}",
                "{a,}",
                "{ab,b{a,/}}",
                "[],a]",
                "[!}]",
                "\\,",
            ]);
            let (sieve, Ok(shapes)) = (Sieve::new(&source), expand(&source)) else { continue };
            for text in [(); 20].map(|()| written(&["a", "B", "é", "/", ","])) {
                if shapes.iter().any(|shape| shape.matches_after(0, &text.to_ascii_lowercase())) {
                    assert!(sieve.passes(sieve::pairs_in(&text)), "{source} {text}");
                    matched += 1;
                }
            }
        }
        assert!(matched > 1000, "{matched}");
    }

    #[test]
    fn a_malformed_pattern_names_its_fault() {
        let many = "{a,b}".repeat(13);
        for (pattern, fault) in [
            ("{a", "never closed"),
            ("a}", "no `{`"),
            ("[a", "never closed"),
            ("[z-a]", "backwards"),
            (&many, "4096"),
        ] {
            assert!(
                Globs::new(vec![pattern.into()]).check().is_err_and(|why| why.contains(fault)),
                "{pattern}"
            );
        }
    }
}
