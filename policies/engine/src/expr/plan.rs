//! Keeps evaluation linear in the size of a command line, so that padding cannot exhaust a rule's budget.
//!
//! Nothing here changes a result. In CEL a false term makes a conjunction false even if another term
//! fails, so an item for which any term is false can be skipped.

use std::sync::Arc;

use super::functions::{EQUALS, IN};
use super::glob::Globs;
use super::node::{Const, ExprNode, LoopKind, Op, RootVariable};
use super::re2::Pattern;
use super::schema::Field;
use super::types::{BOOL, INT};
use super::value::Value;

/// Which of `shell_commands` a loop needs to visit. Numbers are positions among the condition's terms.
pub struct LoopPlan {
    pub cache: usize,
    /// The prefilter: a command can pass only if one of these fields has its clue.
    pub clues: Option<Vec<(&'static Field, Clue)>>,
    /// In a loop that runs many times, the terms about the command alone.
    pub own_terms: Vec<usize>,
    /// The terms that are not about the command at all.
    pub outer_terms: Vec<usize>,
    pub join: Option<Join>,
}

/// Something that a field is, or that one of its items is.
pub enum Clue {
    Text(String),
    Glob(Arc<Globs>),
    Pattern(Arc<Pattern>),
    /// Any item at all.
    Item,
}

/// A term that ties one of the command's ids to a value from outside the loop.
pub struct Join {
    pub field: &'static Field,
    pub term: usize,
    /// Which operand that value is.
    pub operand: usize,
    /// Whether it is a list of ids.
    pub among: bool,
}

/// Plans the loops, and caches what they would repeat.
pub fn optimize(root: &mut ExprNode) {
    visit(root, 0, &mut 0);
}

/// `node` is evaluated once for each value of the first `depth` loop variables.
fn visit(node: &mut ExprNode, depth: usize, caches: &mut usize) {
    let needed = (u32::BITS - node.slots.leading_zeros()) as usize;
    let is_cheap =
        matches!(node.op, Op::Const(_) | Op::Root(_) | Op::Param(_) | Op::Var { .. } | Op::Field(_));
    let is_cached = needed < depth && !is_cheap;
    let depth = if is_cached { needed } else { depth };
    let inner = if let Op::Loop(each) = &node.op { each.slot + 1 } else { depth };
    for (index, arg) in node.args.iter_mut().enumerate() {
        visit(arg, if index == 0 { depth } else { inner }, caches);
    }
    if let (Op::Loop(each), [ExprNode { op: Op::Root(RootVariable::Commands), .. }, condition, ..]) =
        (&mut node.op, &node.args[..])
        && each.kind != LoopKind::All
    {
        each.plan = Some(plan(condition, each.slot, depth > 0, *caches));
        *caches += 1;
    }
    if is_cached {
        let inner = std::mem::replace(node, ExprNode::constant(Const::Plain(Value::Null), BOOL));
        let ty = inner.ty;
        *node = ExprNode::new(Op::Cached(*caches), vec![inner], ty);
        *caches += 1;
    }
}

fn plan(condition: &ExprNode, slot: usize, repeats: bool, cache: usize) -> LoopPlan {
    let terms = || condition.terms().iter().enumerate();
    let positions =
        |test: &dyn Fn(u32) -> bool| terms().filter(|(_, term)| test(term.slots)).map(|(at, _)| at).collect();
    LoopPlan {
        cache,
        clues: clues(condition, slot),
        own_terms: positions(&|slots| repeats && slots == 1 << slot),
        outer_terms: positions(&|slots| slots & 1 << slot == 0),
        join: if repeats { terms().find_map(|(at, term)| join(at, term, slot)) } else { None },
    }
}

/// The field, if `node` reads one straight from the loop's variable.
fn field_of(node: &ExprNode, slot: usize) -> Option<&'static Field> {
    match (&node.op, &node.args[..]) {
        (Op::Field(field), [ExprNode { op: Op::Var { slot: own, .. }, .. }]) if *own == slot => Some(field),
        _ => None,
    }
}

fn clues(node: &ExprNode, slot: usize) -> Option<Vec<(&'static Field, Clue)>> {
    let one = |subject, clue| Some(vec![(field_of(subject, slot)?, clue)]);
    match (&node.op, &node.args[..]) {
        (Op::And, terms) => {
            let is_vague =
                |clues: &Vec<(_, Clue)>| clues.iter().any(|(_, clue)| !matches!(clue, Clue::Text(_)));
            terms.iter().filter_map(|term| clues(term, slot)).min_by_key(is_vague)
        }
        (Op::Or, terms) => {
            let each = terms.iter().map(|term| clues(term, slot)).collect::<Option<Vec<_>>>()?;
            Some(each.into_iter().flatten().collect())
        }
        (Op::Call(function), [a, b])
            if function.name == IN || (function.name == EQUALS && !a.ty.is_list()) =>
        {
            let (field, texts) =
                field_of(a, slot).zip(b.texts()).or_else(|| field_of(b, slot).zip(a.texts()))?;
            Some(texts.iter().map(|text| (field, Clue::Text(text.clone()))).collect())
        }
        (Op::Glob(Some(globs)), [subject]) => one(subject, Clue::Glob(globs.clone())),
        (Op::Matches(Some(pattern)), [subject]) => one(subject, Clue::Pattern(pattern.clone())),
        (Op::Loop(each), [range, ..]) if each.kind == LoopKind::Exists => one(range, Clue::Item),
        _ => None,
    }
}

fn join(term: usize, node: &ExprNode, slot: usize) -> Option<Join> {
    let Op::Call(function) = node.op else { return None };
    let operands: &[usize] = match function.name {
        EQUALS => &[0, 1],
        IN => &[1],
        _ => return None,
    };
    operands.iter().find_map(|&operand| {
        let field = field_of(node.args.get(1 - operand)?, slot).filter(|field| field.ty == INT)?;
        let slots = node.args.get(operand)?.slots;
        (slots != 0 && slots & 1 << slot == 0).then_some(Join {
            field,
            term,
            operand,
            among: function.name == IN,
        })
    })
}
