//! Which program a command's first word names, and whether a cmdlet only previews its changes.

use super::Walker;
use super::flow::Value;
use crate::paths::base_name;
use crate::programs::{self, Invocation, Trait};
use crate::{Dialect, Preview};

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

impl Walker<'_> {
    pub(super) fn preview(&self, program: &str, invocation: &Invocation) -> Preview {
        let changes = program.split_once('-').is_some_and(|(verb, _)| CHANGING_VERBS.contains(&verb));
        if !changes || !invocation.traits.has(Trait::Cmdlet) {
            return Preview::Normal;
        }
        let asked = invocation.value_of("-whatif").or(invocation.has_flag("-whatif").then_some("true"));
        match asked.or(self.variables.get("whatifpreference").map(Value::as_str)) {
            None | Some("false" | "0") => Preview::Normal,
            Some("true" | "1") => Preview::Preview,
            Some(_) => Preview::Uncertain,
        }
    }
}

pub(super) fn name_of(word: &str) -> String {
    let mut name = base_name(word).to_lowercase();
    if let Some(stem) = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)) {
        name.truncate(stem.len());
    }
    // A program that is only known at run time has no name.
    if name.starts_with('$') { String::new() } else { name }
}

pub(super) fn identify(
    name: &str,
    words: &[&str],
    dialect: Dialect,
) -> (String, Option<&'static programs::Program>) {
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

pub(super) fn is_cmdlet(word: &str) -> bool {
    word.split_once('-').is_some_and(|(verb, _)| {
        verb.starts_with(char::is_uppercase)
            || CHANGING_VERBS.contains(&verb)
            || verb == "get"
            || verb == "invoke"
    })
}
