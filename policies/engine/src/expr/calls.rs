//! Checks a call or an operator against what it can be given.

use std::sync::Arc;

use cel::common::ast::{CallExpr, Expr, IdedExpr, operators};

use super::Remark;
use super::functions::{ADD, DIFFERS, EQUALS, FUNCTIONS, Function, IN, INDEX, Style};
use super::glob::Globs;
use super::lower::{Lowered, Lowering, member};
use super::node::{Const, ExprNode, LoopKind, Op};
use super::re2::Pattern;
use super::schema::Field;
use super::types::*;
use crate::problem::suggest;

impl Lowering {
    pub fn call(&mut self, id: u64, call: &CallExpr) -> Lowered {
        let target = call.target.as_deref();
        match (call.func_name.as_str(), target, &call.args[..]) {
            (operators::LOGICAL_AND, _, terms) => self.junction(true, terms),
            (operators::LOGICAL_OR, _, terms) => self.junction(false, terms),
            (operators::LOGICAL_NOT, _, [inner]) => {
                Ok(ExprNode::new(Op::Not, vec![self.condition(inner)?], BOOL))
            }
            (operators::CONDITIONAL, _, [test, yes, no]) => {
                let test = self.condition(test)?;
                let yes = self.lower(yes)?;
                let no = self.lower(no)?;
                let ty = yes.ty.or(no.ty);
                Ok(ExprNode::new(Op::If, vec![test, yes, no], ty))
            }
            ("sortBy", Some(list), [IdedExpr { expr: Expr::Ident(variable), .. }, key]) => {
                self.repeat(LoopKind::SortBy, list, variable, None, Some(key))
            }
            (name, Some(IdedExpr { expr: Expr::Ident(space), .. }), args)
                if space == "lists" && !self.is_variable(space) =>
            {
                self.function(id, &format!("lists.{name}"), None, args)
            }
            (name, _, args) => self.function(id, name, target, args),
        }
    }

    fn junction(&mut self, is_and: bool, parts: &[IdedExpr]) -> Lowered {
        let mut terms = Vec::new();
        for part in parts {
            let term = self.condition(part)?;
            match (&term.op, is_and) {
                (Op::And, true) | (Op::Or, false) => terms.extend(term.args),
                _ => terms.push(term),
            }
        }
        Ok(ExprNode::new(if is_and { Op::And } else { Op::Or }, terms, BOOL))
    }

    fn function(&mut self, id: u64, name: &str, target: Option<&IdedExpr>, args: &[IdedExpr]) -> Lowered {
        let function = FUNCTIONS.iter().find(|function| function.name == name);
        if function.is_none() && !matches!(name, "matches" | "glob") {
            return Err((id, unknown_function(name).at(name)));
        }
        let mut nodes: Vec<_> =
            target.into_iter().chain(args).map(|arg| self.lower(arg)).collect::<Result<_, _>>()?;
        // `event.tool_input` is a map here and JSON text in numbat, so it is text where a text is wanted.
        let wants_text = nodes.get(1).is_some_and(|second| second.ty == STR) && !matches!(name, INDEX | IN);
        if wants_text
            && matches!(nodes.first(), Some(ExprNode { op: Op::Field(Field { name: "tool_input", .. }), .. }))
        {
            let map = nodes.remove(0);
            nodes.insert(0, ExprNode::new(Op::ArgumentsAsJson, vec![map], STR));
        }
        let last = args.last().map_or(id, |last| last.id);
        match function {
            Some(function) => {
                self.apply(id, last, function, target.is_some(), nodes).map_err(|remark| (id, remark))
            }
            None => self.pattern_test(name, nodes).map_err(|remark| (last, remark)),
        }
    }

