//! Here-documents. An outline has a here-string in the place of each, and keeps its body aside.

use super::Scanner;
use super::word::Word;
use crate::syntax::{Cursor, unescape};

pub struct Document {
    pub body: String,
    pub expands: bool,
}

/// A here-document whose body begins after the end of this line.
pub(super) struct Waiting {
    at: usize,
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
}

impl Scanner<'_, '_> {
    /// Writes `<<<` and shows `<`, because shuck misreads the longer one after a descriptor.
    pub(super) fn text_operator(&mut self) {
        let start = self.out.text.len();
        self.hide("<<<");
        self.show_instead(start, "<  ");
    }

    /// Reads the word after `<<`.
    pub(super) fn delimiter(&mut self) {
        let strips_tabs = self.eat("-");
        self.text_operator();
        self.blanks();
        let (at, start) = (self.out.text.len(), self.cursor.at());
        self.word(Word::Plain);
        let word = self.cursor.since(start);
        if self.limits.spend(word.len()) && !word.is_empty() {
            let (delimiter, expands) = without_quotes(word);
            self.waiting.push(Waiting { at, delimiter, expands, strips_tabs });
        }
    }

    /// Reads the bodies that begin here.
    pub(super) fn bodies(&mut self) {
        for waiting in std::mem::take(&mut self.waiting) {
            let body = self.body(&waiting);
            self.out.documents.insert(waiting.at, Document { body, expands: waiting.expands });
        }
    }

    fn body(&mut self, waiting: &Waiting) -> String {
        let mut body = String::new();
        while self.cursor.peek().is_some() {
            if waiting.strips_tabs {
                while self.cursor.eat("\t") || waiting.expands && self.cursor.eat("\\\n") {}
            }
            let (before, start) = (self.cursor, body.len());
            loop {
                let line = self.cursor.through("\n");
                let backslashes = line.len() - line.trim_end_matches('\\').len();
                body.push_str(line);
                if !waiting.expands || backslashes.is_multiple_of(2) {
                    break;
                }
                body.pop();
            }
            match body.get(start..).and_then(|line| line.strip_prefix(&waiting.delimiter)) {
                Some("") => {}
                // bash lets the bracket of a substitution share the last line.
                Some(rest) if self.close.is_some_and(|close| rest.contains(close)) => {
                    if !rest.trim_start().starts_with([')', '}']) {
                        self.limits.fail("a command follows the end of a here-document on its line");
                    }
                    self.cursor = before;
                    self.eat(&waiting.delimiter);
                }
                _ => {
                    body.push('\n');
                    continue;
                }
            }
            body.truncate(start);
            return body;
        }
        // bash only warns. But a last line like this may be what is left of the one above, without its bracket.
        if body.lines().any(|line| line.starts_with(&waiting.delimiter)) {
            self.limits.fail("a here-document's delimiter is not alone on its line");
        }
        body
    }
}

/// A delimiter as it must appear, and whether it had no quotes. Nothing in it is expanded.
fn without_quotes(word: &str) -> (String, bool) {
    let (mut cursor, mut plain, mut bare, mut double) = (Cursor::new(word), String::new(), true, false);
    while let Some(next) = cursor.peek() {
        if cursor.eat("\\\n") {
            continue;
        }
        if cursor.eat("\"") || !double && cursor.eat("$\"") {
            double = !double;
        } else if !double && cursor.eat("'") {
            plain.push_str(cursor.through("'"));
        } else if !double && cursor.eat("$'") {
            plain.push_str(&unescape(cursor.through_unescaped("'")));
        } else if next == '\\' && (!double || cursor.second().is_some_and(|c| "\"\\$`".contains(c))) {
            cursor.bump();
            plain.push_str(cursor.bump());
        } else {
            plain.push_str(if cursor.eat("$$") { "$$" } else { cursor.bump() });
            continue;
        }
        bare = false;
    }
    (plain, bare)
}
