//! What a git command does that its words alone do not say: its repository, where it pushes, and its aliases.

mod changes;
mod config;
mod forges;
mod push;
mod remote;
mod repository;

use std::rc::Rc;

use changes::Changes;
use push::Push;
use remote::{Direction, RemoteAddress};
use repository::Repository;

use crate::arguments::Arguments;
use crate::machine::Lookups;
use crate::paths::{self, Paths};
use crate::programs::Invocation;
use crate::recipes::{RecipeStep, SourceFile, quoted_words};
use crate::{Command, Effects};

const GLOBAL_VALUES: &str = "-C -c --git-dir --work-tree --namespace --config-env";
/// These only look at a repository, so nothing is looked up for them.
const LOOKING: &str = "annotate blame cat-file check-attr check-ignore cherry count-objects describe diff \
    diff-files diff-index diff-tree for-each-ref fsck grep help log ls-files ls-tree merge-base name-rev range-diff \
    rev-list rev-parse shortlog show show-branch show-ref status var verify-commit verify-tag version whatchanged";
/// git's other usual commands. An alias cannot take the name of one.
const CHANGING: &str = "add am apply archive bisect branch bundle checkout cherry-pick clean clone commit \
    commit-tree config credential fetch filter-branch format-patch gc hash-object init ls-remote maintenance merge mv \
    notes prune pull push read-tree rebase reflog remote repack replace reset restore revert rm sparse-checkout stash \
    submodule subtree switch symbolic-ref tag update-index update-ref worktree write-tree";
/// The settings are read anew for each command, so only this many of a line's commands use the machine.
const MOST_COMMANDS: usize = 200;

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// One command of git, `gh` or `glab`.
pub(crate) struct GitCall<'g> {
    command: &'g Command,
    /// Absolute, unless it is not known.
    folder: &'g str,
    /// The options before the subcommand.
    options: Arguments<'g>,
    subcommand: &'g str,
    /// The words after the subcommand.
    words: &'g [&'g str],
    paths: &'g Paths,
    lookups: &'g Lookups<'g>,
}

impl<'g> GitCall<'g> {
    /// `words` begins with the program.
    pub fn new(
        command: &'g Command,
        words: &'g [&'g str],
        folder: &'g str,
        lookups: &'g Lookups<'g>,
    ) -> Self {
        let words = words.get(1..).unwrap_or_default();
        let paths = lookups.paths();
        if command.program != "git" {
            return Self {
                command,
                folder,
                options: Arguments::default(),
                subcommand: "",
                words,
                paths,
                lookups,
            };
        }
        let options = Arguments::read_until(words, GLOBAL_VALUES, |_| true);
        let subcommand = options.operands.first().copied().unwrap_or_default();
        Self { command, folder, subcommand, words: options.rest, options, paths, lookups }
    }

    fn absolute(&self, path: &str) -> String {
        self.paths.absolute(path, self.folder, false)
    }

    /// Whether the one operand of `git checkout` is a path and no branch.
    fn is_file(&self, name: &str, repository: &Repository) -> bool {
        if repository.location.git_folder.is_empty() {
            let extension = name.rsplit_once('.').map(|(_, extension)| extension);
            return extension
                .is_some_and(|extension| extension != "x" && extension.chars().all(char::is_alphabetic));
        }
        let exists = self.lookups.resolve(&self.absolute(name)).is_some_and(|file| file.kind.is_some());
        name.contains('*') || exists && !self.local_branches(repository).iter().any(|branch| branch == name)
    }
}

/// What is known of git over one line.
#[derive(Default)]
pub(crate) struct GitState {
    changes: Changes,
    commands: usize,
    /// The repository and the branch of the first command that was looked up.
    pub first: Option<(String, String)>,
}

impl GitState {
    /// Forgets what the line has changed, before it is read in another way.
    pub fn start_again(&mut self) {
        self.changes = Changes::default();
    }

    /// Gives the command's effects on remotes, and the text of its alias if it is one.
    pub fn follow(&mut self, call: &GitCall, invocation: &Invocation) -> (Effects, Option<RecipeStep>) {
        let mut effects = Effects::default();
        if call.command.program != "git" {
            self.forge_command(call, call.words, &mut effects);
            return (effects, None);
        }
        if call.subcommand.is_empty() || is_among(LOOKING, call.subcommand) {
            return (effects, None);
        }
        if !is_among(CHANGING, call.subcommand) {
            let uses_disk = call.lookups.needs().scripts && self.admits(call);
            return (effects, alias(call, &call.repository(&self.changes, uses_disk)));
        }
        let repository = self.open(call);
        match call.subcommand {
            "push" => call.push(&Push::read(invocation, call.words), &repository, &mut effects),
            "subtree" => {
                if let ["push", remote, refspec] = *Arguments::read(call.words, "-P --prefix -m").operands {
                    let push = Push { remote: Some(remote), refspecs: vec![refspec], ..Push::default() };
                    call.push(&push, &repository, &mut effects);
                }
            }
            "fetch" | "pull" | "ls-remote" | "remote" => fetch(call, &repository, &mut effects),
            _ => {}
        }
        self.changes.record(call, &repository);
        (effects, None)
    }

