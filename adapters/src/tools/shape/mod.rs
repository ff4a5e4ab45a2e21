//! The actions of a call that no row of a table describes, found by the shape of its arguments.
//!
//! `docs/events.md` states these rules for users.

mod code;
pub(crate) mod keys;

use hookward_events::EventType::{self, CommandExec, FileDelete, FileRead, FileWrite, NetworkIndicator};
use hookward_events::text;
use hookward_events::tool_name::{COMMAND_ARGUMENTS, Verb, Words};
use serde_json::{Map, Value};

use self::code::Language;
use self::keys::KeyMeaning;
use super::actions::{Action, ActionLimits, NEW_TEXT, command_line, patched, quoted};
use super::{decoded, in_file_url, paths};
use crate::json;
use crate::protocol::LABEL_BYTES;

/// A longer text is no name of an argument or an operation.
const NAME_BYTES: usize = 100;
/// JSON inside a string is read to this depth. Each level may copy the whole text.
const MOST_ENCODINGS: usize = 2;
/// Words in the name of a tool that runs what it is given, besides those that [`Words::runs_commands`] knows.
const RUNS_CODE: &[&str] = &["eval", "evaluate", "interpreter"];
/// Words in the name of a tool whose plain `text` or `data` is typed into something that runs it.
const TERMINALS: &[&str] = &["terminal", "shell", "bash", "stdin", "pty", "tmux", "repl"];

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Everything,
    Commands,
}

#[derive(Default)]
pub(super) struct ShapeMatch {
    pub actions: Vec<Action<'static>>,
    /// Whether a command among them may be no shell's text.
    pub has_a_guess: bool,
    /// Whether the files that it reads are sent away.
    pub uploads: bool,
    /// The last action is past a limit. It is kept, so that the caller notices.
    is_full: bool,
}

fn find(wanted: Wanted, arguments: &Value, scope: Scope) -> ShapeMatch {
    let mut search = Search { wanted, found: ShapeMatch::default(), allowance: ActionLimits::new(0) };
    search.value(KeyMeaning::Unknown, arguments, scope);
    search.found
}

/// For what may be a tool of the agent itself.
pub(super) fn of_own_tool(tool: &str, arguments: &Value) -> ShapeMatch {
    find(Wanted::Everything, arguments, Scope::default().within_tool(&words(tool)))
}

/// Rules find the paths and URLs of an MCP call in its `tool.call`. Many servers work on other machines, so a command
/// or code counts only if the tool's name says that it is run.
pub(super) fn of_mcp_tool(tool: &str, arguments: &Value) -> ShapeMatch {
    let scope = Scope::default().within_tool(&words(tool));
    if scope.runs { find(Wanted::Commands, arguments, scope) } else { ShapeMatch::default() }
}

/// For a listed tool whose arguments hold commands in too many places to name.
pub(crate) fn commands_by_shape(arguments: &Value) -> Vec<Action<'static>> {
    find(Wanted::Commands, arguments, Scope::default()).actions
}

impl ShapeMatch {
    /// Drops what rules already see in the `tool.call` of an MCP tool, since it would raise each finding twice.
    pub fn drop_repeats_of_mcp_call(&mut self, tool: &Words, arguments: &Value) {
        if self.is_full {
            return;
        }
        let given = |names: &[&str]| {
            let mut values = Vec::new();
            for (key, value) in arguments.as_object().into_iter().flatten() {
                if words(key).is_any(names) {
                    json::each(value, "", &mut values);
                }
            }
            values.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
        };
        let line = given(COMMAND_ARGUMENTS);
        let url = given(&["url"]);
        let path = given(&["path", "filepath"]);
        let touches_files = tool.verb().is_some_and(|verb| verb != Verb::List);
        let runs_commands = tool.runs_commands();
        self.actions.retain(|action| match action.event_type {
            CommandExec => !runs_commands || action.subject != line,
            NetworkIndicator => action.subject != url,
            _ => !touches_files || action.subject != path,
        });
    }
}

fn words(name: &str) -> Words {
    Words::new(text::cut(name, NAME_BYTES))
}

