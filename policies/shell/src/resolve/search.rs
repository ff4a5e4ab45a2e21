//! Folders that are read recursively, and the files in them that the reader would open.

use super::{LastLink, Resolver};
use crate::paths::{self, base_name};
use crate::wildcards::{Matching, alternatives};
use crate::{Effects, FileKind};

/// Which of a folder's files are read.
#[derive(Clone, Default)]
pub(crate) struct Search {
    /// The last that matches a file decides.
    filters: Vec<Filter>,
    /// Whether a file that no filter matches is left out.
    is_narrowed: bool,
    pub skips_hidden: bool,
    pub obeys_gitignore: bool,
    pub follows_links: bool,
    pub ignores_case: bool,
}

#[derive(Clone)]
struct Filter {
    pattern: String,
    selects: bool,
    only_folders: bool,
    /// Whether the pattern is for the whole path from the top of the search, and not for a name at any depth.
    is_anchored: bool,
}

impl Filter {
    /// Reads a pattern as `.gitignore` has them. The search tools' own are close to that.
    fn new(pattern: &str, selects: bool) -> Self {
        let only_folders = pattern.ends_with('/');
        let pattern = pattern.trim_end_matches('/');
        let is_anchored = pattern.contains('/');
        let pattern = pattern.trim_start_matches("./").trim_start_matches('/').to_owned();
        Self { pattern, selects, only_folders, is_anchored }
    }

    fn matches(&self, path: &str, kind: FileKind, matching: Matching) -> bool {
        match self.is_anchored {
            _ if self.only_folders && kind != FileKind::Folder => false,
            true => matching.path(&self.pattern, path),
            false => matching.name(&self.pattern, base_name(path)),
        }
    }
}

/// What the last filter that matches says, if any does.
fn verdict(filters: &[Filter], path: &str, kind: FileKind, matching: Matching) -> Option<bool> {
    filters.iter().rev().find(|filter| filter.matches(path, kind, matching)).map(|filter| filter.selects)
}

impl Search {
    /// Reads only the files that match this or another such pattern.
    pub fn only(&mut self, pattern: &str) {
        self.is_narrowed = true;
        self.include(pattern);
    }

    /// Reads the files that match although an earlier pattern leaves them out.
    pub fn include(&mut self, pattern: &str) {
        self.filters.extend(alternatives(pattern).iter().map(|pattern| Filter::new(pattern, true)));
    }

    pub fn exclude(&mut self, pattern: &str) {
        self.filters.extend(alternatives(pattern).iter().map(|pattern| Filter::new(pattern, false)));
    }

    /// A pattern as ripgrep's `--glob` takes it.
    pub fn add_glob(&mut self, pattern: &str) {
        match pattern.strip_prefix('!') {
            Some(pattern) => self.exclude(pattern),
            None => self.only(pattern),
        }
    }

    fn reads(&self, file: &str, ignored: &[IgnoreFile]) -> bool {
        let matching = Matching { ignores_case: self.ignores_case, ..Matching::PLAIN };
        let is_visited = |path: &str, kind| match verdict(&self.filters, path, kind, matching) {
            Some(selects) => selects,
            None if self.is_narrowed && kind == FileKind::File => false,
            None if self.skips_hidden && base_name(path).starts_with('.') => false,
            None => ignored.iter().find_map(|file| file.verdict(path, kind)).unwrap_or(true),
        };
        is_visited(file, FileKind::File)
            && paths::ancestors(file).skip(1).all(|folder| is_visited(folder, FileKind::Folder))
    }
}

/// A `.gitignore` at or above the top of a search.
struct IgnoreFile {
    /// The way from its folder to the top of the search.
    way_down: String,
    filters: Vec<Filter>,
}

impl IgnoreFile {
    fn new(text: &str, way_down: &str) -> Self {
        let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let filter = |line: &str| Filter::new(line.trim_start_matches('!'), line.starts_with('!'));
        Self { way_down: way_down.to_owned(), filters: lines.map(filter).collect() }
    }

