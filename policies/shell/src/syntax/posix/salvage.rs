//! The commands of text that does not parse. A shell runs a script up to its first error, and another
//! shell may accept all of it, so a syntax error must hide nothing.

use std::ops::Range;

use shuck_parser::parser::ParseResult;

use super::Lowering;
use super::scan::KEYWORDS;
use super::words::Mode;
use crate::RedirectOp;
use crate::syntax::{Binding, Cursor, Node, Redirection, Simple, split_binding};

impl Lowering<'_> {
    /// The statements that parsed, and between them whatever can be made of those that did not.
    pub(super) fn with_salvage(&mut self, result: &ParseResult) -> Node {
        let mut nodes = Vec::new();
        let mut done = 0;
        for statement in result.file.body.iter() {
            nodes.push(self.salvage(done..statement.span.start.offset()));
            nodes.push(self.statement(statement));
            done = statement.span.end.offset();
        }
        nodes.push(self.salvage(done..self.outline.text.len()));
        Node::List(nodes)
    }

    fn salvage(&mut self, gap: Range<usize>) -> Node {
        let outline = self.outline;
        let mut cursor = Cursor::new(outline.shown.get(..gap.end).unwrap_or_default());
        cursor.take(gap.start);
        let word = |cursor: &mut Cursor| {
            let start = cursor.at();
            cursor.take_while(|c| !" \t\n;&|()<>".contains(c));
            outline.text.get(start..cursor.at()).unwrap_or_default()
        };
        let (mut statements, mut stages, mut simple) = (Vec::new(), Vec::new(), Simple::default());
        loop {
            cursor.take_while(|c| c == ' ' || c == '\t');
            match cursor.peek() {
                Some('<' | '>') => {
                    let is_text = outline.text.get(cursor.at()..).is_some_and(|rest| rest.starts_with("<<<"));
                    let (fd, op) = match cursor.take_while(|c| "<>&".contains(c)) {
                        _ if is_text => (0, RedirectOp::HereDoc),
                        ">" => (1, RedirectOp::Write),
                        ">>" => (1, RedirectOp::Append),
                        "<" => (0, RedirectOp::Read),
                        _ => (1, RedirectOp::Duplicate),
                    };
                    cursor.take_while(|c| c == ' ' || c == '\t');
                    let body = self.document(cursor.at());
                    let target = self.read(word(&mut cursor), Mode::Whole);
                    simple.redirections.push(Redirection { fd, op, target, body });
                }
                end @ (None | Some(';' | '&' | '|' | '(' | ')' | '\n')) => {
                    if !(simple.words.is_empty()
                        && simple.bindings.is_empty()
                        && simple.redirections.is_empty())
                    {
                        stages.push(Node::Simple(std::mem::take(&mut simple)));
                    }
                    let piped = !cursor.eat("||") && cursor.bump() == "|";
                    if !piped && !stages.is_empty() {
                        statements.push(Node::piped(std::mem::take(&mut stages)));
                    }
                    if end.is_none() {
                        return Node::List(statements);
                    }
                }
                Some(_) => {
                    let text = word(&mut cursor);
                    let is_descriptor =
                        matches!(cursor.peek(), Some('<' | '>')) && text.parse::<u32>().is_ok();
                    match split_binding(text).filter(|_| simple.words.is_empty()) {
                        Some((name, append, value)) => {
                            let value = self.read(value, Mode::Whole);
                            simple.bindings.push(Binding { name: name.to_owned(), append, value });
                        }
                        None if is_descriptor || simple.words.is_empty() && KEYWORDS.contains(&text) => {}
                        None => simple.words.push(self.read(text, Mode::Whole)),
                    }
                }
            }
        }
    }
}
