//! Follows a script's syntax tree, within a budget, and notes each call of a tool.

use std::collections::HashSet;

use tree_sitter::Node;

use super::value::{Value, unescape};
use super::{Script, ToolCall, library};

const MOST_DEPTH: usize = 100;
const MOST_CALLS: usize = 1000;
/// Each step costs the size of the value that it gives, so this bounds both time and memory.
const BUDGET_BYTES: usize = 32 * 1024 * 1024;

pub(super) struct ScriptWalk<'t> {
    source: &'t str,
    script: Script,
    /// Innermost last.
    variables: Vec<Variable<'t>>,
    /// What the function that is being followed returns.
    returned: Option<Value<'t>>,
    /// How many branches that may not be taken lie around the present step.
    branches: usize,
    depth: usize,
    budget: usize,
    /// The places where `tools` was reached.
    reached: HashSet<usize>,
}

struct Variable<'t> {
    name: &'t str,
    value: Value<'t>,
    /// The branches around its declaration.
    branches: usize,
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

impl<'t> ScriptWalk<'t> {
    pub(super) fn through(root: Node<'t>, source: &'t str) -> Script {
        let mut walk = Self {
            source,
            script: Script::default(),
            variables: Vec::new(),
            returned: None,
            branches: 0,
            depth: 0,
            budget: BUDGET_BYTES,
            reached: HashSet::new(),
        };
        walk.value(root);
        let is_unreached = |(at, name): (usize, &str)| {
            let node = root.descendant_for_byte_range(at, at + name.len());
            node.is_some_and(|node| node.kind() == "identifier" && walk.text(node) == name)
                && !walk.reached.contains(&at)
        };
        let is_incomplete =
            walk.budget == 0 || root.has_error() || source.match_indices("tools").any(is_unreached);
        Script { is_incomplete: is_incomplete || walk.script.is_incomplete, ..walk.script }
    }

    fn text(&self, node: Node) -> &'t str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn field_text(&self, node: Node, field: &str) -> &'t str {
        node.child_by_field_name(field).map_or("", |child| self.text(child))
    }

    fn field(&mut self, node: Node<'t>, field: &str) -> Value<'t> {
        node.child_by_field_name(field).map_or(Value::Nothing, |child| self.value(child))
    }

    fn value(&mut self, node: Node<'t>) -> Value<'t> {
        if self.depth >= MOST_DEPTH {
            self.budget = 0;
        }
        if self.budget == 0 {
            return Value::Unknown;
        }
        self.depth += 1;
        let value = self.statement(node).map_or_else(|| self.expression(node), |()| Value::Nothing);
        self.depth -= 1;
        self.budget = self.budget.saturating_sub(value.size() + self.variables.len());
        if value.depth() > MOST_DEPTH { Value::Unknown } else { value }
    }

    /// Follows what may or may not be run.
    fn branch<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        self.branches += 1;
        let result = follow(self);
        self.branches -= 1;
        result
    }

    fn scope<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.variables.len();
        let result = follow(self);
        self.variables.truncate(outer);
        result
    }

    /// `None` if `node` is no statement that needs more than its parts followed.
    fn statement(&mut self, node: Node<'t>) -> Option<()> {
        match node.kind() {
            "program" | "statement_block" => self.scope(|walk| walk.block(node)),
            "function_declaration" => {}
            "variable_declarator" => {
                let value = self.field(node, "value");
                self.declare(node.child_by_field_name("name")?, value);
            }
            "return_statement" => {
                let value = children(node).first().map_or(Value::Nothing, |&given| self.value(given));
                self.returned = Some(if self.returned.is_some() { value.perhaps() } else { value });
            }
            "for_in_statement" => {
                let list = self.field(node, "right");
                let list = if self.field_text(node, "operator") == "of" { list } else { Value::Unknown };
                let pattern = node.child_by_field_name("left")?;
                for item in list.items() {
                    self.scope(|walk| {
                        walk.declare(pattern, item);
                        walk.field(node, "body");
                    });
                }
            }
            "for_statement" => self.scope(|walk| walk.counted_loop(node)),
            "if_statement" | "switch_statement" | "while_statement" | "do_statement" | "catch_clause" => {
                self.branch(|walk| walk.parts(node));
            }
            _ => return None,
        }
        Some(())
    }

    fn block(&mut self, node: Node<'t>) {
        // A function may be called above its declaration.
        for function in children(node).into_iter().filter(|child| child.kind() == "function_declaration") {
            if let Some(name) = function.child_by_field_name("name") {
                self.declare(name, Value::Function(function));
            }
        }
        self.parts(node);
    }

