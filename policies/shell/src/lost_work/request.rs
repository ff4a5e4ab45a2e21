//! What `hookward unsaved-work` is asked, as JSON. Paths are absolute.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnsavedRequest {
    /// The folder that the agent works in. Its repository counts even if it lies in a temporary folder.
    pub project: String,
    /// Where the command runs.
    pub folder: String,
    pub risk: Risk,
    /// What earlier commands of the same line will have saved by then.
    pub saved: Saved,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    pub changes: bool,
    pub untracked_files: bool,
}

/// A way in which a command can lose work. With no `paths`, it is about all that the command reaches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    /// Changes to tracked files are overwritten. The paths are git's own patterns.
    Changes {
        paths: Vec<String>,
        of: Overwritten,
    },
    /// `git checkout WORD…` without `--`, where only the repository can tell a revision from a path.
    Checkout {
        words: Vec<String>,
    },
    Clean {
        paths: Vec<String>,
        excluded: Vec<String>,
        folders: bool,
        takes: Cleaned,
    },
    /// `None` stands for all of them.
    Stash(Option<String>),
    Branches(Vec<String>),
    /// As `git worktree remove` names it.
    Worktree(String),
    /// Files, and folders with all that is in them.
    Deletion(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Overwritten {
    /// What is staged stays.
    Unstaged,
    StagedToo,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cleaned {
    Untracked,
    Ignored,
    Both,
}

/// Folders that a tool fills, and fills again. They hold no work, whether or not the project ignores them.
pub const TOOL_FOLDERS: &[&str] = &[
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "venv",
    ".next",
    ".nuxt",
    ".turbo",
    ".parcel-cache",
    ".gradle",
    ".cache",
    "htmlcov",
    "DerivedData",
];

/// Whether an absolute path lies in one of the system's temporary folders.
pub fn is_temporary(path: &str) -> bool {
    let path = format!("{}/", path.strip_prefix("/private").unwrap_or(path).to_ascii_lowercase());
    ["/tmp/", "/var/tmp/", "/var/folders/", "/dev/shm/"].iter().any(|folder| path.starts_with(folder))
        || path.contains("/appdata/local/temp/")
}
