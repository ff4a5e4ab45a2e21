//! The prefilter for a whole rule. Most rules need a certain type of event, program, flag or kind of effect, so
//! for most events a few bits settle them, and their expressions stay out of the processor's cache.

use std::sync::LazyLock;

use hookward_events::Event;
use hookward_shell::Analysis;

use super::functions::{ADD, EQUALS, Function, IN};
use super::node::{Const, ExprNode, LoopKind, Op, RootVariable};
use super::schema::{Field, Record, Shape};
use super::value::Value;
use super::{Condition, Facts};

const BITS: usize = 4096;

/// The fields whose texts are noted. The others' are too many or too long, and only their presence is.
static OF_COMMANDS: LazyLock<Vec<&Field>> = LazyLock::new(|| {
    let names = ["name", "program", "subcommand", "flags", "traits", "fed_by", "receives", "runs"];
    names.into_iter().filter_map(|name| Shape::Command.field(name)).collect()
});
static OF_EVENT: LazyLock<Vec<&Field>> = LazyLock::new(|| {
    ["event_type", "mcp_tool", "tags"].into_iter().filter_map(|name| Shape::Event.field(name)).collect()
});

/// What an event and its analysis have in them, a bit for each thing, by a hash.
pub struct Signs([u64; BITS / 64]);

/// An expression is false unless its gate opens.
pub enum Gate {
    /// With a guess at how many events in a hundred have it.
    Sign(u16, u8),
    All(Vec<Gate>),
    Any(Vec<Gate>),
}

/// With `None`, the sign of a list that is not empty.
fn sign(field: &Field, text: Option<&str>) -> u16 {
    let mix = |hash: u32, byte: u8| (hash.rotate_left(5) ^ u32::from(byte)).wrapping_mul(0x9e37_79b9);
    let hash = field.name.bytes().fold(0, mix);
    let hash = text.map_or(hash, |text| text.bytes().fold(mix(hash, b'='), mix));
    (hash >> (u32::BITS - BITS.ilog2())) as u16
}

impl Signs {
    pub fn of(event: &Event, analysis: &Analysis) -> Self {
        let mut signs = Self([0; BITS / 64]);
        signs.add_texts(&OF_EVENT, Record::Event(event));
        signs.add_lists(Shape::Effects, Record::Effects(&analysis.effects));
        for command in analysis.commands.iter().map(Record::Command) {
            signs.add_texts(&OF_COMMANDS, command);
            signs.add_lists(Shape::Command, command);
        }
        signs
    }

    fn add_texts(&mut self, fields: &[&Field], record: Record) {
        for field in fields {
            for value in (field.get)(record).each() {
                if let Value::Str(text) = value {
                    self.add(sign(field, Some(text)));
                }
            }
        }
    }

    fn add_lists(&mut self, shape: Shape, record: Record) {
        for field in shape.fields().iter().filter(|field| field.ty.is_list()) {
            if matches!((field.get)(record), Value::List(list) if list.len() > 0) {
                self.add(sign(field, None));
            }
        }
    }

    fn add(&mut self, sign: u16) {
        self.0[usize::from(sign) % BITS / 64] |= 1 << (sign % 64);
    }

    fn each(&self) -> impl Iterator<Item = u16> {
        (0..).zip(&self.0).filter(|(_, word)| **word != 0).flat_map(|(at, word): (u16, _)| {
            let without_lowest = |rest: &u64| Some(rest & (rest - 1)).filter(|rest| *rest != 0);
            std::iter::successors(Some(*word), without_lowest)
                .map(move |rest| at * 64 + rest.trailing_zeros() as u16)
        })
    }

    fn has(&self, sign: u16) -> bool {
        self.0[usize::from(sign) % BITS / 64] >> (sign % 64) & 1 == 1
    }
}

impl Gate {
    /// `None` if the expression could be true of any event. In CEL a false term makes a conjunction false even
    /// if another fails, so the terms that tell nothing are simply left out of one.
    pub fn of(node: &ExprNode) -> Option<Self> {
        match (&node.op, &node.args[..]) {
            (Op::Cached(_), [inner]) => Self::of(inner),
            (Op::And, terms) => Self::all(terms.iter().map(Self::of)),
            (Op::Or, terms) => Self::any(terms.iter().map(Self::of)),
            (Op::Loop(each), [range, condition, ..]) if each.kind == LoopKind::Exists => {
                // A range that is computed could fail, and that must be reported.
                let is_plain =
                    matches!(range.op, Op::Root(RootVariable::Commands)) || Self::with_items(range).is_some();
                let of_condition = if is_plain { Self::of(condition) } else { None };
                Self::all([Self::with_items(range), of_condition].into_iter())
            }
            (Op::Call(function), [a, b])
                if function.name == IN || (function.name == EQUALS && !a.ty.is_list()) =>
            {
                let (field, texts) = noted(a).zip(b.texts()).or_else(|| noted(b).zip(a.texts()))?;
                let share = if field.name == "event_type" { 30 } else { 1 };
                Self::any(texts.iter().map(|text| Some(Self::Sign(sign(field, Some(text)), share))))
            }
            (Op::Glob(Some(_)) | Op::GlobParam(_) | Op::Matches(Some(_)), [subject]) => {
                Self::with_items(subject)
            }
            (
                Op::Call(Function { name: "_>_", .. }),
                [size, ExprNode { op: Op::Const(Const::Plain(Value::Int(0))), .. }],
            ) => match (&size.op, &size.args[..]) {
                (Op::Call(Function { name: "size", .. }), [list]) => Self::with_items(list),
                _ => None,
            },
            _ => None,
        }
    }

