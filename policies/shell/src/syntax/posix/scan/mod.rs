//! Finds where words, comments and here-documents end, as bash does, and writes a script's outline for shuck.
//!
//! shuck's lexer ends some words where bash does not, and the commands after them would go unseen. It also panics on
//! some and takes exponential time on others. An outline leaves it no such choice: it has only plain words and operators.

mod commands;
mod documents;
mod expressions;
mod quoting;
mod word;

use std::collections::BTreeMap;
use std::ops::Range;

pub(super) use commands::KEYWORDS;
pub(super) use documents::Document;
use documents::Waiting;

use crate::syntax::{Cursor, Fault};

#[derive(Default)]
pub(super) struct Outline {
    /// The script without its comments, continued lines and here-documents' bodies.
    pub text: String,
    /// `text` with a filler for each byte that is quoted, expanded or otherwise only part of a word.
    pub shown: String,
    /// By the offset of the word that ends them.
    pub documents: BTreeMap<usize, Document>,
    /// By the offset of their opening parenthesis.
    pub arrays: BTreeMap<usize, Array>,
    /// Where each line but the first begins in the script.
    pub lines: Vec<usize>,
    /// After an error in an array, bash drops the line and goes on. This is where, if no statement begins there anyway.
    pub resumes: Option<usize>,
}

#[derive(Default)]
pub(super) struct Array {
    /// Each item's subscript, which may be empty, and value.
    pub items: Vec<[Range<usize>; 2]>,
    pub end: usize,
}

/// What the scans of one text share.
pub(super) struct Limits {
    /// Levels of nesting left.
    pub depth: usize,
    /// Bytes that may still be read a second time.
    spare: usize,
    pub fault: Option<Fault>,
}

impl Limits {
    pub fn new(text: &str, depth: usize) -> Self {
        // One level of a script takes several here, as in `"${a:-"$(b)"}"`.
        Self { depth: 4 * depth, spare: 256 + 8 * text.len(), fault: None }
    }

    fn fail(&mut self, why: &str) {
        self.fault.get_or_insert_with(|| Fault::Syntax(why.to_owned()));
    }

    fn spend(&mut self, bytes: usize) -> bool {
        self.spare = self.spare.saturating_sub(bytes);
        if self.spare == 0 {
            self.fault = Some(Fault::TooDeep);
        }
        self.spare > 0
    }
}

/// What an opening bracket holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Inside {
    /// Commands up to this bracket.
    Script(char),
    Parameter,
    Subscript,
    /// An expression between these brackets.
    Arithmetic(char, char),
    /// Alternatives in parentheses, in a glob or a regular expression.
    Pattern,
}

pub(super) fn outline(script: &str, depth: usize) -> (Outline, Option<Fault>) {
    let mut limits = Limits::new(script, depth);
    let mut scanner = Scanner::new(Cursor::new(script), &mut limits);
    scanner.commands(None);
    scanner.fill();
    (scanner.out, limits.fault)
}

/// Takes the text up to the bracket that closes one just read, and passes over that bracket.
pub(super) fn enclosed<'a>(cursor: &mut Cursor<'a>, inside: Inside, limits: &mut Limits) -> &'a str {
    let (start, mut scanner) = (cursor.at(), Scanner::new(*cursor, limits));
    let closed = scanner.inside(inside);
    *cursor = scanner.cursor;
    let text = cursor.since(start);
    text.get(..text.len() - usize::from(closed)).unwrap_or(text)
}

struct Scanner<'a, 'l> {
    cursor: Cursor<'a>,
    limits: &'l mut Limits,
    out: Outline,
    waiting: Vec<Waiting>,
    /// The bracket that ends these commands, in a substitution.
    close: Option<char>,
    /// The heads of functions and coprocesses since the last body in brackets.
    heads: usize,
}

impl<'a, 'l> Scanner<'a, 'l> {
    fn new(cursor: Cursor<'a>, limits: &'l mut Limits) -> Self {
        Self { cursor, limits, out: Outline::default(), waiting: Vec::new(), close: None, heads: 0 }
    }

    /// The next character. A continued line can split anything, an operator or a keyword too.
    fn peek(&mut self) -> Option<char> {
        while self.cursor.eat("\\\n") {}
        self.cursor.peek()
    }

    fn eat(&mut self, token: &str) -> bool {
        let before = self.cursor;
        let seen = token.chars().all(|c| self.peek() == Some(c) && !self.cursor.bump().is_empty());
        if !seen {
            self.cursor = before;
        }
        seen
    }

    fn sees(&mut self, token: &str) -> bool {
        let before = self.cursor;
        let seen = self.eat(token);
        self.cursor = before;
        seen
    }

    fn hide(&mut self, text: &str) {
        self.out.text.push_str(text);
    }

    fn show(&mut self, text: &str) {
        self.fill();
        self.out.text.push_str(text);
        self.out.shown.push_str(text);
    }

    /// Stands a filler for all that is hidden and has none yet.
    fn fill(&mut self) {
        self.out.shown.extend(std::iter::repeat_n('.', self.out.text.len() - self.out.shown.len()));
    }

    /// Shows `shown` for what was written from `start` on, and hides the rest of that.
    fn show_instead(&mut self, start: usize, shown: &str) {
        self.fill();
        self.out.shown.replace_range(start.., shown);
    }

    /// Takes back all that was written from `start` on.
    fn forget(&mut self, start: usize) {
        self.out.text.truncate(start);
        self.out.shown.truncate(start);
    }

    /// Hides `token` if it comes next.
    fn pass(&mut self, token: &str) -> bool {
        let seen = self.eat(token);
        if seen {
            self.hide(token);
        }
        seen
    }

    fn pass_one(&mut self) {
        self.out.text.push_str(self.cursor.bump());
    }

    /// Goes back to where the cursor was and the text had this length. Nothing since then may have been shown.
    fn rewind(&mut self, cursor: Cursor<'a>, length: usize) {
        self.limits.spend(self.cursor.at() - cursor.at());
        self.cursor = cursor;
        self.out.text.truncate(length);
    }

    fn written_since(&self, start: usize) -> &str {
        self.out.text.get(start..).unwrap_or_default()
    }

    fn deeper(&mut self, scan: impl FnOnce(&mut Self) -> bool) -> bool {
        let Some(depth) = self.limits.depth.checked_sub(1) else {
            self.limits.fault = Some(Fault::TooDeep);
            return false;
        };
        self.limits.depth = depth;
        let closed = scan(self);
        self.limits.depth += 1;
        closed
    }
}
