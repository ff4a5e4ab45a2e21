//! Commands that change the shell's own state, and commands whose output can be told from their words.

use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::Walker;
use super::call::ExpandedCommand;
use super::flow::{Flow, Value};
use super::touch::Touch;
use crate::paths::{self, base_name};
use crate::programs::{Invocation, Role, Trait};
use crate::syntax::{ITEM, ITEM_TEXT, TextCursor, split_binding, unescape, unquoted};
use crate::text::Text;
use crate::{Assignment, Command, Dialect};

const POWERSHELL_HISTORY: &str =
    "~/AppData/Roaming/Microsoft/Windows/PowerShell/PSReadLine/ConsoleHost_history.txt";

impl Walker<'_> {
    pub(super) fn change_state(
        &mut self,
        command: &mut Command,
        invocation: &Invocation,
        call: &ExpandedCommand,
    ) {
        let dialect = call.scope.dialect();
        self.note_strictness(&command.program, invocation);
        match command.program.as_str() {
            "shopt" | "setopt" => {
                let is_option =
                    |word: &&str| ["dotglob", "globdots"].contains(&&*word.to_lowercase().replace('_', ""));
                self.matches_dot_files |= invocation.operands.iter().any(is_option);
            }
            "cd" | "chdir" | "pushd" | "set-location" | "push-location" => {
                let folder = match invocation.with_role(Role::List).next() {
                    Some(one) if one.text == "-" => self.previous_folders.pop().unwrap_or_default(),
                    Some(one) => {
                        Touch::new(self, dialect, call.stdin).known_path(one.text, &call.values[one.index])
                    }
                    None if dialect == Dialect::Cmd => return,
                    None => self.paths.home.clone(),
                };
                // No system has a longer path, and `cd` to a folder that is not there changes nothing.
                if folder.len() <= paths::MAX_BYTES && self.afford(folder.len()) {
                    self.previous_folders.push(std::mem::replace(&mut self.cwd, folder));
                }
            }
            "popd" | "pop-location" => self.cwd = self.previous_folders.pop().unwrap_or_default(),
            "declare" | "export" | "local" | "readonly" | "typeset" => {
                for value in call.values {
                    let Some((name, append, text)) = split_binding(&value.text) else { continue };
                    let assigned = value.part(text);
                    self.mark_named(name, &assigned);
                    self.assign(name, append, assigned, dialect);
                    command.assignments.push(written_assignment(value, call));
                }
            }
            "read" | "mapfile" | "readarray" => {
                for name in &invocation.operands {
                    let input = self.value_of(call.stdin.clone());
                    self.variables.set(name, input.with_text(input.text.replacing("\n", ITEM_TEXT)));
                }
            }
            "unset" => invocation.operands.iter().for_each(|name| self.variables.set(name, Value::default())),
            "shift" => self.set_parameters(self.parameters().get(1..).unwrap_or_default()),
            "set" if call.values.get(1).is_some_and(|word| word.as_str() == "--") => {
                self.set_parameters(call.values.get(2..).unwrap_or_default());
            }
            _ => {}
        }
    }

    /// What the command prints, if that is literal text or a list of paths.
    pub(super) fn printed(
        &mut self,
        program: &str,
        invocation: &Invocation,
        call: &ExpandedCommand,
        content: &Flow,
        folder: &str,
    ) -> Option<Rc<Text>> {
        let reads_files = !content.files.is_empty() || content.text.is_some();
        let input = if reads_files { &content.text } else { &call.stdin.text };
        let words = call.values.get(1..).unwrap_or_default();
        let text = match program {
            "echo" if call.scope.dialect() == Dialect::Posix => {
                let is_flag = |word: &&Value| ["-n", "-e", "-ne", "-en", "-E"].contains(&word.as_str());
                let text = Text::joined(words.iter().skip_while(is_flag).map(|word| &word.text), " ");
                if invocation.has_flag("-e") { unescape(&text, &text) } else { text }
            }
            "printf" => self.printf(words)?,
            ".frombase64string" => decode_base64(&words.first()?.text, invocation.operands.first()?)?,
            "base64" if invocation.traits.has(Trait::Decoded) => {
                let encoded = input.as_deref()?;
                self.afford(encoded.len()).then(|| decode_base64(encoded, encoded))??
            }
            _ if invocation.traits.has(Trait::Prints) => {
                let operands =
                    words.iter().filter(|word| !word.text.starts_with('-') || word.text.contains(' '));
                Text::joined(operands.map(|word| &word.text), " ")
            }
            _ if invocation.traits.has(Trait::Passes) => return input.clone(),
            _ => self.printed_paths(program, invocation, call, folder)?.into(),
        };
        Some(Rc::new(text))
    }

    /// Each conversion stands for its argument as it is, and the format is used again while arguments are left.
    fn printf(&mut self, words: &[Value]) -> Option<Text> {
        let mut words = words.iter().filter(|word| word.as_str() != "--").map(|word| &word.text).peekable();
        let format = words.next()?;
        let format = unescape(format, format);
        let mut printed = Text::default();
        while self.afford(format.len()) {
            let mut cursor = TextCursor::new(&format);
            let mut has_conversions = false;
            loop {
                match cursor.take_while(|c| c != '%') {
                    // The `\n` of `%s\n` is layout, and no part of the data.
                    layout if layout.trim().is_empty() => printed.push_str(layout),
                    data => printed.push(&format, data),
                }
                if !cursor.eat("%") {
                    break;
                }
                cursor.take_while(|c| c.is_ascii_digit() || "-+#.".contains(c));
                match cursor.bump() {
                    percent @ "%" => printed.push(&format, percent),
                    conversion => {
                        has_conversions = true;
                        match words.next() {
                            Some(word) if conversion == "b" => printed.push_all(&unescape(word, word)),
                            Some(word) => printed.push_all(word),
                            None => {}
                        }
                    }
                }
            }
            if !has_conversions || words.peek().is_none() {
                return Some(printed);
            }
        }
        None
    }

    fn printed_paths(
        &mut self,
        program: &str,
        invocation: &Invocation,
        call: &ExpandedCommand,
        folder: &str,
    ) -> Option<String> {
        match program {
            "pwd" | "get-location" => {
                self.variable("PWD", Dialect::Posix).map(|value| value.as_str().to_owned())
            }
            "get-psreadlineoption" => Some(POWERSHELL_HISTORY.to_owned()),
            "whoami" => Some(base_name(&self.paths.home).to_owned()),
            "which" => invocation.operands.first().map(|name| (*name).to_owned()),
            "command" if invocation.has_flag("-v") => {
                invocation.operands.first().map(|name| (*name).to_owned())
            }
            "join-path" => {
                let texts: Vec<&str> = invocation.uses.iter().map(|one| one.text).collect();
                let (parents, children) = texts.split_first()?;
                let child = children.join("/");
                let parents = parents.split([ITEM, '\n']);
                let joined = parents.clone().map(|parent| format!("{parent}/{child}"));
                self.afford(parents.count() * child.len()).then(|| joined.collect::<Vec<_>>().join("\n"))
            }
            "cd" | "set-location" | "export" | "set" => Some(String::new()),
            "find" => Some(self.found(call).join("\n")),
            "get-childitem" if invocation.traits.has(Trait::Recursive) => {
                let listed = self.listed(program, invocation, call, folder)?;
                self.note_searched(listed.lines());
                Some(listed)
            }
            _ => super::converters::printed_path(program, invocation, call.statement)
                .or_else(|| self.listed(program, invocation, call, folder)),
        }
    }
}

