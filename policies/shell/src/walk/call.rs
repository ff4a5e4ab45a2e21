//! One simple command: its words are expanded, read as its program reads them, and listed.

use super::budget::{SMALL_BYTES, weight, words_weight};
use super::flow::{Flow, REMEMBERED, Value};
use super::names::{identify, name_of};
use super::touch::Touch;
use super::{Function, Scope, Walker};
use crate::git::GitCall;
use crate::machine::Lookups;
use crate::programs::{Invocation, Trait, Use};
use crate::recipes::RecipeStep;
use crate::syntax::{ITEM, Simple, declares, split_binding};
use crate::text::Text;
use crate::{Argument, Assignment, Command, Dialect};

/// A program and its words, as written and as expanded.
pub(super) struct ExpandedCommand<'c> {
    pub arguments: &'c [Argument],
    pub values: &'c [Value],
    pub statement: i64,
    pub scope: &'c Scope,
    pub stdin: &'c Flow,
}

impl ExpandedCommand<'_> {
    /// The word, or the end of one, that has a role.
    pub fn text_of(&self, one: Use) -> Text {
        self.values.get(one.index).map(|value| value.text.slice(one.text)).unwrap_or_default()
    }
}

impl Walker<'_> {
    pub(super) fn simple(&mut self, simple: &Simple, scope: &Scope, stdin: &Flow) -> Flow {
        self.statements += 1;
        let statement = self.statements;
        // A command is listed before those in its substitutions.
        let slot = self.commands.len();
        self.commands.push(Command::default());

        let mut bound = Vec::new();
        for binding in &simple.bindings {
            let value = self.expand_whole(&binding.value.parts, scope, statement, stdin).0;
            self.mark_named(&binding.name, &value);
            match simple.words.is_empty() || scope.dialect() == Dialect::Cmd {
                true => self.assign(&binding.name, binding.append, value, scope.dialect()),
                false => bound.push((binding, value)),
            }
        }
        let is_test = simple.words.first().is_some_and(|first| scope.is_test(&first.written.value));
        let (arguments, values) =
            self.testing(is_test, |walker| walker.words(simple, scope, statement, stdin));
        let mut plumbing = self.plumb(&simple.redirections, scope, statement, stdin);
        for binding in &simple.bindings {
            let value = binding.value.written.value.clone();
            plumbing.scope.bytes += binding.name.len() + value.len() + 64;
            plumbing.scope.assignments.push(Assignment {
                name: binding.name.clone(),
                value,
                append: binding.append,
            });
        }
        let mark = (!bound.is_empty()).then(|| self.variables.mark());
        for (binding, value) in bound {
            self.assign(&binding.name, binding.append, value, scope.dialect());
        }
        let call = ExpandedCommand {
            arguments: &arguments,
            values: &values,
            statement,
            scope: &plumbing.scope,
            stdin: &plumbing.stdin,
        };
        let first = values.first().map_or("", Value::as_str);
        let function = self.function(first, scope.dialect());
        let output = self.call(&call, slot, function);
        if let Some(mark) = mark
            && first != "read"
        {
            self.variables.restore(mark);
        }
        self.drain(&plumbing, output, slot)
    }

    /// A command's words as they were written, and as the program would receive them.
    fn words(
        &mut self,
        simple: &Simple,
        scope: &Scope,
        statement: i64,
        stdin: &Flow,
    ) -> (Vec<Argument>, Vec<Value>) {
        let is_declaration = simple.words.first().is_some_and(|word| declares(&word.written.value));
        let mut arguments = Vec::with_capacity(simple.words.len());
        let mut values = Vec::with_capacity(simple.words.len());
        let mut made = 0;
        for (index, word) in simple.words.iter().enumerate() {
            let (mut expanded, subcommands) =
                match is_declaration && split_binding(&word.written.value).is_some() {
                    true => {
                        let (value, subcommands) = self.expand_whole(&word.parts, scope, statement, stdin);
                        (vec![value], subcommands)
                    }
                    false => self.expand(word, scope, statement, stdin),
                };
            let growth = words_weight(&expanded).saturating_sub(word.written.source.len());
            if growth > SMALL_BYTES {
                match self.budget.allows(made + growth) {
                    true => made += growth,
                    false => {
                        self.fail(super::TOO_MUCH_TEXT);
                        expanded = vec![Value::unknown(&word.written.value)];
                    }
                }
            }
            values.extend(expanded.into_iter().map(|value| Value { word: Some(index), ..value }));
            arguments.push(Argument { subcommands, ..word.written.clone() });
        }
        (arguments, values)
    }

    /// The function that the line has defined under this name.
    fn function(&self, word: &str, dialect: Dialect) -> Option<(String, Function)> {
        if self.functions.is_empty() {
            return None;
        }
        let name = if dialect == Dialect::Posix { word.to_owned() } else { name_of(word) };
        let function = self.functions.get(&name)?.clone();
        Some((name, function))
    }

    /// Lists the call at `slot`, then whatever it starts.
    pub(super) fn call(
        &mut self,
        call: &ExpandedCommand,
        slot: usize,
        function: Option<(String, Function)>,
    ) -> Flow {
        let scope = call.scope;
        let mut command = self.inherit(scope, call.statement);
        command.argv = call.arguments.iter().map(|argument| argument.value.clone()).collect();
        command.arguments = call.arguments.to_vec();
        command.executable = command.argv.first().cloned().unwrap_or_default();
        let words: Vec<&str> = call.values.iter().map(Value::as_str).collect();
        let Some(&first) = words.first() else {
            self.fill(slot, command);
            // `$(<file)` stands for the file's content.
            return if scope.effects.reads.is_empty() { Flow::empty() } else { call.stdin.clone() };
        };
        command.name = name_of(first);
        let (program_name, program) = identify(&command.name, &words, scope.dialect());
        command.program = program_name;
        let invocation = Invocation::read(program, &words);

        // The folder is copied into each relative path, and those copies count against the budget.
        let knows_folder = self.afford(self.cwd.len() * invocation.uses.len() / 4);
        let mut touch = Touch::new(self, scope.dialect(), call.stdin);
        if !knows_folder {
            touch.folder.clear();
        }
        if !invocation.traits.has(Trait::Help) {
            touch.apply(&command.program, &invocation, call.values);
        }
        let Touch { effects, traits, content, written, folder, .. } = touch;
        command.effects.add(&effects);
        if self.paths.on_disk(&folder).is_some() {
            command.folder = self.paths.shown(folder.clone());
        }
        command.environment = self.variables.environment.clone();

        let mut received =
            if invocation.traits.has(Trait::Probes) { Flow::default() } else { call.stdin.clone() };
        for value in call.values {
            received.merge(&value.flow);
        }
        received.merge(&content);
        // Merging takes time for each name.
        self.budget.spend(received.files.len() + received.programs.len());
        let mut traits = invocation.traits.with(traits).with(scope.traits);
        // A full list may lack the very name that a rule looks for.
        if received.programs.is_full() || received.files.is_full() && traits.has(Trait::Sends) {
            self.fail(format!("more than {REMEMBERED} files or programs feed one command"));
        }
        if super::builtins::prints_environment(&command.program, &invocation, call) {
            traits.add(Trait::Environment);
        }
        command.fed_by = received.programs.iter().map(str::to_owned).collect();
        command.receives = received.kinds.names();
        command.traits = traits.names();
        command.preview = self.preview(&command.program, &invocation);

        let kinds = received.kinds.with(traits.kinds_of_output());
        let text = self.printed(&command.program, &invocation, call, &content, &folder);
        let mut output = Flow { kinds, text, ..received };
        output.programs.add(command.program.as_str().into());
        self.save(written, &output);
        self.mark_input(&invocation, call, &content);
        self.change_state(&mut command, &invocation, call);
        let mut started = self.start(&mut command, &invocation, call, &folder);
        if function
            .as_ref()
            .is_none_or(|(_, function)| function.origin.is_some() && self.scripts.current().is_none())
        {
            self.guess(&mut started, &invocation, call);
        }
        let mut steps = self.steps_of(&command, &invocation, call);
        if matches!(command.program.as_str(), "git" | "gh" | "glab") && !invocation.traits.has(Trait::Help) {
            steps.extend(self.follow_git(&mut command, &invocation, call, &folder, &mut output));
        }
        command.effects.complete &= self.lookups().take_complete();
        self.mark_words(&command.program, &invocation, call, &started);

        let shown = |word: &str| if word.contains(ITEM) { word.replace(ITEM, ",") } else { word.to_owned() };
        command.words = words.iter().copied().map(shown).collect();
        command.operands =
            invocation.operands.iter().flat_map(|word| word.split(ITEM)).map(str::to_owned).collect();
        command.subcommand = shown(invocation.subcommand);
        command.options = invocation.options.iter().map(|option| shown(option)).collect();
        command.flags = invocation.flags;
        command.effects.drop_repeats();
        self.fill(slot, command);

        let is_guessed = started.guessed;
        let held = self.budget.hold(call.values.len());
        let mut launched = self.launch(started, call, slot, &folder);
        self.budget.refund(held);
        if let (true, Some(guessed)) = (is_guessed, &mut launched) {
            // The program may not be a launcher at all, so the origins of its own output still count.
            guessed.merge(&output);
        }
        let found = self.run_steps(steps, call, slot);
        let called = function.map(|(name, function)| self.call_function(name, &function, call, slot));
        let mut output = called.or(launched).unwrap_or(output);
        output.merge(&found);
        output
    }

    /// Adds what a git command does to remotes and what it prints, and gives the text of its alias if it is one.
    fn follow_git(
        &mut self,
        command: &mut Command,
        invocation: &Invocation,
        call: &ExpandedCommand,
        folder: &str,
        output: &mut Flow,
    ) -> Option<RecipeStep> {
        // Masking needs none of this.
        if self.marks.is_some() {
            return None;
        }
        let words: Vec<&str> = call.values.iter().map(Value::as_str).collect();
        let lookups = Lookups::new(self.paths, if self.is_remote { None } else { self.lookups().machine() });
        let git_call = GitCall::new(command, &words, folder, &lookups);
        let (effects, alias) = self.git.follow(&git_call, invocation);
        if call.scope.parent != 0
            && let Some(text) = self.git.printed(&git_call)
        {
            output.text = Some(Text::from(text).into());
        }
        command.effects.add(&effects);
        command.effects.complete &= lookups.take_complete();
        alias
    }

    fn fill(&mut self, slot: usize, command: Command) {
        self.budget.settle(weight(&command));
        if let Some(place) = self.commands.get_mut(slot) {
            *place = command;
        }
    }

    fn call_function(
        &mut self,
        name: String,
        function: &Function,
        call: &ExpandedCommand,
        slot: usize,
    ) -> Flow {
        let body = &function.body;
        let mut output = Flow::default();
        let mut recursive = false;
        if let Some((_, calls_itself)) = self.calling.iter_mut().find(|(active, _)| *active == name) {
            *calls_itself = true;
            recursive = true;
        } else if self.admits_repeat(body, call.values.iter().map(Value::as_str)) {
            self.calling.push((name, false));
            let outer = self.parameters();
            self.set_parameters(call.values.get(1..).unwrap_or_default());
            let walk =
                |walker: &mut Self| walker.deeper(|walker| walker.node(&body.node, call.scope, call.stdin));
            output = match &function.origin {
                Some(origin) => self.within(origin.clone(), slot, walk),
                None => walk(self),
            };
            self.set_parameters(&outer);
            recursive = self.calling.pop().is_some_and(|(_, calls_itself)| calls_itself);
        }
        if let Some(command) = self.commands.get_mut(slot) {
            command.function_call = true;
            command.recursive = recursive;
        }
        output
    }
}