    fn counted_loop(&mut self, node: Node<'t>) {
        self.field(node, "initializer");
        loop {
            match self.field(node, "condition") {
                Value::Bool(false) => return,
                Value::Bool(true) => {
                    self.field(node, "body");
                    self.field(node, "increment");
                }
                _ => {
                    return self.branch(|walk| {
                        walk.field(node, "increment");
                        walk.field(node, "body");
                    });
                }
            }
        }
    }

    /// Follows each part, and gives the value of the last.
    fn parts(&mut self, node: Node<'t>) -> Value<'t> {
        children(node).into_iter().fold(Value::Unknown, |_, child| self.value(child))
    }

    fn expression(&mut self, node: Node<'t>) -> Value<'t> {
        match node.kind() {
            "string" => Value::Text(unescape(self.source.get(inside_quotes(node)).unwrap_or_default())),
            "template_string" => self.template(node, unescape),
            "number" => self.number(node),
            "true" | "false" => Value::Bool(node.kind() == "true"),
            "null" | "undefined" => Value::Nothing,
            "identifier" | "shorthand_property_identifier" => self.variable(node),
            "arrow_function" | "function_expression" => Value::Function(node),
            "array" | "arguments" => Value::List(self.list(node)),
            "object" => self.object(node),
            "member_expression" if self.text(node) == "globalThis.tools" => Value::Tools,
            "member_expression" | "subscript_expression" => {
                self.field(node, "object").member(&self.key(node))
            }
            "call_expression" => self.call_expression(node),
            "binary_expression" => self.binary(node),
            "assignment_expression" | "augmented_assignment_expression" | "update_expression" => {
                self.assignment(node)
            }
            "ternary_expression" => {
                self.field(node, "condition");
                self.branch(|walk| {
                    let consequence = walk.field(node, "consequence");
                    walk.field(node, "alternative");
                    consequence.perhaps()
                })
            }
            "await_expression"
            | "parenthesized_expression"
            | "expression_statement"
            | "computed_property_name" => self.parts(node),
            "new_expression" => {
                self.script.is_incomplete |= self.field_text(node, "constructor") == "Function";
                let arguments = self.field(node, "arguments").items();
                self.call_back(arguments)
            }
            // Its methods are reached only through calls that are not followed.
            "class_declaration" | "class" => Value::Unknown,
            _ => {
                self.parts(node);
                Value::Unknown
            }
        }
    }

    /// A number is only ever a count, an index or a limit, so a fraction is of no interest.
    fn number(&self, node: Node) -> Value<'t> {
        match self.text(node).replace('_', "").parse::<f64>() {
            Ok(number) if number.fract() == 0.0 => Value::Number(number as i64),
            _ => Value::Unknown,
        }
    }

    fn variable(&mut self, node: Node<'t>) -> Value<'t> {
        let name = self.text(node);
        self.reached.insert(node.start_byte());
        match self.variables.iter().rfind(|variable| variable.name == name) {
            Some(variable) => variable.value.clone(),
            None if name == "tools" => Value::Tools,
            None => Value::Unknown,
        }
    }

    /// The key of `a.key` or of `a[key]`.
    fn key(&mut self, node: Node<'t>) -> Value<'t> {
        match node.child_by_field_name("property") {
            Some(name) => Value::Text(self.text(name).to_owned()),
            None => self.field(node, "index"),
        }
    }

    fn template(&mut self, node: Node<'t>, read_text: fn(&str) -> String) -> Value<'t> {
        let source = self.source;
        let text = |range| Value::Text(read_text(source.get(range).unwrap_or_default()));
        let inside = inside_quotes(node);
        let mut parts = Vec::new();
        let mut start = inside.start;
        for hole in children(node).into_iter().filter(|child| child.kind() == "template_substitution") {
            parts.push(text(start..hole.start_byte()));
            parts.push(self.parts(hole));
            start = hole.end_byte();
        }
        parts.push(text(start..inside.end));
        Value::joined(&parts, "")
    }

    fn list(&mut self, node: Node<'t>) -> Vec<Value<'t>> {
        let mut items = Vec::new();
        for child in children(node) {
            match child.kind() {
                "spread_element" => items.extend(self.parts(child).items()),
                _ => items.push(self.value(child)),
            }
        }
        items
    }

    fn property_name(&mut self, pair: Node<'t>) -> String {
        match pair.child_by_field_name("key") {
            Some(key) if key.kind() == "property_identifier" => self.text(key).to_owned(),
            _ => self.field(pair, "key").text(),
        }
    }

    fn object(&mut self, node: Node<'t>) -> Value<'t> {
        let mut fields = Vec::new();
        let mut is_whole = true;
        for child in children(node) {
            match child.kind() {
                "pair" => fields.push((self.property_name(child), self.field(child, "value"))),
                "shorthand_property_identifier" => {
                    fields.push((self.text(child).to_owned(), self.value(child)))
                }
                "spread_element" => match self.parts(child) {
                    Value::Fields(more) => fields.extend(more),
                    _ => is_whole = false,
                },
                _ => is_whole = false,
            }
        }
        if is_whole { Value::Fields(fields) } else { Value::Fields(fields).perhaps() }
    }

    fn binary(&mut self, node: Node<'t>) -> Value<'t> {
        let operator = self.field_text(node, "operator");
        let left = self.field(node, "left");
        if !matches!(operator, "&&" | "||" | "??") {
            return operate(operator, left, self.field(node, "right"));
        }
        let right = self.branch(|walk| walk.field(node, "right"));
        match (operator, left) {
            ("||" | "??", Value::Nothing) => right,
            ("||" | "??", Value::Text(given)) if !given.is_empty() => Value::Text(given),
            _ => right.perhaps(),
        }
    }

    fn assignment(&mut self, node: Node<'t>) -> Value<'t> {
        let Some(target) = node.child_by_field_name("left").or(node.child_by_field_name("argument")) else {
            return Value::Unknown;
        };
        let value = match self.field_text(node, "operator") {
            "" => self.field(node, "right"),
            "++" => operate("+", self.value(target), Value::Number(1)),
            operator => {
                operate(operator.trim_end_matches('='), self.value(target), self.field(node, "right"))
            }
        };
        self.assign(target, value.clone());
        value
    }

    fn assign(&mut self, target: Node<'t>, value: Value<'t>) {
        if let Some(owner) = target.child_by_field_name("object") {
            let changed = match (self.value(owner), self.key(target)) {
                (Value::Fields(mut fields), Value::Text(key)) => {
                    fields.push((key, value));
                    Value::Fields(fields)
                }
                _ => Value::Unknown,
            };
            if self.budget > 0 {
                self.assign(owner, changed);
            }
            return;
        }
        let name = self.text(target);
        match self.variables.iter_mut().rfind(|variable| variable.name == name) {
            Some(variable) if variable.branches < self.branches => variable.value = value.perhaps(),
            Some(variable) => variable.value = value,
            None => self.declare(target, value),
        }
    }

    /// Gives the names in `pattern` their parts of `value`.
    fn declare(&mut self, pattern: Node<'t>, value: Value<'t>) {
        if self.depth >= MOST_DEPTH {
            self.budget = 0;
            return;
        }
        self.depth += 1;
        match pattern.kind() {
            "identifier" | "shorthand_property_identifier_pattern" => {
                self.reached.insert(pattern.start_byte());
                self.budget = self.budget.saturating_sub(value.size());
                self.variables.push(Variable { name: self.text(pattern), value, branches: self.branches });
            }
            "array_pattern" | "formal_parameters" => {
                let mut index = 0;
                // A place may be left empty, as in `[, second]`.
                for part in pattern.children(&mut pattern.walk()) {
                    match part.kind() {
                        "," => index += 1,
                        _ if part.is_named() => self.declare(part, value.member(&Value::Number(index))),
                        _ => {}
                    }
                }
            }
            "object_pattern" => {
                for part in children(pattern) {
                    let (key, inner) =
                        match (part.child_by_field_name("value"), part.child_by_field_name("left")) {
                            (Some(inner), _) => (self.property_name(part), inner),
                            (None, name) => (self.text(name.unwrap_or(part)).to_owned(), part),
                        };
                    self.declare(inner, value.member(&Value::Text(key)));
                }
            }
            "assignment_pattern" | "object_assignment_pattern" => {
                let value =
                    if matches!(value, Value::Nothing) { self.field(pattern, "right") } else { value };
                if let Some(inner) = pattern.child_by_field_name("left") {
                    self.declare(inner, value);
                }
            }
            "rest_pattern" => {
                children(pattern).into_iter().for_each(|inner| self.declare(inner, Value::Unknown))
            }
            _ => {}
        }
        self.depth -= 1;
    }

    fn call_expression(&mut self, node: Node<'t>) -> Value<'t> {
        let (Some(callee), Some(given)) =
            (node.child_by_field_name("function"), node.child_by_field_name("arguments"))
        else {
            return Value::Unknown;
        };
        let name = self.text(callee);
        if name == "String.raw" && given.kind() == "template_string" {
            return self.template(given, str::to_owned);
        }
        self.script.is_incomplete |= matches!(name, "eval" | "Function");
        let Some(owner) = callee.child_by_field_name("object") else {
            let function = self.value(callee);
            let arguments = self.list(given);
            return library::function(name, &arguments).unwrap_or_else(|| self.call(function, arguments));
        };
        let receiver = self.value(owner);
        let key = self.key(callee);
        let arguments = self.list(given);
        if let Some(result) = library::function(name, &arguments) {
            return result;
        }
        match (receiver.member(&key), key) {
            (function @ (Value::Tool(_) | Value::Function(_)), _) => self.call(function, arguments),
            (_, Value::Text(method)) => self.method(owner, receiver, &method, arguments),
            _ => self.call_back(arguments),
        }
    }

    fn method(
        &mut self,
        owner: Node<'t>,
        receiver: Value<'t>,
        name: &str,
        arguments: Vec<Value<'t>>,
    ) -> Value<'t> {
        match (name, arguments.first()) {
            ("map" | "forEach" | "flatMap", Some(function)) => {
                let call = |(index, item)| self.call(function.clone(), vec![item, Value::Number(index)]);
                let results = (0..).zip(receiver.items()).map(call);
                Value::List(if name == "flatMap" {
                    results.flat_map(Value::items).collect()
                } else {
                    results.collect()
                })
            }
            ("push", _) if owner.kind() == "identifier" => {
                self.assign(owner, Value::List([receiver.items(), arguments].concat()));
                Value::Unknown
            }
            ("unshift" | "splice" | "fill", _) if owner.kind() == "identifier" => {
                self.assign(owner, receiver.perhaps());
                Value::Unknown
            }
            // Fewer items, or the same in another order: all of them are followed.
            ("filter" | "slice" | "sort" | "reverse", _) if matches!(receiver, Value::List(_)) => {
                self.call_back(arguments);
                receiver
            }
            _ => {
                let result = library::method(&receiver, name, &arguments, self.budget);
                self.call_back(arguments);
                result
            }
        }
    }

    /// For a function that is not known: it may call those that it is given, with anything.
    fn call_back(&mut self, arguments: Vec<Value<'t>>) -> Value<'t> {
        for argument in arguments {
            if matches!(argument, Value::Function(_) | Value::Tool(_)) {
                self.branch(|walk| walk.call(argument, vec![Value::Unknown; 4]));
            }
        }
        Value::Unknown
    }

    fn call(&mut self, function: Value<'t>, arguments: Vec<Value<'t>>) -> Value<'t> {
        match function {
            Value::Function(node) => self.scope(|walk| walk.enter(node, arguments)),
            Value::Tool(name) => {
                self.note_call(name, arguments.into_iter().next().unwrap_or(Value::Nothing));
                Value::Unknown
            }
            Value::Perhaps(inner) => {
                self.script.is_incomplete = true;
                self.call(*inner, arguments).perhaps()
            }
            _ => self.call_back(arguments),
        }
    }

    fn enter(&mut self, function: Node<'t>, arguments: Vec<Value<'t>>) -> Value<'t> {
        if let Some(list) = function.child_by_field_name("parameters") {
            self.declare(list, Value::List(arguments));
        } else if let Some(only) = function.child_by_field_name("parameter") {
            self.declare(only, arguments.into_iter().next().unwrap_or(Value::Nothing));
        }
        let outer = self.returned.take();
        // A body is either an expression, which has a value, or a block, which may return one.
        let body = self.field(function, "body");
        std::mem::replace(&mut self.returned, outer).unwrap_or(body)
    }

    fn note_call(&mut self, tool: Option<String>, given: Value<'t>) {
        if self.script.calls.len() >= MOST_CALLS {
            self.budget = 0;
            return;
        }
        let arguments = given.json();
        let is_exact = given.is_exact();
        // A process's id and a limit of time come from earlier results, and say nothing of what a call does.
        let is_beside_the_point = |key: &str| ["_id", "_ms", "_tokens"].iter().any(|end| key.ends_with(end));
        let is_known = match &given {
            Value::Fields(fields) => {
                fields.iter().all(|(key, value)| value.is_exact() || is_beside_the_point(key))
            }
            _ => is_exact,
        };
        self.script.is_incomplete |= !is_known || tool.is_none();
        let says_something =
            is_known || arguments.as_object().map_or(!arguments.is_null(), |known| !known.is_empty());
        if let Some(tool) = tool
            && says_something
        {
            self.script.calls.push(ToolCall { tool, arguments, is_exact });
        }
    }
}

fn inside_quotes(node: Node) -> std::ops::Range<usize> {
    node.start_byte() + 1..node.end_byte().saturating_sub(1)
}

fn operate<'t>(operator: &str, left: Value<'t>, right: Value<'t>) -> Value<'t> {
    use Value::{Bool, Number, Perhaps, Text};
    match (operator, &left, &right) {
        ("+", Number(left), Number(right)) => Number(left.saturating_add(*right)),
        ("-", Number(left), Number(right)) => Number(left.saturating_sub(*right)),
        ("*", Number(left), Number(right)) => Number(left.saturating_mul(*right)),
        ("<", Number(left), Number(right)) => Bool(left < right),
        ("<=", Number(left), Number(right)) => Bool(left <= right),
        ("+", Text(_) | Perhaps(_), _) | ("+", _, Text(_) | Perhaps(_)) => Value::joined(&[left, right], ""),
        _ => Value::Unknown,
    }
}