    /// For a list of `effects` or of a command, or a sum of such lists.
    fn with_items(list: &ExprNode) -> Option<Self> {
        match (&list.op, &list.args[..]) {
            (Op::Cached(_), [inner]) => Self::with_items(inner),
            (Op::Field(field), [owner]) if field.ty.is_list() => {
                let of_command =
                    matches!(owner.op, Op::Var { .. }) && is_among(Shape::Command.fields(), field);
                (of_command || matches!(owner.op, Op::Root(RootVariable::Effects)))
                    .then(|| Self::Sign(sign(field, None), 10))
            }
            (Op::Call(function), lists) if function.name == ADD => {
                Self::any(lists.iter().map(Self::with_items))
            }
            _ => None,
        }
    }

    fn all(parts: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let mut parts: Vec<_> = parts.flatten().collect();
        if parts.len() > 1 { Some(Self::All(parts)) } else { parts.pop() }
    }

    fn any(parts: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let mut parts = parts.collect::<Option<Vec<_>>>()?;
        if parts.len() == 1 { parts.pop() } else { Some(Self::Any(parts)) }
    }

    pub fn opens_for(&self, signs: &Signs) -> bool {
        let opens = |part: &Self| match part {
            Self::Sign(sign, _) => signs.has(*sign),
            _ => part.opens_for(signs),
        };
        match self {
            Self::Sign(sign, _) => signs.has(*sign),
            Self::All(parts) => parts.iter().all(opens),
            Self::Any(parts) => parts.iter().any(opens),
        }
    }

    /// Signs that it cannot open without one of, as rare as can be.
    fn keys(&self) -> Vec<(u16, u8)> {
        let share = |keys: &Vec<(u16, u8)>| keys.iter().map(|(_, share)| usize::from(*share)).sum::<usize>();
        match self {
            Self::Sign(sign, share) => vec![(*sign, *share)],
            Self::All(parts) => parts.iter().map(Self::keys).min_by_key(share).unwrap_or_default(),
            Self::Any(parts) => parts.iter().flat_map(Self::keys).collect(),
        }
    }
}

/// Finds the rules that an event could match, at a cost that does not grow with the others.
#[derive(Default)]
pub struct Directory {
    /// In order of sign.
    keyed: Vec<(u16, usize)>,
    ungated: Vec<usize>,
}

impl Directory {
    /// Each condition comes with the number of its rule.
    pub fn new<'a>(conditions: impl Iterator<Item = (usize, &'a Condition)>) -> Self {
        let mut directory = Self::default();
        for (rule, condition) in conditions {
            match &condition.gate {
                Some(gate) => directory.keyed.extend(gate.keys().into_iter().map(|(sign, _)| (sign, rule))),
                None => directory.ungated.push(rule),
            }
        }
        directory.keyed.sort_unstable();
        directory
    }

    /// In order.
    pub fn rules_for(&self, facts: &Facts) -> Vec<usize> {
        let mut rules = self.ungated.clone();
        for sign in facts.signs.each() {
            let from = &self.keyed[self.keyed.partition_point(|(own, _)| *own < sign)..];
            rules.extend(from.iter().take_while(|(own, _)| *own == sign).map(|(_, rule)| rule));
        }
        rules.sort_unstable();
        rules.dedup();
        rules
    }
}

/// By address, since other records have fields of the same names.
fn is_among<'a>(fields: impl IntoIterator<Item = &'a Field>, field: &Field) -> bool {
    fields.into_iter().any(|own| std::ptr::eq(own, field))
}

/// The field that `node` reads, if its texts are noted.
fn noted(node: &ExprNode) -> Option<&'static Field> {
    let (Op::Field(field), [owner]) = (&node.op, &node.args[..]) else { return None };
    let fields = match owner.op {
        Op::Root(RootVariable::Event) => &OF_EVENT,
        Op::Var { .. } => &OF_COMMANDS,
        _ => return None,
    };
    is_among(fields.iter().copied(), field).then_some(field)
}
