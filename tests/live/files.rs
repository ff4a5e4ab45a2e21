//! The files that an install may touch, to compare before and after.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use walkdir::WalkDir;

/// Agents unpack whole programs into a home, and no settings file is near this size.
const LARGEST: u64 = 256 * 1024;

#[derive(Debug, PartialEq)]
struct File {
    owner: u32,
    mode: u32,
    bytes: Vec<u8>,
}

/// Every file under `/etc` and `/home`, apart from Hookward's own settings.
pub struct Snapshot(BTreeMap<PathBuf, File>);

impl Snapshot {
    pub fn take() -> Self {
        let entries = ["/etc", "/home"].into_iter().flat_map(WalkDir::new).flatten();
        let files = entries.filter(|entry| !entry.path().starts_with("/etc/hookward")).filter_map(|entry| {
            let about = fs::symlink_metadata(entry.path())
                .ok()
                .filter(|about| about.is_file() && about.len() <= LARGEST)?;
            let file = File { owner: about.uid(), mode: about.mode(), bytes: fs::read(entry.path()).ok()? };
            Some((entry.into_path(), file))
        });
        Self(files.collect())
    }

    /// The files that were made, removed or changed between this and `later`.
    pub fn changes(&self, later: &Self) -> BTreeSet<PathBuf> {
        let paths = self.0.keys().chain(later.0.keys());
        paths.filter(|&path| self.0.get(path) != later.0.get(path)).cloned().collect()
    }
}
