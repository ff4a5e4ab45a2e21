//! POSIX shells, bash and zsh. `scan` finds the words, shuck arranges them in statements, and `words` reads them.

mod salvage;
mod scan;
mod words;

use std::ops::Range;
use std::rc::Rc;

use scan::Outline;
use shuck_ast::{
    self as ast, AssignmentValue, BinaryOp, BuiltinCommand, CompoundCommand, DeclOperand, RedirectKind,
    RedirectTarget, Span, Stmt, StmtSeq,
};
use shuck_parser::parser::{ParseResult, Parser};
use shuck_parser::{ShellDialect, ShellProfile};
use words::Mode;
pub(crate) use words::unescape;

use super::{Binding, Fault, ITEM, Node, Part, Redirection, Simple, Word};
use crate::RedirectOp;

/// shuck refuses a chain of more than 1,000 operators.
const LINKS_PER_CHAIN: usize = 400;

pub(super) fn parse(script: &str, depth: usize) -> (Node, Option<Fault>) {
    let (outline, fault) = scan::outline(script, depth);
    let shown = &outline.shown;
    let attempt = |text: &str, dialect| {
        let fuel = 100_000 + 8 * text.len();
        Parser::with_limits_and_profile(text, 2 * depth, fuel, ShellProfile::native(dialect)).parse()
    };
    let says = |result: &ParseResult, what: &str| result.diagnostics.iter().any(|d| d.message.contains(what));
    let mut result = attempt(shown, ShellDialect::Bash);
    if says(&result, "chain") {
        result = attempt(&with_short_chains(shown), ShellDialect::Bash);
    } else if result.is_err() && !says(&result, "too deep") {
        result = Some(attempt(shown, ShellDialect::Zsh)).filter(ParseResult::is_ok).unwrap_or(result);
    }
    let fault = worse(fault, says(&result, "too deep").then_some(Fault::TooDeep));
    let mut lowering = Lowering { outline: &outline, depth, fault };
    let node = match result.diagnostics.is_empty() {
        true => lowering.list(&result.file.body),
        false => lowering.with_salvage(&result),
    };
    let node = match outline.resumes.and_then(|at| script.get(at..)).filter(|rest| !rest.is_empty()) {
        Some(rest) => Node::List(vec![node, Node::Value(vec![Word::script(rest)])]),
        None => node,
    };
    let syntax = result.diagnostics.first().map(|first| {
        let start = first.span.start.line().checked_sub(2).and_then(|index| outline.lines.get(index));
        let before = start.and_then(|&start| script.get(..start)).unwrap_or_default();
        Fault::Syntax(format!("{} (line {})", first.message, before.matches('\n').count() + 1))
    });
    (node, lowering.fault.or(syntax))
}

/// The first fault, unless the second calls for another try with more depth.
fn worse(first: Option<Fault>, second: Option<Fault>) -> Option<Fault> {
    if second == Some(Fault::TooDeep) { second } else { first.or(second) }
}

/// Turns an operator into `;` now and then. Offsets stay the same.
fn with_short_chains(text: &str) -> String {
    let mut cursor = super::Cursor::new(text);
    let mut shortened = String::with_capacity(text.len());
    let mut links = 0;
    while cursor.peek().is_some() {
        shortened.push_str(cursor.take_while(|c| c != '&' && c != '|'));
        let operator = cursor.take_while(|c| c == '&' || c == '|');
        links += 1;
        shortened.push_str(match operator {
            "&&" | "||" if links % LINKS_PER_CHAIN == 0 => "; ",
            "|" if links % LINKS_PER_CHAIN == 0 => ";",
            other => other,
        });
    }
    shortened
}

fn range(span: Span) -> Range<usize> {
    span.start.offset()..span.end.offset()
}

struct Lowering<'a> {
    outline: &'a Outline,
    depth: usize,
    fault: Option<Fault>,
}

