//! Turns the parser's tree into a checked [`ExprNode`]: resolves names, checks types, and folds constants.

use bumpalo::Bump;
use cel::common::ast::{ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators};

use super::node::{Const, ExprNode, Loop, LoopKind, Op, RootVariable, SLOTS};
use super::schema::{NOT_RECORDED, Shape};
use super::types::*;
use super::value::{Fault, Meter, Value};
use super::{Options, Remark, collections};
use crate::problem::suggest;

/// Bounds the evaluator's stack.
const MAX_HEIGHT: usize = 120;
const PARAMS: &str = "params";
const KINDS: [&str; 10] =
    ["int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type"];

/// A remark about the node with this id.
pub type Note = (u64, Remark);
pub type Lowered = Result<ExprNode, Note>;

/// Lowers a whole expression, and checks its type.
pub type Entry = fn(&mut Lowering, &IdedExpr) -> Lowered;

pub struct Lowering {
    pub options: Options,
    pub warnings: Vec<Note>,
    scope: Vec<(String, Type)>,
    depth_left: u16,
}

impl Lowering {
    pub fn new(options: Options, depth: u16) -> Self {
        Self { options, warnings: Vec::new(), scope: Vec::new(), depth_left: depth }
    }

    pub fn condition(&mut self, expr: &IdedExpr) -> Lowered {
        let node = self.lower(expr)?;
        if node.ty.fits(BOOL) {
            return Ok(node);
        }
        let help = match node.ty {
            STR => "Compare it with `==`, or test it with `contains`, `glob` or `matches`.",
            ty if ty.is_list() => "Test its items with `exists`, or its length with `size() > 0`.",
            _ => "Compare it with something.",
        };
        let message = format!("expected a boolean, but `{node}` has the type {}", node.ty);
        Err((expr.id, Remark::new(message).help(help)))
    }

    pub fn text(&mut self, expr: &IdedExpr) -> Lowered {
        let node = self.lower(expr)?;
        if node.ty.fits(STR) {
            return Ok(node);
        }
        let remark = Remark::new(format!("expected a string, but `{node}` has the type {}", node.ty));
        Err((expr.id, remark.help("To make one of a list, write `LIST.join(\", \")`.")))
    }

    pub fn texts(&mut self, expr: &IdedExpr) -> Lowered {
        let node = self.lower(expr)?;
        if node.ty.fits(STRS) {
            return Ok(node);
        }
        Err((
            expr.id,
            Remark::new(format!("expected a list of strings, but `{node}` has the type {}", node.ty)),
        ))
    }

    fn is_params(&self, expr: &IdedExpr) -> bool {
        matches!(&expr.expr, Expr::Ident(name) if name == PARAMS) && !self.is_variable(PARAMS)
    }

    pub fn lower(&mut self, expr: &IdedExpr) -> Lowered {
        let too_deep =
            || (expr.id, Remark::new(format!("the expression nests more than {MAX_HEIGHT} levels deep")));
        self.depth_left = self.depth_left.checked_sub(1).ok_or_else(too_deep)?;
        let node = match &expr.expr {
            Expr::Literal(literal) => constant(literal),
            Expr::Ident(name) => self.name(name).map_err(|remark| (expr.id, remark.at(name)))?,
            Expr::Select(select) if self.is_params(&select.operand) => match select.test {
                true => ExprNode::new(Op::HasParam(select.field.clone()), Vec::new(), BOOL),
                false => ExprNode::new(Op::Param(select.field.clone()), Vec::new(), STRS),
            },
            Expr::Select(select) => {
                let owner = self.lower(&select.operand)?;
                member(owner, &select.field, select.test).map_err(|remark| (expr.id, remark))?
            }
            Expr::Call(call) => self.call(expr.id, call)?,
            Expr::Comprehension(each) => self.comprehension(expr.id, each)?,
            Expr::List(list) => {
                self::list(list.elements.iter().map(|item| self.lower(item)).collect::<Result<_, _>>()?)
            }
            Expr::Map(map) => {
                let mut parts = Vec::new();
                for entry in &map.entries {
                    let EntryExpr::MapEntry(entry) = &entry.expr else { return Err(unsupported(expr.id)) };
                    parts.extend([self.lower(&entry.key)?, self.lower(&entry.value)?]);
                }
                let node = ExprNode::new(Op::Map, parts, MAP);
                self.warn_if_it_always_fails(expr.id, &node);
                node
            }
            Expr::Struct(_) | Expr::Unspecified => return Err(unsupported(expr.id)),
        };
        self.depth_left += 1;
        if node.height > MAX_HEIGHT { Err(too_deep()) } else { Ok(node) }
    }

