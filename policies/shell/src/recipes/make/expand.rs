//! make's variables, and the few of its functions that decide what a recipe runs.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use super::super::{MOST_DEPTH, Request, unless_secret};
use super::stem;
use crate::syntax::{UNKNOWN, is_name_char};

/// How much text all expansions may make, where each also counts as `BYTES_PER_EXPANSION`.
const MOST_BYTES: usize = 2 << 20;
const BYTES_PER_EXPANSION: usize = 32;
const MOST_EXPORTED: usize = 32;
const BUILT_IN: &[(&str, &str)] =
    &[("AR", "ar"), ("CC", "cc"), ("CXX", "g++"), ("MAKE", "make"), ("RM", "rm -f"), ("SHELL", "sh")];

/// Variables that hold in one place, already expanded: `$@`, a target's own, or the arguments of `call`.
pub(super) type Locals = HashMap<String, String>;

enum Definition {
    /// It is expanded each time that it is used.
    Deferred(String),
    Expanded(String),
    /// It comes from the command line, and the makefile cannot change it.
    Fixed(String),
}

pub(super) struct MakeVariables<'m> {
    request: &'m Request<'m>,
    definitions: HashMap<String, Definition>,
    exported: Vec<String>,
    /// The names in conditions. The makefile has thought of their being empty.
    tested: HashSet<String>,
    /// Whether text that we cannot read may define more.
    has_unseen: Cell<bool>,
    /// Whether the files have been read, so that what is expanded now is a recipe.
    is_in_recipe: Cell<bool>,
    shell_calls: RefCell<Vec<String>>,
    bytes_left: Cell<usize>,
}

