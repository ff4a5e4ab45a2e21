//! `((…))` and `[[ … ]]`, in which operators and words are not those of commands.

use super::word::ScannedKind;
use super::{Inside, Scanner, Span};

const UNARY_TESTS: &[u8] = b"abcdefghknoprstuvwxzGLNORS";

impl Scanner<'_, '_> {
    /// Reads `((…))`. Nothing is read if the parentheses are those of subshells.
    pub(super) fn arithmetic(&mut self) -> Option<Span> {
        let before = self.cursor;
        if !self.eat("((") || !self.limits.spend(0) {
            self.cursor = before;
            return None;
        }
        if self.inside(Inside::Arithmetic('(', ')')) && !self.eat(")") {
            self.rewind(before);
            return None;
        }
        Some(before.at()..self.cursor.at())
    }

    /// Reads the rest of `[[ … ]]`, and gives its words.
    pub(super) fn test(&mut self) -> Vec<Span> {
        let mut words = Vec::new();
        let mut kind = ScannedKind::Plain;
        let mut begins_term = true;
        let mut after_left_side = false;
        loop {
            self.blanks();
            let start = self.cursor.at();
            let word = match self.peek() {
                Some('\n') => {
                    self.line_end();
                    "\n".into()
                }
                None | Some(';') => {
                    self.expect(false, "]]");
                    return words;
                }
                Some(_) => {
                    self.word(kind, start);
                    self.read_since(start)
                }
            };
            kind = match &*word {
                "]]" => return words,
                "=~" if after_left_side => ScannedKind::Regex,
                "=" | "==" | "!=" if after_left_side => ScannedKind::Glob,
                _ => ScannedKind::Plain,
            };
            let is_unary = matches!(word.as_bytes(), [b'-', letter] if UNARY_TESTS.contains(letter));
            let leads = matches!(&*word, "!" | "\n") && begins_term;
            after_left_side = begins_term && !leads && !is_unary && !word.is_empty();
            begins_term = leads || word.is_empty() && matches!(self.cursor.peek(), Some('(' | '&' | '|'));
            if word.is_empty() {
                self.cursor.bump();
            } else if word != "\n" {
                self.limits.collect(&mut words, start..self.cursor.at());
            }
        }
    }
}
