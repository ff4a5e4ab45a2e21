//! Splits a script into tokens, and ends words, comments and here-documents exactly where bash does.

mod commands;
mod documents;
mod expressions;
mod quoting;
mod word;

use std::ops::Range;

use commands::Next;
pub(super) use documents::DocumentBody;
use documents::Waiting;

use crate::syntax::{SyntaxError, TextCursor};

/// A word's place in the script.
pub(super) type Span = Range<usize>;

pub(super) enum ScannedToken {
    Word(Spelled),
    /// A reserved word, where bash takes it for one.
    Keyword(&'static str),
    /// `;`, `&&`, `|`, a bracket, a line's end and the like.
    Operator(&'static str),
    Redirection {
        fd: Option<i64>,
        operator: &'static str,
        target: Span,
    },
    /// `((…))`.
    Arithmetic(Span),
    /// The words of `[[ … ]]`.
    Test(Vec<Span>),
    End,
}

#[derive(Default)]
pub(super) struct Spelled {
    pub span: Span,
    /// Where the `=` or `+=` is, if the word is an assignment before a command.
    pub assigns_at: Option<usize>,
    /// If the word ends in `=(…)`.
    pub array: Option<Array>,
}

pub(super) struct Array {
    pub span: Span,
    pub items: Vec<Item>,
}

pub(super) struct Item {
    /// Empty if the item has none.
    pub subscript: Span,
    pub value: Span,
}

/// What the scans of one text share.
#[derive(Default)]
pub(super) struct ScanLimits {
    /// Levels of nesting left.
    depth: usize,
    /// Bytes that may still be read a second time.
    spare: usize,
    pub fault: Option<SyntaxError>,
    /// Whether an array, a test or a line had more words or here-documents than are kept.
    pub overflowed: bool,
}

impl ScanLimits {
    pub fn new(text: &str, depth: usize) -> Self {
        // One level of a script takes several here, as in `"${a:-"$(b)"}"`.
        Self { depth: 4 * depth, spare: 256 + 8 * text.len(), ..Self::default() }
    }

    pub fn fail(&mut self, why: &str) {
        self.fault.get_or_insert_with(|| SyntaxError::Syntax(why.to_owned()));
    }

    /// Keeps the first fault, unless this one calls for another try with more depth.
    pub fn add(&mut self, fault: Option<SyntaxError>) {
        if self.fault.is_none() || fault == Some(SyntaxError::TooDeep) {
            self.fault = fault;
        }
    }

    fn spend(&mut self, bytes: usize) -> bool {
        self.spare = self.spare.saturating_sub(bytes);
        if self.spare == 0 {
            self.fault = Some(SyntaxError::TooDeep);
        }
        self.spare > 0
    }

    /// Adds to a list that one token holds. The last place goes to each later item in turn.
    fn collect<T>(&mut self, list: &mut Vec<T>, item: T) {
        if list.len() >= crate::syntax::allowance::WORDS {
            self.overflowed = true;
            list.pop();
        }
        list.push(item);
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

/// Takes the text up to the bracket that closes one just read, and passes over that bracket.
pub(super) fn enclosed<'a>(cursor: &mut TextCursor<'a>, inside: Inside, limits: &mut ScanLimits) -> &'a str {
    let start = cursor.at();
    let mut scanner = Scanner::new(*cursor, limits);
    let closed = scanner.inside(inside);
    *cursor = scanner.cursor;
    let text = cursor.since(start);
    text.get(..text.len() - usize::from(closed)).unwrap_or(text)
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Shell {
    #[default]
    Bash,
    Zsh,
}

pub(super) struct Scanner<'a, 'l> {
    cursor: TextCursor<'a>,
    pub limits: &'l mut ScanLimits,
    pub shell: Shell,
    next: Next,
    /// The offset of each backslash that continues a line, in rising order.
    continuations: Vec<usize>,
    /// The here-documents whose bodies begin on the next line.
    waiting: Vec<Waiting>,
    /// The bodies that were passed, in the order of their redirections, for the parser to take.
    pub bodies: Vec<DocumentBody>,
    /// After an error in an array, bash drops the line and goes on. This is where, if no statement begins there anyway.
    pub resumes: Option<usize>,
    /// The bracket that ends these commands, in a substitution.
    close: Option<char>,
    /// Where the last token begins.
    pub start: usize,
}

impl<'a, 'l> Scanner<'a, 'l> {
    pub fn new(cursor: TextCursor<'a>, limits: &'l mut ScanLimits) -> Self {
        Self {
            cursor,
            limits,
            shell: Shell::Bash,
            next: Next::Command,
            continuations: Vec::new(),
            waiting: Vec::new(),
            bodies: Vec::new(),
            resumes: None,
            close: None,
            start: 0,
        }
    }

    /// The pieces of `span` between its continued lines.
    pub fn pieces(&self, span: &Span) -> impl Iterator<Item = &'a str> {
        let first = self.continuations.partition_point(|&at| at < span.start);
        let last = self.continuations.partition_point(|&at| at < span.end);
        let breaks = self.continuations.get(first..last).unwrap_or_default();
        let starts = std::iter::once(span.start).chain(breaks.iter().map(|at| at + 2));
        let ends = breaks.iter().copied().chain([span.end]);
        starts.zip(ends).map(|(start, end)| self.cursor.between(start, end))
    }

    /// What was read from `start` on, less its continued lines.
    fn read_since(&self, start: usize) -> std::borrow::Cow<'a, str> {
        if self.continuations.last().is_none_or(|&at| at < start) {
            return self.cursor.since(start).into();
        }
        self.pieces(&(start..self.cursor.at())).collect::<String>().into()
    }

    /// The last character read from `start` on, continued lines aside.
    fn last_since(&self, start: usize) -> Option<char> {
        let mut end = self.cursor.at();
        let before = self.continuations.partition_point(|&at| at < end);
        for &at in self.continuations.iter().take(before).rev() {
            if at + 2 != end {
                break;
            }
            end = at;
        }
        self.cursor.between(start, end).chars().next_back()
    }

    /// The next character. A continued line can split anything, an operator or a keyword too.
    fn peek(&mut self) -> Option<char> {
        while self.cursor.sees("\\\n") {
            if self.continuations.last().is_none_or(|&last| last < self.cursor.at()) {
                self.continuations.push(self.cursor.at());
            }
            self.cursor.take(2);
        }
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

    /// Goes back to read the text in another way.
    fn rewind(&mut self, cursor: TextCursor<'a>) {
        self.limits.spend(self.cursor.at() - cursor.at());
        self.cursor = cursor;
        let kept = self.continuations.partition_point(|&at| at < cursor.at());
        self.continuations.truncate(kept);
    }

    fn deeper<T: Default>(&mut self, scan: impl FnOnce(&mut Self) -> T) -> T {
        let Some(depth) = self.limits.depth.checked_sub(1) else {
            self.limits.fault = Some(SyntaxError::TooDeep);
            return T::default();
        };
        self.limits.depth = depth;
        let result = scan(self);
        self.limits.depth += 1;
        result
    }
}
