//! The small tree that all three dialects are read into, so that one walk serves them all.
//!
//! Nested scripts stay text until the walk reaches them, which keeps every tree shallow.

mod cmd;
mod cursor;
mod dialect;
mod posix;
mod powershell;

use std::rc::Rc;

pub(crate) use cursor::Cursor;
pub(crate) use dialect::dialect_of;
pub(crate) use posix::unescape;

use crate::{Argument, Dialect, Quote, RedirectOp};

/// How output that cannot be known is spelled in a word. Read again, it is still unknown and runs nothing.
pub(crate) const UNKNOWN: &str = "$(...)";
/// Separates the items of a list within one value. No shell passes this character to a program.
pub(crate) const ITEM: char = '\0';

pub(crate) enum Node {
    Simple(Simple),
    List(Vec<Node>),
    Pipeline(Vec<Node>),
    /// A subshell: its variables and working folder end with it.
    Isolated(Box<Node>),
    Redirected(Box<Node>, Vec<Redirection>),
    Loop {
        variable: String,
        values: Vec<Word>,
        body: Box<Node>,
    },
    Function {
        name: String,
        body: Rc<Node>,
    },
    /// Words that are expanded but not run, such as a test or a PowerShell expression.
    Value(Vec<Word>),
    /// PowerShell's `$name = statement`.
    Capture {
        name: String,
        append: bool,
        source: String,
        body: Box<Node>,
    },
}

impl Node {
    fn empty() -> Self {
        Node::List(Vec::new())
    }

    fn piped(mut stages: Vec<Node>) -> Self {
        if stages.len() > 1 { Node::Pipeline(stages) } else { stages.pop().unwrap_or_else(Node::empty) }
    }

    fn redirected(self, redirections: Vec<Redirection>) -> Self {
        match self {
            node if redirections.is_empty() => node,
            Node::Simple(simple) => Node::Simple(Simple { redirections, ..simple }),
            node => Node::Redirected(Box::new(node), redirections),
        }
    }

    fn command(words: Vec<Word>) -> Self {
        Node::Simple(Simple { words, ..Simple::default() })
    }
}

#[derive(Default)]
pub(crate) struct Simple {
    pub bindings: Vec<Binding>,
    pub words: Vec<Word>,
    pub redirections: Vec<Redirection>,
}

pub(crate) struct Binding {
    pub name: String,
    pub append: bool,
    pub value: Word,
}

pub(crate) struct Redirection {
    pub fd: i64,
    pub op: RedirectOp,
    pub target: Word,
    /// A here-document's text. A here-string has none: its text is the target.
    pub body: Option<Vec<Part>>,
}

#[derive(Default)]
pub(crate) struct Word {
    pub written: Argument,
    pub parts: Vec<Part>,
}

pub(crate) enum Part {
    Text {
        text: String,
        quoted: bool,
    },
    Home,
    Variable {
        name: String,
        spelling: String,
        quoted: bool,
        fallback: Vec<Part>,
    },
    /// A script that stands for its output.
    Script {
        text: String,
        quoted: bool,
    },
    /// `<(…)` or `>(…)`: a script that stands for a file.
    Process {
        text: String,
        input: bool,
    },
    /// An expansion whose value is unknown, with the parts that are evaluated on the way.
    Opaque(Vec<Part>),
    /// A .NET method or property of what precedes it in the word.
    Member {
        name: String,
        arguments: Vec<Word>,
    },
}

/// Gathers one word as a dialect's reader goes through it.
#[derive(Default)]
struct WordBuilder {
    parts: Vec<Part>,
    /// The text without quotes, for a word that turns out to have no expansion.
    value: String,
    quote: Option<Quote>,
    expands: bool,
}

impl WordBuilder {
    fn text(&mut self, more: &str, quoted: bool) {
        self.escaped(more, more, quoted);
    }

    fn escaped(&mut self, spelling: &str, more: &str, quoted: bool) {
        self.value.push_str(spelling);
        match self.parts.last_mut() {
            Some(Part::Text { text, quoted: was }) if *was == quoted => text.push_str(more),
            _ => self.parts.push(Part::Text { text: more.to_owned(), quoted }),
        }
    }

    fn expansion(&mut self, part: Part) {
        self.expands = true;
        self.parts.push(part);
    }

    fn variable(&mut self, name: String, spelling: &str, quoted: bool) {
        self.expansion(Part::Variable { name, spelling: spelling.to_owned(), quoted, fallback: Vec::new() });
    }

    /// Notes that a stretch with this kind of quoting begins.
    fn stretch(&mut self, quote: Quote) {
        self.quote = Some(if self.quote.is_none_or(|was| was == quote) { quote } else { Quote::Mixed });
    }

    fn finish(self, source: &str) -> Word {
        let quote = self.quote.unwrap_or_default();
        let value = match (self.expands, quote) {
            (false, _) => self.value,
            (true, Quote::Double) => unquoted(source).to_owned(),
            (true, _) => source.to_owned(),
        };
        let source = source.to_owned();
        let written = Argument { value, source, quote, expands: self.expands, subcommands: Vec::new() };
        Word { written, parts: self.parts }
    }
}

/// `text` less one pair of outer double quotes.
pub(crate) fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
}

impl Word {
    pub(crate) fn literal(text: &str) -> Self {
        let mut word = WordBuilder::default();
        word.text(text, true);
        word.finish(text)
    }

    fn script(text: &str) -> Self {
        let mut word = WordBuilder::default();
        word.expansion(Part::Script { text: text.to_owned(), quoted: false });
        word.finish(UNKNOWN)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fault {
    TooDeep,
    Syntax(String),
}

/// Reads as much of `text` as can be read, nested no deeper than `depth`.
pub(crate) fn parse(text: &str, dialect: Dialect, depth: usize) -> (Node, Option<Fault>) {
    match dialect {
        Dialect::Posix => posix::parse(text, depth),
        Dialect::Powershell => powershell::parse(text, depth),
        Dialect::Cmd => cmd::parse(text, depth),
    }
}

pub(crate) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Splits `NAME=value` or `NAME+=value` into the name, whether it appends, and the value.
pub(crate) fn split_binding(text: &str) -> Option<(&str, bool, &str)> {
    let mut cursor = Cursor::new(text);
    let name = cursor.take_while(is_name_char);
    let append = cursor.eat("+");
    (!name.is_empty() && cursor.eat("=")).then(|| (name, append, cursor.rest()))
}
