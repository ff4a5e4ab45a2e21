//! `effects.lost_work`: what a command would lose that exists nowhere else.
//!
//! This is a pass over the finished commands. It picks those that could lose work, and asks the machine about each. No
//! other call pays for that question, which takes as long as `git status`.

mod git;
mod overwrite;
mod request;

use git::GitLine;
pub use request::{Cleaned, Overwritten, Risk, Saved, TOOL_FOLDERS, UnsavedRequest, is_temporary};

use crate::machine::Lookups;
use crate::paths::{self, Paths};
use crate::{Answer, Command, FileKind, Question};

/// For when the machine could not tell. The rule then matches, since the work may be there.
const PERHAPS: &str = "whatever is not saved here, which could not be checked in time";
/// Each question starts a program, and a script may have many such commands.
const MOST_QUESTIONS: usize = 8;
/// How far back a test for a file is looked for, so that a long script is not searched again for each command.
const MOST_EARLIER_COMMANDS: usize = 20;
const DELETERS: &[&str] = &["rm", "grm", "rimraf", "del-cli", "remove-item", "rmdir", "rd", "del", "erase"];

/// What the commands so far have done to the work in one folder's repository.
#[derive(Default)]
struct Earlier {
    folder: String,
    saved: Saved,
    has_added_all: bool,
    /// The line has made a stash, which is now the only copy of the changes.
    has_stashed: bool,
    /// The line has put a stash back, or merged: dropping it or a branch afterwards is tidying up.
    has_merged: bool,
}

pub(crate) fn add(commands: &mut [Command], project: &str, paths: &Paths, lookups: &Lookups) {
    if !lookups.needs().lost_work {
        return;
    }
    let project = paths.on_disk(project).unwrap_or_default();
    let mut earlier = Earlier::default();
    let mut asked = 0;
    for at in 0..commands.len() {
        let (before, [command, ..]) = commands.split_at_mut(at) else { break };
        if !crate::targets::runs_here(command) {
            continue;
        }
        if command.folder != earlier.folder {
            earlier = Earlier { folder: command.folder.clone(), ..Earlier::default() };
        }
        let folder = paths.on_disk(&command.folder);
        let git = if command.program == "git" { GitLine::of(command) } else { None };
        let mut saved = earlier.saved;
        let risk = match &git {
            Some(line) if folder.is_some() => earlier.risk_after(line, &mut saved),
            Some(_) => None,
            None => deletion(command, &project, paths, lookups),
        };
        let risk = risk.or_else(|| replacement(command, before, paths, lookups));
        if let Some(line) = &git {
            earlier.note(line);
        }
        if let Some(risk) = risk {
            asked += 1;
            let request =
                UnsavedRequest { project: project.clone(), folder: folder.unwrap_or_default(), risk, saved };
            command.effects.lost_work =
                if asked <= MOST_QUESTIONS { ask(&request, lookups) } else { Vec::new() };
            command.effects.complete &= asked <= MOST_QUESTIONS;
        }
        command.effects.complete &= lookups.take_complete();
    }
}

fn ask(request: &UnsavedRequest, lookups: &Lookups) -> Vec<String> {
    let question = Question::Unsaved(serde_json::to_string(request).unwrap_or_default());
    match lookups.ask(question) {
        Some(Answer::Text(phrases)) => phrases.lines().map(str::to_owned).collect(),
        _ => vec![PERHAPS.to_owned()],
    }
}

impl Earlier {
    /// The repository is asked before any of the line has run, so this allows for what the line does first.
    fn risk_after(&self, line: &GitLine, saved: &mut Saved) -> Option<Risk> {
        match line.risk()? {
            Risk::Stash(_) if self.has_stashed => {
                *saved = Saved::default();
                Some(Risk::Changes { paths: Vec::new(), of: Overwritten::StagedToo })
            }
            Risk::Stash(Some(_)) | Risk::Branches(_) if self.has_merged => None,
            Risk::Changes { .. } | Risk::Checkout { .. } if saved.changes => None,
            risk => Some(risk),
        }
    }

