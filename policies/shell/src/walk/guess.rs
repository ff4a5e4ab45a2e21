//! Launchers that the table does not know. Any team may have its own, so a known program among the words of an
//! unknown one is judged too.

use super::Walker;
use super::call::ExpandedCommand;
use super::flow::Value;
use super::names::{is_cmdlet, name_of};
use super::start::{Child, Input, Started};
use crate::programs::{self, Invocation, Program, Role, Trait};
use crate::syntax::split_binding;

/// Programs and builtins whose names are more often a subcommand or a plain word. They count only after `--`.
const ORDINARY_WORDS: &str = "\
    % . ? [ ack age agent alias amp arch at batch builtin bundle cd cipher cmd code column command complete \
    date declare diff ed env eval ex exec exit expand export false fetch file fly fmt fold foreach format go \
    halt hash help highlight history host http https info install interpreter join just keyring local log \
    look mail mc micro net open pass paste patch ping port pr pushd q read readonly reboot reg repeat retry \
    return rev say screen script security service set shift shutdown snap sort source split task test time \
    timeout trap tree true type typeset unset vault view wait watch where which yes";
/// After one of these, a word with blanks in it is more likely a command line than prose.
const BEFORE_A_SCRIPT: &[&str] =
    &["--", "--cmd", "--command", "--exec", "--run", "--script", "--shell", "-c", "-e", "-x", "exec", "run"];
const MOST_GUESSES: usize = 16;

impl Walker<'_> {
    /// Adds the programs and scripts that a command's words may stand for, if it is not known what it starts.
    pub(super) fn guess(&mut self, started: &mut Started, invocation: &Invocation, call: &ExpandedCommand) {
        let Some(from) = first_free_word(invocation, call) else { return };
        let end = call.values.len();
        let mut children = Vec::new();
        for (index, pair) in call.values.windows(2).enumerate().skip(from - 1) {
            let [before, word] = pair else { continue };
            let index = index + 1;
            if children.len() == MOST_GUESSES {
                self.fail(format!("an unknown program's words name more than {MOST_GUESSES} programs"));
                break;
            }
            if let Some(script) = script_in(before.as_str(), word.as_str()) {
                let grammar = call.scope.grammar;
                children.push(Child::script(
                    word.text.slice(script),
                    grammar,
                    index..index + 1,
                    Input::Inherited,
                ));
                continue;
            }
            let program = known_program(word.as_str());
            let follows_dashes = before.as_str() == "--" && !word.text.starts_with('-');
            if !follows_dashes && (program.is_none() || is_ordinary_word(word.as_str())) {
                continue;
            }
            // The word may also be a flag's value or the name of a runtime, and then the program comes later.
            let may_be_a_value = before.text.starts_with('-') && !follows_dashes;
            // In `--shell bash`, nothing says that a shell is started.
            let next = call.values.get(index + 1).map_or("", Value::as_str);
            let has_short_flag = next.starts_with('-') && !next.starts_with("--");
            if may_be_a_value
                && (next.is_empty() || program.is_some_and(Program::runs_code) && !has_short_flag)
            {
                continue;
            }
            children.push(Child::program(index..end));
            let has_dashes_later = call.values.iter().skip(index).any(|later| later.as_str() == "--");
            let takes_the_rest = program.is_some_and(|program| !program.passes_words_on());
            if takes_the_rest && !may_be_a_value && (follows_dashes || !has_dashes_later) {
                break;
            }
        }
        if !children.is_empty() {
            started.children.extend(children);
            started.guessed = true;
        }
    }
}

/// Where the words begin that the command may hand on, if it has any.
fn first_free_word(invocation: &Invocation, call: &ExpandedCommand) -> Option<usize> {
    let is_understood =
        [Role::Command, Role::Line].iter().any(|&role| invocation.with_role(role).next().is_some());
    let is_a_cmdlet = call.values.first().is_some_and(|first| is_cmdlet(&first.text));
    let does_nothing = call.values.first().is_some_and(|first| first.as_str() == ":");
    if call.scope.guessed
        || does_nothing
        || is_understood
        || is_a_cmdlet
        || invocation.traits.has(Trait::Final)
    {
        return None;
    }
    if invocation.traits.has(Trait::Unfamiliar) || invocation.traits.has(Trait::Launches) {
        return Some(1);
    }
    // A script or a module on disk is as unknown as any program.
    let file = invocation.uses.iter().find(|one| matches!(one.role, Role::Program | Role::Module))?;
    let runs_it = invocation.traits.has(Trait::Shell) || invocation.traits.has(Trait::Interpreter);
    (runs_it && !invocation.traits.has(Trait::DryRun)).then_some(file.index + 1)
}

fn is_ordinary_word(word: &str) -> bool {
    ORDINARY_WORDS.split(' ').any(|ordinary| ordinary == word)
}

fn known_program(word: &str) -> Option<&'static Program> {
    let (folder, name) = word.rsplit_once(['/', '\\']).unwrap_or(("bin", word));
    if !folder.ends_with("bin") || name.len() > 32 || name.contains(|c: char| c.is_uppercase() || c == ' ') {
        return None;
    }
    programs::identify(&name_of(name), crate::Dialect::Posix).1
}

/// The command line in `-c 'git push'` or `--run='git push'`.
fn script_in<'w>(before: &str, word: &'w str) -> Option<&'w str> {
    let attached = word.split_once('=').filter(|(flag, _)| flag.starts_with("--") && !flag.contains(' '));
    let (flag, script) = attached.unwrap_or((before, word));
    if !BEFORE_A_SCRIPT.contains(&flag) || !script.contains(' ') {
        return None;
    }
    let mut statements = script.split([';', '&', '|', '\n']);
    let runs_a_program = |statement: &str| {
        let first = statement.split_whitespace().find(|word| split_binding(word).is_none());
        first.and_then(known_program).is_some()
    };
    statements.any(runs_a_program).then_some(script)
}

/// The place of the first known program that is not itself a launcher.
pub(super) fn after_launchers(words: &[Value]) -> usize {
    let ends_the_row =
        |word: &Value| known_program(word.as_str()).is_some_and(|program| !program.is_launcher());
    words.iter().position(ends_the_row).unwrap_or(words.len())
}
