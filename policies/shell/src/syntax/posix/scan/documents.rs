//! Here-documents, whose bodies begin on the line after their redirections.

use super::word::ScannedKind;
use super::{ScannedToken, Scanner, Span};
use crate::syntax::{TextCursor, unescape};
use crate::text::Text;

/// bash itself takes no more than 16 in a line.
const MOST_WAITING: usize = 1000;

pub struct DocumentBody {
    /// Its text, less the tabs and continued lines that bash takes out.
    pub pieces: Vec<Span>,
    pub expands: bool,
}

impl DocumentBody {
    fn add(&mut self, piece: Span) {
        match self.pieces.last_mut() {
            Some(last) if last.end == piece.start => last.end = piece.end,
            _ => self.pieces.push(piece),
        }
    }
}

/// A here-document whose body begins after the end of this line.
pub(super) struct Waiting {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
}

impl Scanner<'_, '_> {
    /// Reads the word after `<<`. The token's operator is `<<` only if a body will follow.
    pub(super) fn here_document(&mut self, fd: Option<i64>) -> ScannedToken {
        let strips_tabs = self.eat("-");
        self.blanks();
        let start = self.cursor.at();
        self.word(ScannedKind::Plain, start);
        let word = self.cursor.since(start);
        let mut operator = "<<<";
        if word.is_empty() {
            self.limits.fail("a word is missing after `<<`");
        } else if self.waiting.len() >= MOST_WAITING {
            self.limits.overflowed = true;
        } else if self.limits.spend(word.len()) {
            let (delimiter, expands) = without_quotes(word);
            self.waiting.push(Waiting { delimiter, expands, strips_tabs });
            operator = "<<";
        }
        ScannedToken::Redirection { fd, operator, target: start..self.cursor.at() }
    }

    /// Reads the bodies that begin here.
    pub(super) fn read_bodies(&mut self) {
        for waiting in std::mem::take(&mut self.waiting) {
            let body = self.body(&waiting);
            self.bodies.push(body);
        }
    }

    fn body(&mut self, waiting: &Waiting) -> DocumentBody {
        let mut body = DocumentBody { pieces: Vec::new(), expands: waiting.expands };
        let mut line = String::new();
        let mut pieces = Vec::new();
        let mut has_near_miss = false;
        while self.cursor.peek().is_some() {
            if waiting.strips_tabs {
                while self.cursor.eat("\t") || waiting.expands && self.cursor.eat("\\\n") {}
            }
            let before = self.cursor;
            self.body_line(waiting, &mut line, &mut pieces);
            match line.strip_prefix(&waiting.delimiter) {
                Some("") => return body,
                // bash lets the bracket of a substitution share the last line.
                Some(rest) if self.close.is_some_and(|close| rest.contains(close)) => {
                    if !rest.trim_start().starts_with([')', '}']) {
                        self.limits.fail("a command follows the end of a here-document on its line");
                    }
                    self.cursor = before;
                    self.eat(&waiting.delimiter);
                    return body;
                }
                rest => has_near_miss |= rest.is_some(),
            }
            for piece in pieces.drain(..) {
                body.add(piece);
            }
        }
        // bash only warns. But such a line may be what is left of a last line without its bracket.
        if has_near_miss {
            self.limits.fail("a here-document's delimiter is not alone on its line");
        }
        body
    }

    /// Reads one line with those that continue it. `pieces` include the line's end, and `line` does not.
    fn body_line(&mut self, waiting: &Waiting, line: &mut String, pieces: &mut Vec<Span>) {
        line.clear();
        loop {
            let start = self.cursor.at();
            let piece = self.cursor.through("\n");
            let backslashes = piece.len() - piece.trim_end_matches('\\').len();
            line.push_str(piece);
            if !waiting.expands || backslashes.is_multiple_of(2) {
                return pieces.push(start..self.cursor.at());
            }
            line.pop();
            pieces.push(start..start + piece.len() - 1);
        }
    }
}

/// A delimiter as it must appear, and whether it had no quotes. Nothing in it is expanded.
fn without_quotes(word: &str) -> (String, bool) {
    let mut cursor = TextCursor::new(word);
    let mut plain = String::new();
    let mut bare = true;
    let mut double = false;
    while let Some(next) = cursor.peek() {
        if cursor.eat("\\\n") {
            continue;
        }
        if cursor.eat("\"") || !double && cursor.eat("$\"") {
            double = !double;
        } else if !double && cursor.eat("'") {
            plain.push_str(cursor.through("'"));
        } else if !double && cursor.eat("$'") {
            plain.push_str(&unescape(&Text::default(), cursor.through_unescaped("'")));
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
