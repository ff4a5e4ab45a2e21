//! One word, which may be an assignment or hold a pattern or an array.

use super::{Array, Inside, Item, Scanner};
use crate::syntax::is_name_char;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ScannedKind {
    Plain,
    /// A program's, where parentheses in it can only be zsh's, as in `*.rs(N)`, or an array's.
    Argument,
    /// A function's: a parenthesis after it begins the body.
    Name,
    /// In an array, where zsh takes any parentheses as part of the word.
    Item,
    /// After `==`, where it does too.
    Glob,
    /// After `=~`, where parentheses and `|` are part of the word.
    Regex,
}

impl Scanner<'_, '_> {
    /// Reads a name and its subscript, as far as they are there. Gives the place of the `=` or `+=` after them.
    pub(super) fn assignment(&mut self) -> Option<usize> {
        if !self.peek().is_some_and(|c| is_name_char(c) && !c.is_ascii_digit()) {
            return None;
        }
        while self.peek().is_some_and(is_name_char) {
            self.cursor.take_while(is_name_char);
        }
        let before = self.cursor;
        let has_subscript = self.sees("[") && self.limits.spend(0) && self.eat("[");
        let is_whole = !has_subscript || self.inside(Inside::Subscript);
        if is_whole && (self.sees("=") || self.sees("+=")) {
            return Some(self.cursor.at());
        }
        if has_subscript && self.read_since(before.at()).contains([';', '&', '|', '\n']) {
            // To bash this is the name of a program. Other shells run the commands in it.
            self.limits.fail("a subscript is not assigned to");
            self.rewind(before);
        }
        None
    }

    /// Reads the parentheses of `name=(…)`. Gives nothing if they do not close.
    fn array(&mut self) -> Option<Array> {
        let start = self.cursor.at();
        let mut items = Vec::new();
        self.cursor.bump();
        loop {
            self.blanks();
            let at = self.cursor.at();
            match self.peek() {
                Some('\n') => self.line_end(),
                Some(')') => {
                    self.cursor.bump();
                    return Some(Array { span: start..self.cursor.at(), items });
                }
                _ => {
                    let keyed =
                        self.eat("[") && self.inside(Inside::Subscript) && (self.eat("=") || self.eat("+="));
                    let value = if keyed { self.cursor.at() } else { at };
                    self.word(ScannedKind::Item, self.cursor.at());
                    let item = Item { subscript: at..value, value: value..self.cursor.at() };
                    self.limits.collect(&mut items, item);
                }
            }
            if self.cursor.at() == at {
                self.refused_in_array();
                self.expect(false, ")");
                return None;
            }
        }
    }

    fn refused_in_array(&mut self) {
        if self.resumes.is_none() && self.limits.spend(0) {
            let mut line = self.cursor;
            self.limits.spend(line.through("\n").len());
            self.resumes = Some(line.at());
        }
    }

    /// Reads the rest of the word that begins at `start`, and gives the array that it ends in.
    pub(super) fn word(&mut self, kind: ScannedKind, start: usize) -> Option<Array> {
        // zsh's `=(cmd)` stands for a file.
        let after_blank = self.cursor.at() == start && matches!(self.last_since(0), Some(' ' | '\t'));
        if matches!(kind, ScannedKind::Plain | ScannedKind::Argument) && after_blank && self.eat("=(") {
            self.inside(Inside::Script(')'));
        }
        let mut array = None;
        while let Some(next) = self.peek() {
            if is_plain(next) {
                self.cursor.take_while(is_plain);
            } else if self.quoting() || self.process() {
            } else if next == '(' && self.opens_pattern(start, kind) {
                if kind == ScannedKind::Item {
                    self.refused_in_array();
                }
                self.pattern();
            } else if next == '(' && kind != ScannedKind::Name && self.last_since(start) == Some('=') {
                array = Some(self.deeper(Self::array)?);
                continue;
            } else if " \t\n;&()<>".contains(next) || next == '|' && kind != ScannedKind::Regex {
                break;
            } else {
                self.cursor.bump();
            }
            array = None;
        }
        array
    }

    fn pattern(&mut self) {
        let start = self.cursor.at();
        self.cursor.bump();
        self.inside(Inside::Pattern);
        let pattern = self.read_since(start);
        // Where bash takes it for no pattern, an error in the array makes it go on with the next line.
        if pattern.contains("=(") && pattern.contains('\n') {
            self.limits.fail("a pattern holds an array");
        }
    }

    fn opens_pattern(&self, start: usize, kind: ScannedKind) -> bool {
        let is_empty = || self.cursor.rest().trim_start_matches(['(', ' ', '\t']).starts_with(')');
        match (kind, self.last_since(start)) {
            (ScannedKind::Item | ScannedKind::Glob | ScannedKind::Regex, _)
            | (ScannedKind::Argument, None) => true,
            (ScannedKind::Argument, Some('=' | '{')) => false,
            (ScannedKind::Argument, _) | (ScannedKind::Plain, Some('?' | '*' | '+' | '@' | '!')) => {
                !is_empty()
            }
            (ScannedKind::Name | ScannedKind::Plain, _) => false,
        }
    }
}

/// Whether this character has no meaning of its own anywhere in a word.
fn is_plain(c: char) -> bool {
    is_name_char(c) || "=+-./".contains(c)
}
