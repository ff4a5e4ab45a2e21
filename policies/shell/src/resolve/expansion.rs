//! The files that a path with wildcards matches.

use super::{LastLink, Resolver};
use crate::FileKind;
use crate::paths;
use crate::wildcards::Matching;

/// No system has a longer name, and a longer pattern would be slow to match.
const LONGEST_NAME: usize = 255;

pub(crate) struct Match {
    pub path: String,
    pub kind: FileKind,
    /// Whether a wildcard matched a link on the way to it.
    is_behind_link: bool,
}

/// The folder in which a pattern's first wildcard is matched.
fn fixed_folder(pattern: &str, matching: Matching) -> Option<&str> {
    paths::ancestors(pattern).find(|folder| !matching.is_pattern(folder))
}

impl Resolver<'_> {
    /// The written and the real name of each match.
    pub(super) fn names_of_matches(&self, pattern: &str, matching: Matching, last: LastLink) -> Vec<String> {
        let Some(folder) = fixed_folder(pattern, matching) else { return Vec::new() };
        let real_folder = self.resolve(folder);
        let mut names = Vec::new();
        for one in self.matches(pattern, matching) {
            let real = if one.is_behind_link || one.kind == FileKind::Link && last != LastLink::Kept {
                self.real_name(&one.path, last)
            } else {
                real_folder.as_ref().map(|real| paths::join(&real.path, &one.path[folder.len()..]))
            };
            let real = real.filter(|real| *real != one.path);
            names.push(one.path);
            names.extend(real);
        }
        names
    }

    pub fn matches(&self, pattern: &str, matching: Matching) -> Vec<Match> {
        if pattern.len() > paths::MAX_BYTES || pattern.split('/').any(|name| name.len() > LONGEST_NAME) {
            self.lookups.mark_incomplete();
            return Vec::new();
        }
        let Some(folder) = fixed_folder(pattern, matching) else { return Vec::new() };
        let mut rest = pattern[folder.len()..].trim_start_matches('/');
        let mut found =
            vec![Match { path: folder.to_owned(), kind: FileKind::Folder, is_behind_link: false }];
        while !rest.is_empty() {
            let is_recursive = rest.starts_with("**/");
            let (part, after) = match rest.split_once('/') {
                Some(split) if !is_recursive => split,
                _ => (rest, ""),
            };
            found.retain(|one| matches!(one.kind, FileKind::Folder | FileKind::Link));
            found = found.iter().flat_map(|folder| self.matches_in(folder, part, matching)).collect();
            rest = after;
        }
        found
    }

    /// `pattern` is one name, or a path that starts with `**/`.
    fn matches_in(&self, folder: &Match, pattern: &str, matching: Matching) -> Vec<Match> {
        let is_recursive = pattern.contains('/');
        let entries = match self.admitted(&folder.path) {
            Some(path) if is_recursive => self.lookups.walk(path),
            Some(path) => self.lookups.list(path),
            None => None,
        };
        let entries = entries.unwrap_or_default();
        if !self.affords_comparisons(entries.len(), pattern.len()) {
            return Vec::new();
        }
        // A folder may really be called `[id]`.
        let is_match = |name: &str| match is_recursive {
            true => matching.path(pattern, name),
            false => name == pattern || matching.name(pattern, name),
        };
        let is_behind_link = folder.is_behind_link || folder.kind == FileKind::Link;
        let matched = entries.iter().filter(|(name, _)| is_match(name));
        matched
            .map(|(name, kind)| Match { path: paths::join(&folder.path, name), kind: *kind, is_behind_link })
            .collect()
    }
}
