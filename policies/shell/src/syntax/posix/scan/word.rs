//! One word, which may be an assignment or hold a pattern or an array.

use super::{Array, Inside, Scanner};
use crate::syntax::is_name_char;

impl Scanner<'_, '_> {
    /// Reads a name, its subscript and `=`, as far as they are there. True if all of it is.
    pub(super) fn assignment(&mut self) -> bool {
        if !self.peek().is_some_and(|c| is_name_char(c) && !c.is_ascii_digit()) {
            return false;
        }
        while self.peek().is_some_and(is_name_char) {
            let name = self.cursor.take_while(is_name_char);
            self.show(name);
        }
        let (before, start) = (self.cursor, self.out.text.len());
        let indexed =
            self.sees("[") && self.limits.spend(0) && self.pass("[") && self.inside(Inside::Subscript);
        let assigns = self.sees("=") || self.sees("+=");
        if indexed && assigns {
            self.show_instead(start, &format!("[{}]", "_".repeat(self.out.text.len() - start - 2)));
        } else if self.written_since(start).contains([';', '&', '|', '\n']) {
            // To bash this is the name of a program. Other shells run the commands in it.
            self.limits.fail("a subscript is not assigned to");
            self.rewind(before, start);
            return false;
        }
        assigns
    }

    /// Reads the parentheses of `name=(…)`. False if they do not close.
    fn array(&mut self) -> bool {
        let (start, lines, mut items) = (self.out.text.len(), self.out.lines.len(), Vec::new());
        self.pass_one();
        let closed = loop {
            self.blanks();
            let at = self.out.text.len();
            match self.peek() {
                Some('\n') => self.line_end(),
                Some(')') => break self.pass(")"),
                _ => {
                    let keyed = self.pass("[")
                        && self.inside(Inside::Subscript)
                        && (self.pass("=") || self.pass("+="));
                    let value = if keyed { self.out.text.len() } else { at };
                    self.word(Word::Item);
                    items.push([at..value, value..self.out.text.len()]);
                }
            }
            if self.out.text.len() == at {
                break false;
            }
        };
        if !closed {
            self.refused_in_array();
        }
        self.expect(closed, ")");
        self.show_instead(start, "");
        self.out.lines.truncate(lines);
        self.out.arrays.insert(start, Array { items, end: self.out.text.len() });
        closed
    }

    fn refused_in_array(&mut self) {
        if self.out.resumes.is_none() && self.limits.spend(0) {
            let mut line = self.cursor;
            self.limits.spend(line.through("\n").len());
            self.out.resumes = Some(line.at());
        }
    }

    pub(super) fn word(&mut self, kind: Word) {
        let start = self.out.text.len();
        // zsh's `=(cmd)` stands for a file.
        if matches!(kind, Word::Plain | Word::Argument)
            && self.out.text.ends_with([' ', '\t'])
            && self.pass("=(")
        {
            self.inside(Inside::Script(')'));
        }
        while let Some(next) = self.peek() {
            if is_plain(next) {
                let plain = self.cursor.take_while(is_plain);
                self.show(plain);
            } else if self.quoting() || self.process() {
            } else if next == '(' && self.opens_pattern(start, kind) {
                if kind == Word::Item {
                    self.refused_in_array();
                }
                self.pattern();
            } else if next == '(' && kind != Word::Name && self.written_since(start).ends_with('=') {
                if !self.deeper(Self::array) {
                    return;
                }
            } else if " \t\n;&()<>".contains(next) || next == '|' && kind != Word::Regex {
                return;
            } else {
                self.pass_one();
            }
        }
    }

    fn pattern(&mut self) {
        let start = self.out.text.len();
        self.pass_one();
        self.inside(Inside::Pattern);
        let pattern = self.written_since(start);
        // Where bash takes it for no pattern, an error in the array makes it go on with the next line.
        if pattern.contains("=(") && pattern.contains('\n') {
            self.limits.fail("a pattern holds an array");
        }
    }

    fn opens_pattern(&self, start: usize, kind: Word) -> bool {
        let is_empty = || self.cursor.rest().trim_start_matches(['(', ' ', '\t']).starts_with(')');
        let before = self.written_since(start);
        match kind {
            Word::Item | Word::Glob | Word::Regex => true,
            Word::Name => false,
            Word::Argument if before.is_empty() => true,
            Word::Argument => !before.ends_with(['=', '{']) && !is_empty(),
            Word::Plain => before.ends_with(['?', '*', '+', '@', '!']) && !is_empty(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Word {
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

/// Whether shuck may see this character of a word.
fn is_plain(c: char) -> bool {
    is_name_char(c) || "=+-".contains(c)
}
