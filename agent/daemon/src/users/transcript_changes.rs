//! Noticing that a transcript has changed, by what each system offers for that.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hookward_events::Os;
use hookward_transcripts::Root;
use hookward_transcripts::moved::Variable;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use crate::file_stamps::FileStamps;

/// How many looks pass between searches for new folders or files.
const LOOKS_BETWEEN_SEARCHES: u32 = 15;
/// The newest are the ones that an agent may have open. An older one that is resumed waits for the sweep.
const MOST_POLLED: usize = 200;

pub struct TranscriptChanges<'a> {
    os: Os,
    home: &'a Path,
    variables: &'a [Variable],
    moved: &'a [Variable],
    looks: u32,
    /// Windows has none: an open folder in a profile would keep that from being unloaded when its user logs off.
    watcher: Option<RecommendedWatcher>,
    roots: Vec<Root>,
    was_written: Arc<AtomicBool>,
    /// Linux has none. macOS tells of a write only once the file is closed, and some agents never close theirs.
    polled: Vec<PathBuf>,
    stamps: FileStamps,
}

impl<'a> TranscriptChanges<'a> {
    pub fn new(os: Os, home: &'a Path, variables: &'a [Variable], moved: &'a [Variable]) -> Self {
        let was_written = Arc::new(AtomicBool::new(false));
        let flag = was_written.clone();
        let on_event = move |event: notify::Result<notify::Event>| {
            flag.fetch_or(event.as_ref().is_ok_and(is_news), Ordering::Relaxed);
        };
        // Where the system has no watches left, the daemon's sweep still finds what is new.
        let watcher = (os != Os::Windows).then(|| notify::recommended_watcher(on_event).ok()).flatten();
        Self {
            os,
            home,
            variables,
            moved,
            looks: 0,
            watcher,
            roots: Vec::new(),
            was_written,
            polled: Vec::new(),
            stamps: FileStamps::default(),
        }
    }

    /// Whether any has changed since the last look.
    pub fn look(&mut self) -> bool {
        let is_search_due = self.looks.is_multiple_of(LOOKS_BETWEEN_SEARCHES);
        self.looks = self.looks.wrapping_add(1);
        let has_new_root = is_search_due && self.watch_new_roots();
        let was_told = self.was_written.swap(false, Ordering::Relaxed) || has_new_root;
        let may_have_new_files = was_told || (is_search_due && self.watcher.is_none());
        if self.os != Os::Linux && may_have_new_files {
            self.choose_files_to_poll();
        }
        self.stamps.changed_to(FileStamps::of(&self.polled)) || was_told
    }

    /// Gives whether an agent has been used for the first time.
    fn watch_new_roots(&mut self) -> bool {
        let Some(watcher) = &mut self.watcher else { return false };
        let roots = hookward_transcripts::roots(self.home, self.variables, self.moved);
        let before = std::mem::replace(&mut self.roots, roots);
        let mut has_new = false;
        for root in self.roots.iter().filter(|root| before.iter().all(|old| old.path != root.path)) {
            let mode = if root.recursive { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
            let _ = watcher.watch(&root.path, mode);
            has_new = true;
        }
        has_new
    }

    fn choose_files_to_poll(&mut self) {
        let mut found = hookward_transcripts::discover(self.home, self.variables);
        if !self.moved.is_empty() {
            found.extend(hookward_transcripts::discover(self.home, &[self.moved, self.variables].concat()));
        }
        found.sort_by_key(|file| Reverse(file.modified));
        // A database grows in its write-ahead log.
        let with_log = |path: PathBuf| {
            let mut log = path.clone().into_os_string();
            log.push("-wal");
            [path, log.into()]
        };
        self.polled = found.into_iter().take(MOST_POLLED).flat_map(|file| with_log(file.path)).collect();
        self.polled.sort();
    }
}

/// Our own reads are no news. Reading a database touches its index, and may make and remove an empty log.
fn is_news(event: &notify::Event) -> bool {
    let is_ours = |path: &PathBuf| {
        let name = path.as_os_str().as_encoded_bytes();
        name.ends_with(b"-shm")
            || name.ends_with(b"-wal") && (event.kind.is_create() || event.kind.is_remove())
    };
    !event.kind.is_access() && (event.need_rescan() || !event.paths.iter().all(is_ours))
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::io::Write;

    use super::*;

    #[test]
    fn with_no_word_from_the_system_an_open_file_and_a_new_one_are_noticed() {
        let home = tempfile::tempdir().unwrap();
        let project = home.path().join(".claude/projects/app");
        fs::create_dir_all(&project).unwrap();
        let mut open = File::create(project.join("one.jsonl")).unwrap();
        writeln!(open, "{{}}").unwrap();
        let mut changes = TranscriptChanges::new(Os::Windows, home.path(), &[], &[]);
        assert_eq!([changes.look(), changes.look()], [true, false]);

        writeln!(open, "{{}}").unwrap();
        assert_eq!([changes.look(), changes.look()], [true, false]);

        fs::write(project.join("two.jsonl"), "{}\n").unwrap();
        assert_eq!((0..LOOKS_BETWEEN_SEARCHES).filter(|_| changes.look()).count(), 1);
    }
}
