//! `hookward unsaved-work`: what a command would lose that exists nowhere else. It runs as the user, and asks git.
//!
//! If it fails or runs out of time, the caller takes the answer to be "perhaps".

mod git;
mod history;
mod loss;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use hookward_platform::user_child::child;
use hookward_shell::lost_work::{Cleaned, Overwritten, Risk, TOOL_FOLDERS, UnsavedRequest, is_temporary};

use self::git::GitRunner;
use self::loss::Loss;

/// How far below a deleted folder repositories are looked for.
const SEARCH_DEPTH: usize = 3;
const SEARCH_ENTRIES: usize = 2000;

/// Reads a request, and prints a phrase a line.
pub fn serve_child(time: Duration) -> Result<()> {
    let request: UnsavedRequest = child::question()?;
    let mut survey = Survey {
        project: real(Path::new(&request.project)),
        deadline: Instant::now() + time,
        loss: Loss::default(),
    };
    survey.look(&request)?;
    Ok(io::stdout().write_all(survey.loss.phrases(request.saved).join("\n").as_bytes())?)
}

/// Shells on Windows, and git there, do not take the `\\?\` that resolving a path puts before it.
fn real(path: &Path) -> PathBuf {
    let real = std::fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    real.to_str().and_then(|text| text.strip_prefix(r"\\?\")).map_or_else(|| real.clone(), PathBuf::from)
}

struct Survey {
    project: PathBuf,
    deadline: Instant,
    loss: Loss,
}

impl Survey {
    /// `None` if the folder is in no repository, or in a scratch one: in a temporary folder, and not the agent's project.
    fn git_at(&self, folder: &Path) -> Result<Option<GitRunner>> {
        let folder = real(folder);
        let is_scratch = |root: &Path| {
            let is_in_home = std::env::home_dir().is_some_and(|home| root.starts_with(real(&home)));
            let is_project = self.project.starts_with(root)
                || git::root_of(&self.project).is_some_and(|top| root.starts_with(top));
            is_temporary(&root.to_string_lossy().replace('\\', "/")) && !is_project && !is_in_home
        };
        if !folder.is_dir() || git::root_of(&folder).is_some_and(is_scratch) {
            return Ok(None);
        }
        GitRunner::at(&folder, self.deadline)
    }

    fn look(&mut self, request: &UnsavedRequest) -> Result<()> {
        if let Risk::Deletion(paths) = &request.risk {
            return self.deletion(paths);
        }
        let Some(git) = self.git_at(Path::new(&request.folder))? else { return Ok(()) };
        match &request.risk {
            Risk::Changes { paths, of } => self.changes(&git, paths, *of)?,
            Risk::Checkout { words } => self.checkout(&git, words)?,
            Risk::Clean { paths, excluded, folders, takes } => {
                let mut words = vec![
                    "ls-files",
                    "-z",
                    "--others",
                    "--directory",
                    "--no-empty-directory",
                    "--exclude-standard",
                ];
                words.extend(excluded.iter().flat_map(|pattern| ["--exclude", pattern]));
                let is_taken =
                    |path: &&String| (*folders || !path.ends_with('/')) && !excluded.contains(path);
                if *takes != Cleaned::Ignored {
                    let untracked = git.list(&with_paths(&words, paths))?;
                    untracked.iter().filter(is_taken).for_each(|path| self.loss.add_untracked(path));
                }
                if *takes != Cleaned::Untracked {
                    words.push("--ignored");
                    let ignored = git.list(&with_paths(&words, paths))?;
                    ignored.iter().filter(is_taken).for_each(|path| self.loss.add_ignored(path));
                }
            }
            Risk::Stash(name) => self.loss.history = history::dropped_stashes(&git, name.as_deref())?,
            Risk::Branches(names) => self.loss.history = history::deleted_branches(&git, names)?,
            Risk::Worktree(name) => self.worktree(&git, &request.folder, name)?,
            Risk::Deletion(_) => {}
        }
        Ok(())
    }

    fn changes(&mut self, git: &GitRunner, paths: &[String], of: Overwritten) -> Result<()> {
        let words =
            ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules", "--untracked-files=no"];
        for (state, path) in
            git.compare(&with_paths(&words, paths))?.iter().filter_map(|line| state_and_path(line))
        {
            if is_changed(state, of) {
                self.loss.changed.push(path.to_owned());
            }
        }
        Ok(())
    }

    /// A revision by itself only switches, and git refuses if that would lose a change.
    fn checkout(&mut self, git: &GitRunner, words: &[String]) -> Result<()> {
        let Some((first, rest)) = words.split_first() else { return Ok(()) };
        if !git.holds(&["rev-parse", "--verify", "--quiet", &format!("{first}^{{tree}}")])? {
            return self.changes(git, words, Overwritten::Unstaged);
        }
        if rest.is_empty() { Ok(()) } else { self.changes(git, rest, Overwritten::StagedToo) }
    }

    /// Git takes a worktree's path, or the end of it.
    fn worktree(&mut self, git: &GitRunner, folder: &str, name: &str) -> Result<()> {
        let mut path = Path::new(folder).join(name);
        if !path.join(".git").exists() {
            let listed = git.list(&["worktree", "list", "--porcelain"])?;
            let mut paths =
                listed.iter().filter_map(|line| line.strip_prefix("worktree ")).map(PathBuf::from);
            let Some(found) = paths.find(|path| path.ends_with(name)) else { return Ok(()) };
            path = found;
        }
        match GitRunner::at(&real(&path), self.deadline)? {
            Some(worktree) => self.files(&worktree, &[]),
            None => Ok(()),
        }
    }

    /// All that is unsaved at these paths, or with none in the whole working tree.
    fn files(&mut self, git: &GitRunner, paths: &[String]) -> Result<()> {
        let words = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--ignore-submodules",
            "--untracked-files=normal",
            "--ignored=matching",
        ];
        for (state, path) in
            git.compare(&with_paths(&words, paths))?.iter().filter_map(|line| state_and_path(line))
        {
            match state {
                [b'?', _] => self.loss.add_untracked(path),
                [b'!', _] => self.loss.add_ignored(path),
                _ if is_changed(state, Overwritten::StagedToo) => self.loss.changed.push(path.to_owned()),
                _ => {}
            }
        }
        Ok(())
    }

    fn deletion(&mut self, paths: &[String]) -> Result<()> {
        let mut inside = BTreeMap::<PathBuf, Vec<String>>::new();
        let mut deleted = Vec::new();
        for path in paths.iter().map(Path::new) {
            // Deleting a link loses nothing of what it leads to.
            let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), path.is_symlink())
            else {
                continue;
            };
            let path = real(folder).join(name);
            if name == ".git" {
                self.history(folder)?;
                continue;
            }
            if let Some(root) = git::root_of(&path).filter(|root| *root != path) {
                let pattern = path.strip_prefix(root)?.to_string_lossy().replace('\\', "/");
                inside.entry(root.to_owned()).or_default().push(format!(":(literal){pattern}"));
            }
            deleted.push(path);
        }
        // The search reads as many folders as git does, so the two run side by side.
        let search = thread::Builder::new()
            .spawn(move || -> Vec<_> { deleted.iter().flat_map(|path| repositories_in(path)).collect() })?;
        for (root, patterns) in inside {
            if let Some(git) = self.git_at(&root)? {
                self.files(&git, &patterns)?;
            }
        }
        let whole = search.join().map_err(|_| anyhow!("the search for repositories failed"))?;
        for root in whole {
            // To the repository around it, it is one untracked folder, whatever it holds.
            self.loss.forget_untracked_folder(&root);
            if let Some(git) = self.git_at(&root)? {
                self.files(&git, &[])?;
            }
            self.history(&root)?;
        }
        Ok(())
    }

    /// A linked worktree or a submodule has a file in place of the folder, and its history stays where that points.
    fn history(&mut self, root: &Path) -> Result<()> {
        if root.join(".git").is_dir()
            && let Some(git) = self.git_at(root)?
        {
            self.loss.history.extend(history::deleted_repository(&git)?);
        }
        Ok(())
    }
}

