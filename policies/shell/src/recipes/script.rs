//! Shell scripts on disk, and the batch files and PowerShell scripts of Windows.

use super::{RecipeSources, RecipeStep, Request};
use crate::Dialect;
use crate::paths::{self, base_name};
use crate::programs::{Trait, Traits};
use crate::syntax::Grammar;

/// Where the system's own programs are. One that the table knows is judged by the table.
const SYSTEM_FOLDERS: &[&str] = &["/bin/", "/sbin/", "/usr/", "/opt/homebrew/", "/nix/store/", "/snap/bin/"];
/// Files with these endings are not shell scripts, whatever they start with.
const OTHER_ENDINGS: &[&str] = &[".exe", ".py", ".js", ".mjs", ".ts", ".rb", ".pl"];

#[derive(Clone, Copy)]
pub(crate) enum ScriptUse {
    /// It is the command's program, so its first line or its ending says what runs it.
    ByName,
    /// A shell is told to run it.
    By(Grammar),
}

/// Whether the command's first word may be the path of a script.
pub(crate) fn may_be_script(request: &Request, traits: Traits) -> bool {
    let Some(first) = request.words.first().map(|word| word.to_lowercase()) else { return false };
    let is_familiar = !traits.has(Trait::Unfamiliar);
    let is_installed = SYSTEM_FOLDERS.iter().any(|folder| first.starts_with(folder));
    if is_familiar && (is_installed || traits.has(Trait::Interpreter))
        || OTHER_ENDINGS.iter().any(|ending| first.ends_with(ending))
    {
        return false;
    }
    let is_in_the_folder = request.command.dialect != Dialect::Posix && grammar_of_ending(&first).is_some();
    first.contains(['/', '\\']) || is_in_the_folder && !is_familiar
}

/// `first_argument` is the place of the script's arguments among the command's words.
pub(crate) fn script(
    path: &str,
    usage: ScriptUse,
    first_argument: usize,
    request: &Request,
    sources: &RecipeSources,
) -> Option<RecipeStep> {
    if sources.holds_secrets(path) {
        sources.mark_incomplete();
        return None;
    }
    let real = sources.lookups().resolve(path);
    let file = sources.read(path)?;
    if sources.holds_secrets(&real?.path) {
        sources.mark_incomplete();
        return None;
    }
    let first_line = file.text.lines().next().unwrap_or_default();
    let grammar = match usage {
        ScriptUse::By(grammar) => grammar,
        ScriptUse::ByName => grammar_of_ending(path).or_else(|| grammar_of_first_line(first_line))?,
    };
    let mut step = RecipeStep::new(file.text.as_str(), request.folder, &file);
    step.grammar = grammar;
    step.first_argument = Some(first_argument);
    step.hides_variables = stops_at_unset_variables(first_line);
    let mut set = |name: &str, value: &str| step.variables.push((name.to_owned(), value.to_owned()));
    match grammar {
        Grammar::Posix if matches!(request.program, "source" | ".") => set("BASH_SOURCE", &file.path),
        Grammar::Posix => {
            set("BASH_SOURCE", &file.path);
            set("0", &file.path);
        }
        Grammar::Powershell => set("psscriptroot", file.folder()),
        Grammar::Cmd => step.text = step.text.replace("%~dp0", &format!("{}/", file.folder())),
        Grammar::Fish => {}
    }
    Some(step)
}

fn grammar_of_ending(path: &str) -> Option<Grammar> {
    match base_name(path).rsplit_once('.')?.1.to_lowercase().as_str() {
        "ps1" => Some(Grammar::Powershell),
        "bat" | "cmd" => Some(Grammar::Cmd),
        _ => None,
    }
}

/// `None` if the line names another language. Without a `#!`, a shell runs the file itself.
pub(super) fn grammar_of_first_line(line: &str) -> Option<Grammar> {
    let Some(command) = line.strip_prefix("#!") else { return Some(Grammar::Posix) };
    let mut words = command.split_whitespace().map(paths::base_name);
    grammar_of_shell(words.find(|word| !matches!(*word, "env" | "busybox") && !word.contains(['-', '=']))?)
}

pub(super) fn grammar_of_shell(name: &str) -> Option<Grammar> {
    match name.trim_end_matches(".exe") {
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "mksh" => Some(Grammar::Posix),
        "fish" => Some(Grammar::Fish),
        "pwsh" | "powershell" => Some(Grammar::Powershell),
        "cmd" => Some(Grammar::Cmd),
        _ => None,
    }
}

fn stops_at_unset_variables(first_line: &str) -> bool {
    first_line.starts_with("#!")
        && first_line.split(' ').any(|word| word.starts_with('-') && word.contains('u'))
}
