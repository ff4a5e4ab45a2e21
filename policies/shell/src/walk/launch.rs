//! Walks what a command starts, with the command as its wrapper.

use std::ops::Range;

use super::budget::{ITEM_BYTES, list_weight, words_weight};
use super::builtins::written_assignment;
use super::call::ExpandedCommand;
use super::flow::{Flow, Value};
use super::start::{Child, ChildKind, Input, Started};
use super::{Scope, Walker, guess};
use crate::programs::Trait;
use crate::syntax::{UNKNOWN, split_binding};
use crate::{Argument, Command, MAX_NESTING, Wrapper};

/// The levels that are given back to the program at the end of a row of launchers that is too long.
const LEVELS_AFTER_SKIPPING: usize = 8;

impl Walker<'_> {
    /// Walks the children of the command at `slot`, and returns their output if there are any.
    pub(super) fn launch(
        &mut self,
        mut started: Started,
        call: &ExpandedCommand,
        slot: usize,
        folder: &str,
    ) -> Option<Flow> {
        let mut output = None;
        for child in std::mem::take(&mut started.children) {
            // Each child's wrapper copies all the launcher's words, and those copies count against the budget.
            if output.is_some()
                && !self.afford(call.values.len() + call.values.first().map_or(0, |name| name.text.len()))
            {
                break;
            }
            let Some(scope) = self.scope_of(&child, &started, call, slot) else { break };
            let is_builtin =
                scope.wrappers.last().is_some_and(|last| matches!(&*last.name, "command" | "builtin"));
            let is_trap = self.commands.get(slot).is_some_and(|launcher| launcher.program == "trap");
            output = Some(if is_trap {
                self.deferred(|walker| walker.child(child, call, scope))
            } else if started.in_place || is_builtin {
                self.child(child, call, scope)
            } else {
                self.isolated(|walker| {
                    walker.cwd =
                        if started.traits.has(Trait::Remote) { String::new() } else { folder.to_owned() };
                    if let ChildKind::Script { text, parameters, .. } = &child.kind {
                        walker.note_inner_script(text);
                        walker.set_parameters(call.values.get(parameters.clone()).unwrap_or_default());
                    }
                    let was_remote = walker.is_remote;
                    walker.is_remote |= started.traits.has(Trait::Remote);
                    let output = walker.child(child, call, scope);
                    walker.is_remote = was_remote;
                    output
                })
            });
        }
        output
    }

    fn scope_of(
        &mut self,
        child: &Child,
        started: &Started,
        call: &ExpandedCommand,
        slot: usize,
    ) -> Option<Scope> {
        let mut scope = self.copy(call.scope);
        let launcher = self.commands.get(slot)?;
        let written = written_range(call, &child.words);
        let own =
            launcher.argv.iter().enumerate().filter(|(index, _)| *index == 0 || !written.contains(index));
        let argv: Vec<String> = own.map(|(_, word)| word.clone()).collect();
        scope.bytes += list_weight(&argv);
        scope.traits = scope.traits.with(started.traits.between(Trait::Elevated, Trait::Remote));
        if launcher.name == "find" {
            scope.traits.add(Trait::Recursive);
        }
        let words = call.values.get(child.words.clone()).unwrap_or_default();
        scope.guessed = started.guessed && !matches!(child.kind, ChildKind::Script { .. });
        scope.partial |= started.traits.has(Trait::Interpreter)
            || started.traits.has(Trait::Foreign)
            || started.guessed
            || matches!(&child.kind, ChildKind::Script { text, .. } if text.contains(UNKNOWN))
            || words.iter().any(|word| word.unknown);
        if !started.in_place {
            scope.wrappers.push(Wrapper {
                name: launcher.name.clone(),
                executable: launcher.executable.clone(),
                argv,
            });
        }
        Some(scope)
    }

    fn child(&mut self, child: Child, call: &ExpandedCommand, scope: Scope) -> Flow {
        let nothing = Flow::default();
        let stdin = if child.input == Input::UsedUp { &nothing } else { call.stdin };
        match &child.kind {
            ChildKind::Words => {
                self.launched(call.values.get(child.words).unwrap_or_default(), call, scope, stdin)
            }
            ChildKind::Filled(values) => self.launched(values, call, scope, stdin),
            ChildKind::Script { text, .. } if text.trim() == UNKNOWN => {
                self.complete = false;
                Flow::default()
            }
            ChildKind::Script { text, grammar, .. } => {
                self.mark_script(text);
                self.script(text, &Scope { grammar: *grammar, pipeline: 0, ..scope }, stdin)
            }
        }
    }

    /// Walks a launcher's child. A row of launchers that is past a limit is skipped, and its end still walked.
    fn launched(&mut self, values: &[Value], launcher: &ExpandedCommand, scope: Scope, stdin: &Flow) -> Flow {
        let is_too_deep = self.nesting > self.max_nesting;
        if !is_too_deep && self.budget.allows(words_weight(values)) {
            return self.deeper(|walker| walker.program(values, launcher, scope, stdin));
        }
        match is_too_deep {
            true => self.fail_too_deep(),
            false => self.fail(super::TOO_MUCH_TEXT),
        }
        let rest = values.get(guess::after_launchers(values)..).unwrap_or_default();
        let will_be_walked_again = is_too_deep && self.max_nesting < MAX_NESTING;
        if will_be_walked_again || self.skipping_launchers || !self.budget.allows(words_weight(rest)) {
            return Flow::default();
        }
        let nesting = self.nesting;
        self.nesting = nesting.min(self.max_nesting.saturating_sub(LEVELS_AFTER_SKIPPING)).max(1);
        self.skipping_launchers = true;
        let output = self.program(rest, launcher, scope, stdin);
        self.skipping_launchers = false;
        self.nesting = nesting;
        output
    }

    /// Lists a launcher's child under the launcher's own statement.
    fn program(
        &mut self,
        values: &[Value],
        launcher: &ExpandedCommand,
        mut scope: Scope,
        stdin: &Flow,
    ) -> Flow {
        let is_prefix = |value: &Value| value.as_str() == "-" || split_binding(&value.text).is_some();
        let (prefix, values) = values.split_at(values.iter().take_while(|value| is_prefix(value)).count());
        for value in prefix {
            if let Some((name, _, text)) = split_binding(&value.text) {
                let assigned = value.part(text);
                self.mark_named(name, &assigned);
                self.variables.set(name, assigned);
                scope.bytes += 2 * (value.text.len() + ITEM_BYTES);
                scope.assignments.push(written_assignment(value, launcher));
            }
            let written = value.word.and_then(|index| launcher.arguments.get(index));
            if let (Some(wrapper), Some(word)) = (scope.wrappers.last_mut(), written) {
                wrapper.argv.push(word.value.clone());
            }
        }
        if values.is_empty() {
            return Flow::default();
        }
        let (arguments, values) = own_words(values, launcher);
        let slot = self.commands.len();
        self.commands.push(Command::default());
        let call = ExpandedCommand {
            arguments: &arguments,
            values: &values,
            statement: launcher.statement,
            scope: &scope,
            stdin,
        };
        // A launcher cannot start a shell's function.
        self.call(&call, slot, None)
    }
}

