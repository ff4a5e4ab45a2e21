//! POSIX shells, bash and zsh. shuck finds the statements and where each word lies; `words` reads the words.

mod salvage;
mod tangle;
mod words;

use std::ops::Range;
use std::panic::catch_unwind;
use std::rc::Rc;

use shuck_ast::{
    self as ast, AssignmentValue, BinaryOp, BuiltinCommand, CompoundCommand, DeclOperand, HeredocBodyPart,
    RedirectKind, RedirectTarget, Span, Stmt, StmtSeq, WordPart,
};
use shuck_parser::parser::{ParseResult, Parser};
use shuck_parser::{ShellDialect, ShellProfile};
pub(crate) use words::unescape;
use words::{Mode, Reader};

use super::{Binding, Fault, ITEM, Node, Part, Redirection, Simple, Word};
use crate::RedirectOp;

/// shuck refuses a chain of more than 1,000 operators.
const LINKS_PER_CHAIN: usize = 400;

pub(super) fn parse(text: &str, depth: usize) -> (Node, Option<Fault>) {
    let salvaged = |why: String| (salvage::commands(text, depth), Some(Fault::Syntax(why)));
    if tangle::is_tangled(text) {
        return salvaged(format!("more than {} expansions are open at once", tangle::MOST_OPEN));
    }
    // After a continued line in a word, shuck's offsets slip, and it panics if one falls inside a character.
    let ascii =
        || String::from_iter(text.bytes().map(|byte| if byte.is_ascii() { byte.into() } else { '.' }));
    catch_unwind(|| parse_as(text, text, depth))
        .or_else(|_| catch_unwind(|| parse_as(&ascii(), text, depth)))
        .unwrap_or_else(|_| salvaged("the parser failed".into()))
}

/// shuck is given `shown`, which has the same offsets as `text`. Words are read from `text`.
fn parse_as(shown: &str, text: &str, depth: usize) -> (Node, Option<Fault>) {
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
    let mut lowering = Lowering { text, depth, too_deep: says(&result, "too deep") };
    let node = match result.diagnostics.is_empty() {
        true => lowering.list(&result.file.body),
        false => lowering.with_salvage(&result),
    };
    let syntax = result
        .diagnostics
        .first()
        .map(|first| Fault::Syntax(format!("{} (line {})", first.message, first.span.start.line().max(1))));
    (node, lowering.too_deep.then_some(Fault::TooDeep).or(syntax))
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
    text: &'a str,
    depth: usize,
    too_deep: bool,
}

