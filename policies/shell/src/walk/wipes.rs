//! Deletions that take the root, a drive or a home folder because a variable turns out to be empty.
//!
//! The agent's shell may have kept a variable from an earlier call, so one that is not set stays unknown. Where a
//! deletion depends on such variables, the line is walked once more with them empty, and only the wipes are kept.

use std::collections::HashSet;
use std::rc::Rc;

use indexmap::IndexMap;

use super::call::ExpandedCommand;
use super::flow::Value;
use super::start::{Child, Input};
use super::{Scope, Walker};
use crate::paths::{self, has_drive};
use crate::programs::Invocation;
use crate::recipes::SourceFile;
use crate::syntax::{Grammar, is_name_char};
use crate::text::Text;
use crate::{Command, Dialect};

const MOST_VARIABLES: usize = 64;
/// A longer line is not walked twice, and no more of its inner scripts is searched for the variables that they set.
pub(super) const MOST_BYTES: usize = 64 << 10;
/// Variables that a shell or a package manager sets itself, in lower case.
const AUTOMATIC: &[&str] = &[
    "_",
    "args",
    "bash_rematch",
    "bash_source",
    "bashpid",
    "euid",
    "hostname",
    "init_cwd",
    "input",
    "matches",
    "oldpwd",
    "optarg",
    "pid",
    "ppid",
    "psitem",
    "psscriptroot",
    "random",
    "reply",
    "uid",
];

/// What the walk has learnt of variables that the line uses and does not set.
#[derive(Default)]
pub(super) struct Unset {
    used: IndexMap<String, Usage>,
    /// The variables that the line has tested, so that it has thought of their being empty.
    tested: HashSet<String>,
    /// Whether the words being expanded belong to a test.
    pub is_testing: bool,
    /// Whether an unset variable stops the shell, or text that we cannot see may have set it.
    pub is_ruled_out: bool,
    searched_bytes: usize,
    /// In the second walk, the variables that are empty.
    pub empty: HashSet<String>,
}

#[derive(Default)]
struct Usage {
    /// The file that uses it, unless the line itself does.
    file: Option<Rc<SourceFile>>,
    /// Whether it is meant for an inner shell that sets it, and an outer shell expands it first.
    is_expanded_early: bool,
}

impl Walker<'_> {
    pub(super) fn note_test_of(&mut self, name: &str) {
        if self.unset.tested.len() < 16 * MOST_VARIABLES {
            self.unset.tested.insert(name.to_owned());
        }
    }

    /// The value of a variable that the line has not set.
    pub(super) fn unset_value(&mut self, name: &str, spelling: &str, dialect: Dialect) -> Value {
        let may_be_empty = match dialect {
            Dialect::Posix => true,
            // The reader does not keep a function's parameters.
            Dialect::Powershell => self.calling.is_empty(),
            // On its command line, cmd leaves the spelling in place.
            Dialect::Cmd => false,
        };
        let is_automatic = !name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            || name.starts_with("npm_")
            || name.contains(':') && !name.starts_with("env:")
            || AUTOMATIC.iter().any(|known| known.eq_ignore_ascii_case(name));
        let is_guarded = self.unset.is_ruled_out || self.unset.tested.contains(name);
        if may_be_empty && !is_automatic && !is_guarded && !self.is_remote {
            if self.unset.empty.contains(name) {
                return Value::default();
            }
            if self.unset.used.len() < MOST_VARIABLES && !self.unset.used.contains_key(name) {
                self.unset
                    .used
                    .insert(name.to_owned(), Usage { file: self.scripts.file(), ..Usage::default() });
            }
        }
        Value::unknown(spelling)
    }

    /// Notes the commands after which an unset variable cannot be taken for an empty one.
    pub(super) fn note_strictness(&mut self, program: &str, invocation: &Invocation) {
        self.unset.is_ruled_out |= match program {
            "set" | "sh" | "bash" | "zsh" | "dash" => {
                invocation.has_flag("-u") || invocation.options.iter().any(|option| option == "-o=nounset")
            }
            "printf" => invocation.has_flag("-v"),
            "eval" | "getopts" | "invoke-expression" | "new-variable" | "set-variable" | "set-strictmode" => {
                true
            }
            _ => false,
        };
    }

    /// Notes the variables in an inner shell's script that an outer shell has already expanded.
    pub(super) fn note_inner_script(&mut self, script: &str) {
        self.unset.searched_bytes += script.len();
        if self.unset.searched_bytes <= MOST_BYTES {
            for (name, usage) in &mut self.unset.used {
                usage.is_expanded_early |= assigns(script, name);
            }
        }
    }

    /// Without `--exec`, `wsl` hands its Windows command line to a shell, where single quotes have become double ones.
    pub(super) fn wsl_child(
        &mut self,
        index: usize,
        invocation: &Invocation,
        call: &ExpandedCommand,
    ) -> Child {
        let end = call.values.len();
        let words = call.values.get(index..).unwrap_or_default();
        self.unset.searched_bytes += words.iter().map(|word| word.text.len()).sum::<usize>();
        if invocation.has_flag("--exec") || self.unset.searched_bytes > MOST_BYTES {
            return Child::program(index..end);
        }
        let quoted = |word: &Value| match word.text.contains(' ') {
            true => Text::from(format!("\"{}\"", word.text.replace('"', "\\\""))),
            false => word.text.clone(),
        };
        let line = Text::joined(&words.iter().map(quoted).collect::<Vec<_>>(), " ");
        if !self.unset.empty.is_empty() {
            return Child::script(line, Grammar::Posix, index..end, Input::Inherited);
        }
        for after_dollar in line.split('$').skip(1).take(MOST_VARIABLES) {
            let name = after_dollar.trim_start_matches('{').split(|c| !is_name_char(c)).next();
            if let Some(name) = name
                && self.unset.used.len() < MOST_VARIABLES
                && assigns(&line, name)
            {
                self.unset.used.entry(name.to_owned()).or_default().is_expanded_early = true;
            }
        }
        Child::program(index..end)
    }

    /// Walks a script that runs later, when its variables may have been set.
    pub(super) fn deferred<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.unset.is_ruled_out, true);
        let result = walk(self);
        self.unset.is_ruled_out = before;
        result
    }

    /// Expands words that are only tested.
    pub(super) fn testing<T>(&mut self, is_test: bool, walk: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.unset.is_testing;
        self.unset.is_testing |= is_test;
        let result = walk(self);
        self.unset.is_testing = before;
        result
    }

    /// The variables that the deletions in `commands` may depend on, and that nothing is known to set.
    pub(super) fn empty_variables(&self, commands: &[Command]) -> HashSet<String> {
        let deletes = commands.iter().flat_map(|command| &command.effects.deletes);
        if self.unset.used.is_empty() || deletes.clone().next().is_none() {
            return HashSet::new();
        }
        let unknown: Vec<&String> = deletes
            .filter(|path| path.len() <= paths::MAX_BYTES && paths::has_unknown_part(path))
            .take(MOST_VARIABLES * 4)
            .collect();
        let is_empty = |name: &str, usage: &Usage| {
            let is_deleted = unknown.iter().any(|path| mentions(path, name).next().is_some());
            let may_be_set = || usage.file.as_ref().is_some_and(|file| names_bare(&file.text, name));
            if !self.lookups().needs().paths {
                return usage.is_expanded_early;
            }
            let exported = name.strip_prefix("env:").map_or(name.to_owned(), str::to_uppercase);
            (usage.is_expanded_early || is_deleted && !may_be_set())
                && self.lookups().lacks_variable(&exported)
        };
        let empty = self.unset.used.iter().filter(|(name, usage)| is_empty(name, usage));
        empty.map(|(name, _)| name.clone()).collect()
    }
}

