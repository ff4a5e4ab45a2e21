//! The other names of a path: where its links lead, and the files that its wildcards match.

mod expansion;
mod search;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

pub(crate) use search::{Search, may_be_folder};

use crate::machine::{Lookups, Resolved};
use crate::paths::{self, Paths};
use crate::wildcards::Matching;
use crate::{Effects, FileKind, Machine};

/// Paths get only a share of a call's questions, so that a script with many of them cannot hide the next script.
const MOST_PATHS_ASKED: usize = Machine::MOST_QUESTIONS / 2;
/// Every rule is tried on every name, so a call gains no more than this many.
const MOST_NAMES_ADDED: usize = 1000;
/// How often one call may compare a folder's entry with a pattern.
const MOST_COMPARISONS: usize = 500_000;
const MOST_LINKS_MADE: usize = 64;

/// What happens to a link that is the last part of a path.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LastLink {
    Followed,
    /// The link itself is deleted or replaced.
    Kept,
    /// `mv` and `ln` replace a link to a file, and write into a link to a folder.
    FollowedToFolder,
}

/// What the text says of a path beyond its folded name. Paths are written as effects have them.
#[derive(Default)]
pub(crate) struct Notes {
    /// Each link that the line makes, and its target.
    links_made: Vec<(String, String)>,
    /// The patterns that stand for what a search visits. No shell expands them.
    pub searched: HashSet<String>,
    /// The paths that were written with a `/` at the end, which follows a link.
    pub entered: HashSet<String>,
    /// For a path with `..` in it, the folder before that and the rest. The system goes up from a link's target.
    pub climbing: HashMap<String, (String, String)>,
}

impl Notes {
    pub fn add_link(&mut self, link: String, target: String) {
        if self.links_made.len() < MOST_LINKS_MADE && link != target {
            self.links_made.push((link, target));
        }
    }
}

pub(crate) struct Resolver<'a> {
    paths: &'a Paths,
    pub lookups: Lookups<'a>,
    pub notes: RefCell<Notes>,
    asked: RefCell<HashSet<String>>,
    /// Whether a question about the path in hand found no room.
    has_refused: Cell<bool>,
    has_skipped_path: Cell<bool>,
    names_left: Cell<usize>,
    comparisons_left: Cell<usize>,
}

impl<'a> Resolver<'a> {
    pub fn new(paths: &'a Paths, machine: Option<&'a Machine>) -> Self {
        Self {
            paths,
            lookups: Lookups::new(paths, machine),
            notes: RefCell::default(),
            asked: RefCell::default(),
            has_refused: Cell::new(false),
            has_skipped_path: Cell::new(false),
            names_left: Cell::new(MOST_NAMES_ADDED),
            comparisons_left: Cell::new(MOST_COMPARISONS),
        }
    }

    /// Whether [`Resolver::add_names`] has anything to go by.
    pub fn may_add_names(&self) -> bool {
        self.lookups.needs().paths || !self.notes.borrow().links_made.is_empty()
    }

    /// Whether [`Resolver::add_names`] has had no room to ask where a path without wildcards leads.
    pub fn has_skipped_path(&self) -> bool {
        self.has_skipped_path.get()
    }

    /// Adds the other names of each path in `effects`. `written` says how its writes treat a link.
    pub fn add_names(&self, effects: &mut Effects, matching: Matching, written: LastLink) {
        let lists = [
            (&mut effects.reads, LastLink::Followed),
            (&mut effects.uploads, LastLink::Followed),
            (&mut effects.writes, written),
            (&mut effects.deletes, LastLink::Kept),
        ];
        for (list, last_link) in lists {
            let count = list.len();
            for index in 0..count {
                self.has_refused.set(false);
                let mut names = self.other_names(&list[index], matching, last_link);
                if self.has_refused.get() && !matching.is_pattern(&list[index]) {
                    self.has_skipped_path.set(true);
                }
                if names.len() > self.names_left.get() {
                    // Credentials live in dot files and dot folders, so those are the last to be left out.
                    names.sort_by_key(|name| !name.contains("/."));
                    names.truncate(self.names_left.get());
                    self.lookups.mark_incomplete();
                }
                self.names_left.set(self.names_left.get() - names.len());
                list.extend(names);
            }
            if list.len() > count {
                crate::model::drop_repeats(list);
            }
        }
        effects.complete &= self.lookups.take_complete();
    }