    /// It is no error, since a bundle that a device has in force must go on loading.
    pub fn warn_if_it_always_fails(&mut self, id: u64, node: &ExprNode) {
        fn constant(node: &ExprNode) -> Option<Value<'_>> {
            if let Op::Const(constant) = &node.op { Some(constant.value()) } else { None }
        }
        if !self.options.thorough {
            return;
        }
        let arena = Bump::new();
        let fault = match node.op {
            Op::Map => collections::check_keys(node.args.iter().step_by(2).filter_map(constant)).err(),
            Op::Call(function) => {
                let Some(values) = node.args.iter().map(constant).collect::<Option<Vec<_>>>() else { return };
                (function.code)(&mut Meter { left: 100_000, room: 100_000, arena: &arena }, &values).err()
            }
            _ => None,
        };
        if let Some(Fault::Failed(why)) = fault {
            self.warnings.push((id, Remark::new(format!("`{node}` always fails: {why}"))));
        }
    }

    pub fn is_variable(&self, name: &str) -> bool {
        self.scope.iter().any(|(own, _)| own == name)
    }

    fn name(&self, name: &str) -> Result<ExprNode, Remark> {
        if let Some((slot, (_, ty))) = self.scope.iter().enumerate().rfind(|(_, (own, _))| own == name) {
            return Ok(ExprNode::new(Op::Var { slot, name: name.to_owned() }, Vec::new(), *ty));
        }
        if let Some(root) = RootVariable::ALL.into_iter().find(|root| root.name() == name) {
            let ty = match root {
                RootVariable::Event => Shape::Event.ty(),
                RootVariable::Commands => Shape::Command.ty().list(),
                RootVariable::Effects => Shape::Effects.ty(),
                RootVariable::Repository | RootVariable::Branch => STR,
                RootVariable::ParseFailed => BOOL,
                RootVariable::Hookward if self.options.is_step => Shape::Hookward.ty(),
                RootVariable::Hookward => {
                    return Err(Remark::new("only a step of a sequence can read `hookward`"));
                }
            };
            return Ok(ExprNode::new(Op::Root(root), Vec::new(), ty));
        }
        if name == PARAMS {
            return Err(Remark::new("`params` is read one list at a time").help("Write `params.NAME`."));
        }
        if let Some(kind) = KINDS.into_iter().find(|kind| *kind == name) {
            return Ok(ExprNode::constant(Const::Plain(Value::Kind(kind)), KIND));
        }
        let help = match [Shape::Event, Shape::Effects].into_iter().find(|shape| shape.field(name).is_some())
        {
            Some(shape) if self.scope.is_empty() => format!("Did you mean `{}.{name}`?", shape.name()),
            _ => suggest(
                name,
                self.scope
                    .iter()
                    .map(|(own, _)| own.as_str())
                    .chain(RootVariable::ALL.map(RootVariable::name)),
            ),
        };
        Err(Remark::new(format!("unknown name `{name}`")).help(help))
    }

    /// The parser has expanded each macro into a fold. This finds the macro again.
    fn comprehension(&mut self, id: u64, each: &ComprehensionExpr) -> Lowered {
        fn parts(expr: &IdedExpr) -> (&str, &[IdedExpr]) {
            match &expr.expr {
                Expr::Call(call) => (&call.func_name, &call.args),
                Expr::List(list) => ("", &list.elements),
                _ => ("", &[]),
            }
        }
        fn appended(sum: &IdedExpr) -> Option<&IdedExpr> {
            parts(parts(sum).1.get(1)?).1.first()
        }
        let (kind, condition, result) = match parts(&each.loop_step) {
            (operators::LOGICAL_OR, [_, condition]) => (LoopKind::Exists, Some(condition), None),
            (operators::LOGICAL_AND, [_, condition]) => (LoopKind::All, Some(condition), None),
            (operators::ADD, _) => (LoopKind::Map, None, appended(&each.loop_step)),
            (operators::CONDITIONAL, [condition, sum, _]) => match appended(sum) {
                None => (LoopKind::ExistsOne, Some(condition), None),
                Some(IdedExpr { expr: Expr::Ident(name), .. }) if *name == each.iter_var => {
                    (LoopKind::Filter, Some(condition), None)
                }
                result => (LoopKind::Map, Some(condition), result),
            },
            _ => return Err(unsupported(id)),
        };
        self.repeat(kind, &each.iter_range, &each.iter_var, condition, result)
    }

    pub fn repeat(
        &mut self,
        kind: LoopKind,
        over: &IdedExpr,
        variable: &str,
        condition: Option<&IdedExpr>,
        result: Option<&IdedExpr>,
    ) -> Lowered {
        let range = self.lower(over)?;
        let Some(item) = range.ty.item() else {
            let message = format!("`{}` needs a list, but `{range}` has the type {}", kind.name(), range.ty);
            return Err((over.id, Remark::new(message).at(kind.name())));
        };
        let slot = self.scope.len();
        if slot == SLOTS {
            return Err((over.id, Remark::new(format!("loops nest more than {SLOTS} deep"))));
        }
        self.scope.push((variable.to_owned(), item));
        let always = || Ok(ExprNode::constant(Const::Plain(Value::Bool(true)), BOOL));
        let condition = condition.map_or_else(always, |condition| self.condition(condition))?;
        let result = result.map(|result| self.lower(result)).transpose()?;
        self.scope.pop();
        let ty = match kind {
            LoopKind::Exists | LoopKind::All | LoopKind::ExistsOne => BOOL,
            LoopKind::Filter | LoopKind::SortBy => item.list(),
            LoopKind::Map => result.as_ref().map_or(item, |result| result.ty).list(),
        };
        let each = Loop { kind, slot, variable: variable.to_owned(), plan: None };
        Ok(ExprNode::new(
            Op::Loop(Box::new(each)),
            [range, condition].into_iter().chain(result).collect(),
            ty,
        ))
    }
}