impl Scope {
    /// Whether a command with this first word is a test.
    pub(super) fn is_test(&self, first_word: &str) -> bool {
        match self.dialect() {
            Dialect::Posix => matches!(first_word, "[" | "test"),
            _ => first_word.eq_ignore_ascii_case("test-path"),
        }
    }
}

/// What stands before and after each use of `name` as a whole word, in any letter case.
fn mentions<'t>(text: &'t str, name: &'t str) -> impl Iterator<Item = (&'t str, &'t str)> {
    text.char_indices().filter_map(move |(at, _)| {
        let (word, after) = text[at..].split_at_checked(name.len())?;
        let before = &text[..at];
        let is_name = !name.is_empty() && word.eq_ignore_ascii_case(name);
        (is_name && !before.ends_with(is_name_char) && !after.starts_with(is_name_char))
            .then_some((before, after))
    })
}

fn assigns(script: &str, name: &str) -> bool {
    mentions(script, name).any(|(before, after)| {
        let is_assigned = after.starts_with('=') || before.ends_with('$') && after.starts_with(" = ");
        is_assigned && !before.ends_with('-') || after.starts_with(" in ") && before.ends_with("for ")
    })
}

/// Whether a file names the variable other than to expand it, and so may set it in a way that the walk does not follow.
fn names_bare(text: &str, name: &str) -> bool {
    mentions(text, name).any(|(before, after)| {
        let is_expanded = before.trim_end_matches(['{', '(']).ends_with('$');
        !is_expanded || after.trim_start().starts_with('=')
    })
}

/// Adds the wipes that the second walk has found to the commands of the first.
pub(super) fn add_wipes(commands: &mut Vec<Command>, with_empty_variables: Vec<Command>) {
    for mut other in with_empty_variables {
        other.effects.deletes.retain(|path| is_wipe(path));
        if other.effects.deletes.is_empty() {
            continue;
        }
        let alike =
            commands.iter_mut().filter(|own| own.name == other.name && !own.effects.deletes.is_empty());
        match alike.min_by_key(|own| own.statement_id.abs_diff(other.statement_id)) {
            Some(own) => {
                own.effects.deletes.append(&mut other.effects.deletes);
                own.effects.drop_repeats();
            }
            None => commands.push(other),
        }
    }
}

/// Whether `path` is the root, a drive or a home folder, or everything in one.
fn is_wipe(path: &str) -> bool {
    let is_everything = |name: &str| name.contains('*') && name.chars().all(|c| "*.?[]!^".contains(c));
    let mut names: Vec<&str> = path.split('/').filter(|name| !name.is_empty()).collect();
    names.pop_if(|name| is_everything(name));
    match names.as_slice() {
        ["~"] => true,
        [] | ["root"] | ["home" | "Users"] | ["home" | "Users", _] => path.starts_with('/'),
        [_] | [_, "Users"] | [_, "Users", _] => has_drive(path),
        _ => false,
    }
}

/// The Windows name of a drive or a Windows home that WSL, Cygwin or Git Bash shows as `path`.
pub(super) fn wiped_drive(path: &str) -> Option<String> {
    let mounted = path.strip_prefix("/mnt/").or(path.strip_prefix("/cygdrive/"));
    let (letter, rest) = mounted.or(path.strip_prefix('/'))?.split_at_checked(1)?;
    // Any system may have a folder with a name of one letter at its root.
    let is_drive = mounted.is_some() || letter == "c" || rest.starts_with("/Users");
    if !is_drive || !rest.is_empty() && !rest.starts_with('/') {
        return None;
    }
    let on_windows = format!("{}:/{}", letter.to_ascii_uppercase(), rest.trim_start_matches('/'));
    is_wipe(&on_windows).then_some(on_windows)
}
