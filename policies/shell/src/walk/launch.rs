//! What a command starts: another program (`sudo`, `xargs`, `find -exec`) or a script (`bash -c`, `eval`).

use std::ops::Range;

use super::builtins::{decode_base64, written_assignment};
use super::call::Call;
use super::flow::{Flow, Value};
use super::touch::Touch;
use super::{Scope, Walker, inline};
use crate::programs::{Invocation, Role, Trait, Traits, Use};
use crate::syntax::{ITEM, UNKNOWN, is_name_char, split_binding};
use crate::{Argument, Command, Dialect, Wrapper, paths};

/// These run a script in the calling shell: no wrapper, and its variables and folder stay.
const IN_PLACE: &[&str] = &[".", "eval", "invoke-expression", "source", "trap"];

#[derive(Default)]
pub(super) struct Started {
    children: Vec<Child>,
    traits: Traits,
    in_place: bool,
}

struct Child {
    /// Which of the launcher's words are the child's.
    words: Range<usize>,
    /// Whether the launcher uses up its input, so that the child gets none.
    without_input: bool,
    kind: Kind,
}

enum Kind {
    Program(Vec<Value>),
    Script { text: String, dialect: Dialect, parameters: Range<usize> },
}

impl Walker<'_> {
    /// Works out what the command starts, and notes on it what kinds of data it runs.
    pub(super) fn start(
        &mut self,
        command: &mut Command,
        invocation: &Invocation,
        call: &Call,
        folder: &str,
    ) -> Started {
        let traits = invocation.traits;
        let program = command.program.as_str();
        let mut started = Started { children: Vec::new(), traits, in_place: IN_PLACE.contains(&program) };
        let dialect = match () {
            () if traits.has(Trait::Powershell) => Dialect::Powershell,
            () if traits.has(Trait::Cmd) => Dialect::Cmd,
            () => Dialect::Posix,
        };
        let is_code = traits.has(Trait::Interpreter) || traits.has(Trait::Database);
        let mut runs = self.run_by_name(call, folder);
        let mut code = Vec::new();
        let mut run = |text: &str, words: Range<usize>, without_input: bool| match is_code {
            true => code.push(text.to_owned()),
            false => started.children.extend(text.split(ITEM).map(|text| Child {
                kind: Kind::Script {
                    text: text.to_owned(),
                    dialect,
                    parameters: words.end + 1..call.values.len(),
                },
                words: words.clone(),
                without_input,
            })),
        };
        let end = call.values.len();
        let mut runs_input = is_code
            || traits.has(Trait::Shell)
            || traits.has(Trait::Remote) && invocation.missing.contains(&Role::Line);
        let mut child = None;
        for &Use { role, index, text } in &invocation.uses {
            let rest = call.values.get(index..).unwrap_or_default();
            match role {
                Role::Program | Role::Line if matches!(text, "-" | "/dev/stdin") => {
                    runs_input = true;
                    continue;
                }
                Role::Script | Role::Code | Role::Line => {
                    let own = if role == Role::Line { rest } else { rest.get(..1).unwrap_or_default() };
                    // Output in the middle of a script is most often data for one of its commands.
                    let written = own.first().and_then(|value| call.arguments.get(value.word?));
                    let source = written.map_or(text, |word| word.source.trim_start_matches(['"', ' ']));
                    if text.starts_with('$')
                        || source.starts_with(['$', '`'])
                        || dialect == Dialect::Powershell
                    {
                        own.iter().for_each(|value| runs = runs.with(value.flow.kinds));
                    }
                    let is_variable = |name: &str| name.chars().all(is_name_char);
                    let unknown = matches!(own, [only] if only.unknown)
                        && text.strip_prefix('$').is_some_and(is_variable);
                    run(
                        &join_line(if unknown { UNKNOWN } else { text }, own, dialect),
                        index..index + own.len(),
                        false,
                    );
                }
                Role::Encoded => {
                    runs.add(Trait::Decoded);
                    run(decode_base64(text).as_deref().unwrap_or(UNKNOWN), index..index + 1, false);
                }
                Role::Program => {
                    let content = self.content_of(text, call, folder);
                    runs = runs.with(content.kinds);
                    content.text.iter().for_each(|text| run(text, index..index + 1, false));
                }
                Role::Command => child = Some(index),
                Role::Module => {}
                _ => continue,
            }
            runs_input = false;
        }
        if runs_input && !traits.has(Trait::DryRun) {
            runs = runs.with(call.stdin.kinds);
            call.stdin.text.iter().for_each(|text| run(text, end..end, true));
        }
        match program {
            "find" => self.find_actions(command, call, &mut started),
            "start-process" => started.children.extend(start_process(invocation, end)),
            "xargs" | "parallel" => {
                started.children.extend(child.map(|index| self.xargs(index, invocation, call)))
            }
            _ => started.children.extend(child.map(|index| Child {
                words: index..end,
                without_input: false,
                kind: Kind::Program(call.values.get(index..).unwrap_or_default().to_vec()),
            })),
        }
        command.runs = runs.names();
        command.code = code.join("\n");
        if traits.has(Trait::Interpreter) {
            let mut touch = Touch::new(self, call.scope.dialect, call.stdin);
            for text in inline::apply(&command.code, &mut touch) {
                let kind = Kind::Script { text, dialect: Dialect::Posix, parameters: end..end };
                started.children.push(Child { words: end..end, without_input: true, kind });
            }
            command.effects.add(&touch.effects);
        }
        started
    }

    /// The kinds of data in a program that is itself output, or a file that the line has written.
    fn run_by_name(&self, call: &Call, folder: &str) -> Traits {
        match call.values.first() {
            Some(first) if first.text.contains(['/', '\\']) && !self.files.is_empty() => {
                self.content_of(&first.text, call, folder).kinds
            }
            Some(first) if !first.text.contains('/') => first.flow.kinds,
            _ => Traits::default(),
        }
    }

    fn content_of(&self, path: &str, call: &Call, folder: &str) -> Flow {
        let mut touch = Touch::new(self, call.scope.dialect, call.stdin).within(folder);
        touch.read(path, &Value::default());
        touch.content
    }

    fn xargs(&mut self, index: usize, invocation: &Invocation, call: &Call) -> Child {
        let input = Value::of_output(call.stdin.clone());
        let marker =
            invocation.value_of("-I").or(invocation.value_of("-i")).filter(|marker| !marker.is_empty());
        let words = call.values.get(index..).unwrap_or_default();
        let marker = marker.or(words.iter().any(|word| word.text.contains("{}")).then_some("{}"));
        let items =
            input.text.split(|c: char| c == '\n' || c == ITEM || marker.is_none() && c.is_whitespace());
        let items: Vec<&str> = items.filter(|item| !item.is_empty()).collect();
        self.spend(64 * items.len());
        let values = match marker {
            Some(marker) => self.fill_in(words, marker, &items, &input),
            None => words.iter().cloned().chain(items.iter().map(|item| input.with_text(*item))).collect(),
        };
        Child { words: index..call.values.len(), without_input: true, kind: Kind::Program(values) }
    }

    /// Puts each item in the place of `marker`.
    fn fill_in(&mut self, words: &[Value], marker: &str, items: &[&str], origin: &Value) -> Vec<Value> {
        let mut fill = |word: &Value| {
            let size = |item: &&str| word.text.len() + word.text.matches(marker).count() * item.len();
            if !word.text.contains(marker) || !items.iter().all(|item| self.spend(size(item))) {
                return word.clone();
            }
            let texts: Vec<String> = items.iter().map(|item| word.text.replace(marker, item)).collect();
            let mut filled = word.with_text("");
            filled.append(&texts.join(&ITEM.to_string()), origin);
            filled
        };
        words.iter().map(&mut fill).collect()
    }

    fn find_actions(&mut self, command: &mut Command, call: &Call, started: &mut Started) {
        let found = self.found(call);
        let found: Vec<&str> = found.iter().map(String::as_str).collect();
        let origin = Value { unknown: found.iter().any(|path| path.contains('$')), ..Value::default() };
        let mut words = call.values.iter().enumerate();
        while let Some((index, word)) = words.next() {
            if word.text == "-delete" && !command.traits.iter().any(|name| name == Trait::Recursive.as_str())
            {
                command.effects.deletes.extend(found.iter().map(|path| self.paths.shown((*path).to_owned())));
                command.effects.complete &= !origin.unknown;
                command.traits.push(Trait::Recursive.to_string());
            } else if ["-exec", "-execdir", "-ok", "-okdir"].contains(&word.text.as_str()) {
                let end = words.find(|(_, word)| word.text == ";" || word.text == "+");
                let range = index + 1..end.map_or(call.values.len(), |(end, _)| end);
                let values =
                    self.fill_in(call.values.get(range.clone()).unwrap_or_default(), "{}", &found, &origin);
                started.children.push(Child {
                    words: range,
                    without_input: true,
                    kind: Kind::Program(values),
                });
                started.traits.add(Trait::Recursive);
            }
        }
    }

    /// Walks the children of the command at `slot`, and returns their output if there are any.
    pub(super) fn launch(
        &mut self,
        started: Started,
        call: &Call,
        slot: usize,
        folder: &str,
    ) -> Option<Flow> {
        let mut output = None;
        for child in started.children {
            let launcher = self.commands.get(slot)?;
            let mut scope = call.scope.clone();
            let written = written_range(call, &child.words);
            let own =
                launcher.argv.iter().enumerate().filter(|(index, _)| *index == 0 || !written.contains(index));
            let argv: Vec<String> = own.map(|(_, word)| word.clone()).collect();
            let wrapper =
                Wrapper { name: launcher.name.clone(), executable: launcher.executable.clone(), argv };
            let shares_shell = started.in_place || matches!(wrapper.name.as_str(), "command" | "builtin");
            scope.bytes += wrapper.argv.iter().map(|word| word.len() + 24).sum::<usize>();
            scope.traits = scope.traits.with(started.traits.between(Trait::Elevated, Trait::Remote));
            if wrapper.name == "find" {
                scope.traits.add(Trait::Recursive);
            }
            scope.partial |= started.traits.has(Trait::Interpreter)
                || matches!(&child.kind, Kind::Script { text, .. } if text.contains(UNKNOWN))
                || call
                    .values
                    .get(child.words.clone())
                    .is_some_and(|words| words.iter().any(|word| word.unknown));
            scope.wrappers.extend((!started.in_place).then_some(wrapper));
            if !self.spend(scope.bytes + call.values.len()) {
                break;
            }
            let nothing = Flow::default();
            let stdin = if child.without_input { &nothing } else { call.stdin };
            let walk = |walker: &mut Self| {
                if !shares_shell {
                    walker.cwd =
                        if started.traits.has(Trait::Remote) { String::new() } else { folder.to_owned() };
                }
                match child.kind {
                    Kind::Program(values) => {
                        walker.deeper(|walker| walker.program(values, call, scope, stdin))
                    }
                    Kind::Script { text, .. } if text.trim() == UNKNOWN => {
                        walker.complete = false;
                        Flow::default()
                    }
                    Kind::Script { text, dialect, parameters } => {
                        if let Some(parameters) = call.values.get(parameters).filter(|_| !shares_shell) {
                            walker.set_parameters(parameters);
                        }
                        walker.script(&text, &Scope { dialect, pipeline: 0, ..scope }, stdin)
                    }
                }
            };
            output = Some(if shares_shell { walk(self) } else { self.isolated(walk) });
        }
        output
    }

    /// Lists a launcher's child under the launcher's own statement.
    fn program(&mut self, mut values: Vec<Value>, launcher: &Call, mut scope: Scope, stdin: &Flow) -> Flow {
        let is_prefix = |value: &Value| value.text == "-" || split_binding(&value.text).is_some();
        let prefix = values.iter().take_while(|value| is_prefix(value)).count();
        for value in values.drain(..prefix) {
            if let Some((name, _, text)) = split_binding(&value.text) {
                self.variables.set(name, value.with_text(text));
                scope.bytes += 2 * value.text.len() + 64;
                scope.assignments.push(written_assignment(&value, launcher));
            }
            let written = value.word.and_then(|index| launcher.arguments.get(index));
            scope
                .wrappers
                .last_mut()
                .into_iter()
                .for_each(|wrapper| wrapper.argv.extend(written.map(|word| word.value.clone())));
        }
        let Some(first) = values.first().map(|value| value.word.unwrap_or_default()) else {
            return Flow::default();
        };
        let last = values.iter().filter_map(|value| value.word).max().unwrap_or(first);
        let arguments = match launcher.arguments.get(first..=last).filter(|_| first > 0) {
            Some(written) => written.to_vec(),
            // The launcher and its child came out of one variable.
            None => values
                .iter()
                .map(|value| Argument {
                    value: value.text.clone(),
                    source: value.text.clone(),
                    ..Argument::default()
                })
                .collect(),
        };
        for (index, value) in values.iter_mut().enumerate() {
            value.word =
                if first > 0 { value.word.map(|word| word.saturating_sub(first)) } else { Some(index) };
        }
        self.spend(values.iter().map(|value| value.text.len() + 8).sum());
        let slot = self.commands.len();
        self.commands.push(Command::default());
        self.call(
            &Call {
                arguments: &arguments,
                values: &values,
                statement: launcher.statement,
                scope: &scope,
                stdin,
            },
            slot,
            false,
        )
    }
}