fn unsupported(id: u64) -> Note {
    (id, Remark::new("rules cannot use this form of CEL"))
}

fn constant(literal: &LiteralValue) -> ExprNode {
    let (value, ty) = match literal {
        LiteralValue::Null => (Const::Plain(Value::Null), NULL),
        LiteralValue::Boolean(flag) => (Const::Plain(Value::Bool(*flag.inner())), BOOL),
        LiteralValue::Int(n) => (Const::Plain(Value::Int(*n.inner())), INT),
        LiteralValue::UInt(n) => (Const::Plain(Value::Uint(*n.inner())), UINT),
        LiteralValue::Double(n) => (Const::Plain(Value::Double(*n.inner())), DOUBLE),
        LiteralValue::String(text) => (Const::Str(text.inner().to_owned()), STR),
        LiteralValue::Bytes(bytes) => (Const::Bytes(bytes.inner().to_vec()), BYTES),
    };
    ExprNode::constant(value, ty)
}

fn list(items: Vec<ExprNode>) -> ExprNode {
    let ty = items.iter().map(|item| item.ty).reduce(Type::or).unwrap_or(DYN).list();
    let text =
        |item: &ExprNode| if let Op::Const(Const::Str(text)) = &item.op { Some(text.clone()) } else { None };
    let number =
        |item: &ExprNode| if let Op::Const(Const::Plain(Value::Int(n))) = item.op { Some(n) } else { None };
    let texts = items.iter().map(text).collect::<Option<_>>().map(Const::Strs);
    match texts.or_else(|| items.iter().map(number).collect::<Option<_>>().map(Const::Ints)) {
        Some(folded) => ExprNode::constant(folded, ty),
        None => ExprNode::new(Op::List, items, ty),
    }
}

/// `owner.name`, or `has(owner.name)`.
pub fn member(owner: ExprNode, name: &str, is_test: bool) -> Result<ExprNode, Remark> {
    let (op, ty) = match owner.ty.base {
        _ if owner.ty.is_list() => {
            let remark = Remark::new(format!("`{owner}` is a list, so it has no field `{name}`")).at(name);
            return Err(remark.help(match name {
                "size" | "length" | "len" => format!("Write `{owner}.size()`."),
                _ => format!("Test its items: `{owner}.exists(item, …)`."),
            }));
        }
        Base::Dyn | Base::Map => (Op::Key(name.to_owned()), DYN),
        Base::Record(shape) => match shape.field(name) {
            Some(field) => (Op::Field(field), field.ty),
            None if shape == Shape::Event && NOT_RECORDED.contains(&name) => {
                let message = format!("`event.{name}` is a field of numbat's that Hookward does not record");
                return Err(Remark::new(message).at(name).help("Remove the terms that read it."));
            }
            None => {
                let help = suggest(name, shape.fields().iter().map(|field| field.name));
                return Err(Remark::new(format!("unknown field `{name}` of `{owner}`")).at(name).help(help));
            }
        },
        _ => {
            let message = format!("`{owner}` has the type {}, which has no field `{name}`", owner.ty);
            return Err(Remark::new(message).at(name));
        }
    };
    Ok(if is_test {
        ExprNode::new(Op::Has(name.to_owned()), vec![owner], BOOL)
    } else {
        ExprNode::new(op, vec![owner], ty)
    })
}
