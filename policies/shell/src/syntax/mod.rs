//! The small tree that every shell's syntax is read into, so that one walk serves them all.
//!
//! Nested scripts stay text until the walk reaches them, which keeps every tree shallow.

pub(crate) mod allowance;
mod cmd;
mod cursor;
mod escapes;
mod fish;
mod posix;
mod powershell;
mod word;

use std::cell::OnceCell;
use std::rc::Rc;

pub(crate) use allowance::ParseLimits;
pub(crate) use cursor::TextCursor;
pub(crate) use escapes::unescape;
pub(crate) use powershell::HERE_DOCUMENT;
use word::WordBuilder;
pub(crate) use word::{Word, WordPart};

use crate::text::Text;
use crate::{Dialect, RedirectOp};

/// How output that cannot be known is spelled in a word. Read again, it is still unknown and runs nothing.
pub(crate) const UNKNOWN: &str = "$(...)";
/// Separates the items of a list within one value. No shell passes this character to a program.
pub(crate) const ITEM: char = '\0';
pub(crate) const ITEM_TEXT: &str = "\0";

/// A shell's syntax. Rules see fish's commands as POSIX ones, since they are the same programs and paths.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Grammar {
    #[default]
    Posix,
    Fish,
    Powershell,
    Cmd,
}

impl Grammar {
    pub fn dialect(self) -> Dialect {
        match self {
            Grammar::Posix | Grammar::Fish => Dialect::Posix,
            Grammar::Powershell => Dialect::Powershell,
            Grammar::Cmd => Dialect::Cmd,
        }
    }

    pub fn name(self) -> &'static str {
        if self == Grammar::Fish { "fish" } else { self.dialect().as_str() }
    }
}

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
        body: Body,
    },
    Case {
        /// One word, unless the allowance is used up.
        subject: Vec<Word>,
        branches: Vec<Branch>,
    },
    Function {
        name: String,
        body: Body,
    },
    /// Words that are expanded but not run, such as a test or a PowerShell expression.
    Value(Vec<Word>),
    /// PowerShell's `$name = statement`.
    Capture {
        /// Empty where the target is no plain variable.
        name: String,
        /// The variable, property or key, as it was written.
        label: String,
        append: bool,
        source: String,
        body: Box<Node>,
    },
}

pub(crate) struct Branch {
    pub patterns: Vec<Word>,
    pub body: Node,
    /// Whether the next branch runs after this one, as `;&` has it.
    pub falls_through: bool,
}

/// Commands that may be walked many times.
#[derive(Clone)]
pub(crate) struct Body {
    pub node: Rc<Node>,
    /// What each walk takes of the [`ParseLimits`].
    pub words: usize,
}

impl Node {
    fn empty() -> Self {
        Node::List(Vec::new())
    }

    fn is_empty(&self) -> bool {
        matches!(self, Node::List(nodes) if nodes.is_empty())
    }

    /// Adds this to `nodes`, unless there is nothing in it.
    fn add_to(self, nodes: &mut Vec<Node>) {
        if !self.is_empty() {
            nodes.push(self);
        }
    }

    /// Notes that no `&&` or `||` follows this.
    fn unchecked(mut self) -> Self {
        if let Node::Simple(simple) = &mut self {
            simple.is_unchecked = true;
        }
        self
    }

    /// Notes that this is the test of an `if` or a loop, which checks it.
    fn tested(mut self) -> Self {
        if let Node::Simple(simple) = &mut self {
            simple.is_unchecked = false;
        }
        self
    }

    fn listed(mut nodes: Vec<Node>) -> Self {
        if nodes.len() > 1 { Node::List(nodes) } else { nodes.pop().unwrap_or_else(Node::empty) }
    }

    fn piped(mut stages: Vec<Node>) -> Self {
        if stages.len() > 1 { Node::Pipeline(stages) } else { stages.pop().unwrap_or_else(Node::empty) }
    }

    fn redirected(self, redirections: Vec<Redirection>) -> Self {
        match self {
            node if redirections.is_empty() => node,
            Node::Simple(mut simple) => {
                simple.redirections.extend(redirections);
                Node::Simple(simple)
            }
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
    /// Whether the script is known to go on if this fails.
    pub is_unchecked: bool,
}

impl Simple {
    fn len(&self) -> usize {
        self.bindings.len() + self.words.len() + self.redirections.len()
    }
}

pub(crate) struct Binding {
    pub name: String,
    pub append: bool,
    pub value: Word,
}

/// A here-document's text, which is filled in when the parser reaches the lines after its command.
pub(crate) type Document = Rc<OnceCell<Vec<WordPart>>>;

pub(crate) struct Redirection {
    pub fd: i64,
    pub op: RedirectOp,
    pub target: Word,
    /// A here-string has none: its text is the target.
    pub document: Option<Document>,
}

/// What a reader works on.
#[derive(Clone, Copy)]
struct Script<'s> {
    text: &'s Text,
    allowance: &'s ParseLimits,
}

impl Script<'_> {
    /// `node` as a body, which was read since the allowance stood at `used_before`.
    fn body(self, node: Node, used_before: usize) -> Body {
        Body { node: Rc::new(node), words: self.allowance.used() - used_before + 1 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SyntaxError {
    TooDeep,
    Syntax(String),
}

/// Reads as much of `text` as can be read, nested no deeper than `depth`.
pub(crate) fn parse(
    text: &Text,
    grammar: Grammar,
    depth: usize,
    allowance: &mut ParseLimits,
) -> (Node, Option<SyntaxError>) {
    match grammar {
        Grammar::Posix => posix::parse(text, depth, allowance),
        Grammar::Fish => fish::parse(Script { text, allowance }, depth),
        Grammar::Powershell => powershell::parse(Script { text, allowance }, depth),
        Grammar::Cmd => cmd::parse(Script { text, allowance }, depth),
    }
}

pub(crate) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// `text` less one pair of outer double quotes.
pub(crate) fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
}

/// Splits `NAME=value` or `NAME+=value` into the name, whether it appends, and the value.
pub(crate) fn split_binding(text: &str) -> Option<(&str, bool, &str)> {
    let mut cursor = TextCursor::new(text);
    let name = cursor.take_while(is_name_char);
    let append = cursor.eat("+");
    (!name.is_empty() && cursor.eat("=")).then(|| (name, append, cursor.rest()))
}

/// Whether a program with this name takes assignments as its words.
pub(crate) fn declares(program: &str) -> bool {
    matches!(program, "declare" | "export" | "local" | "readonly" | "typeset")
}
