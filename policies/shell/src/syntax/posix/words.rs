//! Reads one POSIX word from its spelling: quotes, escapes and expansions.
//!
//! shuck's own tree of a word drops, without an error, a substitution that it cannot parse, nested
//! backticks and `$((cmd) )`. So substitutions are taken as text here and parsed by themselves.

use std::ops::Range;

use crate::Quote;
use crate::syntax::{Cursor, Part, UNKNOWN, Word, WordBuilder, is_name_char};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// All of the text is one word.
    Whole,
    /// The word ends at a blank or an operator.
    Delimited,
    /// Quotes are ordinary characters, as in a here-document.
    Document,
}

pub(super) struct Reader<'a> {
    pub cursor: Cursor<'a>,
    /// Where the parser found substitutions, in order. Only a parser knows which `)` ends one.
    scripts: &'a [Range<usize>],
    depth: usize,
    pub too_deep: bool,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, scripts: &'a [Range<usize>], depth: usize) -> Self {
        Self { cursor: Cursor::new(text), scripts, depth, too_deep: false }
    }

    pub fn word(&mut self, mode: Mode) -> Word {
        let start = self.cursor.at();
        let mut word = WordBuilder::default();
        if mode == Mode::Document {
            self.quoted(&mut word, None);
        } else {
            self.tilde(&mut word);
            while self.stretch(&mut word, mode) {}
        }
        word.finish(self.cursor.since(start))
    }

    fn tilde(&mut self, word: &mut WordBuilder) {
        if self.cursor.sees("~") {
            word.expands = true;
            if self.cursor.second().is_none_or(|c| "/ \t\n;&|)".contains(c)) {
                self.cursor.bump();
                word.stretch(Quote::None);
                word.expansion(Part::Home);
            }
        }
    }

    /// Reads one quoted string, escape, expansion or run of plain text. False at the word's end.
    fn stretch(&mut self, word: &mut WordBuilder, mode: Mode) -> bool {
        let ends = |c: char| mode == Mode::Delimited && " \t\n;&|()<>".contains(c);
        let start = self.cursor.at();
        let Some(next) = self.cursor.peek() else { return false };
        if self.cursor.eat("'") {
            word.stretch(Quote::Single);
            word.text(self.cursor.through("'"), true);
        } else if self.cursor.eat("$'") {
            word.stretch(Quote::Single);
            let text = unescape(self.cursor.through_unescaped("'"));
            word.expansion(Part::Text { text, quoted: true });
        } else if self.cursor.eat("\"") || self.cursor.eat("$\"") {
            word.stretch(Quote::Double);
            word.text("", true);
            self.quoted(word, Some('"'));
        } else if self.cursor.eat("\\\n") || self.cursor.eat("\\\r\n") {
        } else if self.cursor.eat("<(") || self.cursor.eat(">(") {
            word.stretch(Quote::None);
            word.expansion(Part::Process { text: self.script(start).to_owned(), input: next == '<' });
        } else if ends(next) {
            return false;
        } else {
            word.stretch(Quote::None);
            if self.cursor.eat("\\") {
                let escaped = self.cursor.bump();
                word.escaped(self.cursor.since(start), escaped, true);
            } else if !self.expansion(word, false) {
                self.cursor.bump();
                self.cursor
                    .take_while(|c| !matches!(c, '\'' | '"' | '\\' | '$' | '`' | '<' | '>') && !ends(c));
                let text = self.cursor.since(start);
                word.expands |= text.contains(['*', '?'])
                    || text.contains('[') && text.contains(']')
                    || text.contains('{') && (text.contains(',') || text.contains(".."));
                word.text(text, false);
            }
        }
        true
    }

    fn quoted(&mut self, word: &mut WordBuilder, end: Option<char>) {
        while let Some(next) = self.cursor.peek() {
            let start = self.cursor.at();
            if Some(next) == end {
                self.cursor.bump();
                return;
            }
            if self.cursor.eat("\\\n") || self.expansion(word, true) {
                continue;
            }
            self.cursor.bump();
            if next == '\\' && self.cursor.peek().is_some_and(|c| "$`\\".contains(c) || Some(c) == end) {
                let escaped = self.cursor.bump();
                word.escaped(self.cursor.since(start), escaped, true);
            } else {
                self.cursor.take_while(|c| !matches!(c, '"' | '\\' | '$' | '`'));
                word.text(self.cursor.since(start), true);
            }
        }
    }

    fn expansion(&mut self, word: &mut WordBuilder, quoted: bool) -> bool {
        let start = self.cursor.at();
        if self.cursor.eat("`") {
            let escaped = self.cursor.through_unescaped("`");
            let pieces = escaped.split("\\\\").map(|piece| {
                let piece = piece.replace("\\`", "`").replace("\\$", "$");
                if quoted { piece.replace("\\\"", "\"") } else { piece }
            });
            word.expansion(Part::Script { text: pieces.collect::<Vec<_>>().join("\\"), quoted });
        } else if !self.cursor.sees("$") {
            return false;
        } else if self.cursor.eat(UNKNOWN) {
            word.expansion(Part::Opaque(Vec::new()));
        } else if self.cursor.eat("$(") {
            let text = self.script(start);
            let mut inner = Cursor::new(text);
            let arithmetic =
                inner.eat("(") && !enclosed(&mut inner, '(', ')').contains(';') && inner.peek().is_none();
            word.expansion(match arithmetic {
                true => Part::Opaque(self.nested(text, Mode::Document)),
                false => Part::Script { text: text.to_owned(), quoted },
            });
        } else if self.cursor.eat("${") {
            let inner = enclosed(&mut self.cursor, '{', '}');
            let part = self.parameter(inner, self.cursor.since(start), quoted);
            word.expansion(part);
        } else if let Some(first) = self.cursor.second().filter(|&c| is_name_char(c) || "@*#?$!-".contains(c))
        {
            self.cursor.take(2);
            if !first.is_ascii_digit() && is_name_char(first) {
                self.cursor.take_while(is_name_char);
            }
            word.variable(self.cursor.since(start + 1).to_owned(), self.cursor.since(start), quoted);
        } else {
            return false;
        }
        true
    }

    fn parameter(&mut self, inner: &str, spelling: &str, quoted: bool) -> Part {
        let mut cursor = Cursor::new(inner);
        let name = if cursor.sees("@") { cursor.bump() } else { cursor.take_while(is_name_char) }.to_owned();
        let _all_items = cursor.eat("[@]") || cursor.eat("[*]");
        let rest = cursor.rest();
        let runs_nothing = !rest.contains(['(', '`']);
        let checks = rest.trim_start_matches(':').starts_with('?');
        let mode = if quoted && !rest.contains('"') { Mode::Document } else { Mode::Whole };
        if rest.is_empty() || rest == "%/" || checks && runs_nothing {
            Part::Variable { name, spelling: spelling.to_owned(), quoted, fallback: Vec::new() }
        } else if [":-", "-", ":=", "="].iter().any(|operator| cursor.eat(operator)) {
            let spelling = format!("${{{name}}}");
            Part::Variable { name, spelling, quoted, fallback: self.nested(cursor.rest(), mode) }
        } else {
            Part::Opaque(self.nested(rest, mode))
        }
    }

    fn nested(&mut self, text: &str, mode: Mode) -> Vec<Part> {
        let Some(depth) = self.depth.checked_sub(1) else {
            self.too_deep = true;
            return Vec::new();
        };
        let mut reader = Reader::new(text, &[], depth);
        let parts = reader.word(mode).parts;
        self.too_deep |= reader.too_deep;
        parts
    }

    /// The text of the substitution that began at `start`, whose `(` has been read.
    fn script(&mut self, start: usize) -> &'a str {
        let found = self.scripts.binary_search_by_key(&start, |script| script.start).ok();
        let length = found.and_then(|index| self.scripts.get(index)?.end.checked_sub(self.cursor.at()));
        match length.and_then(|length| self.cursor.rest().get(..length)?.strip_suffix(')')) {
            Some(text) => {
                self.cursor.take(text.len() + 1);
                text
            }
            None => substitution(&mut self.cursor),
        }
    }
}

