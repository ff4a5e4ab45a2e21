//! A checked expression: names are resolved, loop variables are slots, and patterns are prepared.

use std::fmt;
use std::sync::Arc;

use super::functions::{Function, Style};
use super::glob::Globs;
use super::origins::TextOrigin;
use super::plan::LoopPlan;
use super::re2::Pattern;
use super::schema::Field;
use super::types::Type;
use super::value::{List, Value};

/// How deep loops may nest: one bit of [`ExprNode::slots`] each.
pub const SLOTS: usize = u32::BITS as usize;

pub struct ExprNode {
    pub op: Op,
    pub args: Vec<ExprNode>,
    pub ty: Type,
    /// The loop variables that it reads and does not bind itself.
    pub slots: u32,
    pub height: usize,
}

pub enum Op {
    Const(Const),
    Root(RootVariable),
    Var {
        slot: usize,
        name: String,
    },
    Field(&'static Field),
    /// A field of a map, or of a value whose type is known only at run time.
    Key(String),
    Has(String),
    /// A list of `[params]`, by its name.
    Param(String),
    HasParam(String),
    /// A `glob` whose patterns are such a list.
    GlobParam(String),
    And,
    Or,
    Not,
    If,
    List,
    /// Keys and values in turn.
    Map,
    Call(&'static Function),
    /// `event.tool_input`, which is its argument, where a text is wanted.
    ArgumentsAsJson,
    /// A call of a comparison, with a path among its two arguments.
    ComparePaths(&'static Function, [TextOrigin; 2]),
    /// A `glob` whose computed patterns start with a path of the event. It has the origin of what is matched.
    GlobInEventPath(TextOrigin),
    /// `None` where the pattern is computed, as a second argument.
    Matches(Option<Arc<Pattern>>),
    Glob(Option<Arc<Globs>>),
    /// The arguments are the range, the condition and, for some kinds, the result for an item.
    Loop(Box<Loop>),
    /// Its argument is evaluated again only when a variable that it reads has changed.
    Cached(usize),
}

pub enum Const {
    Plain(Value<'static>),
    Str(String),
    Bytes(Vec<u8>),
    Strs(Vec<String>),
    Ints(Vec<i64>),
}

impl Const {
    #[inline]
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Plain(value) => *value,
            Self::Str(text) => Value::Str(text),
            Self::Bytes(bytes) => Value::Bytes(bytes),
            Self::Strs(items) => Value::List(List::Strs(items)),
            Self::Ints(items) => Value::List(List::Ints(items)),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum RootVariable {
    Event,
    Commands,
    Effects,
    Repository,
    Branch,
    ParseFailed,
    Hookward,
}

impl RootVariable {
    pub const ALL: [Self; 7] = [
        Self::Event,
        Self::Commands,
        Self::Effects,
        Self::Repository,
        Self::Branch,
        Self::ParseFailed,
        Self::Hookward,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Event => "event",
            Self::Commands => "shell_commands",
            Self::Effects => "effects",
            Self::Repository => "repository",
            Self::Branch => "branch",
            Self::ParseFailed => "shell_parse_failed",
            Self::Hookward => "hookward",
        }
    }
}

pub struct Loop {
    pub kind: LoopKind,
    pub slot: usize,
    pub variable: String,
    pub plan: Option<LoopPlan>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LoopKind {
    Exists,
    All,
    ExistsOne,
    Filter,
    Map,
    SortBy,
}

impl LoopKind {
    pub const ALL: [Self; 6] =
        [Self::Exists, Self::All, Self::ExistsOne, Self::Filter, Self::Map, Self::SortBy];

    pub fn name(self) -> &'static str {
        match self {
            Self::Exists => "exists",
            Self::All => "all",
            Self::ExistsOne => "exists_one",
            Self::Filter => "filter",
            Self::Map => "map",
            Self::SortBy => "sortBy",
        }
    }
}

impl ExprNode {
    pub fn new(op: Op, args: Vec<ExprNode>, ty: Type) -> Self {
        let read = args.iter().fold(0, |slots, arg| slots | arg.slots);
        let slots = match &op {
            Op::Var { slot, .. } => 1 << slot,
            Op::Loop(each) => read & !(1 << each.slot),
            _ => read,
        };
        let height = 1 + args.iter().map(|arg| arg.height).max().unwrap_or(0);
        Self { op, args, ty, slots, height }
    }

    pub fn constant(value: Const, ty: Type) -> Self {
        Self::new(Op::Const(value), Vec::new(), ty)
    }

    /// The text of a string constant, or the texts of a constant list of them.
    pub fn texts(&self) -> Option<&[String]> {
        match &self.op {
            Op::Const(Const::Str(text)) => Some(std::slice::from_ref(text)),
            Op::Const(Const::Strs(texts)) => Some(texts),
            _ => None,
        }
    }

    /// The terms that `&&` joins, or the node alone.
    pub fn terms(&self) -> &[ExprNode] {
        if matches!(self.op, Op::And) { &self.args } else { std::slice::from_ref(self) }
    }

    pub fn reads(&self, root: RootVariable) -> bool {
        matches!(self.op, Op::Root(own) if own == root) || self.args.iter().any(|arg| arg.reads(root))
    }

    pub fn reads_event_field(&self, name: &str) -> bool {
        match (&self.op, &self.args[..]) {
            (Op::Field(field), [ExprNode { op: Op::Root(RootVariable::Event), .. }]) => field.name == name,
            (_, args) => args.iter().any(|arg| arg.reads_event_field(name)),
        }
    }

    pub fn fixed_turns(&self) -> u64 {
        let most = |nodes: &[ExprNode]| nodes.iter().map(ExprNode::fixed_turns).max().unwrap_or(1);
        match (&self.op, &self.args[..]) {
            (Op::Loop(_), [range, body @ ..]) => {
                let turns = range.uncached().fixed_length().unwrap_or(1);
                turns.saturating_mul(most(body)).max(range.fixed_turns())
            }
            (_, args) => most(args).max(self.fixed_length().unwrap_or(1)),
        }
    }

    /// The length of a list that is the same for every event.
    fn fixed_length(&self) -> Option<u64> {
        match (&self.op, &self.args[..]) {
            (Op::Const(constant), _) => match constant.value() {
                Value::List(list) => Some(list.len() as u64),
                _ => None,
            },
            (
                Op::Call(Function { name: "lists.range", .. }),
                [ExprNode { op: Op::Const(Const::Plain(Value::Int(count))), .. }],
            ) => Some(count.unsigned_abs()),
            _ => None,
        }
    }

    pub fn uncached(&self) -> &ExprNode {
        match (&self.op, &self.args[..]) {
            (Op::Cached(_), [inner]) => inner,
            _ => self,
        }
    }

    /// As an operand: in parentheses unless it binds tighter than any operator.
    fn operand(&self) -> String {
        match self.uncached().op {
            Op::And
            | Op::Or
            | Op::If
            | Op::Call(Function { style: Style::Infix(_), .. })
            | Op::ComparePaths(Function { style: Style::Infix(_), .. }, _) => {
                format!("({self})")
            }
            _ => self.to_string(),
        }
    }
}

fn joined(nodes: &[ExprNode], separator: &str) -> String {
    let term = |node: &ExprNode| match node.uncached().op {
        Op::Or | Op::If if separator != ", " => node.operand(),
        _ => node.to_string(),
    };
    nodes.iter().map(term).collect::<Vec<_>>().join(separator)
}

/// The expression as CEL, on one line.
impl fmt::Display for ExprNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = || self.args.first().map(ExprNode::operand).unwrap_or_default();
        let rest = |from: usize| joined(self.args.get(from..).unwrap_or_default(), ", ");
        match (&self.op, &self.args[..]) {
            (Op::Const(constant), _) => write!(f, "{}", constant.value()),
            (Op::Root(root), _) => f.write_str(root.name()),
            (Op::Var { name, .. }, _) => f.write_str(name),
            (Op::Field(field), _) => write!(f, "{}.{}", first(), field.name),
            (Op::Key(key), _) => write!(f, "{}.{key}", first()),
            (Op::Has(key), _) => write!(f, "has({}.{key})", first()),
            (Op::Param(name), _) => write!(f, "params.{name}"),
            (Op::HasParam(name), _) => write!(f, "has(params.{name})"),
            (Op::GlobParam(name), _) => write!(f, "{}.glob(params.{name})", first()),
            (Op::And, terms) => f.write_str(&joined(terms, " && ")),
            (Op::Or, terms) => f.write_str(&joined(terms, " || ")),
            (Op::Not, _) => write!(f, "!{}", first()),
            (Op::If, [test, yes, no]) => write!(f, "{test} ? {yes} : {no}"),
            (Op::If | Op::Cached(_) | Op::ArgumentsAsJson, _) => f.write_str(&rest(0)),
            (Op::List, _) => write!(f, "[{}]", rest(0)),
            (Op::Map, parts) => {
                write!(
                    f,
                    "{{{}}}",
                    parts.chunks(2).map(|pair| joined(pair, ": ")).collect::<Vec<_>>().join(", ")
                )
            }
            (Op::Matches(Some(pattern)), _) => {
                write!(f, "{}.matches({})", first(), Value::Str(&pattern.source))
            }
            (Op::Matches(None), _) => write!(f, "{}.matches({})", first(), rest(1)),
            (Op::Glob(Some(globs)), _) => match &globs.sources[..] {
                [only] => write!(f, "{}.glob({})", first(), Value::Str(only)),
                several => write!(f, "{}.glob({})", first(), Value::List(List::Strs(several))),
            },
            (Op::Glob(None) | Op::GlobInEventPath(_), _) => write!(f, "{}.glob({})", first(), rest(1)),
            (Op::Loop(each), args) => {
                let unconditional = args.len() == 3 && matches!(args[1].op, Op::Const(_));
                let parts = rest(if unconditional { 2 } else { 1 });
                write!(f, "{}.{}({}, {parts})", first(), each.kind.name(), each.variable)
            }
            (Op::Call(function) | Op::ComparePaths(function, _), args) => match (function.style, args) {
                (Style::Infix(sign), [_, right]) => write!(f, "{} {sign} {}", first(), right.operand()),
                (Style::Index, _) => write!(f, "{}[{}]", first(), rest(1)),
                (Style::Prefix(sign), _) => write!(f, "{sign}{}", first()),
                (Style::Member | Style::Either, _) => write!(f, "{}.{}({})", first(), function.name, rest(1)),
                _ => write!(f, "{}({})", function.name, rest(0)),
            },
        }
    }
}
