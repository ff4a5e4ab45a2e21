//! One agent at one scope, as one user's machine shows it.

use std::rc::Rc;

use hookward_events::{AgentChoices, Scope, Verdict};
use serde_json::Value;

use super::locks::Locks;
use super::{Home, HookInvocation, Owner, Setup, Syntax, is_older};
use crate::{HookEvent, Vendor};

/// The reading that the installer does for us.
pub trait Files {
    fn exists(&self, path: &str) -> bool;
    /// Whether the file is there, and was not made by us.
    fn is_theirs(&self, path: &str) -> bool;
    /// Empty where the file is missing or unreadable.
    fn text(&self, path: &str) -> String;
    /// A JSON, TOML, YAML or property-list file; null where it is missing or unreadable.
    fn document(&self, path: &str) -> Rc<Value>;
    /// The document in `bytes`, in the format that `name` implies; null if it is malformed.
    fn parse(&self, name: &str, bytes: &[u8]) -> Value;
    /// Why a reader of `syntax` would reject a file, with the line. None also where the file is missing.
    fn flaw(&self, path: &str, syntax: Syntax) -> Option<String>;
    /// The line of a file on which the value at a JSON pointer starts.
    fn line(&self, path: &str, pointer: &str) -> Option<usize>;
    /// The names in a folder, sorted.
    fn names(&self, folder: &str) -> Vec<String>;
    /// A string or a number, as text, under `HKEY_LOCAL_MACHINE`.
    fn registry(&self, key: &str, name: &str) -> Option<String>;
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub vendor: &'static Vendor,
    pub scope: Scope,
    pub home: Home<'a>,
    pub user: &'a str,
    pub files: &'a dyn Files,
    pub choices: AgentChoices,
    /// The patterns of the protected files that no program may read.
    pub unreadable: &'a [String],
    pub locks: &'a Locks,
    /// The path of `hookward-hook`, with forward slashes.
    pub program: &'a str,
    /// The agent's version; empty if it is not known.
    pub version: &'a str,
    /// What the machine's users have set up for themselves: see [`View::claims`].
    pub claimed: &'a [String],
    /// The file, or the plugin's folder, that `--settings` names in place of the usual one.
    pub settings: Option<&'a str>,
}

/// The claim of a user who has an exporter of their own.
pub(super) const EXPORTER_CLAIM: &str = "otlp";
/// The claim of a user in whose home we hook [`Setup::managed_only_stops`].
pub const NEIGHBOUR_CLAIM: &str = "neighbour";

impl<'a> View<'a> {
    pub fn setup(&self) -> &'static Setup {
        self.vendor.setup
    }

    pub fn at(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    pub fn path(&self, template: &str) -> String {
        self.setup().locate(template, self.home)
    }

    /// The paths of `template`, whose last part may be `*.json` or the like. Dot files do not match.
    pub fn paths(&self, template: &str) -> Vec<String> {
        if !self.setup().has_path(template, self.home.os) {
            return Vec::new();
        }
        let path = self.path(template);
        let Some((folder, suffix)) = path.split_once("/*") else { return vec![path] };
        let names = self.files.names(folder).into_iter();
        names
            .filter(|name| name.ends_with(suffix) && !name.starts_with('.'))
            .map(|name| format!("{folder}/{name}"))
            .collect()
    }

    pub fn exists(&self, template: &str) -> bool {
        self.files.exists(&self.path(template))
    }

    pub fn document(&self, template: &str) -> Rc<Value> {
        self.paths(template).first().map(|path| self.files.document(path)).unwrap_or_default()
    }

    /// The document that holds the hook: the one that `--settings` names, or else `template`.
    pub fn target(&self, template: &str) -> Rc<Value> {
        self.settings.map_or_else(|| self.document(template), |path| self.files.document(path))
    }

    /// Whether we may write a managed file whose mere presence would displace other policy.
    pub fn may_write(&self, template: &str) -> bool {
        self.choices.create_managed_file || self.files.is_theirs(&self.path(template))
    }

    fn caller(&self) -> &'static Vendor {
        match self.setup().runs_lines_of.and_then(crate::vendor) {
            Some(other) if self.scope != Scope::Managed => other,
            _ => self.vendor,
        }
    }

    pub fn owner(&self) -> Owner {
        Owner { agent: self.caller().id.to_owned(), scope: Some(self.scope) }
    }

    /// Whether anyone else has a hook in `hooks`, which is a list or holds lists.
    pub fn has_others(&self, hooks: &Value) -> bool {
        match hooks {
            Value::Array(entries) => {
                entries.iter().any(|entry| !Owner { scope: None, ..self.owner() }.owns(entry))
            }
            Value::Object(lists) => lists.values().any(|list| self.has_others(list)),
            _ => false,
        }
    }

    /// Whether machine policy takes the hook, on this system and under these choices.
    pub fn uses_machine_policy(&self) -> bool {
        let managed = self.at(Scope::Managed);
        self.setup().has_machine_policy(self.home.os)
            && self.setup().managed.parts.iter().any(|part| part.runs_hook() && (part.when)(&managed))
    }

    /// What this user has set up that machine policy would take from them. No claim moves a hook: every user's
    /// scope is the same whatever the others have in their homes.
    pub fn claims(&self) -> Vec<String> {
        let has_exporter = self.setup().exporter.is_some_and(|exporter| exporter.is_set_by_user(self));
        if has_exporter { vec![EXPORTER_CLAIM.to_owned()] } else { Vec::new() }
    }

    /// Whether we hook [`Setup::managed_only_stops`] in any home.
    pub fn has_hooked_neighbour(&self) -> bool {
        self.claimed.iter().any(|claim| claim == NEIGHBOUR_CLAIM)
    }

    /// Where a value stands in a file, to go before a cause: `line 4: `, or nothing if it cannot be found.
    pub fn place(&self, path: &str, pointer: &str) -> String {
        self.files.line(path, pointer).map(|line| format!("line {line}: ")).unwrap_or_default()
    }

    /// The events that this version of the agent can hook.
    pub fn events(&self) -> Vec<&'static HookEvent> {
        // Of an unknown version, assume the oldest that we support.
        let version = if self.version.is_empty() { self.setup().managed.oldest } else { self.version };
        let is_known = |event: &&HookEvent| !event.since.is_some_and(|since| is_older(version, since));
        self.caller().events.iter().filter(is_known).collect()
    }

    /// Passes our call for `event` to `render`.
    pub fn call<T>(&self, event: &HookEvent, render: impl FnOnce(&HookInvocation) -> T) -> T {
        let caller = self.caller();
        render(&HookInvocation {
            os: self.home.os,
            program: self.program,
            agent: caller.id,
            event,
            scope: self.scope,
            neutral: &caller.reply(event.name, Verdict::Pass, "").stdout,
            version: self.version,
        })
    }
}