/// As [`enclosed`], for a script: there the `)` after a pattern of a `case` closes nothing.
fn substitution<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    let (start, mut cases, mut ends) = (cursor.at(), 0, 0);
    loop {
        let (before, piece) = (cursor.at() - start, enclosed(cursor, '(', ')'));
        let words = piece.split([' ', '\t', '\n', ';', '&', '|', '(']).filter(|word| !word.is_empty());
        let words = Vec::from_iter(words);
        cases += words.array_windows().filter(|words| matches!(words, ["case", _, "in"])).count();
        ends += words.iter().filter(|word| **word == "esac").count();
        if cases <= ends || cursor.peek().is_none() {
            return cursor.since(start).get(..before + piece.len()).unwrap_or(piece);
        }
    }
}

/// The text up to the `close` that matches an `open` just read.
fn enclosed<'a>(cursor: &mut Cursor<'a>, open: char, close: char) -> &'a str {
    let start = cursor.at();
    let mut level = 0_usize;
    while let Some(next) = cursor.peek() {
        if next == close && level == 0 {
            let text = cursor.since(start);
            cursor.bump();
            return text;
        }
        cursor.bump();
        match next {
            '\\' => _ = cursor.bump(),
            '\'' => _ = cursor.through("'"),
            '"' => _ = cursor.through_unescaped("\""),
            _ if next == open => level += 1,
            _ if next == close => level -= 1,
            _ => {}
        }
    }
    cursor.since(start)
}

/// Resolves the backslash escapes of `$'…'`, `printf` and `echo -e`.
pub(crate) fn unescape(text: &str) -> String {
    let mut cursor = Cursor::new(text);
    let mut plain = String::with_capacity(text.len());
    loop {
        plain.push_str(cursor.through("\\"));
        let Some(next) = cursor.peek() else { return plain };
        if !next.is_digit(8) {
            cursor.bump();
        }
        let mut number = |radix: u32, most: usize| {
            let digits = cursor.rest().chars().take(most).take_while(|c| c.is_digit(radix)).count();
            u32::from_str_radix(cursor.take(digits), radix).ok().and_then(char::from_u32)
        };
        plain.extend(match next {
            'x' => number(16, 2),
            'u' => number(16, 4),
            'U' => number(16, 8),
            '0'..='7' => number(8, 3),
            'n' => Some('\n'),
            't' => Some('\t'),
            'r' => Some('\r'),
            'e' | 'E' => Some('\x1b'),
            other => Some(other),
        });
    }
}