    fn pattern_test(&self, name: &str, mut args: Vec<ExprNode>) -> Result<ExprNode, Remark> {
        let is_text = |node: &ExprNode| node.ty.fits(STR) || node.ty.fits(STRS);
        let patterns = match &args[..] {
            [subject, pattern]
                if is_text(subject) && (pattern.ty.fits(STR) || (name == "glob" && is_text(pattern))) =>
            {
                pattern.texts().map(<[String]>::to_vec)
            }
            _ => {
                let remark = Remark::new(format!("`{name}` cannot take {}", types_of(&args))).at(name);
                return Err(remark.help(format!(
                    "It is called as `TEXT.{name}(\"PATTERN\")`, on a string or a list of them."
                )));
            }
        };
        if let [_, ExprNode { op: Op::Param(list), .. }] = &args[..] {
            let op = Op::GlobParam(list.clone());
            args.truncate(1);
            return Ok(ExprNode::new(op, args, BOOL));
        }
        args.truncate(if patterns.is_some() { 1 } else { 2 });
        if name == "glob" {
            let globs = patterns.map(|patterns| Arc::new(Globs::new(patterns)));
            if self.options.thorough
                && let Some(globs) = &globs
            {
                globs.check().map_err(Remark::new)?;
            }
            return Ok(ExprNode::new(Op::Glob(globs), args, BOOL));
        }
        let pattern = patterns.map(|only| Pattern::new(only.concat()));
        if self.options.thorough
            && let Some(Err(why)) = pattern.as_ref().map(Pattern::regex)
        {
            let help = "Patterns are in RE2's syntax. In a raw string such as r\"\\.env$\", a backslash is written once.";
            return Err(Remark::new(format!("bad regular expression: {why}")).help(help));
        }
        Ok(ExprNode::new(Op::Matches(pattern.map(Arc::new)), args, BOOL))
    }

    fn apply(
        &mut self,
        id: u64,
        last_id: u64,
        function: &'static Function,
        has_target: bool,
        mut args: Vec<ExprNode>,
    ) -> Result<ExprNode, Remark> {
        match (function.name, &mut args[..]) {
            (
                ADD,
                [
                    ExprNode { op: Op::Const(Const::Str(a)), .. },
                    ExprNode { op: Op::Const(Const::Str(b)), .. },
                ],
            ) => {
                return Ok(ExprNode::constant(Const::Str(std::mem::take(a) + b), STR));
            }
            (INDEX, [owner, key]) if matches!(owner.ty.base, Base::Record(_)) && !owner.ty.is_list() => {
                let Op::Const(Const::Str(name)) = &key.op else {
                    return Err(Remark::new(format!("`{owner}[…]` takes only a literal field name")));
                };
                let name = name.clone();
                return member(args.swap_remove(0), &name, false);
            }
            _ => {}
        }
        let ty = result(function, has_target, &args)?;
        if let (Style::Infix(sign), [a, b], BOOL) = (function.style, &args[..], ty) {
            self.comparison(id, last_id, function.name, sign, a, b)?;
        }
        let node = ExprNode::new(Op::Call(function), args, ty);
        self.warn_if_it_always_fails(id, &node);
        Ok(node)
    }

    fn comparison(
        &mut self,
        id: u64,
        last_id: u64,
        name: &str,
        sign: &str,
        a: &ExprNode,
        b: &ExprNode,
    ) -> Result<(), Remark> {
        let other = if name == IN { b.ty.item().unwrap_or(DYN) } else { b.ty };
        let is_equality = matches!(name, EQUALS | DIFFERS | IN);
        if !a.ty.compares_with(other) || (!is_equality && a.ty.is_list()) {
            let remark =
                Remark::new(format!("`{sign}` cannot compare `{a}` ({}) with `{b}` ({})", a.ty, b.ty));
            let remark = match (a.ty.is_list(), b.ty.is_list()) {
                (true, false) if is_equality => remark.help(format!("To find an item, write `{b} in {a}`.")),
                (false, true) if name == EQUALS => {
                    remark.help(format!("To find an item, write `{a} in {b}`."))
                }
                _ => remark,
            };
            return Err(remark.at(sign));
        }
        if !(is_equality && self.options.thorough) {
            return Ok(());
        }
        for (subject, texts, id) in [(a, b, last_id), (b, a, id)] {
            let (Op::Field(field), Some(texts)) = (&subject.op, texts.texts()) else { continue };
            let choices = (field.choices)();
            for text in texts {
                let help = if !choices.is_empty() && !choices.contains(&text.as_str()) {
                    suggest(text, choices.iter().copied().filter(|choice| !choice.is_empty()))
                } else if field.name == "name"
                    && subject.args.iter().any(names_a_program)
                    && *text != text.to_lowercase()
                {
                    format!("Names are in lower case: `{}`.", text.to_lowercase())
                } else {
                    continue;
                };
                self.warnings
                    .push((id, Remark::new(format!("`{subject}` is never {text:?}")).at(text).help(help)));
            }
        }
        Ok(())
    }
}