/// What the tool's name, and the arguments around a value, say about that value.
#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    verb: Option<Verb>,
    runs: bool,
    /// Whether plain text that the tool is given is run too.
    runs_input: bool,
    language: Option<Language>,
    folder: &'a str,
    /// How many times JSON inside a string was read on the way here.
    encodings: usize,
}

impl<'a> Scope<'a> {
    fn within_tool(self, tool: &Words) -> Self {
        let language = Language::named_in(tool);
        let verb = tool.verb();
        // `python` runs code, and `create_python_file` does not.
        let is_an_interpreter = language.is_some() && verb.is_none();
        let feeds_a_process =
            tool.has_any(&["process"]) && tool.has_any(&["write", "send", "interact", "input"]);
        let is_a_terminal = is_an_interpreter || feeds_a_process || tool.has_any(TERMINALS);
        Self {
            verb: verb.or(self.verb),
            runs: self.runs || is_a_terminal || tool.runs_commands() || tool.has_any(RUNS_CODE),
            runs_input: self.runs_input || is_a_terminal,
            language: language.or(self.language),
            ..self
        }
    }

    fn within_object(mut self, object: &'a Map<String, Value>) -> Self {
        let is_a_call = object.keys().any(|key| words(key).is_any(keys::ARGUMENTS));
        let has_new_text = NEW_TEXT.iter().any(|key| object.contains_key(*key));
        if has_new_text && self.verb.is_none() {
            self.verb = Some(Verb::Write);
        }
        for (key, value) in object {
            let Some(value) = value.as_str() else { continue };
            let key = words(key);
            let names_an_operation = key.is_any(&["action", "operation", "op"])
                || key.is_any(&["mode", "type"]) && self.verb.is_none()
                || is_a_call && key.is_any(&["tool", "toolname", "name"])
                || key.is_any(&["command"]) && self.is_an_operation(value);
            if names_an_operation {
                self = self.within_tool(&words(value));
            } else if key.is_any(&["language", "lang", "runtime", "interpreter", "kernel"]) {
                self.language = Language::named_in(&words(value)).or(self.language);
            } else if keys::holds(&key) == KeyMeaning::Folder {
                self.folder = text::cut(value, LABEL_BYTES);
            }
        }
        self
    }

    /// Editors take `"command": "view"` or `"str_replace"`, which no shell is given.
    fn is_an_operation(self, command: &str) -> bool {
        let is_one_word = command.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_');
        !self.runs && is_one_word && words(command).verb().is_some()
    }
}

struct Search {
    wanted: Wanted,
    found: ShapeMatch,
    allowance: ActionLimits,
}

impl Search {
    fn value(&mut self, holds: KeyMeaning, value: &Value, scope: Scope) {
        match value {
            _ if self.found.is_full || holds == KeyMeaning::Text => {}
            Value::String(text) if !text.trim().is_empty() => self.text(holds, text, scope),
            Value::Array(items) => items.iter().for_each(|item| self.value(holds, item, scope)),
            Value::Object(object) => self.object(object, scope),
            _ => {}
        }
    }

