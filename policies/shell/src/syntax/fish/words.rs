//! Reads one of fish's words: quotes, escapes, variables and substitutions.

use super::Reader;
use crate::Quote;
use crate::syntax::escapes::escape;
use crate::syntax::{UNKNOWN, Word, WordBuilder, WordPart, is_name_char};

pub(super) fn ends_word(c: char) -> bool {
    " \t\r\n;&|<>)".contains(c)
}

impl<'s> Reader<'s> {
    pub(super) fn word(&mut self) -> Word {
        let start = self.cursor.at();
        let mut word = WordBuilder::new(self.script);
        if self.cursor.sees("~") && self.cursor.second().is_none_or(|c| c == '/' || ends_word(c)) {
            self.cursor.bump();
            word.expansion(WordPart::Home);
        }
        while !self.at_end_of_word() {
            let at = self.cursor.at();
            if self.cursor.sees("'") || self.cursor.sees("\"") {
                self.string(&mut word);
                continue;
            }
            word.stretch(Quote::None);
            if self.cursor.eat("\\\n") || self.expansion(&mut word) {
                continue;
            }
            if self.cursor.eat("(") {
                word.substitution(self.enclosed(), false);
            } else if self.cursor.eat("\\") {
                let meaning = escape(&mut self.cursor).map(String::from).unwrap_or_default();
                word.escape_as_written(self.cursor.since(at), &meaning);
            } else {
                self.cursor.bump();
                self.cursor.take_while(|c| !ends_word(c) && !"'\"\\$(".contains(c));
                word.expands |= self.cursor.since(at).contains(['*', '{']);
                word.text(self.cursor.since(at), false);
            }
        }
        word.finish(self.cursor.since(start))
    }

    fn string(&mut self, word: &mut WordBuilder) {
        let mark = self.cursor.bump();
        let is_double = mark == "\"";
        let escapable = if is_double { "\"\\$" } else { "'\\" };
        word.stretch(if is_double { Quote::Double } else { Quote::Single });
        word.text("", true);
        while !self.cursor.eat(mark) {
            let at = self.cursor.at();
            if self.cursor.peek().is_none() {
                return self.fail("a string has no closing quote");
            }
            if is_double && (self.cursor.eat("\\\n") || self.expansion(word)) {
                continue;
            }
            if self.cursor.bump() == "\\" && self.cursor.peek().is_some_and(|c| escapable.contains(c)) {
                let meaning = self.cursor.bump();
                word.escape_as_written(self.cursor.since(at), meaning);
            } else {
                self.cursor.take_while(|c| !escapable.contains(c));
                word.text(self.cursor.since(at), true);
            }
        }
    }

    /// fish never splits a variable's value at blanks, so each counts as quoted.
    fn expansion(&mut self, word: &mut WordBuilder) -> bool {
        let start = self.cursor.at();
        if self.cursor.eat(UNKNOWN) {
            word.expansion(WordPart::Opaque(Vec::new()));
        } else if self.cursor.eat("$(") {
            word.substitution(self.enclosed(), true);
        } else if self.cursor.second().is_some_and(is_name_char) && self.cursor.eat("$") {
            let name = match self.cursor.take_while(is_name_char) {
                "argv" => self.argument(),
                name => name,
            };
            word.variable(name.to_owned(), self.cursor.since(start), true);
        } else {
            return false;
        }
        true
    }

    /// Reads what follows `$argv`, and gives the name that POSIX has for it.
    fn argument(&mut self) -> &'s str {
        let mut ahead = self.cursor;
        if ahead.eat("[") {
            let number = ahead.take_while(|c| c.is_ascii_digit());
            if ahead.eat("]") {
                self.cursor = ahead;
                return number;
            }
        }
        "@"
    }

    /// Takes the script up to the parenthesis that closes one just read.
    fn enclosed(&mut self) -> &'s str {
        let start = self.cursor.at();
        let mut level = 1_usize;
        loop {
            let end = self.cursor.at();
            let begins_word = self.cursor.previous().is_none_or(|c| ends_word(c) || c == '(');
            match self.cursor.bump() {
                "" => {
                    self.fail("`(` has no closing `)`");
                    return self.cursor.since(start);
                }
                ")" if level == 1 => return self.cursor.between(start, end),
                ")" => level -= 1,
                "(" => level += 1,
                "\\" => _ = self.cursor.bump(),
                "#" if begins_word => self.cursor.skip_line(),
                mark @ ("'" | "\"") => _ = self.cursor.through_unescaped(mark),
                _ => {}
            }
        }
    }
}