fn names_a_program(owner: &ExprNode) -> bool {
    use super::schema::Shape::{Command, Wrapper};
    matches!(owner.ty.base, Base::Record(Command | Wrapper))
}

fn types_of(args: &[ExprNode]) -> String {
    format!("({})", args.iter().map(|arg| arg.ty.to_string()).collect::<Vec<_>>().join(", "))
}

fn result(function: &Function, has_target: bool, args: &[ExprNode]) -> Result<Type, Remark> {
    let is_styled = function.style == Style::Either || has_target == (function.style == Style::Member);
    let accepts = |parameters: &[Type]| {
        parameters.len() == args.len() && parameters.iter().zip(args).all(|(wanted, arg)| wanted.fits(arg.ty))
    };
    let results = function.signatures.iter().filter(|(parameters, _)| is_styled && accepts(parameters));
    let first = args.first().map_or(DYN, |first| first.ty);
    match (results.map(|(_, result)| *result).reduce(Type::or), function.name) {
        (None, _) => Err(misused(function, args)),
        (Some(_), INDEX) if first.is_list() => Ok(first.item().unwrap_or(DYN)),
        (Some(LIST), "flatten") if args.len() == 1 => {
            Ok(first.item().filter(|item| item.is_list()).unwrap_or(LIST))
        }
        (Some(LIST), ADD) => Ok(args.iter().map(|arg| arg.ty).fold(first, Type::or)),
        (Some(LIST), name) if first.is_list() && name != "flatten" => Ok(first),
        (Some(ty), _) => Ok(ty),
    }
}

fn misused(function: &Function, args: &[ExprNode]) -> Remark {
    let name = match function.style {
        Style::Infix(sign) | Style::Prefix(sign) => sign,
        Style::Index => "[",
        _ => function.name,
    };
    let form = |(parameters, _): &(&[Type], Type)| {
        let types: Vec<_> = parameters.iter().map(Type::to_string).collect();
        match (function.style, types.split_first()) {
            (Style::Member | Style::Either, Some((first, rest))) => {
                format!("`{first}.{name}({})`", rest.join(", "))
            }
            (Style::Index, Some((first, rest))) => format!("`{first}[{}]`", rest.concat()),
            (Style::Infix(sign), _) => format!("`{}`", types.join(&format!(" {sign} "))),
            _ => format!("`{name}({})`", types.join(", ")),
        }
    };
    let help = match (function.name, args) {
        ("contains", [list, item]) if list.ty.is_list() => {
            format!("To find an item, write `{item} in {list}`.")
        }
        (IN, [part, text]) if text.ty == STR => {
            format!("To find a part of a string, write `{text}.contains({part})`.")
        }
        _ => {
            format!("Its forms are {}.", function.signatures.iter().map(form).collect::<Vec<_>>().join(", "))
        }
    };
    let shown = if function.style == Style::Index { "[]" } else { name };
    Remark::new(format!("`{shown}` cannot take {}", types_of(args))).at(name).help(help)
}

fn unknown_function(name: &str) -> Remark {
    let loops = LoopKind::ALL.map(LoopKind::name);
    if loops.contains(&name) {
        let help = format!("It is called as `LIST.{name}(item, EXPRESSION)`.");
        return Remark::new(format!("`{name}` takes a list, a variable and an expression")).help(help);
    }
    let is_named =
        |function: &&Function| matches!(function.style, Style::Member | Style::Global | Style::Either);
    let known = FUNCTIONS.iter().filter(is_named).map(|function| function.name);
    Remark::new(format!("unknown function `{name}`"))
        .help(suggest(name, known.chain(loops).chain(["matches", "glob", "has"])))
}