impl<'a> Lowering<'a> {
    fn source(&self, span: Span) -> &'a str {
        self.text.get(range(span)).unwrap_or_default()
    }

    /// The statements that parsed, and between them whatever can be made of those that did not.
    fn with_salvage(&mut self, result: &ParseResult) -> Node {
        let mut faults: Vec<usize> = result.diagnostics.iter().map(|d| d.span.start.offset()).collect();
        faults.sort_unstable();
        let (text, depth) = (self.text, self.depth);
        let salvaged = |gap: Range<usize>| {
            let next_fault = faults.get(faults.partition_point(|&at| at < gap.start));
            let at_fault = next_fault.is_none_or(|&at| at <= gap.end) || gap.start == 0;
            salvage::commands(text.get(gap).filter(|_| at_fault).unwrap_or_default(), depth)
        };
        let mut nodes = Vec::new();
        let mut done = 0;
        for statement in result.file.body.iter() {
            nodes.push(salvaged(done..statement.span.start.offset()));
            nodes.push(self.statement(statement));
            done = statement.span.end.offset();
        }
        nodes.push(salvaged(done..text.len()));
        Node::List(nodes)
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
                self.text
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
                // shuck takes the second `!` of `! ! cmd` for the program.
                let words = std::iter::once(&simple.name).chain(&simple.args);
                let words = words.map(|word| self.word(word)).filter(|word| !word.written.source.is_empty());
                let words = words.skip_while(|word| word.written.source == "!").collect();
                self.simple(&simple.assignments, words)
            }
            ast::Command::Builtin(builtin) => self.builtin(builtin),
            ast::Command::Decl(clause) => self.declaration(clause),
            ast::Command::Binary(binary) => self.chain(binary),
            ast::Command::Compound(compound) => self.compound(compound),
            ast::Command::Function(function) => {
                let body = Rc::new(self.statement(&function.body));
                let define = |name: &ast::Name| Node::Function { name: name.to_string(), body: body.clone() };
                Node::List(function.static_names().map(define).collect())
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
                DeclOperand::Name(reference) => self.read(reference.span, Mode::Whole, &[]),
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
                let head = self.expression(c.left_paren_span.merge(c.right_paren_span), Mode::Document);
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
            CompoundCommand::Arithmetic(c) => self.expression(c.span, Mode::Document),
            CompoundCommand::Conditional(c) => self.expression(c.span, Mode::Whole),
            CompoundCommand::Time(c) => {
                c.command.as_ref().map_or_else(Node::empty, |body| self.statement(body))
            }
            CompoundCommand::Coproc(c) => self.statement(&c.body),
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
        Node::Value(vec![self.read(span, mode, &[])])
    }

    fn binding(&mut self, assignment: &ast::Assignment) -> Binding {
        let mut value = match &assignment.value {
            AssignmentValue::Scalar(word) => self.word(word),
            AssignmentValue::Compound(array) => {
                let mut list = Word::literal(self.source(array.span));
                list.parts.clear();
                for element in &array.elements {
                    if !list.parts.is_empty() {
                        list.parts.push(Part::Text { text: ITEM.into(), quoted: true });
                    }
                    list.parts.extend(self.word(element.value()).parts);
                }
                list
            }
        };
        if let Some(subscript) = &assignment.target.subscript {
            value.parts.push(Part::Opaque(self.read(subscript.span(), Mode::Whole, &[]).parts));
        }
        Binding { name: assignment.target.name.to_string(), append: assignment.append, value }
    }

    fn redirection(&mut self, redirect: &ast::Redirect) -> Option<Redirection> {
        let (mut target, body) = match &redirect.target {
            RedirectTarget::Word(word) => (self.word(word), None),
            RedirectTarget::Heredoc(heredoc) => {
                (self.word(&heredoc.delimiter.raw), Some(self.document(heredoc)))
            }
        };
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

    fn document(&mut self, heredoc: &ast::Heredoc) -> Vec<Part> {
        if !heredoc.delimiter.expands_body {
            return vec![Part::Text { text: self.source(heredoc.body.span).to_owned(), quoted: true }];
        }
        let parts = heredoc.body.parts.iter();
        let scripts = parts.filter(|part| matches!(part.kind, HeredocBodyPart::CommandSubstitution { .. }));
        self.read(heredoc.body.span, Mode::Document, &scripts.map(|part| part.span).collect::<Vec<_>>()).parts
    }

    fn words(&mut self, words: &[ast::Word]) -> Vec<Word> {
        words.iter().map(|word| self.word(word)).collect()
    }

    fn word(&mut self, word: &ast::Word) -> Word {
        let parts = word.parts.iter().flat_map(|part| match &part.kind {
            WordPart::DoubleQuoted { parts, .. } => parts.as_slice(),
            _ => std::slice::from_ref(part),
        });
        let scripts = parts.filter(|part| {
            matches!(part.kind, WordPart::CommandSubstitution { .. } | WordPart::ProcessSubstitution { .. })
        });
        self.read(word.span, Mode::Whole, &scripts.map(|part| part.span).collect::<Vec<_>>())
    }

    fn read(&mut self, span: Span, mode: Mode, scripts: &[Span]) -> Word {
        let base = span.start.offset();
        let within = |script: &Span| {
            Some(script.start.offset().checked_sub(base)?..script.end.offset().checked_sub(base)?)
        };
        let scripts: Vec<_> = scripts.iter().filter_map(within).collect();
        let mut reader = Reader::new(self.source(span), &scripts, self.depth);
        let word = reader.word(mode);
        self.too_deep |= reader.too_deep;
        word
    }
}
