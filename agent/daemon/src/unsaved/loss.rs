//! What would be lost, and how that is put into words.

use std::path::Path;

use hookward_events::text::{count, first_chars, printable};
use hookward_shell::lost_work::{Saved, TOOL_FOLDERS};

const NAMES_SHOWN: usize = 3;
/// Where builds put their output. A project that forgot to ignore one has no work in it.
const OUTPUT_FOLDERS: &[&str] = &["build", "dist", "target", "out", "coverage", "tmp"];
const LITTER_ENDINGS: &[&str] =
    &[".pyc", ".o", ".class", ".log", ".tmp", ".swp", ".orig", ".DS_Store", ".egg-info/"];
/// Ignored files that no build makes again: settings with secrets, keys and local data.
const PRECIOUS_ENDINGS: &[&str] = &[".db", ".sqlite", ".sqlite3", ".tfstate", ".tfvars", ".pem", ".key"];
const PRECIOUS_FOLDERS: &[&str] = &[
    "backup",
    "backups",
    "checkpoints",
    "data",
    "datasets",
    "media",
    "notes",
    "pgdata",
    "recordings",
    "uploads",
];

#[derive(Default)]
pub struct Loss {
    pub changed: Vec<String>,
    untracked: Vec<String>,
    ignored: Vec<String>,
    /// Each is a whole phrase.
    pub history: Vec<String>,
}

impl Loss {
    /// A folder's name ends with a slash.
    pub fn add_untracked(&mut self, path: &str) {
        let mut folders = path.rsplit('/').skip(1);
        let is_output = folders.any(|name| TOOL_FOLDERS.contains(&name))
            || path.strip_suffix('/').is_some_and(|folder| OUTPUT_FOLDERS.contains(&last_name(folder)));
        if !is_output && !LITTER_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
            self.untracked.push(path.to_owned());
        }
    }

    pub fn forget_untracked_folder(&mut self, folder: &Path) {
        self.untracked.retain(|path| !(path.ends_with('/') && folder.ends_with(path)));
    }

    pub fn add_ignored(&mut self, path: &str) {
        let name = last_name(path);
        let is_precious = name.starts_with(".env")
            || PRECIOUS_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || path.strip_suffix('/').is_some_and(|folder| PRECIOUS_FOLDERS.contains(&last_name(folder)));
        if is_precious {
            self.ignored.push(path.to_owned());
        }
    }

    /// A phrase for each kind of work, less what the line has `saved` by then.
    pub fn phrases(self, saved: Saved) -> Vec<String> {
        let mut phrases = Vec::new();
        if !saved.changes {
            phrases.extend(listed("changes in ", "file", &self.changed));
        }
        if !saved.untracked_files {
            phrases.extend(listed("", "untracked path", &self.untracked));
        }
        phrases.extend(listed("", "ignored path", &self.ignored));
        phrases.extend(self.history.iter().take(NAMES_SHOWN).map(|phrase| shown(phrase, 120)));
        phrases
    }
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// Names are others' text, and each phrase must stay one line.
fn shown(text: &str, most_chars: usize) -> String {
    printable(first_chars(text, most_chars))
}

fn listed(opening: &str, noun: &str, paths: &[String]) -> Option<String> {
    let mut names: Vec<String> = paths.iter().take(NAMES_SHOWN).map(|path| shown(path, 60)).collect();
    if paths.len() > NAMES_SHOWN {
        names.push("…".into());
    }
    (!paths.is_empty()).then(|| format!("{opening}{} ({})", count(paths.len(), noun), names.join(", ")))
}
