//! Goes through a script as a shell would, but takes every branch and runs nothing.

mod builtins;
mod call;
mod expand;
mod flow;
mod inline;
mod launch;
mod line_ends;
mod redirect;
mod touch;
mod variables;

use std::collections::HashMap;
use std::rc::Rc;

use flow::{Flow, Joined, Value};
use variables::Variables;

use crate::model::drop_repeats;
use crate::paths::Paths;
use crate::programs::Traits;
use crate::syntax::{self, Fault, ITEM, Node, Word};
use crate::{
    Analysis, Assignment, Command, Dialect, Effects, MAX_BYTES, MAX_COMMANDS, MAX_NESTING, Redirect, Wrapper,
};

/// Text that may be parsed, expanded or copied: this much for any line, and this much for each of its bytes.
const WORK: (usize, usize) = (4 << 20, 96);
/// How many commands all the loops of a line may repeat for their second and later values.
const MAX_REPEATED: usize = 10_000;

/// What a command inherits from the launchers, groups and substitutions around it.
#[derive(Clone, Default)]
struct Scope {
    dialect: Dialect,
    wrappers: Vec<Wrapper>,
    assignments: Vec<Assignment>,
    redirects: Vec<Redirect>,
    /// The effects of `redirects`.
    effects: Effects,
    traits: Traits,
    pipeline: i64,
    parent: i64,
    /// Whether the script is only part of what will run, so that it need not be valid by itself.
    partial: bool,
    /// The size of the lists above, which every command copies.
    bytes: usize,
}

pub(crate) struct Walker<'a> {
    paths: &'a Paths,
    /// Empty when it is not known.
    cwd: String,
    previous_folders: Vec<String>,
    variables: Variables,
    functions: HashMap<String, Rc<Node>>,
    /// The functions being walked, and whether each has called itself.
    calling: Vec<(String, bool)>,
    /// What the line itself has put into files.
    files: HashMap<String, Flow>,
    commands: Vec<Command>,
    statements: i64,
    pipelines: i64,
    max_nesting: usize,
    nesting: usize,
    work_left: usize,
    repeated: usize,
    complete: bool,
    too_deep: bool,
    problem: Option<String>,
}

impl<'a> Walker<'a> {
    pub fn new(paths: &'a Paths, cwd: &str, max_nesting: usize) -> Self {
        Self {
            paths,
            cwd: cwd.to_owned(),
            previous_folders: Vec::new(),
            variables: Variables::default(),
            functions: HashMap::new(),
            calling: Vec::new(),
            files: HashMap::new(),
            commands: Vec::new(),
            statements: 0,
            pipelines: 0,
            max_nesting,
            nesting: 0,
            work_left: 0,
            repeated: 0,
            complete: true,
            too_deep: false,
            problem: None,
        }
    }

    /// The analysis, and whether the line is nested more deeply than this walker may go.
    pub fn run(mut self, line: &str, dialect: Dialect) -> (Analysis, bool) {
        self.work_left = WORK.0 + WORK.1 * line.len().min(MAX_BYTES);
        let scope = Scope { dialect, ..Scope::default() };
        let line = line.strip_prefix('\u{feff}').unwrap_or(line);
        let pieces = if line.len() > MAX_BYTES {
            self.fail(format!("the command is longer than {} MiB", MAX_BYTES >> 20));
            let head = line.get(..line.floor_char_boundary(MAX_BYTES / 2));
            [head, line.get(line.ceil_char_boundary(line.len() - MAX_BYTES / 2)..)]
        } else {
            [Some(line), None]
        };
        for piece in pieces.into_iter().flatten() {
            // A shell drops NUL bytes.
            self.with_any_line_ends(&piece.replace(ITEM, ""), &scope);
        }
        let effects = Effects { complete: self.complete, ..Effects::default() };
        (Analysis { commands: self.commands, effects, problem: self.problem }, self.too_deep)
    }

    fn fail(&mut self, why: String) {
        self.problem.get_or_insert(why);
    }

    fn fail_too_deep(&mut self) {
        self.too_deep = true;
        self.fail(format!("the command is nested more than {} levels deep", self.max_nesting));
        if self.max_nesting < MAX_NESTING {
            // The line is walked again on a larger stack.
            self.work_left = 0;
        }
    }

    /// False once the line has cost too much, which keeps time and memory linear in its length.
    fn spend(&mut self, bytes: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(bytes);
        if self.commands.len() >= MAX_COMMANDS {
            self.fail(format!("the line has more than {MAX_COMMANDS} commands"));
            self.work_left = 0;
        } else if self.work_left == 0 && self.problem.is_none() {
            self.fail("the command expands to too much text".to_owned());
        }
        self.work_left > 0
    }

    fn deeper(&mut self, walk: impl FnOnce(&mut Self) -> Flow) -> Flow {
        if self.nesting > self.max_nesting {
            self.fail_too_deep();
            return Flow::default();
        }
        self.nesting += 1;
        let output = walk(self);
        self.nesting -= 1;
        output
    }

    /// Walks something that runs in a process of its own.
    fn isolated(&mut self, walk: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let (mark, cwd) = (self.variables.mark(), self.cwd.clone());
        self.spend(cwd.len());
        let output = walk(self);
        self.variables.restore(mark);
        self.cwd = cwd;
        output
    }