/// A `NAME=value` word as an assignment, with its value as it was written.
pub(super) fn written_assignment(value: &Value, call: &ExpandedCommand) -> Assignment {
    let written =
        value.word.and_then(|index| call.arguments.get(index)).and_then(|word| split_binding(&word.value));
    let (name, append, text) = written.or(split_binding(&value.text)).unwrap_or_default();
    Assignment { name: name.to_owned(), value: unquoted(text).to_owned(), append }
}

pub(super) fn prints_environment(program: &str, invocation: &Invocation, call: &ExpandedCommand) -> bool {
    let operands = &invocation.operands;
    let is_drive = |path: &str| path.trim_end_matches(['\\', '/', '*']).eq_ignore_ascii_case("env:");
    match program {
        "env" => {
            operands.iter().all(|word| word.contains('=')) && invocation.flags.iter().all(|flag| flag == "-0")
        }
        "printenv" => operands.is_empty(),
        "set" => call.values.len() == 1 && call.scope.dialect() != Dialect::Powershell,
        "export" | "declare" | "typeset" => {
            operands.is_empty() && invocation.flags.iter().all(|flag| flag == "-p" || flag == "-x")
        }
        "get-childitem" | "get-item" => invocation.with_role(Role::List).any(|one| is_drive(one.text)),
        _ => false,
    }
}

/// The text that `encoded`, a slice of `source`, holds in base64. It may be UTF-8 or, as PowerShell has it, UTF-16.
pub(super) fn decode_base64(source: &Text, encoded: &str) -> Option<Text> {
    let bytes = STANDARD_NO_PAD.decode(encoded.replace(|c: char| c.is_whitespace() || c == '=', "")).ok()?;
    let encoding = if bytes.get(1) == Some(&0) { encoding_rs::UTF_16LE } else { encoding_rs::UTF_8 };
    let mut decoded = Text::default();
    decoded.push_decoded(source, encoded.trim(), &encoding.decode(&bytes).0);
    Some(decoded)
}