    fn object(&mut self, object: &Map<String, Value>, scope: Scope) {
        let scope = scope.within_object(object);
        let first_of = |wanted| object.iter().find(|(key, _)| keys::holds(&words(key)) == wanted);
        let has_a_command = first_of(KeyMeaning::Command).is_some();
        let searched = first_of(KeyMeaning::Path).and_then(|(_, path)| path.as_str()).unwrap_or_default();
        let program_arguments = program_arguments(object);
        for (key, value) in object {
            let key = words(key);
            match keys::holds(&key) {
                _ if self.found.is_full => return,
                KeyMeaning::Command => self.command(&key, value, program_arguments.as_deref(), scope),
                KeyMeaning::Input if key.is_any(&["args", "arguments"]) && is_a_word_list(value) => {
                    if scope.runs && !has_a_command {
                        self.command(&key, value, None, scope);
                    } else if !has_a_command {
                        self.value(KeyMeaning::Unknown, value, scope);
                    }
                }
                // A tool that takes free text has it under this name.
                KeyMeaning::Input
                    if key.is_any(&["input"]) && object.len() == 1 && self.wanted == Wanted::Everything =>
                {
                    self.value(KeyMeaning::Input, value, Scope { runs_input: scope.runs, ..scope });
                }
                // A tool that stores or searches code does not run it.
                KeyMeaning::Code
                    if !scope.runs && scope.verb.is_some() && !key.ends_with_any(&["script"]) => {}
                KeyMeaning::Code => {
                    let language = Language::named_in(&key).or(scope.language);
                    self.value(KeyMeaning::Code, value, Scope { language, ..scope });
                }
                KeyMeaning::CodeIfRun | KeyMeaning::Source if scope.runs => {
                    self.value(KeyMeaning::Code, value, scope)
                }
                KeyMeaning::Source if scope.verb.is_some() => self.value(KeyMeaning::Path, value, scope),
                KeyMeaning::Source => self.value(KeyMeaning::MaybePath, value, scope),
                KeyMeaning::Filter if scope.verb == Some(Verb::Read) => self.filter(value, searched, scope),
                holds => self.value(holds, value, scope),
            }
        }
    }

    fn command(&mut self, key: &Words, value: &Value, program_arguments: Option<&str>, scope: Scope) {
        let is_plural = key.ends_with_any(&["commands", "cmds"]);
        if let Value::Array(items) = value
            && (is_plural || !is_a_word_list(value))
        {
            return items.iter().for_each(|item| self.command(&Words::default(), item, None, scope));
        }
        let Some(line) = command_line(value) else { return self.value(KeyMeaning::Unknown, value, scope) };
        if !scope.runs && line.starts_with("*** Begin Patch") {
            return self.patch(&line, scope);
        }
        // `"shell": "bash"` and `"program": "Q3"` alone start nothing.
        let is_a_setting = key.is_any(&["shell", "program", "run"]) && !line.contains(' ');
        let line = match program_arguments {
            _ if line.trim().is_empty() => return,
            Some(rest) => format!("{line} {rest}"),
            None if is_a_setting || scope.is_an_operation(&line) => return,
            None => line.into_owned(),
        };
        self.found.has_a_guess |= !scope.runs;
        self.add(Action::new(CommandExec, line), scope);
    }

    fn text(&mut self, holds: KeyMeaning, text: &str, scope: Scope) {
        let is_one_word = !text.contains(char::is_whitespace);
        let is_a_place = is_one_word && keys::is_url(text) || keys::is_surely_a_path(text);
        match holds {
            KeyMeaning::Input | KeyMeaning::Unknown if self.encoded_json(text, scope) => {}
            KeyMeaning::Input if text.contains("*** Begin Patch") => self.patch(text, scope),
            KeyMeaning::Patch => self.patch(text, scope),
            KeyMeaning::Code if is_a_place && is_one_word => self.place(KeyMeaning::Unknown, text, scope),
            KeyMeaning::Code => self.code(text, scope),
            KeyMeaning::Input if scope.runs_input => self.code(&text.replace('\r', "\n"), scope),
            KeyMeaning::Input if text.contains("\n+++ ") => self.patch(text, scope),
            KeyMeaning::Input if !is_one_word => {}
            // These are a file's contents, and not its name.
            KeyMeaning::Path | KeyMeaning::Destination
                if text.contains('\n') || text.starts_with("data:") => {}
            KeyMeaning::Path | KeyMeaning::Destination => self.place(holds, text, scope),
            KeyMeaning::Url if is_a_place || keys::is_url(text) => self.place(holds, text, scope),
            KeyMeaning::MaybePath | KeyMeaning::Input | KeyMeaning::Unknown if is_a_place => {
                self.place(holds, text, scope)
            }
            _ => {}
        }
    }

    /// Goes through `text` if it is an object in JSON, and says whether it is.
    fn encoded_json(&mut self, text: &str, scope: Scope) -> bool {
        if scope.encodings == MOST_ENCODINGS || !json::is_an_object(text) {
            return false;
        }
        let inner = json::read(text.as_bytes()).value;
        self.value(KeyMeaning::Unknown, &inner, Scope { encodings: scope.encodings + 1, ..scope });
        true
    }

