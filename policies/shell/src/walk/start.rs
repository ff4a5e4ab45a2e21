//! What a command starts: another program (`sudo`, `xargs`, `find -exec`) or a script (`bash -c`, `eval`).

use std::ops::Range;

use super::builtins::decode_base64;
use super::call::ExpandedCommand;
use super::flow::{Flow, Value};
use super::touch::Touch;
use super::{Walker, inline};
use crate::programs::{Invocation, Role, Trait, Traits, Use};
use crate::syntax::{Grammar, ITEM, ITEM_TEXT, UNKNOWN, is_name_char};
use crate::text::Text;
use crate::{Command, paths};

/// These run a script in the calling shell: no wrapper, and its variables and folder stay.
const IN_PLACE: &[&str] = &[".", "eval", "invoke-expression", "source", "trap"];

#[derive(Default)]
pub(super) struct Started {
    pub children: Vec<Child>,
    pub traits: Traits,
    pub in_place: bool,
    /// Whether the children were only found among the words of a program that may not start them.
    pub guessed: bool,
}

pub(super) struct Child {
    /// Which of the launcher's words are the child's.
    pub words: Range<usize>,
    pub input: Input,
    pub kind: ChildKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Input {
    Inherited,
    /// The launcher reads its input itself, so that the child gets none.
    UsedUp,
}

pub(super) enum ChildKind {
    /// A program, with the launcher's words as they are.
    Words,
    /// A program, with words that the launcher has filled in.
    Filled(Vec<Value>),
    Script {
        text: Text,
        grammar: Grammar,
        parameters: Range<usize>,
    },
}

impl Child {
    pub fn program(words: Range<usize>) -> Self {
        Self { words, input: Input::Inherited, kind: ChildKind::Words }
    }

    pub fn script(text: Text, grammar: Grammar, words: Range<usize>, input: Input) -> Self {
        Self { words, input, kind: ChildKind::Script { text, grammar, parameters: 0..0 } }
    }
}

/// Text that a command runs, in its own language or a shell's.
struct Source {
    text: Text,
    words: Range<usize>,
    input: Input,
}

impl Walker<'_> {
    /// Works out what the command starts, and notes on it what kinds of data it runs.
    pub(super) fn start(
        &mut self,
        command: &mut Command,
        invocation: &Invocation,
        call: &ExpandedCommand,
        folder: &str,
    ) -> Started {
        let traits = invocation.traits;
        let in_place = IN_PLACE.contains(&command.program.as_str());
        let mut started = Started { traits, in_place, ..Started::default() };
        let is_in_fish = in_place && call.scope.grammar == Grammar::Fish;
        let grammar = if is_in_fish { Grammar::Fish } else { grammar_of(traits) };
        let mut runs = self.run_by_name(call, folder, &mut started);
        let sources = self.sources(invocation, call, folder, grammar, &mut runs);
        command.runs = runs.names();
        let end = call.values.len();
        if traits.has(Trait::Interpreter) || traits.has(Trait::Database) {
            let code = Text::joined(sources.iter().map(|source| &source.text), "\n");
            self.mark_code(&code);
            code.as_str().clone_into(&mut command.code);
            if traits.has(Trait::Interpreter) {
                let mut touch = Touch::new(self, call.scope.dialect(), call.stdin);
                for text in inline::apply(&code, &mut touch) {
                    started.children.push(Child::script(text, Grammar::Posix, end..end, Input::UsedUp));
                }
                command.effects.add(&touch.effects);
            }
        } else {
            for Source { text, words, input } in sources {
                for script in text.split(ITEM).take(crate::syntax::allowance::WORDS) {
                    let kind = ChildKind::Script {
                        text: text.slice(script),
                        grammar,
                        parameters: words.end + 1..end,
                    };
                    started.children.push(Child { words: words.clone(), input, kind });
                }
            }
        }
        let child = invocation.with_role(Role::Command).last().map(|one| one.index);
        match (command.program.as_str(), child) {
            ("find", _) => self.find_actions(command, call, &mut started),
            ("start-process", _) => started.children.extend(start_process(invocation, call)),
            ("parallel", _) => started.children.extend(self.parallel(child, invocation, call, folder)),
            ("xargs", Some(index)) => started.children.push(self.xargs(index, invocation, call, folder)),
            ("wsl", Some(index)) => started.children.push(self.wsl_child(index, invocation, call)),
            (_, Some(index)) => started.children.push(Child::program(index..end)),
            (_, None) => {}
        }
        started
    }