/// The first `wanted` that is not within `$(…)` or `${…}`, and has no backslash before it.
pub(super) fn find_outside_brackets(text: &str, wanted: char) -> Option<usize> {
    let mut depth = 0_usize;
    let mut previous = ' ';
    for (at, letter) in text.char_indices() {
        match letter {
            _ if letter == wanted && depth == 0 && previous != '\\' => return Some(at),
            '(' | '{' if depth > 0 || previous == '$' || wanted == ')' || wanted == '}' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        previous = letter;
    }
    None
}

fn split_at_commas(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while let Some(comma) = find_outside_brackets(text, ',') {
        pieces.push(&text[..comma]);
        text = &text[comma + 1..];
    }
    pieces.push(text);
    pieces
}

impl<'m> MakeVariables<'m> {
    pub fn new(request: &'m Request<'m>) -> Self {
        Self {
            request,
            definitions: HashMap::new(),
            exported: Vec::new(),
            tested: HashSet::new(),
            has_unseen: Cell::new(false),
            is_in_recipe: Cell::new(false),
            shell_calls: RefCell::default(),
            bytes_left: Cell::new(MOST_BYTES),
        }
    }

    pub fn fix(&mut self, name: &str, value: &str) {
        self.definitions.insert(name.to_owned(), Definition::Fixed(value.to_owned()));
        self.export(name);
    }

    /// `operator` is what stands before the `=`.
    pub fn assign(&mut self, name: &str, operator: &str, value: &str) {
        let expanded = || self.expand(value, &Locals::new());
        let definition = match (operator, self.definitions.get(name)) {
            (_, Some(Definition::Fixed(_))) | ("?", Some(_)) => return,
            ("?", None) if self.request.command.environment.get(name).is_some() => return,
            ("!", _) => Definition::Expanded(self.function("shell", value, &Locals::new(), 0)),
            ("+", Some(Definition::Deferred(old))) if self.affords(old.len()) => {
                Definition::Deferred(format!("{old} {value}"))
            }
            ("+", Some(Definition::Expanded(old))) if self.affords(old.len()) => {
                Definition::Expanded(format!("{old} {}", expanded()))
            }
            _ if operator.starts_with(':') => Definition::Expanded(expanded()),
            _ => Definition::Deferred(value.to_owned()),
        };
        self.definitions.insert(name.to_owned(), definition);
    }

    pub fn export(&mut self, name: &str) {
        if self.exported.len() < MOST_EXPORTED {
            self.exported.push(name.to_owned());
        }
    }

    pub fn exported(&self, locals: &Locals) -> Vec<(String, String)> {
        let value = |name: &String| Some((name.clone(), self.look_up(name, locals, 0)?));
        self.exported.iter().filter_map(value).collect()
    }

    pub fn note_test(&mut self, test: &str) {
        self.tested.extend(test.split(|c| !is_name_char(c)).map(str::to_owned));
    }

    pub fn note_unseen(&self) {
        self.has_unseen.set(true);
    }

    pub fn are_all_seen(&self) -> bool {
        !self.has_unseen.get()
    }

    pub fn is_exhausted(&self) -> bool {
        self.bytes_left.get() == 0
    }

    pub fn take_shell_calls(&self) -> Vec<String> {
        self.shell_calls.take()
    }

    pub fn value(&self, name: &str) -> Option<String> {
        self.look_up(name, &Locals::new(), 0)
    }

    pub fn expand(&self, text: &str, locals: &Locals) -> String {
        self.expand_within(text, locals, 0)
    }

    /// Expands a line of a recipe. Before its program, a variable that nothing defines is a switch such as `$(Q)`.
    pub fn expand_command(&self, mut line: &str, locals: &Locals) -> String {
        while let Some(rest) = line.trim_start_matches(['@', '-', '+', ' ']).strip_prefix("$(")
            && let Some((name, rest)) = rest.split_once(')')
            && name.chars().all(is_name_char)
            && self.are_all_seen()
            && !self.definitions.contains_key(name)
            && self.look_up(name, locals, 0).is_none()
        {
            line = rest;
        }
        self.is_in_recipe.set(true);
        self.expand(line, locals)
    }

    fn affords(&self, bytes: usize) -> bool {
        self.bytes_left.set(self.bytes_left.get().saturating_sub(bytes + BYTES_PER_EXPANSION));
        !self.is_exhausted()
    }

    fn expand_within(&self, text: &str, locals: &Locals, depth: usize) -> String {
        if depth > MOST_DEPTH || !self.affords(text.len()) {
            return UNKNOWN.to_owned();
        }
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let Some(first) = after.chars().next() else { return expanded };
            let (mut reference, mut after) = after.split_at(first.len_utf8());
            if first == '(' || first == '{' {
                let Some(end) = find_outside_brackets(after, if first == '(' { ')' } else { '}' }) else {
                    return expanded + UNKNOWN;
                };
                reference = &after[..end];
                after = &after[end + 1..];
            }
            let value =
                if first == '$' { "$".to_owned() } else { self.reference(reference, locals, depth + 1) };
            if !self.affords(value.len()) {
                return expanded + UNKNOWN;
            }
            expanded.push_str(&value);
            rest = after;
        }
        expanded + rest
    }

    /// What `$(reference)` stands for.
    fn reference(&self, reference: &str, locals: &Locals, depth: usize) -> String {
        if let Some((function, arguments)) = reference.split_once([' ', '\t'])
            && !function.contains(['$', ':'])
        {
            return self.function(function, arguments.trim_start(), locals, depth);
        }
        let name = self.expand_within(reference, locals, depth);
        if let Some((name, change)) = name.split_once(':')
            && let Some((from, to)) = change.split_once('=')
        {
            let words = self.look_up(name, locals, depth).unwrap_or(UNKNOWN.to_owned());
            let prefix = if from.contains('%') { "" } else { "%" };
            return self.substitute(&format!("{prefix}{from}"), &format!("{prefix}{to}"), &words);
        }
        // A makefile that tests a variable most likely stops before it runs a recipe with an empty one.
        let is_guarded =
            |value: &String| value.is_empty() && self.is_in_recipe.get() && self.tested.contains(&name);
        self.look_up(&name, locals, depth).filter(|value| !is_guarded(value)).unwrap_or_else(|| {
            // It comes from the environment, where the shell would find it too.
            let is_plain = name.starts_with(char::is_alphabetic) && name.chars().all(is_name_char);
            let is_inherited = is_plain && self.are_all_seen() && !self.tested.contains(&name);
            if is_inherited { format!("${{{name}}}") } else { UNKNOWN.to_owned() }
        })
    }

    fn look_up(&self, name: &str, locals: &Locals, depth: usize) -> Option<String> {
        let value = match (self.definitions.get(name), locals.get(name)) {
            (Some(Definition::Fixed(value)), _)
            | (_, Some(value))
            | (Some(Definition::Expanded(value)), _) => {
                if self.affords(value.len()) {
                    value.clone()
                } else {
                    UNKNOWN.to_owned()
                }
            }
            (Some(Definition::Deferred(text)), _) => self.expand_within(text, locals, depth),
            (None, None) if name == "CURDIR" || name == "PWD" => self.request.folder.to_owned(),
            (None, None) => match self.request.command.environment.get(name) {
                Some(setting) => setting.text().unwrap_or(UNKNOWN).to_owned(),
                None => BUILT_IN.iter().find(|(known, _)| *known == name)?.1.to_owned(),
            },
        };
        Some(unless_secret(name, value))
    }

    fn function(&self, name: &str, arguments: &str, locals: &Locals, depth: usize) -> String {
        let expand = |text: &str| self.expand_within(text, locals, depth);
        match (name, split_at_commas(arguments).as_slice()) {
            ("shell", ["pwd"]) => self.request.folder.to_owned(),
            ("shell", _) => {
                let command = expand(arguments);
                self.shell_calls.borrow_mut().push(command);
                UNKNOWN.to_owned()
            }
            ("wildcard" | "strip" | "sort" | "abspath" | "realpath", _) => {
                expand(arguments).trim().to_owned()
            }
            ("info" | "warning" | "error", _) => String::new(),
            ("addprefix", [prefix, words]) => self.substitute("%", &(expand(prefix) + "%"), &expand(words)),
            ("addsuffix", [suffix, words]) => {
                self.substitute("%", &format!("%{}", expand(suffix)), &expand(words))
            }
            ("patsubst", [from, to, words]) => self.substitute(&expand(from), &expand(to), &expand(words)),
            ("call", [called, given @ ..]) => {
                let mut locals = locals.clone();
                self.affords(locals.values().map(String::len).sum());
                locals.extend(
                    given.iter().enumerate().map(|(index, text)| ((index + 1).to_string(), expand(text))),
                );
                self.look_up(expand(called).trim(), &locals, depth).unwrap_or(UNKNOWN.to_owned())
            }
            _ => {
                if name == "eval" || arguments.contains("$(eval") {
                    self.note_unseen();
                }
                UNKNOWN.to_owned()
            }
        }
    }

    fn substitute(&self, from: &str, to: &str, words: &str) -> String {
        let words = words.split_whitespace();
        if !self.affords(words.clone().count() * to.len()) {
            return UNKNOWN.to_owned();
        }
        let replaced =
            |word: &str| stem(from, word).map_or(word.to_owned(), |stem| to.replacen('%', stem, 1));
        words.map(replaced).collect::<Vec<_>>().join(" ")
    }
}
