//! One simple command: its words are expanded, read as its program reads them, and listed.

use super::flow::{Flow, Value, remember};
use super::touch::Touch;
use super::{Scope, Walker};
use crate::paths::base_name;
use crate::programs::{self, Invocation, Trait};
use crate::syntax::{ITEM, Simple, split_binding};
use crate::{Argument, Assignment, Command, Dialect, Preview};

const DECLARATIONS: &[&str] = &["declare", "export", "local", "readonly", "typeset"];
const SUFFIXES: &[&str] = &[".exe", ".cmd", ".bat", ".com"];
/// The verbs of the cmdlets that honour `-WhatIf`.
const CHANGING_VERBS: &[&str] = &[
    "add",
    "clear",
    "copy",
    "disable",
    "enable",
    "format",
    "move",
    "new",
    "out",
    "register",
    "remove",
    "rename",
    "restart",
    "set",
    "stop",
    "unregister",
];

/// A program and its words, as written and as expanded.
pub(super) struct Call<'c> {
    pub arguments: &'c [Argument],
    pub values: &'c [Value],
    pub statement: i64,
    pub scope: &'c Scope,
    pub stdin: &'c Flow,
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
            match simple.words.is_empty() || scope.dialect == Dialect::Cmd {
                true => self.assign(&binding.name, binding.append, value, scope.dialect),
                false => bound.push((binding, value)),
            }
        }
        let declares =
            simple.words.first().is_some_and(|word| DECLARATIONS.contains(&word.written.value.as_str()));
        let (mut arguments, mut values) =
            (Vec::with_capacity(simple.words.len()), Vec::with_capacity(simple.words.len()));
        for (index, word) in simple.words.iter().enumerate() {
            let (expanded, subcommands) = match declares && split_binding(&word.written.value).is_some() {
                true => {
                    let (value, subcommands) = self.expand_whole(&word.parts, scope, statement, stdin);
                    (vec![value], subcommands)
                }
                false => self.expand(word, scope, statement, stdin),
            };
            self.spend(word.written.source.len());
            values.extend(expanded.into_iter().map(|value| Value { word: Some(index), ..value }));
            arguments.push(Argument { subcommands, ..word.written.clone() });
        }

        let mut plumbing = self.plumb(&simple.redirections, scope, statement, stdin);
        for binding in &simple.bindings {
            let (name, value) = (binding.name.clone(), binding.value.written.value.clone());
            plumbing.scope.bytes += name.len() + value.len() + 64;
            plumbing.scope.assignments.push(Assignment { name, value, append: binding.append });
        }
        let mark = (!bound.is_empty()).then(|| self.variables.mark());
        for (binding, value) in bound {
            self.assign(&binding.name, binding.append, value, scope.dialect);
        }
        let call = Call {
            arguments: &arguments,
            values: &values,
            statement,
            scope: &plumbing.scope,
            stdin: &plumbing.stdin,
        };
        let output = self.call(&call, slot, true);
        if let Some(mark) = mark.filter(|_| values.first().is_none_or(|first| first.text != "read")) {
            self.variables.restore(mark);
        }
        self.drain(&plumbing, output, slot)
    }

    /// Lists the call at `slot`, then whatever it starts. A launcher cannot start a shell's function.
    pub(super) fn call(&mut self, call: &Call, slot: usize, sees_functions: bool) -> Flow {
        let scope = call.scope;
        let mut command = self.inherit(scope, call.statement);
        command.argv = call.arguments.iter().map(|argument| argument.value.clone()).collect();
        command.arguments = call.arguments.to_vec();
        command.executable = command.argv.first().cloned().unwrap_or_default();
        let words: Vec<&str> = call.values.iter().map(|value| value.text.as_str()).collect();
        let Some(&first) = words.first() else {
            self.fill(slot, command);
            // `$(<file)` stands for the file's content.
            return if scope.effects.reads.is_empty() { Flow::of_text("") } else { call.stdin.clone() };
        };
        command.name = name_of(first);
        let (program_name, program) = identify(&command.name, &words, scope.dialect);
        command.program = program_name;
        let invocation = Invocation::read(program, &words);

        let mut touch = Touch::new(self, scope.dialect, call.stdin);
        touch.apply(&command.program, &invocation, call.values, program.is_some());
        let Touch { effects, traits, content, written, folder, .. } = touch;
        command.effects.add(&effects);

        let mut received = call.stdin.clone();
        call.values.iter().for_each(|value| received.merge(&value.flow));
        received.merge(&content);
        let mut traits = invocation.traits.with(traits).with(scope.traits);
        if super::builtins::prints_environment(&command.program, &invocation, scope.dialect) {
            traits.add(Trait::Environment);
        }
        command.fed_by = received.programs.iter().map(|program| program.to_string()).collect();
        command.receives = received.kinds.names();
        command.traits = traits.names();
        command.preview = self.preview(&command.program, &invocation);

        let mut output =
            Flow { kinds: received.kinds.with(traits.kinds_of_output()), text: None, ..received };
        remember(&mut output.programs, command.program.as_str().into());
        output.text = self.printed(&command.program, &invocation, call, &content, &folder).map(Into::into);
        self.spend(output.text.as_deref().map_or(0, str::len) / 4);
        self.save(written, &output);
        self.change_state(&mut command, &invocation, call);
        let started = self.start(&mut command, &invocation, call, &folder);
        let function = if scope.dialect == Dialect::Posix { first } else { &command.name };
        let function = Some(function)
            .filter(|name| sees_functions && self.functions.contains_key(*name))
            .map(str::to_owned);

        let shown = |word: &str| if word.contains(ITEM) { word.replace(ITEM, ",") } else { word.to_owned() };
        command.words = words.iter().copied().map(shown).collect();
        command.operands =
            invocation.operands.iter().flat_map(|word| word.split(ITEM)).map(str::to_owned).collect();
        command.subcommand = shown(invocation.subcommand);
        command.options = invocation.options.iter().map(|option| shown(option)).collect();
        command.flags = invocation.flags;
        command.effects.drop_repeats();
        self.fill(slot, command);

        let launched = self.launch(started, call, slot, &folder);
        let called = function.map(|name| self.call_function(&name, call, slot));
        called.or(launched).unwrap_or(output)
    }

    fn fill(&mut self, slot: usize, command: Command) {
        if let Some(place) = self.commands.get_mut(slot) {
            *place = command;
        }
    }

    fn call_function(&mut self, name: &str, call: &Call, slot: usize) -> Flow {
        let mut output = Flow::default();
        let recursive =
            if let Some((_, calls_itself)) = self.calling.iter_mut().find(|(active, _)| active == name) {
                *calls_itself = true;
                true
            } else if let Some(body) = self.functions.get(name).cloned() {
                self.calling.push((name.to_owned(), false));
                let outer: Vec<Value> =
                    (1..10).map_while(|n| self.variables.get(&n.to_string()).cloned()).collect();
                self.set_parameters(call.values.get(1..).unwrap_or_default());
                output = self.deeper(|walker| walker.node(&body, call.scope, call.stdin));
                self.spend(outer.iter().map(|value| value.text.len()).sum());
                self.set_parameters(&outer);
                self.calling.pop().is_some_and(|(_, calls_itself)| calls_itself)
            } else {
                false
            };
        if let Some(command) = self.commands.get_mut(slot) {
            (command.function_call, command.recursive) = (true, recursive);
        }
        output
    }

    fn preview(&self, program: &str, invocation: &Invocation) -> Preview {
        let changes = program.split_once('-').is_some_and(|(verb, _)| CHANGING_VERBS.contains(&verb));
        if !changes || !invocation.traits.has(Trait::Cmdlet) {
            return Preview::Normal;
        }
        let asked = invocation.value_of("-whatif").or(invocation.has_flag("-whatif").then_some("true"));
        match asked.or(self.variables.get("whatifpreference").map(|value| value.text.as_str())) {
            None | Some("false" | "0") => Preview::Normal,
            Some("true" | "1") => Preview::Preview,
            Some(_) => Preview::Uncertain,
        }
    }
}

