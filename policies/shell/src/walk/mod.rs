//! Goes through a script as a shell would, but takes every branch and runs nothing.

mod braces;
mod budget;
mod builtins;
mod call;
mod cases;
mod converters;
mod expand;
mod flow;
mod guess;
mod inherited;
mod inline;
mod launch;
mod line;
mod links;
mod listings;
mod lists;
mod loops;
mod marks;
mod missing_folder;
mod names;
mod neighbours;
mod redirect;
mod roles;
mod scripts;
mod searches;
mod sensitive;
mod start;
mod steps;
mod touch;
mod variables;
mod wipes;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use budget::{SMALL_BYTES, WalkBudget};
use flow::{Flow, Joined, Value};
use marks::Marks;
use missing_folder::FirstFolder;
use scripts::{ScriptOrigin, Scripts};
use variables::Variables;
use wipes::Unset;

use crate::git::GitState;
use crate::machine::Lookups;
use crate::paths::Paths;
use crate::programs::Traits;
use crate::resolve::Resolver;
use crate::syntax::{self, Body, Grammar, Node, ParseLimits, Simple, SyntaxError, allowance};
use crate::text::Text;
use crate::{Assignment, Command, Dialect, Effects, MAX_NESTING, Machine, Redirect, Wrapper};

const TOO_MUCH_TEXT: &str = "the command expands to too much text";

/// What a command inherits from the launchers, groups and substitutions around it.
#[derive(Clone, Default)]
struct Scope {
    grammar: Grammar,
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
    /// Whether an unknown launcher's words have already been searched for programs.
    guessed: bool,
    /// The size of the lists above, which every command copies.
    bytes: usize,
}

impl Scope {
    fn dialect(&self) -> Dialect {
        self.grammar.dialect()
    }
}

#[derive(Clone)]
struct Function {
    body: Body,
    /// The script that defined it, unless the line itself did.
    origin: Option<Rc<ScriptOrigin>>,
}

pub(crate) struct WalkOutcome<T> {
    pub result: T,
    /// Whether the line is nested more deeply than the walker might go.
    pub is_too_deep: bool,
}

pub(crate) struct Walker<'a> {
    paths: &'a Paths,
    /// Empty when it is not known.
    cwd: String,
    previous_folders: Vec<String>,
    first_folder: FirstFolder,
    variables: Variables,
    functions: HashMap<String, Function>,
    /// The functions being walked, and whether each has called itself.
    calling: Vec<(String, bool)>,
    /// What the line itself has put into files.
    files: HashMap<String, Flow>,
    /// Those of them that it has emptied first.
    overwritten: HashSet<String>,
    resolver: Resolver<'a>,
    scripts: Scripts,
    git: GitState,
    unset: Unset,
    /// Whether the commands being walked run on another machine, of which nothing can be looked up.
    is_remote: bool,
    /// Whether the line has told its shell to match dot files with wildcards.
    matches_dot_files: bool,
    commands: Vec<Command>,
    statements: i64,
    pipelines: i64,
    max_nesting: usize,
    nesting: usize,
    allowance: ParseLimits,
    budget: WalkBudget,
    complete: bool,
    too_deep: bool,
    /// Whether the walk is within a row of launchers that it had to skip.
    skipping_launchers: bool,
    syntax_error: Option<String>,
    past_limit: Option<String>,
    /// Only when the walk is for masking.
    marks: Option<Marks>,
}

impl<'a> Walker<'a> {
    pub fn new(paths: &'a Paths, machine: Option<&'a Machine>, cwd: &str, max_nesting: usize) -> Self {
        Self {
            paths,
            cwd: cwd.to_owned(),
            previous_folders: Vec::new(),
            first_folder: FirstFolder::default(),
            variables: Variables::default(),
            functions: HashMap::new(),
            calling: Vec::new(),
            files: HashMap::new(),
            overwritten: HashSet::new(),
            resolver: Resolver::new(paths, machine),
            scripts: Scripts::default(),
            git: GitState::default(),
            unset: Unset::default(),
            is_remote: false,
            matches_dot_files: false,
            commands: Vec::new(),
            statements: 0,
            pipelines: 0,
            max_nesting,
            nesting: 0,
            allowance: ParseLimits::default(),
            budget: WalkBudget::default(),
            complete: true,
            too_deep: false,
            skipping_launchers: false,
            syntax_error: None,
            past_limit: None,
            marks: None,
        }
    }