    fn code(&mut self, code: &str, scope: Scope) {
        // One word is a country's code, an error's or a one-time password far more often than a program.
        let is_one_word = !code.trim().contains([' ', '\n', '(', ';']);
        if is_one_word && scope.language != Some(Language::Shell) {
            return;
        }
        let language = scope.language.unwrap_or_else(|| Language::guess(code));
        self.found.has_a_guess |= scope.language.is_none();
        self.add(Action::new(CommandExec, language.command_line(code)), scope);
    }

    fn patch(&mut self, text: &str, scope: Scope) {
        for change in patched(text) {
            self.add(Action::new(change.event_type, change.subject.into_owned()), scope);
        }
        let mut old = None;
        for line in text.lines() {
            let after =
                |mark| line.strip_prefix(mark).and_then(|rest| rest.split('\t').next()).map(str::trim);
            match old.zip(after("+++ ")) {
                Some((old, "/dev/null")) => self.file(FileDelete, without_side(old), scope),
                Some((_, new)) => self.file(FileWrite, without_side(new), scope),
                None => {}
            }
            old = after("--- ");
        }
    }

    fn filter(&mut self, patterns: &Value, under: &str, scope: Scope) {
        let mut each = Vec::new();
        json::each(patterns, "", &mut each);
        for pattern in each.into_iter().filter_map(Value::as_str).filter(|pattern| !pattern.starts_with('!'))
        {
            if self.found.is_full {
                return;
            }
            self.file(FileRead, &paths::join(under, pattern), scope);
        }
    }

    /// A URL or a path.
    fn place(&mut self, holds: KeyMeaning, text: &str, scope: Scope) {
        let path = match in_file_url(text) {
            Some(encoded) => &decoded(encoded),
            None if keys::is_url(text) => {
                return self.add(Action::new(NetworkIndicator, text.to_owned()), scope);
            }
            None => text,
        };
        let event_types: &[EventType] = match (holds, scope.verb) {
            (KeyMeaning::Destination, _) => &[FileWrite],
            // Nothing says that the tool's verb is about this argument.
            (KeyMeaning::Unknown | KeyMeaning::Input, _) => &[FileRead],
            (_, Some(Verb::Write)) => &[FileWrite],
            (_, Some(Verb::Delete)) => &[FileDelete],
            (_, Some(Verb::Move)) => &[FileRead, FileDelete],
            _ => &[FileRead],
        };
        self.found.uploads |= scope.verb == Some(Verb::Upload);
        event_types.iter().for_each(|event_type| self.file(*event_type, path, scope));
    }

    fn file(&mut self, event_type: EventType, path: &str, scope: Scope) {
        self.add(Action::new(event_type, path.to_owned()), scope);
    }

    fn add(&mut self, action: Action<'static>, scope: Scope) {
        if self.found.is_full || self.wanted == Wanted::Commands && action.event_type != CommandExec {
            return;
        }
        let action = Action { folder: scope.folder.to_owned().into(), ..action };
        self.found.is_full = self.allowance.spend(&action).is_err();
        self.found.actions.push(action);
    }
}

fn is_a_word_list(value: &Value) -> bool {
    value.as_array().is_some_and(|items| items.iter().all(|item| item.is_string() || item.is_number()))
}

/// What follows the program that `object` names, as a shell would be given it.
fn program_arguments(object: &Map<String, Value>) -> Option<String> {
    match ["args", "arguments"].iter().find_map(|key| object.get(*key))? {
        Value::String(rest) if !rest.is_empty() && !json::is_an_object(rest) => Some(rest.clone()),
        list @ Value::Array(words) if !words.is_empty() && is_a_word_list(list) => {
            Some(quoted(words.iter().filter_map(Value::as_str)))
        }
        _ => None,
    }
}

/// A unified diff puts `a/` before the old path and `b/` before the new one.
fn without_side(path: &str) -> &str {
    path.strip_prefix("a/").or_else(|| path.strip_prefix("b/")).unwrap_or(path)
}