fn name_of(word: &str) -> String {
    let mut name = base_name(word).to_lowercase();
    if let Some(stem) = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)) {
        name.truncate(stem.len());
    }
    // A program that is only known at run time has no name.
    if name.starts_with('$') { String::new() } else { name }
}

fn identify(name: &str, words: &[&str], dialect: Dialect) -> (String, Option<&'static programs::Program>) {
    // `npx tool@1.2` runs `tool`.
    let name = name.split('@').next().unwrap_or_default();
    if dialect != Dialect::Powershell {
        return programs::identify(name, dialect);
    }
    // `curl` and `wget` are aliases in Windows PowerShell and the real programs in later versions.
    let is_parameter = |word: &&str| {
        let names = ["-uri", "-outfile", "-infile", "-method", "-body", "-useb", "-usebasicparsing"];
        names.iter().any(|known| known.eq_ignore_ascii_case(word))
    };
    let name = if matches!(name, "curl" | "wget") && words.iter().any(is_parameter) { "iwr" } else { name };
    let is_native =
        words.first().is_some_and(|first| first.contains('/') || first.to_lowercase().ends_with(".exe"))
            || name == "sc"
                && words.get(1).is_some_and(|verb| {
                    ["config", "create", "delete", "query", "start", "stop"].contains(verb)
                });
    match programs::identify(name, if is_native { Dialect::Posix } else { dialect }) {
        (name, None) if !is_native && words.first().is_some_and(|first| is_cmdlet(first)) => {
            (name, programs::find("ps."))
        }
        known => known,
    }
}

fn is_cmdlet(word: &str) -> bool {
    word.split_once('-').is_some_and(|(verb, _)| {
        verb.starts_with(char::is_uppercase)
            || CHANGING_VERBS.contains(&verb)
            || verb == "get"
            || verb == "invoke"
    })
}