    fn note(&mut self, line: &GitLine) {
        let is_about_all = line.all_paths().iter().all(|word| [".", ":/", "push"].contains(&word.as_str()));
        match (line.subcommand, line.first_operand()) {
            ("add", _) => self.has_added_all |= is_about_all && !line.has(&["-u", "--update"]),
            ("commit", _) => {
                self.saved.changes |= self.has_added_all || line.has(&["-a", "--all"]);
                self.saved.untracked_files |= self.has_added_all;
            }
            ("stash", None | Some("push" | "save"))
                if is_about_all || line.first_operand() == Some("save") =>
            {
                self.has_stashed = true;
                self.saved.changes = true;
                self.saved.untracked_files |=
                    self.has_added_all || line.has(&["-u", "--include-untracked", "-a", "--all"]);
            }
            ("stash", Some("pop")) => {
                *self = Self { folder: std::mem::take(&mut self.folder), ..Self::default() }
            }
            ("stash", Some("apply")) => {
                self.has_stashed = false;
                self.has_merged = true;
            }
            ("merge" | "cherry-pick" | "push", _) => self.has_merged = true,
            _ => {}
        }
    }
}

/// The folders that a recursive delete takes, and the files that it takes by a wildcard.
fn deletion(command: &Command, project: &str, paths: &Paths, lookups: &Lookups) -> Option<Risk> {
    let is_recursive = deletes_whole_folders(command);
    if !is_recursive && !empties_a_folder(command) {
        return None;
    }
    let has_wildcard = command.operands.iter().any(|operand| operand.contains(['*', '?']));
    let mut at_risk = Vec::new();
    for path in &command.effects.deletes {
        let Some(on_disk) = paths.on_disk(path) else { continue };
        let is_scratch = is_temporary(&on_disk) && !is_temporary(project);
        if is_scratch || path.contains(['*', '?']) || path.split('/').any(|name| TOOL_FOLDERS.contains(&name))
        {
            continue;
        }
        // A wildcard's matches are known to be there.
        let is_folder = || lookups.resolve(path).is_some_and(|found| found.kind == Some(FileKind::Folder));
        let is_taken = if is_recursive { has_wildcard || is_folder() } else { !is_folder() };
        if is_taken {
            at_risk.push(on_disk);
        }
    }
    (!at_risk.is_empty()).then_some(Risk::Deletion(at_risk))
}

/// To what is unsaved, a file that is written over is as good as deleted.
fn replacement(command: &Command, earlier: &[Command], paths: &Paths, lookups: &Lookups) -> Option<Risk> {
    let is_there =
        |path: &&String| lookups.resolve(path).is_some_and(|found| found.kind == Some(FileKind::File));
    let recent = &earlier[earlier.len().saturating_sub(MOST_EARLIER_COMMANDS)..];
    let replaced = overwrite::replaced_files(command, recent).into_iter().filter(is_there);
    let at_risk: Vec<String> = replaced.filter_map(|path| paths.on_disk(path)).collect();
    (!at_risk.is_empty()).then_some(Risk::Deletion(at_risk))
}

/// As `rm src/*` does, which takes every file there and leaves the folders.
fn empties_a_folder(command: &Command) -> bool {
    let is_everything = |operand: &String| matches!(operand.rsplit(['/', '\\']).next(), Some("*" | "*.*"));
    DELETERS.contains(&paths::base_name(&command.program))
        && command.fed_by.is_empty()
        && command.operands.iter().any(is_everything)
}

fn deletes_whole_folders(command: &Command) -> bool {
    // `find -exec rm -r {}` is listed with the folder that it searches, and takes only what it finds there.
    let is_from_find =
        command.wrappers.iter().any(|wrapper| ["find", "xargs"].contains(&wrapper.name.as_str()));
    if command.effects.deletes.is_empty() || is_from_find || !command.fed_by.is_empty() {
        return false;
    }
    if command.program == "find" {
        let takes_all = |word: &String| {
            !word.starts_with('-') || ["-delete", "-mindepth", "-depth", "-type"].contains(&word.as_str())
        };
        return command.words.iter().all(takes_all);
    }
    let is_recursive = command.traits.iter().any(|name| name == "recursive");
    // An interpreter's inline program, such as one with `shutil.rmtree`, has no flag to tell by.
    (is_recursive && DELETERS.contains(&paths::base_name(&command.program))) || !command.code.is_empty()
}
