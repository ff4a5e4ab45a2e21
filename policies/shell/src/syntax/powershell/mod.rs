//! PowerShell's statements and pipelines.
//!
//! The reader is lenient and our own: tree-sitter's grammar reports errors in everyday lines such as
//! `Get-Content $env:USERPROFILE\x` and `-gt 1MB`, each of which would be a call that cannot be judged.

mod words;

use std::rc::Rc;

use super::{Cursor, Fault, Node, Redirection, Word, is_name_char};
use crate::RedirectOp;

/// Keywords after which conditions and blocks follow. Each of those is walked, whichever would run.
const KEYWORDS: &[&str] = &[
    "begin", "break", "catch", "continue", "default", "do", "else", "elseif", "end", "exit", "finally",
    "for", "if", "param", "process", "switch", "trap", "try", "until", "while",
];

const NUMBER_SUFFIXES: &[&str] = &["", "d", "gb", "kb", "l", "mb", "tb", "x"];

pub(super) fn parse(text: &str, depth: usize) -> (Node, Option<Fault>) {
    // PowerShell takes typographic dashes and quotes for the plain ones.
    let text = text.replace(['–', '—', '―'], "-").replace(['‘', '’'], "'").replace(['“', '”'], "\"");
    let mut reader = Reader { cursor: Cursor::new(&text), depth, fault: None };
    let mut statements = Vec::new();
    loop {
        reader.skip_blank_lines();
        match reader.cursor.peek() {
            None => return (Node::List(statements), reader.fault),
            Some(stray @ (')' | '}')) => {
                reader.fail(&format!("unexpected `{stray}`"));
                reader.cursor.bump();
            }
            Some(';' | '|') => _ = reader.cursor.bump(),
            Some(_) if reader.cursor.eat("&&") => {}
            Some(_) => statements.push(reader.statement()),
        }
    }
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    depth: usize,
    fault: Option<Fault>,
}

