//! Variables with literal values, and those whose value every machine shares.

use std::collections::HashMap;

use hookward_events::Os;

use super::Walker;
use super::budget::ITEM_BYTES;
use super::flow::Value;
use crate::Dialect;
use crate::environment::{Environment, Setting};
use crate::paths::{self, base_name};

/// By lower-case name. `~` stands for the home folder.
const WELL_KNOWN: &[(&str, &str)] = &[
    ("allusersprofile", "C:/ProgramData"),
    ("appdata", "~/AppData/Roaming"),
    ("comspec", "cmd"),
    ("histfile", "~/.bash_history"),
    ("home", "~"),
    ("homedrive", ""),
    ("homepath", "~"),
    ("ifs", " "),
    ("localappdata", "~/AppData/Local"),
    ("programdata", "C:/ProgramData"),
    ("programfiles", "C:/Program Files"),
    ("shell", "sh"),
    ("systemdrive", "C:"),
    ("systemroot", "C:/Windows"),
    ("userprofile", "~"),
    ("windir", "C:/Windows"),
    ("xdg_config_home", "~/.config"),
    ("xdg_data_home", "~/.local/share"),
];

#[derive(Default)]
pub(super) struct Variables {
    values: HashMap<String, Value>,
    /// What each assignment replaced, so that leaving a subshell costs only what happened in it.
    replaced: Vec<(String, Option<Value>)>,
    pub environment: Environment,
}

impl Variables {
    pub fn set(&mut self, name: &str, value: Value) {
        if Environment::may_hold(name) {
            let is_known = !value.unknown && value.text.len() <= paths::MAX_BYTES;
            let setting = if is_known { Setting::Text(value.as_str().to_owned()) } else { Setting::Unknown };
            self.environment.push(name, setting);
        }
        let old = self.values.insert(name.to_owned(), value);
        self.replaced.push((name.to_owned(), old));
    }

    /// Only for parameters, which are no part of the environment.
    fn forget(&mut self, name: &str) -> bool {
        let old = self.values.remove(name);
        let was_set = old.is_some();
        self.replaced.extend(old.map(|old| (name.to_owned(), Some(old))));
        was_set
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    pub fn mark(&self) -> usize {
        self.replaced.len()
    }

    /// The present values of the variables that have been set since `mark`.
    pub fn set_since(&self, mark: usize) -> Vec<(String, Value)> {
        let names = self.replaced.iter().skip(mark).map(|(name, _)| name);
        let names: indexmap::IndexSet<&String> = names.collect();
        names.into_iter().filter_map(|name| Some((name.clone(), self.get(name)?.clone()))).collect()
    }

    pub fn restore(&mut self, mark: usize) {
        for (name, old) in self.replaced.drain(mark.min(self.replaced.len())..).rev() {
            if Environment::may_hold(&name) {
                self.environment.pop();
            }
            match old {
                Some(value) => self.values.insert(name, value),
                None => self.values.remove(&name),
            };
        }
    }
}

impl Walker<'_> {
    pub(super) fn variable(&self, name: &str, dialect: Dialect) -> Option<Value> {
        if let Some(value) = self.variables.get(name) {
            return Some(value.clone());
        }
        if dialect == Dialect::Posix && name.contains(char::is_lowercase) {
            return None;
        }
        let name = name.to_ascii_lowercase();
        let text = match (dialect, name.strip_prefix("env:").unwrap_or(&name)) {
            (_, "pwd" | "cd") if self.cwd.is_empty() => ".",
            (_, "pwd" | "cd") => &self.cwd,
            (_, "user" | "username" | "logname") => base_name(&self.paths.home),
            (_, "temp" | "tmp") if self.paths.os == Os::Windows => "~/AppData/Local/Temp",
            (Dialect::Powershell, "profile") => "~/Documents/PowerShell/Microsoft.PowerShell_profile.ps1",
            (Dialect::Powershell, truth @ ("true" | "false")) => truth,
            (_, name) => WELL_KNOWN.iter().find(|(known, _)| *known == name)?.1,
        };
        Some(Value::known(
            text.strip_prefix('~').map_or(text.to_owned(), |rest| format!("{}{rest}", self.paths.home)),
        ))
    }

    pub(super) fn assign(&mut self, name: &str, append: bool, mut value: Value, dialect: Dialect) {
        if append {
            let length = self.variables.get(name).map_or(0, |old| old.text.len());
            let old = if self.afford(length) { self.variable(name, dialect) } else { None };
            let mut old = old.unwrap_or_default();
            old.append(&value.text, &value);
            value = old;
        }
        match dialect {
            Dialect::Posix => self.variables.set(name, value),
            // `$HOME` is read-only in any letter case. The assignment fails, and the script goes on.
            Dialect::Powershell if name.eq_ignore_ascii_case("home") => {}
            Dialect::Powershell => self.variables.set(&name.to_lowercase(), value),
            Dialect::Cmd => self.variables.set(&format!("env:{}", name.to_lowercase()), value),
        }
    }

    /// `$1`, `$2` and so on.
    pub(super) fn parameters(&self) -> Vec<Value> {
        (1..).map_while(|number: usize| self.variables.get(&number.to_string()).cloned()).collect()
    }

    /// Sets `$1`, `$2` and `$@`, or PowerShell's `$args`.
    pub(super) fn set_parameters(&mut self, mut parameters: &[Value]) {
        if !self.afford(parameters.iter().map(|value| 4 * (value.text.len() + ITEM_BYTES)).sum()) {
            parameters = &[];
        }
        let mut all = Value::default();
        for (index, parameter) in parameters.iter().enumerate() {
            self.variables.set(&(index + 1).to_string(), parameter.clone());
            all.text.push_str(if index > 0 { crate::syntax::ITEM_TEXT } else { "" });
            all.append(&parameter.text, parameter);
        }
        let mut stale = parameters.len() + 1;
        while self.variables.forget(&stale.to_string()) {
            stale += 1;
        }
        for name in ["@", "*", "args"] {
            // A script's own arguments are unknown, not empty.
            match parameters.is_empty() {
                true => _ = self.variables.forget(name),
                false => self.variables.set(name, all.clone()),
            }
        }
    }
}