    fn other_names(&self, path: &str, matching: Matching, last_link: LastLink) -> Vec<String> {
        if path.len() > paths::MAX_BYTES {
            return Vec::new();
        }
        let notes = self.notes.borrow();
        let last_link = if notes.entered.contains(path) { LastLink::Followed } else { last_link };
        let mut starts = vec![path.to_owned()];
        starts.extend(self.through_links_made(path, last_link));
        if let Some((folder, rest)) = notes.climbing.get(path) {
            let folder = self.through_links_made(folder, LastLink::Followed).unwrap_or(folder.clone());
            let real = self.resolve(&folder).map_or(folder, |resolved| resolved.path);
            starts.extend(self.paths.on_disk(&real).map(|real| self.paths.shown_within(rest, &real)));
        }
        starts.dedup();
        let mut names = Vec::new();
        for start in starts {
            if self.lookups.needs().paths {
                if matching.is_pattern(&start) && !notes.searched.contains(path) {
                    names.extend(self.names_of_matches(&start, matching, last_link));
                }
                names.extend(self.real_name(&start, last_link));
            }
            names.push(start);
        }
        names.retain(|name| name != path);
        names
    }

    /// Where the links that the line itself makes lead from `path`.
    pub fn through_links_made(&self, path: &str, last_link: LastLink) -> Option<String> {
        const LONGEST_CHAIN: usize = 8;
        let notes = self.notes.borrow();
        let follow = |path: &String| {
            notes.links_made.iter().rev().find_map(|(link, target)| match paths::below(path, link) {
                Some(rest) => Some(paths::join(target, rest)),
                None => (path == link && last_link == LastLink::Followed).then(|| target.clone()),
            })
        };
        if notes.links_made.is_empty() {
            return None;
        }
        std::iter::successors(follow(&path.to_owned()), follow).take(LONGEST_CHAIN).last()
    }

    fn real_name(&self, path: &str, last_link: LastLink) -> Option<String> {
        let within_real =
            |folder: &str| Some(paths::join(&self.resolve(folder)?.path, &path[folder.len()..]));
        if path.contains(['*', '?']) {
            return within_real(paths::ancestors(path).find(|folder| !folder.contains(['*', '?']))?);
        }
        match last_link {
            LastLink::Followed => Some(self.resolve(path)?.path),
            LastLink::Kept => within_real(paths::parent(path)?),
            LastLink::FollowedToFolder => {
                let link = self.real_name(path, LastLink::Kept);
                match self.resolve(path) {
                    Some(Resolved { path, kind: Some(FileKind::Folder) }) => Some(path),
                    _ => link,
                }
            }
        }
    }

    fn resolve(&self, path: &str) -> Option<Resolved> {
        if self.lookups.needs().paths || self.lookups.needs().searched_files {
            self.lookups.resolve(self.admitted(path)?)
        } else {
            None
        }
    }

    /// `subject`, if there is room for questions about it.
    pub fn admitted<'s>(&self, subject: &'s str) -> Option<&'s str> {
        let mut asked = self.asked.borrow_mut();
        if paths::has_unknown_part(subject) {
            return None;
        }
        if !asked.contains(subject) {
            if asked.len() == MOST_PATHS_ASKED {
                self.lookups.mark_incomplete();
                self.has_refused.set(true);
                return None;
            }
            asked.insert(subject.to_owned());
        }
        Some(subject)
    }

    /// Whether there is time to compare this many entries with a pattern of this length.
    fn affords_comparisons(&self, entries: usize, pattern_bytes: usize) -> bool {
        const BYTES_PER_COMPARISON: usize = 32;
        let cost = entries.saturating_mul(1 + pattern_bytes / BYTES_PER_COMPARISON);
        let left = self.comparisons_left.get().checked_sub(cost);
        match left {
            Some(left) => self.comparisons_left.set(left),
            None => self.lookups.mark_incomplete(),
        }
        left.is_some()
    }
}
