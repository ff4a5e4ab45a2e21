//! `((…))` and `[[ … ]]`, in which operators and words are not those of commands.

use super::word::Word;
use super::{Inside, Scanner};

const UNARY_TESTS: &[u8] = b"abcdefghknoprstuvwxzGLNORS";

impl Scanner<'_, '_> {
    /// Reads `((…))`. False, with nothing read, if the parentheses are those of subshells.
    pub(super) fn arithmetic(&mut self, in_loop: bool) -> bool {
        let (before, start) = (self.cursor, self.out.text.len());
        if !self.eat("((") || !self.limits.spend(0) {
            self.cursor = before;
            return false;
        }
        let head = if in_loop { "((;;" } else { "((" };
        self.hide(head);
        if self.inside(Inside::Arithmetic('(', ')')) && !self.pass(")") {
            self.rewind(before, start);
            return false;
        }
        self.show_as_arithmetic(start, head);
        true
    }

    /// Reads the rest of `[[ … ]]`.
    pub(super) fn test(&mut self, start: usize) {
        let (lines, mut kind) = (self.out.lines.len(), Word::Plain);
        let (mut begins_term, mut after_left) = (true, false);
        loop {
            self.blanks();
            let at = self.out.text.len();
            match self.peek() {
                Some('\n') => self.line_end(),
                None | Some(';') => break self.expect(false, "]]"),
                Some(_) => self.word(kind),
            }
            let word = self.written_since(at);
            kind = match word {
                "]]" => break,
                "=~" if after_left => Word::Regex,
                "=" | "==" | "!=" if after_left => Word::Glob,
                _ => Word::Plain,
            };
            let is_unary = matches!(word.as_bytes(), [b'-', letter] if UNARY_TESTS.contains(letter));
            let leads = matches!(word, "!" | "\n") && begins_term;
            after_left = begins_term && !leads && !is_unary && !word.is_empty();
            begins_term = leads || word.is_empty() && matches!(self.cursor.peek(), Some('(' | '&' | '|'));
            if self.out.text.len() == at {
                self.pass_one();
            }
        }
        self.out.lines.truncate(lines);
        self.show_as_arithmetic(start, "((");
    }

    /// Shows all from `start` on as one variable in `((…))`, whose text is then searched for substitutions.
    fn show_as_arithmetic(&mut self, start: usize, head: &str) {
        self.heads = 0;
        self.hide(&" ".repeat((start + head.len() + 3).saturating_sub(self.out.text.len())));
        let filler = "_".repeat(self.out.text.len() - start - head.len() - 2);
        self.show_instead(start, &format!("{head}{filler}))"));
    }
}
