//! Work that is in a repository's history, and in no other place.

use anyhow::Result;
use hookward_events::text::count;

use super::git::GitRunner;

/// Past this many files, a change is taken to be found nowhere else without comparing them.
const MOST_FILES: usize = 200;

/// `name` is a stash's number or its full name. With `None`, every stash is dropped.
pub fn dropped_stashes(git: &GitRunner, name: Option<&str>) -> Result<Vec<String>> {
    if !git.holds(&["rev-parse", "--verify", "--quiet", "refs/stash"])? {
        return Ok(Vec::new());
    }
    let mut lost = Vec::new();
    for (number, line) in
        git.list(&["log", "--walk-reflogs", "--format=%P:%gs", "refs/stash", "--"])?.iter().enumerate()
    {
        let stash = format!("stash@{{{number}}}");
        if name.is_some_and(|name| name != number.to_string() && name != stash) {
            continue;
        }
        let (parents, subject) = line.split_once(':').unwrap_or_default();
        // A third parent holds the untracked files.
        let has_untracked = parents.split(' ').count() > 2;
        if has_untracked || !lost.is_empty() || !is_applied(git, &stash)? {
            lost.push(format!("{stash} ({subject})"));
        }
    }
    Ok(lost)
}

/// Whether the working tree has each file as the stash has it, as after `git stash apply`.
fn is_applied(git: &GitRunner, stash: &str) -> Result<bool> {
    let Some(files) = changed_between(git, &format!("{stash}^1"), stash)? else { return Ok(false) };
    let mut words = vec![
        "diff",
        "--name-only",
        "-z",
        "--no-ext-diff",
        "--no-textconv",
        "--ignore-submodules",
        stash,
        "--",
    ];
    words.extend(files.iter().map(String::as_str));
    Ok(git.compare(&words)?.is_empty())
}

/// The files that differ, as patterns from the top of the repository. `None` if there are too many.
fn changed_between(git: &GitRunner, old: &str, new: &str) -> Result<Option<Vec<String>>> {
    let files = git.list(&["diff-tree", "-r", "--name-only", "-z", old, new, "--"])?;
    Ok((files.len() <= MOST_FILES)
        .then(|| files.iter().map(|file| format!(":(top,literal){file}")).collect()))
}

pub fn deleted_branches(git: &GitRunner, names: &[String]) -> Result<Vec<String>> {
    let excluded: Vec<String> = names.iter().map(|name| format!("--exclude={name}")).collect();
    let mut lost = Vec::new();
    for name in names {
        let branch = format!("refs/heads/{name}");
        let mut words = vec!["rev-list", "--ignore-missing", &branch, "--not"];
        words.extend(excluded.iter().map(String::as_str));
        words.extend(["--branches", "--tags", "--remotes", "HEAD", "--"]);
        let commits = git.list(&words)?;
        if !commits.is_empty() && !is_squashed_into_head(git, &branch)? {
            lost.push(format!("{} on {name} and no other branch", count(commits.len(), "commit")));
        }
    }
    Ok(lost)
}

/// Whether every file that the branch has changed is the same in the current commit.
fn is_squashed_into_head(git: &GitRunner, branch: &str) -> Result<bool> {
    // Without a common ancestor, git fails.
    let Some(base) = git.list(&["merge-base", "HEAD", branch]).ok().and_then(|mut bases| bases.pop()) else {
        return Ok(false);
    };
    let Some(files) = changed_between(git, &base, branch)?.filter(|files| !files.is_empty()) else {
        return Ok(false);
    };
    let mut words = vec!["diff-tree", "-r", "--name-only", "-z", "HEAD", branch, "--"];
    words.extend(files.iter().map(String::as_str));
    Ok(git.list(&words)?.is_empty())
}

/// What goes with the `.git` folder itself.
pub fn deleted_repository(git: &GitRunner) -> Result<Vec<String>> {
    let mut lost = Vec::new();
    let commits =
        git.list(&["rev-list", "--count", "--branches", "--not", "--remotes"])?.concat().parse::<u64>()?;
    if commits > 0 {
        let name = git.root.file_name().unwrap_or_default().display();
        lost.push(format!("{} in {name} that no remote has", count(commits, "commit")));
    }
    if git.holds(&["rev-parse", "--verify", "--quiet", "refs/stash"])? {
        lost.push("its stashes".into());
    }
    Ok(lost)
}