    fn lookups(&self) -> &Lookups<'a> {
        &self.resolver.lookups
    }

    /// Notes that the line is past a limit. The walk goes on with the rest of it.
    fn fail(&mut self, why: impl Into<String>) {
        self.past_limit.get_or_insert_with(|| why.into());
    }

    fn fail_too_deep(&mut self) {
        self.too_deep = true;
        self.fail(format!("the command is nested more than {} levels deep", self.max_nesting));
        if self.max_nesting < MAX_NESTING {
            // The line is walked again on a larger stack.
            self.budget.spend(usize::MAX);
        }
    }

    fn limit_problem(&mut self) -> Option<String> {
        if self.allowance.is_exceeded() {
            let commands = allowance::WORDS / (allowance::COMMAND + 1);
            self.fail(format!("the line runs more than {commands} commands or {} words", allowance::WORDS));
        }
        if self.budget.is_spent() {
            self.fail(TOO_MUCH_TEXT);
        }
        self.past_limit.take()
    }

    /// Whether there is room for this much new text. If not, the caller does without, and the line has a problem.
    fn afford(&mut self, bytes: usize) -> bool {
        let is_affordable = self.budget.afford(bytes);
        if !is_affordable {
            self.fail(TOO_MUCH_TEXT);
        }
        is_affordable
    }

    /// Whether `body` is to be walked once more, for these words.
    fn admits_repeat<'w>(&mut self, body: &Body, words: impl Iterator<Item = &'w str>) -> bool {
        self.ration_if_low();
        self.allowance.admits_repeat(words.flat_map(str::bytes), body.words)
    }

    /// Whether a command is to be walked. The parser has counted it, so only the budget can speak against it.
    fn admits_command(&mut self, simple: &Simple) -> bool {
        if !self.scripts.admits_command() {
            self.complete = false;
            return false;
        }
        let values = simple.bindings.iter().map(|binding| &binding.value);
        let targets = simple.redirections.iter().map(|redirection| &redirection.target);
        let words = values.chain(&simple.words).chain(targets);
        !self.ration_if_low()
            || self.allowance.admits_repeat(words.flat_map(|word| word.written.source.bytes()), 0)
    }

    /// Once the budget is low, what is left of it goes to commands of a new shape.
    fn ration_if_low(&mut self) -> bool {
        let is_low = self.budget.is_low();
        if is_low {
            self.allowance.spend(allowance::WORDS.saturating_sub(self.allowance.used()));
        }
        is_low
    }

    /// A copy of `scope`, which is without its lists if they are too long to be copied once more.
    fn copy(&mut self, scope: &Scope) -> Scope {
        if self.afford(scope.bytes) {
            return scope.clone();
        }
        let Scope { grammar, traits, pipeline, parent, partial, guessed, .. } = *scope;
        Scope { grammar, traits, pipeline, parent, partial, guessed, ..Scope::default() }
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
        let mark = self.variables.mark();
        let cwd = self.cwd.clone();
        let output = walk(self);
        self.variables.restore(mark);
        self.cwd = cwd;
        output
    }

    fn script(&mut self, text: &Text, scope: &Scope, stdin: &Flow) -> Flow {
        if text.is_empty() {
            return Flow::empty();
        }
        // Within text that is nested too deeply, each level would only find the same fault again, at great cost.
        let is_hopeless = self.too_deep && self.nesting > 3 && text.len() > SMALL_BYTES;
        if is_hopeless || self.nesting > 0 && !(self.allowance.admits_nested(text) && self.afford(text.len()))
        {
            return Flow::default();
        }
        self.deeper(|walker| {
            let depth = if walker.too_deep { 2 } else { walker.max_nesting };
            let (tree, fault) = syntax::parse(text, scope.grammar, depth, &mut walker.allowance);
            match fault {
                Some(SyntaxError::TooDeep) => walker.fail_too_deep(),
                Some(SyntaxError::Syntax(_)) if scope.partial => walker.complete = false,
                Some(SyntaxError::Syntax(why)) if walker.syntax_error.is_none() => {
                    let shell = scope.grammar.name();
                    walker.syntax_error = Some(format!("the command is not valid {shell} syntax: {why}"));
                }
                _ => {}
            }
            walker.node(&tree, scope, stdin)
        })
    }

    fn node(&mut self, node: &Node, scope: &Scope, stdin: &Flow) -> Flow {
        if self.budget.is_spent() {
            return Flow::default();
        }
        match node {
            Node::Simple(simple) if !self.admits_command(simple) => Flow::default(),
            Node::Simple(simple) if self.is_unchecked_start(simple) => {
                self.unchecked_start(simple, scope, stdin)
            }
            Node::Simple(simple) => self.simple(simple, scope, stdin),
            Node::List(nodes) => {
                let mut output = Joined::default();
                for node in nodes {
                    let next = self.node(node, scope, stdin);
                    self.join(&mut output, next);
                }
                output.finish(scope.dialect())
            }
            Node::Pipeline(stages) => self.pipeline(stages, scope, stdin),
            Node::Isolated(body) => self.isolated(|walker| walker.node(body, scope, stdin)),
            Node::Redirected(body, redirections) => self.redirected(body, redirections, scope, stdin),
            Node::Loop { variable, values, body } => self.repeat(variable, values, body, scope, stdin),
            Node::Case { subject, branches } => self.case(subject, branches, scope, stdin),
            Node::Function { name, body } => {
                let origin = self.scripts.current().cloned();
                self.functions.insert(name.clone(), Function { body: body.clone(), origin });
                self.mark_function(body, scope);
                Flow::empty()
            }
            Node::Value(words) => self
                .testing(scope.dialect() == Dialect::Posix, |walker| walker.expression(words, scope, stdin)),
            Node::Capture { name, label, append, source, body } => {
                // A condition is captured under no name.
                let output = self.testing(label.is_empty(), |walker| walker.node(body, scope, stdin));
                let value = self.value_of(output);
                self.mark_named(label, &value);
                self.assign(name, *append, value, scope.dialect());
                if let Some((drive, name)) = name.split_once(':')
                    && drive.eq_ignore_ascii_case("env")
                {
                    let mut command = self.blank_command(scope);
                    let assignment =
                        Assignment { name: name.to_owned(), value: source.clone(), append: *append };
                    command.assignments.push(assignment);
                    self.commands.push(command);
                }
                Flow::empty()
            }
        }
    }

    /// Adds one command's output to that of the commands before it.
    fn join(&mut self, output: &mut Joined, mut next: Flow) {
        if !self.afford(next.literal().map_or(0, str::len)) {
            next.text = None;
        }
        output.push(&next);
    }

    /// Output as a word or a variable's value.
    fn value_of(&mut self, mut output: Flow) -> Value {
        if !self.afford(output.literal().map_or(0, str::len)) {
            output.text = None;
        }
        Value::of_output(output)
    }

    fn blank_command(&mut self, scope: &Scope) -> Command {
        self.statements += 1;
        self.budget.spend(size_of::<Command>());
        self.inherit(scope, self.statements)
    }

    fn inherit(&mut self, scope: &Scope, statement_id: i64) -> Command {
        let Scope { wrappers, assignments, redirects, effects, .. } = self.copy(scope);
        Command {
            statement_id,
            pipeline_id: scope.pipeline,
            parent_statement_id: scope.parent,
            dialect: scope.dialect(),
            wrappers,
            assignments,
            redirects,
            effects,
            ..Command::default()
        }
    }

    fn pipeline(&mut self, stages: &[Node], scope: &Scope, stdin: &Flow) -> Flow {
        let mut scope = self.copy(scope);
        self.pipelines += 1;
        scope.pipeline = self.pipelines;
        let mut data = stdin.clone();
        for (index, stage) in stages.iter().enumerate() {
            if scope.grammar == Grammar::Powershell && index > 0 {
                let current = self.value_of(data.clone());
                self.variables.set("_", current);
            }
            data = match scope.grammar {
                Grammar::Posix => self.isolated(|walker| walker.node(stage, &scope, &data)),
                _ => self.node(stage, &scope, &data),
            };
        }
        data
    }
}