    fn verdict(&self, path: &str, kind: FileKind) -> Option<bool> {
        let path = paths::join(&self.way_down, path);
        verdict(&self.filters, path.trim_start_matches('/'), kind, Matching::PLAIN)
    }
}

/// By the text alone, only a name with an extension, and `.env`, are taken for files.
pub(crate) fn may_be_folder(written: &str) -> bool {
    let name = base_name(written);
    let has_extension = name.trim_start_matches('.').contains('.') && !name.ends_with(".d");
    written.ends_with(['/', '\\']) || !has_extension && name != ".env"
}

impl Resolver<'_> {
    /// Adds a recursive read of `top`. `is_likely_folder` decides where the machine does not.
    pub fn search(
        &self,
        top: &str,
        is_likely_folder: bool,
        search: &Search,
        shell: Matching,
        effects: &mut Effects,
    ) {
        let linked = self.through_links_made(top, LastLink::Followed);
        if linked.is_some() && is_likely_folder {
            effects.searches.push(top.to_owned());
        }
        let top = linked.as_deref().unwrap_or(top);
        if !top.contains(['*', '?']) {
            return self.search_folder(top, is_likely_folder, search, effects);
        }
        if is_likely_folder {
            effects.searches.push(top.to_owned());
        }
        if self.lookups.needs().searched_files {
            for one in self.matches(top, shell) {
                if matches!(one.kind, FileKind::Folder | FileKind::Link) {
                    self.search_folder(&one.path, one.kind == FileKind::Folder, search, effects);
                }
            }
        }
    }

    fn search_folder(&self, top: &str, is_likely_folder: bool, search: &Search, effects: &mut Effects) {
        let resolved = self.resolve(top);
        let kind = resolved.as_ref().and_then(|resolved| resolved.kind);
        if !kind.map_or(is_likely_folder, |kind| kind == FileKind::Folder) {
            return;
        }
        let real = resolved.map(|resolved| resolved.path).filter(|real| real != top);
        let tops: Vec<&str> = [top].into_iter().chain(real.as_deref()).collect();
        effects.searches.extend(tops.iter().map(|&top| top.to_owned()));
        if !self.lookups.needs().searched_files || self.admitted(top).is_none() {
            return;
        }
        let mut ignored = Vec::new();
        if search.obeys_gitignore {
            ignored = self.ignore_files(real.as_deref().unwrap_or(top));
        }
        let files = self.lookups.walk(top).unwrap_or_default();
        let filters = search.filters.iter().chain(ignored.iter().flat_map(|file| &file.filters));
        let pattern_bytes = filters.map(|filter| filter.pattern.len()).sum();
        // Listing a file costs about as much as comparing it with a long pattern.
        const BYTES_FOR_LISTING: usize = 256;
        if !self.affords_comparisons(files.len(), BYTES_FOR_LISTING) {
            return;
        }
        // Without the time to apply the filters, every file counts.
        let is_filtered = self.affords_comparisons(files.len(), pattern_bytes);
        for (file, kind) in files {
            let is_opened = *kind == FileKind::File || *kind == FileKind::Link && search.follows_links;
            if !is_opened || is_filtered && !search.reads(file, &ignored) {
                continue;
            }
            effects.searched_files.extend(tops.iter().map(|top| paths::join(top, file)));
            if *kind == FileKind::Link {
                effects.searched_files.extend(self.real_name(&paths::join(top, file), LastLink::Followed));
            }
        }
    }

    /// The `.gitignore` files from `top` up to the root of its repository, nearest first.
    fn ignore_files(&self, top: &str) -> Vec<IgnoreFile> {
        self.lookups.prefetch(&paths::join(top, ".gitignore"));
        let Some(git) = self.lookups.nearest(top, ".git") else { return Vec::new() };
        let root = paths::parent(&git.path).unwrap_or_default();
        let folders = paths::ancestors(top).take_while(|folder| folder.starts_with(root));
        let read = |folder: &str| {
            let text = self.lookups.read(&paths::join(folder, ".gitignore"))?;
            Some(IgnoreFile::new(text, paths::below(top, folder).unwrap_or_default()))
        };
        folders.filter_map(read).collect()
    }
}
