//! Quotes, escapes and expansions: all that is hidden inside a word.

use super::{Inside, Scanner};

impl Scanner<'_, '_> {
    /// Passes over one escape, quoted string or expansion. False if none comes next.
    pub(super) fn quoting(&mut self) -> bool {
        let start = self.cursor.at();
        if self.cursor.eat("'") {
            let closed = self.cursor.rest().contains('\'');
            self.cursor.through("'");
            self.hide(self.cursor.since(start));
            self.expect(closed, "'");
        } else if self.pass("$'") {
            let start = self.cursor.at();
            let length = self.cursor.through_unescaped("'").len();
            self.hide(self.cursor.since(start));
            self.expect(self.cursor.at() > start + length, "'");
        } else if self.pass("\"") {
            self.quoted("\"");
        } else {
            return self.expansion();
        }
        true
    }

    /// Passes over an escape or an expansion, which double quotes do not switch off.
    fn expansion(&mut self) -> bool {
        match self.peek() {
            Some('\\') => (0..2).for_each(|_| self.pass_one()),
            Some('`') => {
                self.pass_one();
                self.quoted("`");
            }
            Some('$') => {
                self.pass_one();
                if self.pass("(") {
                    let arithmetic = self.sees("(");
                    self.inside(if arithmetic { Inside::Arithmetic('(', ')') } else { Inside::Script(')') });
                } else if self.pass("{") {
                    // bash 5.3 and ksh run `${ cmd; }`.
                    let runs = matches!(self.peek(), Some(' ' | '\t' | '\n' | '|'));
                    self.inside(if runs { Inside::Script('}') } else { Inside::Parameter });
                } else if self.pass("[") {
                    self.inside(Inside::Arithmetic('[', ']'));
                } else {
                    self.pass("$");
                }
            }
            _ => return false,
        }
        true
    }

    /// Passes over `<(…)` or `>(…)`. False if neither comes next.
    pub(super) fn process(&mut self) -> bool {
        let seen = self.pass("<(") || self.pass(">(");
        if seen {
            self.inside(Inside::Script(')'));
        }
        seen
    }

    fn quoted(&mut self, quote: &str) {
        while !self.pass(quote) {
            match self.peek() {
                None => return self.expect(false, quote),
                Some('$' | '"') if quote == "`" => self.pass_one(),
                Some(_) if self.expansion() => {}
                Some(_) => self.out.text.push_str(self.cursor.take_while(|c| !"\"\\$`".contains(c))),
            }
        }
    }

    /// Passes over what a bracket just read holds, and the closing one. False if there is none.
    pub(super) fn inside(&mut self, inside: Inside) -> bool {
        let (open, close) = match inside {
            Inside::Script(close) => return self.deeper(|scanner| scanner.substitution(close)),
            Inside::Parameter => (None, '}'),
            Inside::Subscript => (Some('['), ']'),
            Inside::Arithmetic(open, close) => (Some(open), close),
            Inside::Pattern => (Some('('), ')'),
        };
        let in_word = matches!(inside, Inside::Parameter | Inside::Subscript);
        let closed = self.deeper(|scanner| {
            let mut level = 1_usize;
            while level > 0 {
                let Some(next) = scanner.peek() else { return false };
                let only_text = next == '$'
                    && !in_word
                    && (scanner.sees("${")
                        || scanner.sees("$[")
                        || inside == Inside::Pattern && scanner.sees("$("));
                if only_text || !(scanner.quoting() || in_word && scanner.process()) {
                    level = level + usize::from(Some(next) == open) - usize::from(next == close);
                    scanner.pass_one();
                }
            }
            true
        });
        self.expect(closed, close.encode_utf8(&mut [0; 4]));
        closed
    }

    fn substitution(&mut self, close: char) -> bool {
        let start = self.cursor.at();
        let mut inner = Scanner::new(self.cursor, self.limits);
        let closed = inner.commands(Some(close));
        self.cursor = inner.cursor;
        self.out.resumes = self.out.resumes.or(inner.out.resumes);
        // Only the outermost text is kept. It is scanned again when the walk reaches it.
        self.hide(if self.close.is_none() { self.cursor.since(start) } else { ")" });
        self.expect(closed, close.encode_utf8(&mut [0; 4]));
        closed
    }

    pub(super) fn expect(&mut self, found: bool, close: &str) {
        if !found {
            self.limits.fail(&format!("a closing {close} is missing"));
        }
    }
}