impl<'a> Lowering<'a> {
    fn source(&self, span: Span) -> &'a str {
        self.outline.text.get(range(span)).unwrap_or_default()
    }

    fn list(&mut self, statements: &StmtSeq) -> Node {
        let mut nodes = Vec::with_capacity(statements.len());
        let mut piped = false;
        for statement in statements.iter() {
            let node = self.statement(statement);
            match nodes.last_mut() {
                // A pipe that `with_short_chains` cut.
                Some(Node::Pipeline(stages)) if piped => match node {
                    Node::Pipeline(more) => stages.extend(more),
                    last => stages.push(last),
                },
                _ => nodes.push(node),
            }
            piped = statement.terminator_span.is_some_and(|span| {
                self.outline
                    .text
                    .get(span.start.offset()..)
                    .is_some_and(|s| s.starts_with('|') && !s.starts_with("||"))
            });
        }
        Node::List(nodes)
    }

    fn lists<'s>(&mut self, lists: impl IntoIterator<Item = &'s StmtSeq>) -> Node {
        Node::List(lists.into_iter().map(|list| self.list(list)).collect())
    }

    fn statement(&mut self, statement: &Stmt) -> Node {
        let node = match &statement.command {
            ast::Command::Simple(simple) => {
                let words = std::iter::once(&simple.name).chain(&simple.args);
                let words = words.map(|word| self.word(word)).filter(|word| !word.written.source.is_empty());
                let words = words.collect();
                self.simple(&simple.assignments, words)
            }
            ast::Command::Builtin(builtin) => self.builtin(builtin),
            ast::Command::Decl(clause) => self.declaration(clause),
            ast::Command::Binary(binary) => self.chain(binary),
            ast::Command::Compound(compound) => self.compound(compound),
            ast::Command::Function(function) => {
                let body = Rc::new(self.statement(&function.body));
                let names =
                    function.header.entries.iter().map(|entry| self.source(entry.word.span).to_owned());
                Node::List(names.map(|name| Node::Function { name, body: body.clone() }).collect())
            }
            ast::Command::AnonymousFunction(function) => {
                Node::List(vec![Node::Value(self.words(&function.args)), self.statement(&function.body)])
            }
        };
        node.redirected(statement.redirects.iter().filter_map(|r| self.redirection(r)).collect())
    }

    fn simple(&mut self, assignments: &[ast::Assignment], words: Vec<Word>) -> Node {
        let bindings = assignments.iter().map(|assignment| self.binding(assignment)).collect();
        Node::Simple(Simple { bindings, words, redirections: Vec::new() })
    }

    fn builtin(&mut self, builtin: &BuiltinCommand) -> Node {
        let (name, first, rest, assignments) = match builtin {
            BuiltinCommand::Break(c) => ("break", &c.depth, &c.extra_args, &c.assignments),
            BuiltinCommand::Continue(c) => ("continue", &c.depth, &c.extra_args, &c.assignments),
            BuiltinCommand::Return(c) => ("return", &c.code, &c.extra_args, &c.assignments),
            BuiltinCommand::Exit(c) => ("exit", &c.code, &c.extra_args, &c.assignments),
        };
        let mut words = vec![Word::literal(name)];
        words.extend(first.iter().chain(rest).map(|word| self.word(word)));
        self.simple(assignments, words)
    }

    /// `export`, `local` and the like. The walk finds their assignments among the words.
    fn declaration(&mut self, clause: &ast::DeclClause) -> Node {
        let mut words = vec![Word::literal(&clause.variant)];
        for operand in &clause.operands {
            words.push(match operand {
                DeclOperand::Flag(word) | DeclOperand::Dynamic(word) => self.word(word),
                DeclOperand::Name(reference) => self.read(self.source(reference.span), Mode::Whole),
                DeclOperand::Assignment(assignment) => {
                    let Binding { name, append, mut value } = self.binding(assignment);
                    let head = format!("{name}{}=", if append { "+" } else { "" });
                    value.written.value.insert_str(0, &head);
                    value.written.source = self.source(assignment.span).to_owned();
                    value.parts.insert(0, Part::Text { text: head, quoted: true });
                    value
                }
            });
        }
        self.simple(&clause.assignments, words)
    }

    /// Flattens `a && b || c` and `a | b | c`, which shuck nests to the left.
    fn chain(&mut self, last: &ast::BinaryCommand) -> Node {
        let is_pipe = |link: &ast::BinaryCommand| matches!(link.op, BinaryOp::Pipe | BinaryOp::PipeAll);
        let mut members = vec![&*last.right];
        let mut first = &*last.left;
        while let ast::Command::Binary(link) = &first.command
            && is_pipe(link) == is_pipe(last)
            && first.redirects.is_empty()
        {
            members.push(&link.right);
            first = &link.left;
        }
        members.push(first);
        let nodes = members.into_iter().rev().map(|member| self.statement(member)).collect();
        if is_pipe(last) { Node::Pipeline(nodes) } else { Node::List(nodes) }
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Node {
        match compound {
            CompoundCommand::If(c) => {
                let others = c.elif_branches.iter().flat_map(|(condition, branch)| [condition, branch]);
                self.lists([&c.condition, &c.then_branch].into_iter().chain(others).chain(&c.else_branch))
            }
            CompoundCommand::For(c) => {
                let variable = c.targets.first().and_then(|target| target.name.as_deref());
                self.repeat(variable.unwrap_or_default(), c.words.as_deref().unwrap_or_default(), &c.body)
            }
            CompoundCommand::Foreach(c) => self.repeat(&c.variable, &c.words, &c.body),
            CompoundCommand::Select(c) => self.repeat(&c.variable, &c.words, &c.body),
            CompoundCommand::Repeat(c) => self.repeat("", std::slice::from_ref(&c.count), &c.body),
            CompoundCommand::ArithmeticFor(c) => {
                let head = self.expression(c.left_paren_span.merge(c.right_paren_span), Mode::Operand);
                Node::List(vec![head, self.list(&c.body)])
            }
            CompoundCommand::While(c) => self.lists([&c.condition, &c.body]),
            CompoundCommand::Until(c) => self.lists([&c.condition, &c.body]),
            CompoundCommand::Case(c) => {
                let mut nodes = vec![Node::Value(vec![self.word(&c.word)])];
                for case in &c.cases {
                    nodes.extend(
                        case.patterns.iter().map(|pattern| self.expression(pattern.span, Mode::Whole)),
                    );
                    nodes.push(self.list(&case.body));
                }
                Node::List(nodes)
            }
            CompoundCommand::Subshell(body) => Node::Isolated(Box::new(self.list(body))),
            CompoundCommand::BraceGroup(body) => self.list(body),
            // An outline shows `[[ … ]]` as arithmetic too.
            CompoundCommand::Arithmetic(c) if self.source(c.span).starts_with("[[") => {
                self.expression(c.span, Mode::Whole)
            }
            CompoundCommand::Arithmetic(c) => self.expression(c.span, Mode::Operand),
            CompoundCommand::Conditional(c) => self.expression(c.span, Mode::Whole),
            CompoundCommand::Time(c) => {
                c.command.as_ref().map_or_else(Node::empty, |body| self.statement(body))
            }
            CompoundCommand::Coproc(c) => {
                let name = c.name_span.map_or_else(Node::empty, |name| self.expression(name, Mode::Whole));
                Node::List(vec![name, self.statement(&c.body)])
            }
            CompoundCommand::Always(c) => self.lists([&c.body, &c.always_body]),
        }
    }

    fn repeat(&mut self, variable: &str, values: &[ast::Word], body: &StmtSeq) -> Node {
        Node::Loop {
            variable: variable.to_owned(),
            values: self.words(values),
            body: Box::new(self.list(body)),
        }
    }

    fn expression(&mut self, span: Span, mode: Mode) -> Node {
        Node::Value(vec![self.read(self.source(span), mode)])
    }

    fn binding(&mut self, assignment: &ast::Assignment) -> Binding {
        let span = match &assignment.value {
            AssignmentValue::Scalar(word) => word.span,
            AssignmentValue::Compound(array) => array.span,
        };
        let array =
            self.outline.arrays.get(&span.start.offset()).filter(|array| array.end == span.end.offset());
        let mut value = match array {
            Some(array) => Word { parts: self.items(array), ..Word::literal(self.source(span)) },
            None => self.read(self.source(span), Mode::Whole),
        };
        if let Some(subscript) = &assignment.target.subscript {
            value.parts.push(Part::Opaque(self.read(self.source(subscript.span()), Mode::Subscript).parts));
        }
        Binding { name: assignment.target.name.to_string(), append: assignment.append, value }
    }

    fn items(&mut self, array: &scan::Array) -> Vec<Part> {
        let mut parts = Vec::new();
        for item in &array.items {
            let [subscript, value] =
                item.clone().map(|range| self.outline.text.get(range).unwrap_or_default());
            if !parts.is_empty() {
                parts.push(Part::Text { text: ITEM.into(), quoted: true });
            }
            parts.extend(self.read(value, Mode::Whole).parts);
            if subscript.contains(['(', '`']) {
                parts.push(Part::Opaque(self.read(subscript, Mode::Subscript).parts));
            }
            // bash expands it twice, so `a=([\$(b)]=c)` runs `b`.
            if subscript.contains("\\$") || subscript.contains("\\`") {
                parts.push(Part::Opaque(self.read(&subscript.replace('\\', ""), Mode::Subscript).parts));
            }
        }
        parts
    }

    fn redirection(&mut self, redirect: &ast::Redirect) -> Option<Redirection> {
        // An outline has no here-document.
        let RedirectTarget::Word(word) = &redirect.target else { return None };
        let (mut target, body) = (self.word(word), self.document(word.span.start.offset()));
        let spelling = self.source(redirect.span);
        let duplicates = matches!(redirect.kind, RedirectKind::DupInput | RedirectKind::DupOutput);
        if duplicates && spelling.starts_with("&>") {
            // The second half of shuck's rendering of `&>>`.
            return None;
        }
        if duplicates
            && let Some((_, after)) = spelling.split_once('&')
            && target.parts.is_empty()
        {
            target = Word::literal(after.trim());
        }
        let is_descriptor = target.written.value.chars().all(|c| c.is_ascii_digit() || c == '-')
            || target.written.source.starts_with('$') && !target.written.source.contains('/');
        let (fd, op) = match redirect.kind {
            RedirectKind::Output | RedirectKind::Clobber => (1, RedirectOp::Write),
            RedirectKind::Append => (if spelling.starts_with('&') { -1 } else { 1 }, RedirectOp::Append),
            RedirectKind::OutputBoth => (-1, RedirectOp::Write),
            // An outline shows `<<` and `<<<` as `<`.
            RedirectKind::Input
                if self
                    .outline
                    .text
                    .get(..word.span.start.offset())
                    .is_some_and(|before| before.trim_end().ends_with("<<<")) =>
            {
                (0, RedirectOp::HereDoc)
            }
            RedirectKind::Input => (0, RedirectOp::Read),
            RedirectKind::ReadWrite => (0, RedirectOp::ReadWrite),
            RedirectKind::HereDoc | RedirectKind::HereDocStrip | RedirectKind::HereString => {
                (0, RedirectOp::HereDoc)
            }
            RedirectKind::DupOutput if !is_descriptor => (-1, RedirectOp::Write),
            RedirectKind::DupOutput => (1, RedirectOp::Duplicate),
            RedirectKind::DupInput => (0, RedirectOp::Duplicate),
        };
        let op = if duplicates && target.written.value == "-" { RedirectOp::Close } else { op };
        let numbered = redirect.fd.filter(|_| spelling.starts_with(|c: char| c.is_ascii_digit()));
        Some(Redirection { fd: numbered.map_or(fd, i64::from), op, target, body })
    }

    /// The body of the here-document whose delimiter is at this offset.
    fn document(&mut self, at: usize) -> Option<Vec<Part>> {
        let scan::Document { body, expands } = self.outline.documents.get(&at)?;
        Some(match expands {
            true => self.read(body, Mode::Document).parts,
            false => vec![Part::Text { text: body.clone(), quoted: true }],
        })
    }

    fn words(&mut self, words: &[ast::Word]) -> Vec<Word> {
        words.iter().map(|word| self.word(word)).collect()
    }

    fn word(&mut self, word: &ast::Word) -> Word {
        self.read(self.source(word.span), Mode::Whole)
    }

    fn read(&mut self, text: &str, mode: Mode) -> Word {
        let (word, fault) = words::read(text, mode, self.depth);
        self.fault = worse(self.fault.take(), fault);
        word
    }
}
