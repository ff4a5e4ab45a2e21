//! Quotes, escapes and expansions: all that a word may hold.

use super::{Inside, Scanner};

impl Scanner<'_, '_> {
    /// Passes over one escape, quoted string or expansion. False if none comes next.
    pub(super) fn quoting(&mut self) -> bool {
        if self.cursor.eat("'") {
            let closed = self.cursor.rest().contains('\'');
            self.cursor.through("'");
            self.expect(closed, "'");
        } else if self.eat("$'") {
            let start = self.cursor.at();
            let length = self.cursor.through_unescaped("'").len();
            self.expect(self.cursor.at() > start + length, "'");
        } else if self.eat("\"") {
            self.quoted("\"");
        } else {
            return self.expansion();
        }
        true
    }

    /// Passes over an escape or an expansion, which double quotes do not switch off.
    fn expansion(&mut self) -> bool {
        match self.peek() {
            Some('\\') => {
                self.cursor.bump();
                self.cursor.bump();
            }
            Some('`') => {
                self.cursor.bump();
                self.quoted("`");
            }
            Some('$') => {
                self.cursor.bump();
                if self.eat("(") {
                    let arithmetic = self.sees("(");
                    self.inside(if arithmetic { Inside::Arithmetic('(', ')') } else { Inside::Script(')') });
                } else if self.eat("{") {
                    // bash 5.3 and ksh run `${ cmd; }`.
                    let runs = matches!(self.peek(), Some(' ' | '\t' | '\n' | '|'));
                    self.inside(if runs { Inside::Script('}') } else { Inside::Parameter });
                } else if self.eat("[") {
                    self.inside(Inside::Arithmetic('[', ']'));
                } else {
                    self.eat("$");
                }
            }
            _ => return false,
        }
        true
    }

    /// Passes over `<(…)` or `>(…)`. False if neither comes next.
    pub(super) fn process(&mut self) -> bool {
        let seen = self.eat("<(") || self.eat(">(");
        if seen {
            self.inside(Inside::Script(')'));
        }
        seen
    }

    fn quoted(&mut self, quote: &str) {
        while !self.eat(quote) {
            match self.peek() {
                None => return self.expect(false, quote),
                Some('$' | '"') if quote == "`" => _ = self.cursor.bump(),
                Some(_) if self.expansion() => {}
                Some(_) => _ = self.cursor.take_while(|c| !"\"\\$`".contains(c)),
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
                    scanner.cursor.bump();
                }
            }
            true
        });
        self.expect(closed, close.encode_utf8(&mut [0; 4]));
        closed
    }

    fn substitution(&mut self, close: char) -> bool {
        let mut inner = Scanner::new(self.cursor, self.limits);
        let closed = inner.commands(close);
        self.cursor = inner.cursor;
        self.resumes = self.resumes.or(inner.resumes);
        self.expect(closed, close.encode_utf8(&mut [0; 4]));
        closed
    }

    pub(super) fn expect(&mut self, found: bool, close: &str) {
        if !found {
            self.limits.fail(&format!("a closing {close} is missing"));
        }
    }
}
