//! The text that a command runs from a file: a shell script, a package script, or a recipe of make, just or task.

mod just;
mod make;
mod package;
mod script;
mod sources;
mod task;
mod workspaces;

use std::collections::HashMap;
use std::rc::Rc;

pub(crate) use script::{ScriptUse, may_be_script, script};
pub(crate) use sources::{RecipeSources, SourceFile};

use crate::Command;
use crate::syntax::{Grammar, UNKNOWN};

/// No more steps are taken from one command's recipes.
const MOST_STEPS: usize = 500;
/// How deep recipes may depend on one another, and files include one another.
const MOST_DEPTH: usize = 16;

/// The variables of a justfile or a Taskfile, by name.
type Values = HashMap<String, String>;

/// A command whose recipes are wanted.
pub(crate) struct Request<'r> {
    pub program: &'r str,
    /// The program first.
    pub words: &'r [&'r str],
    /// Absolute, or empty if it is not known.
    pub folder: &'r str,
    pub command: &'r Command,
}

/// Text that one shell runs.
#[derive(Clone)]
pub(crate) struct RecipeStep {
    pub text: String,
    pub grammar: Grammar,
    pub folder: String,
    pub file: Rc<SourceFile>,
    /// The variables that the shell is given.
    pub variables: Vec<(String, String)>,
    /// Whether the shell may be given others too, or refuses to expand one that is not set.
    pub hides_variables: bool,
    /// The place among the command's words where the script's own arguments start.
    pub first_argument: Option<usize>,
    /// Its arguments, if they are not simply the last of the command's words.
    pub arguments: Vec<String>,
}

impl RecipeStep {
    pub fn new(text: impl Into<String>, folder: &str, file: &Rc<SourceFile>) -> Self {
        Self {
            text: text.into(),
            grammar: Grammar::Posix,
            folder: folder.to_owned(),
            file: file.clone(),
            variables: Vec::new(),
            hides_variables: false,
            first_argument: None,
            arguments: Vec::new(),
        }
    }
}

/// The steps of a package manager or a task runner, in the order in which they would run.
pub(crate) fn steps(request: &Request, sources: &RecipeSources) -> Vec<RecipeStep> {
    let read = match request.program {
        "npm" | "pnpm" | "yarn" | "bun" | "npm-run-all" | "run-s" | "run-p" => package::steps,
        "make" | "gmake" => make::steps,
        "just" => just::steps,
        "task" | "go-task" => task::steps,
        _ => return Vec::new(),
    };
    if request.folder.is_empty() {
        sources.mark_incomplete();
        return Vec::new();
    }
    let mut steps = read(request, sources).unwrap_or_default();
    if steps.len() > MOST_STEPS {
        steps.truncate(MOST_STEPS);
        sources.mark_incomplete();
    }
    steps
}

/// `words`, each after a blank, so that a POSIX shell reads them back. What is unknown in one stays unknown.
pub(crate) fn quoted_words(words: &[impl AsRef<str>]) -> String {
    let quoted = |word: &str| {
        let is_plain = |c: char| c.is_alphanumeric() || "-_./:=@+,%".contains(c);
        if !word.is_empty() && word.chars().all(is_plain) {
            format!(" {word}")
        } else if word.contains('$') && !word.replace(UNKNOWN, "").contains(['(', '`', '"', '\\']) {
            format!(" \"{word}\"")
        } else {
            format!(" '{}'", word.replace('\'', r"'\''"))
        }
    };
    words.iter().map(|word| quoted(word.as_ref())).collect()
}

/// `text` with each `{{…}}` replaced by what `evaluate` makes of it, or by an unknown value.
fn fill_template(text: &str, mut evaluate: impl FnMut(&str) -> Option<String>) -> String {
    /// Past this size, values that multiply one another stay unknown.
    const MOST_BYTES: usize = 16 << 10;
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("{{")
        && let Some((expression, after)) = after.split_once("}}")
    {
        filled.push_str(before);
        let value = evaluate(expression.trim()).filter(|value| filled.len() + value.len() <= MOST_BYTES);
        filled.push_str(value.as_deref().unwrap_or(UNKNOWN));
        rest = after;
    }
    filled + rest
}

/// A variable's value as it may stand in a step: a secret is unknown.
fn unless_secret(name: &str, value: String) -> String {
    if hookward_events::secrets::in_value(name, &value).is_some() { UNKNOWN.to_owned() } else { value }
}