    /// The scripts or code that the command runs. Adds the kinds of data in them to `runs`.
    fn sources(
        &mut self,
        invocation: &Invocation,
        call: &ExpandedCommand,
        folder: &str,
        grammar: Grammar,
        runs: &mut Traits,
    ) -> Vec<Source> {
        let traits = invocation.traits;
        let mut sources = Vec::new();
        let mut runs_input =
            [Trait::Interpreter, Trait::Database, Trait::Shell].iter().any(|&one| traits.has(one))
                || traits.has(Trait::Remote) && invocation.missing.contains(&Role::Line)
                || grammar == Grammar::Fish && invocation.missing.contains(&Role::Program);
        for &Use { role, index, text } in &invocation.uses {
            let rest = call.values.get(index..).unwrap_or_default();
            let Some(value) = rest.first() else { continue };
            let mut words = index..index + 1;
            let source = match role {
                Role::Program | Role::Line if matches!(text, "-" | "/dev/stdin") => {
                    runs_input = true;
                    continue;
                }
                Role::Script | Role::Code | Role::Line => {
                    let own = if role == Role::Line { rest } else { std::slice::from_ref(value) };
                    words.end = index + own.len();
                    // Output in the middle of a script is most often data for one of its commands.
                    let written = value.word.and_then(|word| call.arguments.get(word));
                    let spelling = written.map_or(text, |word| word.source.trim_start_matches(['"', ' ']));
                    if text.starts_with('$')
                        || spelling.starts_with(['$', '`', '('])
                        || grammar == Grammar::Powershell
                    {
                        *runs = own.iter().fold(*runs, |runs, value| runs.with(value.flow.kinds));
                    }
                    let is_variable =
                        text.strip_prefix('$').is_some_and(|name| name.chars().all(is_name_char));
                    match own.len() == 1 && value.unknown && is_variable {
                        true => Some(UNKNOWN.into()),
                        false => Some(join_line(text, own, grammar)),
                    }
                }
                Role::Encoded => {
                    runs.add(Trait::Decoded);
                    Some(decode_base64(&value.text, text).unwrap_or_else(|| UNKNOWN.into()))
                }
                Role::Program => {
                    let content = self.content_of(text, call, folder);
                    *runs = runs.with(content.kinds);
                    self.literal_of(&content)
                }
                Role::Command | Role::Module => None,
                _ => continue,
            };
            sources.extend(source.map(|text| Source { text, words, input: Input::Inherited }));
            runs_input = false;
        }
        if runs_input && !traits.has(Trait::DryRun) {
            *runs = runs.with(call.stdin.kinds);
            let words = call.values.len()..call.values.len();
            sources.extend(self.literal_of(call.stdin).map(|text| Source {
                text,
                words,
                input: Input::UsedUp,
            }));
        }
        sources
    }

    fn literal_of(&mut self, flow: &Flow) -> Option<Text> {
        let text = flow.text.as_deref()?;
        self.afford(text.len()).then(|| text.clone())
    }

    /// The kinds of data in a program that is itself output, or a file that the line has written.
    /// Such a file is walked too, unless its first line names an interpreter.
    fn run_by_name(&mut self, call: &ExpandedCommand, folder: &str, started: &mut Started) -> Traits {
        let Some(first) = call.values.first() else { return Traits::default() };
        if !first.text.contains(['/', '\\']) {
            return first.flow.kinds;
        }
        if self.files.is_empty() {
            return Traits::default();
        }
        let content = self.content_of(&first.text, call, folder);
        if let Some(text) = self.literal_of(&content) {
            let first_line = text.lines().next().unwrap_or_default();
            let names_shell =
                first_line.split([' ', '/']).any(|word| matches!(word, "sh" | "bash" | "zsh" | "dash"));
            let is_posix =
                names_shell || !first_line.starts_with("#!") && call.scope.grammar == Grammar::Posix;
            if is_posix {
                let end = call.values.len();
                let kind = ChildKind::Script { text, grammar: Grammar::Posix, parameters: 1..end };
                started.children.push(Child { words: end..end, input: Input::Inherited, kind });
            } else {
                self.mark_code(&text);
            }
        }
        content.kinds
    }

    pub(super) fn content_of(&self, path: &str, call: &ExpandedCommand, folder: &str) -> Flow {
        let mut touch = Touch::new(self, call.scope.dialect(), call.stdin).within(folder);
        touch.read(path, &Value::default());
        touch.content
    }
}

/// The syntax of the scripts that a program with these traits runs.
pub(super) fn grammar_of(traits: Traits) -> Grammar {
    if traits.has(Trait::Powershell) {
        Grammar::Powershell
    } else if traits.has(Trait::Cmd) {
        Grammar::Cmd
    } else if traits.has(Trait::Fish) {
        Grammar::Fish
    } else {
        Grammar::Posix
    }
}

/// `first`, a slice of the first of `words`, and the others as one line. cmd reads its own line, quotes included.
pub(super) fn join_line(first: &str, words: &[Value], grammar: Grammar) -> Text {
    let mut line = Text::default();
    for (index, word) in words.iter().enumerate() {
        let text = if index == 0 { first } else { word.as_str() };
        // cmd takes the quotes off a first word that is a command line, and leaves them on the path of a program.
        let is_command_line =
            index == 0 && !text.split(' ').next().is_some_and(|name| name.contains(['/', '\\']));
        let needs_quotes =
            grammar == Grammar::Cmd && words.len() > 1 && text.contains(' ') && !is_command_line;
        let quote = if needs_quotes { "\"" } else { "" };
        line.push_str(if index > 0 { " " } else { "" });
        line.push_str(quote);
        line.push(&word.text, text);
        line.push_str(quote);
    }
    if words.len() > 1 { line.replacing(ITEM_TEXT, ",") } else { line }
}

/// `Start-Process` joins its argument list into a Windows command line.
fn start_process(invocation: &Invocation, call: &ExpandedCommand) -> Option<Child> {
    let file = invocation.with_role(Role::List).next()?.text;
    if paths::is_remote(file) {
        return None;
    }
    let mut list = Text::default();
    for one in invocation.with_role(Role::Pattern) {
        list.push_str(" ");
        list.push_all(&call.text_of(one).replacing(ITEM_TEXT, " "));
    }
    if !list.contains('"') {
        list = list.replacing("|", "^|").replacing("&", "^&");
    }
    let mut line = Text::from(format!("\"{file}\""));
    line.push_all(&list);
    Some(Child::script(line, Grammar::Cmd, 1..call.values.len(), Input::UsedUp))
}