/// The written words that the expanded words in `range` came from.
fn written_range(call: &Call, range: &Range<usize>) -> Range<usize> {
    let mut written =
        call.values.get(range.clone()).unwrap_or_default().iter().filter_map(|value| value.word);
    let first = written.next();
    first.map_or(0..0, |first| first..written.next_back().unwrap_or(first) + 1)
}

/// `first` and the words after it as one line. cmd reads its own command line, quotes included.
fn join_line(first: &str, words: &[Value], dialect: Dialect) -> String {
    let texts = [first].into_iter().chain(words.iter().skip(1).map(|value| value.text.as_str()));
    let spell = |text: &str| match dialect == Dialect::Cmd && words.len() > 1 && text.contains(' ') {
        true => format!("\"{text}\""),
        false if words.len() > 1 => text.replace(ITEM, ","),
        false => text.to_owned(),
    };
    texts.map(spell).collect::<Vec<_>>().join(" ")
}

/// `Start-Process` joins its argument list into a Windows command line.
fn start_process(invocation: &Invocation, end: usize) -> Option<Child> {
    let file = invocation.with_role(Role::List).next()?.text;
    let list = invocation
        .with_role(Role::Pattern)
        .map(|one| one.text.replace(ITEM, " "))
        .collect::<Vec<_>>()
        .join(" ");
    let is_document = paths::is_remote(file);
    let text = format!("\"{file}\" {}", list.replace('|', "^|").replace('&', "^&"));
    let text = if list.contains('"') { format!("\"{file}\" {list}") } else { text };
    let kind = Kind::Script { text, dialect: Dialect::Cmd, parameters: end..end };
    (!is_document).then_some(Child { words: 1..end, without_input: true, kind })
}