/// A child's written words, and its values with their places among those.
fn own_words(values: &[Value], launcher: &ExpandedCommand) -> (Vec<Argument>, Vec<Value>) {
    let mut values = values.to_vec();
    let first = values.first().and_then(|value| value.word).unwrap_or_default();
    let last = values.iter().filter_map(|value| value.word).max().unwrap_or(first);
    if first > 0
        && let Some(written) = launcher.arguments.get(first..=last)
    {
        for value in &mut values {
            value.word = value.word.map(|word| word.saturating_sub(first));
        }
        return (written.to_vec(), values);
    }
    // The launcher and its child came out of one variable.
    let mut arguments = Vec::new();
    for (index, value) in values.iter_mut().enumerate() {
        let text = value.as_str().to_owned();
        arguments.push(Argument { value: text.clone(), source: text, ..Argument::default() });
        value.word = Some(index);
    }
    (arguments, values)
}

/// The written words that the expanded words in `range` came from.
fn written_range(call: &ExpandedCommand, range: &Range<usize>) -> Range<usize> {
    let mut written =
        call.values.get(range.clone()).unwrap_or_default().iter().filter_map(|value| value.word);
    let first = written.next();
    first.map_or(0..0, |first| first..written.next_back().unwrap_or(first) + 1)
}
