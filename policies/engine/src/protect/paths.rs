//! Which paths a policy protects, and where to look for such files.

use hookward_events::Os;
use hookward_shell::Place;

use super::{Protect, Readers};
use crate::expr::{Globs, HomeNames};

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// The tables' patterns, ready to be matched.
pub struct ProtectedPaths(Vec<(Globs, Readers)>);

/// A folder below which one pattern's files lie.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SearchRoot {
    /// Each project that an agent works in, to any depth.
    Projects,
    /// The pattern's own folder, which may start with `~`. Files directly in it have the depth 1, and `None` is any.
    Folder { path: String, depth: Option<usize> },
}

impl ProtectedPaths {
    pub fn new(tables: &[Protect]) -> Self {
        // A folder stands for all that is in it, but not after `**/`, since `.env` also names Python's environments.
        let patterns = |path: &String| {
            let inside = could_be_folder(path).then(|| format!("{path}/**"));
            [path.clone()].into_iter().chain(inside)
        };
        let compile = |table: &Protect| Globs::new(table.paths.iter().flat_map(patterns).collect());
        Self(tables.iter().map(|table| (compile(table), table.readers.clone())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` unless the file is protected. `path` has `/`, and may start with `~` or with either name of the home.
    pub fn readers_of(&self, path: &str, os: Os, home_names: [&str; 2]) -> Option<Readers> {
        let [home, real_home] = home_names;
        self.readers_in(path, &HomeNames::new(&Place { os, home, real_home, machine: None }))
    }

    /// Where several tables have the file, a reader must be in all of them.
    pub(crate) fn readers_in(&self, path: &str, home: &HomeNames) -> Option<Readers> {
        let matching = self.0.iter().filter(|(globs, _)| globs.find(path, home, &mut 0).is_some());
        matching.map(|(_, readers)| readers.clone()).reduce(|all, readers| all.shared_with(&readers))
    }

    /// The patterns that name something inside this folder, which is written as `effects` has it.
    pub(crate) fn patterns_in<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a Readers)> {
        let all = self
            .0
            .iter()
            .flat_map(|(globs, readers)| globs.sources.iter().map(move |path| (&**path, readers)));
        let folder = folder.trim_end_matches('/');
        all.filter(move |(path, _)| path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')))
    }

    /// Without repeats, and the projects last.
    pub fn search_roots(&self) -> Vec<SearchRoot> {
        let mut roots: Vec<_> =
            self.0.iter().flat_map(|(globs, _)| &globs.sources).map(|path| search_root(path)).collect();
        roots.sort_by(|a, b| b.cmp(a));
        roots.dedup();
        roots
    }
}

fn could_be_folder(pattern: &str) -> bool {
    !pattern.contains(WILDCARDS)
}

fn search_root(pattern: &str) -> SearchRoot {
    if pattern.starts_with("**/") {
        return SearchRoot::Projects;
    }
    let literal = &pattern[..pattern.find(WILDCARDS).unwrap_or(pattern.len())];
    let (folder, rest) = pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
    let depth = (!rest.contains("**")).then(|| rest.matches('/').count() + 1);
    SearchRoot::Folder { path: folder.to_owned(), depth }
}