fn with_paths<'a>(words: &[&'a str], paths: &'a [String]) -> Vec<&'a str> {
    words.iter().copied().chain(["--"]).chain(paths.iter().map(String::as_str)).collect()
}

/// A line of `git status --porcelain`: a letter for the index, one for the working tree, and the path.
fn state_and_path(line: &str) -> Option<([u8; 2], &str)> {
    Some((*line.as_bytes().first_chunk()?, line.get(3..)?))
}

/// A file that was deleted comes back, which loses nothing.
fn is_changed([index, tree]: [u8; 2], of: Overwritten) -> bool {
    let has_content = |letter| !b" D".contains(&letter);
    has_content(tree) || (of == Overwritten::StagedToo && has_content(index))
}

/// The working trees at or below a folder.
fn repositories_in(folder: &Path) -> Vec<PathBuf> {
    let is_worth_entering = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.file_type().is_dir() && name != ".git" && !TOOL_FOLDERS.contains(&&*name)
    };
    let folders =
        walkdir::WalkDir::new(folder).max_depth(SEARCH_DEPTH).into_iter().filter_entry(is_worth_entering);
    let folders = folders.flatten().take(SEARCH_ENTRIES).map(walkdir::DirEntry::into_path);
    folders.filter(|folder| folder.join(".git").exists()).collect()
}
