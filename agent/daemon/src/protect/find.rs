//! Finding one user's protected files. This opens their folders, so it must run as that user.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hookward_events::{Os, proof};
use hookward_policies::protect::{Protect, ProtectedPaths, Readers, SearchRoot};
use serde::{Deserialize, Serialize};

pub const MOST_FILES: usize = 512;
pub const MOST_FOLDERS: usize = 512;
/// For each project or pattern, so that a huge one leaves time for the others.
const MOST_ENTRIES: usize = 50_000;
/// A file system that never answers outlasts this. The deadline of the child is for that.
const TIME: Duration = Duration::from_secs(2);
/// What `**/` does not go into: others' code and build output, which is most of a project's files.
const SKIPPED: [&str; 8] =
    [".git", ".hg", "node_modules", "target", ".venv", "venv", "__pycache__", ".cache"];

/// What to look for. It is the question for a child that runs as the user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Search {
    pub tables: Vec<Protect>,
    /// With `/` on every system.
    pub home: String,
    pub projects: Vec<String>,
}

impl Search {
    /// Adds the canary file of each proof among the projects.
    pub fn new(mut tables: Vec<Protect>, home: String, projects: Vec<String>) -> Self {
        for project in projects.iter().filter(|project| proof::is_proof_folder(project)) {
            tables.push(Protect {
                paths: vec![format!("{project}/{}", proof::CANARY_FILE)],
                readers: Readers::default(),
            });
        }
        Self { tables, home, projects }
    }
}

#[derive(Debug, Default)]
pub struct Found {
    /// Regular files, or links to them, under the names that the patterns match.
    pub files: BTreeMap<PathBuf, Readers>,
    /// Where such a file is likely to be replaced or to appear: the patterns' folders, the projects, and the folders of
    /// the files.
    pub folders: BTreeSet<PathBuf>,
    /// Whether a limit was reached, so that there may be more.
    pub is_cut_short: bool,
}

/// Shallow files are found first, so that a limit costs the least likely ones.
pub fn protected_files(search: &Search) -> Found {
    let paths = ProtectedPaths::new(&search.tables);
    let mut walk =
        Walk { paths: &paths, home: &search.home, deadline: Instant::now() + TIME, found: Found::default() };
    for root in paths.search_roots() {
        match root {
            SearchRoot::Folder { path, depth } => {
                let path =
                    path.strip_prefix('~').map_or_else(|| path.clone(), |rest| [&search.home, rest].concat());
                walk.below(Path::new(&path), depth, &[]);
            }
            SearchRoot::Projects => {
                for project in &search.projects {
                    walk.below(Path::new(project), None, &SKIPPED);
                }
            }
        }
    }
    walk.found
}

struct Walk<'a> {
    paths: &'a ProtectedPaths,
    home: &'a str,
    deadline: Instant,
    found: Found,
}

impl Walk<'_> {
    fn below(&mut self, root: &Path, most_depth: Option<usize>, skipped: &[&str]) {
        // This drops a `/` at the end.
        let root: PathBuf = root.components().collect();
        if !root.is_dir() {
            return;
        }
        self.add_folder(&root);
        let mut entries_left = MOST_ENTRIES;
        let mut queue = VecDeque::from([(root, 1)]);
        while let Some((folder, depth)) = queue.pop_front() {
            for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
                if entries_left == 0 || Instant::now() > self.deadline {
                    self.found.is_cut_short = true;
                    return;
                }
                entries_left -= 1;
                let path = entry.path();
                // A link to a folder may lead in a circle, so it is followed only to a fixed depth.
                let is_folder = entry.file_type().is_ok_and(|kind| {
                    kind.is_dir()
                        || (kind.is_symlink() && most_depth.is_some_and(|most| depth < most) && path.is_dir())
                });
                if !is_folder {
                    self.consider(path, &folder);
                } else if most_depth.is_none_or(|most| depth < most)
                    && !skipped.iter().any(|name| entry.file_name() == *name)
                {
                    queue.push_back((path, depth + 1));
                }
            }
        }
    }

    fn consider(&mut self, path: PathBuf, folder: &Path) {
        let written = path.to_string_lossy();
        let written = if Os::HOST == Os::Windows { written.replace('\\', "/").into() } else { written };
        let Some(readers) = self.paths.readers_of(&written, Os::HOST, [self.home, ""]) else { return };
        if !path.is_file() {
            return;
        }
        if self.found.files.len() == MOST_FILES {
            self.found.is_cut_short = true;
            return;
        }
        self.add_folder(folder);
        self.found.files.insert(path, readers);
    }

    fn add_folder(&mut self, folder: &Path) {
        if self.found.folders.len() < MOST_FOLDERS {
            self.found.folders.insert(folder.to_owned());
        } else {
            self.found.is_cut_short = true;
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn search_in(home: &Path, patterns: &[&str], files: &[String]) -> Found {
        for file in files.iter().map(|file| home.join(file)) {
            std::fs::create_dir_all(file.parent().expect("a folder")).expect("a folder");
            std::fs::write(file, "A=1").expect("a file");
        }
        let home = home.to_string_lossy().into_owned();
        let paths = patterns.iter().map(|&pattern| pattern.to_owned()).collect();
        let tables = vec![Protect { paths, readers: Readers::Any }];
        protected_files(&Search { tables, projects: vec![format!("{home}/app")], home })
    }

    #[test]
    fn files_are_found_by_name_wildcard_folder_and_project() {
        let home = tempfile::tempdir().expect("a home");
        let wanted = [".aws/credentials", ".ssh/id_rsa", ".vault/a/b", "app/.env", "app/web/.env"];
        let others = [".aws/config", "app/node_modules/x/.env", "app/py/.env/bin/python", "elsewhere/.env"];
        let files: Vec<_> = wanted.iter().chain(&others).map(|&file| file.to_owned()).collect();
        std::os::unix::fs::symlink(home.path(), home.path().join("circle")).expect("a link");

        let found =
            search_in(home.path(), &["~/.aws/credentials", "~/.ssh/id_*", "~/.vault", "**/.env"], &files);
        assert_eq!(found.files.into_keys().collect::<Vec<_>>(), wanted.map(|file| home.path().join(file)));
        assert!(found.folders.contains(&home.path().join("app/web")));
        assert!(!found.is_cut_short);
    }

    #[test]
    fn a_search_says_when_it_is_cut_short() {
        let home = tempfile::tempdir().expect("a home");
        let files: Vec<_> = (0..=MOST_FILES).map(|number| format!("app/{number}.key")).collect();
        let found = search_in(home.path(), &["**/*.key"], &files);
        assert_eq!(found.files.len(), MOST_FILES);
        assert!(found.is_cut_short);
    }
}