impl Reader<'_> {
    fn fail(&mut self, why: &str) {
        self.fault.get_or_insert_with(|| Fault::Syntax(why.to_owned()));
    }

    fn skip_blanks(&mut self) {
        loop {
            self.cursor.take_while(|c| c.is_whitespace() && c != '\n');
            if self.cursor.eat("<#") {
                self.cursor.through("#>");
            } else if self.cursor.sees("#") {
                self.cursor.skip_line();
            } else if !(self.cursor.eat("`\n") || self.cursor.eat("`\r\n")) {
                return;
            }
        }
    }

    fn skip_blank_lines(&mut self) {
        self.skip_blanks();
        while self.cursor.eat("\n") {
            self.skip_blanks();
        }
    }

    fn statement(&mut self) -> Node {
        let mut targets = Vec::new();
        while let Some(target) = self.assignment_target() {
            targets.push(target);
        }
        let start = self.cursor.at();
        let body = self.unassigned();
        let Some((name, append)) = targets.pop() else { return body };
        let source = self.cursor.since(start).trim().trim_matches(['\'', '"']).to_owned();
        Node::Capture { name, append, source, body: Box::new(body) }
    }

    /// Reads `[type]$name =`, `$name.field +=` or a hash table's `key =`; only the first names a variable.
    fn assignment_target(&mut self) -> Option<(String, bool)> {
        let mut ahead = self.cursor;
        if ahead.eat("[") {
            ahead.take_while(|c| is_name_char(c) || ".[]".contains(c));
        }
        let is_variable = ahead.eat("$");
        let name = ahead.take_while(|c| is_name_char(c) || c == ':');
        let field = ahead.take_while(|c| is_name_char(c) || ".-[]'\"".contains(c));
        ahead.take_while(|c| c == ' ');
        let append = ahead.eat("+");
        let in_string = field.matches(['\'', '"']).count() % 2 == 1;
        if in_string || name.is_empty() && field.is_empty() || !ahead.eat("=") {
            return None;
        }
        self.cursor = ahead;
        self.skip_blank_lines();
        Some((if is_variable && field.is_empty() { name.to_owned() } else { String::new() }, append))
    }

    fn unassigned(&mut self) -> Node {
        if self.cursor.eat_keyword("function") || self.cursor.eat_keyword("filter") {
            self.skip_blanks();
            let name = self.cursor.take_while(|c| !c.is_whitespace() && !"({".contains(c)).to_lowercase();
            self.bracketed("(");
            return Node::Function { name, body: Rc::new(self.block()) };
        }
        if self.cursor.eat_keyword("class") || self.cursor.eat_keyword("enum") {
            self.cursor.take_while(|c| c != '{' && c != '\n');
            return self.block();
        }
        if self.cursor.eat_keyword("foreach") {
            let mut head = Cursor::new(self.bracketed("("));
            head.take_while(|c| c.is_whitespace() || c == '$');
            let variable = head.take_while(is_name_char).to_lowercase();
            head.take_while(char::is_whitespace);
            head.eat_keyword("in");
            return Node::Loop {
                variable,
                values: vec![Word::script(head.rest())],
                body: Box::new(self.block()),
            };
        }
        if self.cursor.eat_keyword("return") || self.cursor.eat_keyword("throw") {
            return Node::empty();
        }
        if KEYWORDS.iter().any(|keyword| self.cursor.eat_keyword(keyword)) {
            return self.branches();
        }
        let mut stages = vec![self.stage()];
        while !self.cursor.sees("||") && self.cursor.eat("|") {
            self.skip_blank_lines();
            stages.push(self.stage());
        }
        Node::piped(stages)
    }

    /// The condition and block after a keyword, and those of each `elseif` and `else` that follows.
    fn branches(&mut self) -> Node {
        let mut nodes = Vec::new();
        loop {
            // A condition's value is used up, and is no part of the statement's output.
            let body = Box::new(Node::Value(vec![Word::script(self.bracketed("("))]));
            nodes.push(Node::Capture { name: String::new(), append: false, source: String::new(), body });
            nodes.push(self.block());
            self.skip_blank_lines();
            if !(self.cursor.eat_keyword("elseif") || self.cursor.eat_keyword("else")) {
                return Node::List(nodes);
            }
        }
    }

    fn block(&mut self) -> Node {
        Node::Value(vec![Word::script(self.bracketed("{"))])
    }

    /// One command or expression of a pipeline.
    fn stage(&mut self) -> Node {
        let invoked = self.cursor.eat("&") || self.cursor.eat(". ");
        let numeric = self.cursor.rest().trim_start_matches(|c: char| c.is_ascii_digit());
        let suffix = numeric.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        let is_number = numeric.len() < self.cursor.rest().len()
            && NUMBER_SUFFIXES.iter().any(|known| known.eq_ignore_ascii_case(suffix));
        let is_expression =
            !invoked && (is_number || self.cursor.peek().is_some_and(|c| "$(['\"@{!-+,".contains(c)));
        let (mut words, mut redirections) = (Vec::new(), Vec::new());
        loop {
            self.skip_blanks();
            if let Some(redirection) = self.redirection() {
                redirections.push(redirection);
            } else if self.cursor.peek().is_none_or(|c| "\n;|&)}".contains(c)) {
                break;
            } else {
                let word = self.word(is_expression);
                if word.written.source != "--%" {
                    words.push(word);
                }
            }
        }
        match is_expression || words.is_empty() {
            true => Node::Value(words),
            false => Node::command(words),
        }
        .redirected(redirections)
    }

    fn redirection(&mut self) -> Option<Redirection> {
        let mut ahead = self.cursor;
        let fd = match ahead.peek()? {
            '*' => -1,
            '<' => 0,
            other => other.to_digit(10).map_or(1, i64::from),
        };
        if ahead.peek().is_some_and(|c| c == '*' || c.is_ascii_digit()) {
            ahead.bump();
        }
        let operators = [
            (">>", RedirectOp::Append),
            (">&", RedirectOp::Duplicate),
            (">", RedirectOp::Write),
            ("<", RedirectOp::Read),
        ];
        let (_, op) = operators.into_iter().find(|(spelling, _)| ahead.eat(spelling))?;
        self.cursor = ahead;
        self.skip_blanks();
        Some(Redirection { fd, op, target: self.word(false), body: None })
    }
}