    fn script(&mut self, text: &str, scope: &Scope, stdin: &Flow) -> Flow {
        if text.is_empty() || !self.spend(4 * text.len() + 64) {
            return Flow::of_text("");
        }
        self.deeper(|walker| {
            // Past the limit, each level would only find the same fault again, at great cost.
            let depth = if walker.too_deep { 2 } else { walker.max_nesting };
            let (tree, fault) = syntax::parse(text, scope.dialect, depth);
            match fault {
                Some(Fault::TooDeep) => walker.fail_too_deep(),
                Some(Fault::Syntax(_)) if scope.partial => walker.complete = false,
                Some(Fault::Syntax(why)) => {
                    let why = hookward_events::text::first_chars(&why, 120);
                    walker.fail(format!("the command is not valid {} syntax: {why}", scope.dialect));
                }
                None => {}
            }
            walker.node(&tree, scope, stdin)
        })
    }

    fn node(&mut self, node: &Node, scope: &Scope, stdin: &Flow) -> Flow {
        if !self.spend(8) {
            return Flow::default();
        }
        match node {
            Node::Simple(simple) => self.simple(simple, scope, stdin),
            Node::List(nodes) => match nodes.as_slice() {
                [only] => self.node(only, scope, stdin),
                _ => {
                    let mut output = Joined::default();
                    nodes.iter().for_each(|node| output.push(&self.node(node, scope, stdin)));
                    output.finish(scope.dialect)
                }
            },
            Node::Pipeline(stages) => self.pipeline(stages, scope, stdin),
            Node::Isolated(body) => self.isolated(|walker| walker.node(body, scope, stdin)),
            Node::Redirected(body, redirections) => self.redirected(body, redirections, scope, stdin),
            Node::Loop { variable, values, body } => self.repeat(variable, values, body, scope, stdin),
            Node::Function { name, body } => {
                self.functions.insert(name.clone(), body.clone());
                Flow::of_text("")
            }
            Node::Value(words) => self.expression(words, scope, stdin),
            Node::Capture { name, append, source, body } => {
                let value = Value::of_output(self.node(body, scope, stdin));
                self.assign(name, *append, value, scope.dialect);
                if let Some(name) =
                    name.split_once(':').filter(|(drive, _)| drive.eq_ignore_ascii_case("env"))
                {
                    let mut command = self.blank_command(scope);
                    let (name, value) = (name.1.to_owned(), source.clone());
                    command.assignments.push(Assignment { name, value, append: *append });
                    self.commands.push(command);
                }
                Flow::of_text("")
            }
        }
    }

    fn blank_command(&mut self, scope: &Scope) -> Command {
        self.statements += 1;
        self.inherit(scope, self.statements)
    }

    fn inherit(&mut self, scope: &Scope, statement_id: i64) -> Command {
        self.spend(scope.bytes + 128);
        Command {
            statement_id,
            pipeline_id: scope.pipeline,
            parent_statement_id: scope.parent,
            dialect: scope.dialect,
            wrappers: scope.wrappers.clone(),
            assignments: scope.assignments.clone(),
            redirects: scope.redirects.clone(),
            effects: scope.effects.clone(),
            ..Command::default()
        }
    }

    fn pipeline(&mut self, stages: &[Node], scope: &Scope, stdin: &Flow) -> Flow {
        self.spend(scope.bytes);
        let mut scope = scope.clone();
        self.pipelines += 1;
        scope.pipeline = self.pipelines;
        let mut data = stdin.clone();
        for (index, stage) in stages.iter().enumerate() {
            if scope.dialect == Dialect::Powershell && index > 0 {
                self.spend(data.text.as_deref().map_or(0, str::len));
                self.variables.set("_", Value::of_output(data.clone()));
            }
            data = match scope.dialect {
                Dialect::Posix => self.isolated(|walker| walker.node(stage, &scope, &data)),
                _ => self.node(stage, &scope, &data),
            };
        }
        data
    }

    /// Lists a loop's commands once, with the effects of all its values.
    fn repeat(&mut self, variable: &str, words: &[Word], body: &Node, scope: &Scope, stdin: &Flow) -> Flow {
        let mut values = Vec::new();
        for word in words {
            for value in self.expand(word, scope, 0, stdin).0 {
                let items = value.text.split([ITEM, '\n']).filter(|item| !item.is_empty());
                values.extend(items.map(|item| value.with_text(item)));
            }
        }
        let mut values = values.into_iter();
        let first = self.commands.len();
        self.variables.set(variable, values.next().unwrap_or_else(|| Value::of_output(Flow::default())));
        let mut output = Joined::default();
        output.push(&self.node(body, scope, stdin));
        let listed = self.commands.len() - first;
        for value in values {
            self.repeated += listed.max(1);
            // Repeats must leave the rest of the line enough work to be analysed.
            if self.repeated > MAX_REPEATED || self.work_left < WORK.0 / 4 {
                self.complete = false;
                break;
            }
            self.variables.set(variable, value);
            let again = self.commands.len();
            output.push(&self.node(body, scope, stdin));
            for (offset, command) in self.commands.split_off(again).into_iter().enumerate() {
                match self.commands.get_mut(first + offset).filter(|_| offset < listed) {
                    Some(same) if is_same_call(same, &command) => absorb(same, command),
                    _ => self.commands.push(command),
                }
            }
        }
        for command in self.commands.iter_mut().skip(first).take(listed) {
            command.effects.drop_repeats();
            [&mut command.operands, &mut command.options].into_iter().for_each(drop_repeats);
        }
        output.finish(scope.dialect)
    }
}

fn is_same_call(a: &Command, b: &Command) -> bool {
    (&a.name, &a.argv, &a.subcommand, &a.flags, &a.traits, &a.runs, &a.code)
        == (&b.name, &b.argv, &b.subcommand, &b.flags, &b.traits, &b.runs, &b.code)
}

fn absorb(listed: &mut Command, repeat: Command) {
    listed.effects.add(&repeat.effects);
    listed.operands.extend(repeat.operands);
    listed.options.extend(repeat.options);
}