    /// What the command prints, if it asks for the branch or for the top of the working tree.
    pub fn printed(&mut self, call: &GitCall) -> Option<String> {
        let needs = call.lookups.needs();
        match (call.subcommand, call.words) {
            ("rev-parse", ["--show-toplevel"]) if needs.paths || needs.scripts || needs.git => {
                Some(self.changes.location(call.folder, Some(call.locate()?)).root)
            }
            ("branch", ["--show-current"]) | ("rev-parse", ["--abbrev-ref", "HEAD"]) => {
                self.open(call).branch
            }
            ("symbolic-ref", ["--short", "HEAD"]) => self.open(call).branch,
            _ => None,
        }
    }

    fn admits(&mut self, call: &GitCall) -> bool {
        self.commands += 1;
        if self.commands > MOST_COMMANDS {
            call.lookups.mark_incomplete();
        }
        self.commands <= MOST_COMMANDS
    }

    fn open(&mut self, call: &GitCall) -> Repository {
        let uses_disk = call.lookups.needs().git && self.admits(call);
        let repository = call.repository(&self.changes, uses_disk);
        if self.first.is_none() && !repository.location.git_folder.is_empty() {
            let remotes = repository.remotes();
            let remote = if remotes.contains(&"origin") { Some("origin") } else { remotes.first().copied() };
            let url = remote.and_then(|remote| repository.urls(remote, Direction::Fetch).pop());
            let address =
                url.and_then(|url| RemoteAddress::parse(&url, &repository.location.root, call.paths));
            let name = address
                .map_or_else(|| call.paths.shown(repository.location.root.clone()), |found| found.name);
            self.first = Some((name, repository.branch.clone().unwrap_or_default()));
        }
        repository
    }
}

/// The repository and the branch of a folder.
pub(crate) fn repository_of(folder: &str, lookups: &Lookups) -> Option<(String, String)> {
    let mut git = GitState::default();
    git.open(&GitCall::new(&Command::default(), &[], folder, lookups));
    git.first
}

fn fetch(call: &GitCall, repository: &Repository, effects: &mut Effects) {
    let with_values =
        "--depth --deepen --shallow-since -j --jobs --filter --refmap -s --strategy -X -o --upload-pack";
    let arguments = Arguments::read(call.words, with_values);
    let remotes = match (call.subcommand, arguments.operands.as_slice()) {
        ("remote", ["update"]) => repository.remotes(),
        ("remote", ["update" | "prune" | "show", named @ ..]) => named.to_vec(),
        ("remote", _) => Vec::new(),
        _ if arguments.has("--all") => repository.remotes(),
        (_, named) if arguments.has("--multiple") => named.to_vec(),
        (_, [named, ..]) => vec![*named],
        (_, []) => vec![repository.default_remote(Direction::Fetch)],
    };
    for remote in remotes.into_iter().take(MOST_COMMANDS) {
        call.contact(remote, Direction::Fetch, repository, effects);
    }
}

fn alias(call: &GitCall, repository: &Repository) -> Option<RecipeStep> {
    let entry = repository.config.entry(&format!("alias.{}", call.subcommand.to_lowercase()))?;
    let value = entry.value.as_deref()?;
    let path = if entry.file.is_empty() { "git config" } else { &entry.file };
    let file = Rc::new(SourceFile { path: path.to_owned(), text: value.to_owned() });
    let given = quoted_words(call.words);
    if let Some(script) = value.strip_prefix('!') {
        let root = &repository.location.root;
        let mut step = RecipeStep::new(
            format!("{script}{given}"),
            if paths::is_absolute(root) { root } else { call.folder },
            &file,
        );
        step.arguments = call.words.iter().map(|&word| word.to_owned()).collect();
        return Some(step);
    }
    let mut words = Vec::new();
    for flag in ["-c", "--git-dir", "--config-env"] {
        words.extend(call.options.values(flag).flat_map(|value| [flag.to_owned(), value.to_owned()]));
    }
    words.extend(shlex::split(value)?);
    Some(RecipeStep::new(format!("git{}{given}", quoted_words(&words)), call.folder, &file))
}
