//! The commands of text that does not parse. A shell runs a script up to its first error, and another
//! shell may accept all of it, so a syntax error must hide nothing.

use super::words::{Mode, Reader};
use crate::RedirectOp;
use crate::syntax::{Binding, Node, Redirection, Simple, split_binding};

const KEYWORDS: &[&str] =
    &["!", "{", "}", "do", "done", "elif", "else", "esac", "fi", "if", "then", "time", "until", "while"];

pub(super) fn commands(text: &str, depth: usize) -> Node {
    let mut reader = Reader::new(text, &[], depth);
    let (mut statements, mut stages, mut simple) = (Vec::new(), Vec::new(), Simple::default());
    loop {
        reader.cursor.take_while(|c| c == ' ' || c == '\t');
        match reader.cursor.peek() {
            Some('#') => reader.cursor.skip_line(),
            Some('<' | '>') if reader.cursor.second() != Some('(') => {
                let (fd, op) = match reader.cursor.take_while(|c| "<>&".contains(c)) {
                    ">" => (1, RedirectOp::Write),
                    ">>" => (1, RedirectOp::Append),
                    "<" => (0, RedirectOp::Read),
                    _ => (1, RedirectOp::Duplicate),
                };
                reader.cursor.take_while(|c| c == ' ');
                simple.redirections.push(Redirection {
                    fd,
                    op,
                    target: reader.word(Mode::Delimited),
                    body: None,
                });
            }
            end @ (None | Some(';' | '&' | '|' | '(' | ')' | '\n')) => {
                if !(simple.words.is_empty() && simple.bindings.is_empty() && simple.redirections.is_empty())
                {
                    stages.push(Node::Simple(std::mem::take(&mut simple)));
                }
                let piped = !reader.cursor.eat("||") && reader.cursor.bump() == "|";
                if !piped && !stages.is_empty() {
                    statements.push(Node::piped(std::mem::take(&mut stages)));
                }
                if end.is_none() {
                    return Node::List(statements);
                }
            }
            Some(_) => match split_binding(reader.cursor.rest()).filter(|_| simple.words.is_empty()) {
                Some((name, append, _)) => {
                    reader.cursor.through("=");
                    let value = reader.word(Mode::Delimited);
                    simple.bindings.push(Binding { name: name.to_owned(), append, value });
                }
                None => {
                    let word = reader.word(Mode::Delimited);
                    if !(simple.words.is_empty() && KEYWORDS.contains(&word.written.source.as_str())) {
                        simple.words.push(word);
                    }
                }
            },
        }
    }
}
