//! Telling when files change, by their sizes, times and rights.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

/// One item for each file, which is `None` if the file is not there.
#[derive(Default, PartialEq)]
pub struct FileStamps(Vec<Option<(u64, Option<SystemTime>, fs::Permissions)>>);

impl FileStamps {
    pub fn of<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Self {
        let stamp = |path: P| {
            fs::metadata(path).ok().map(|file| (file.len(), file.modified().ok(), file.permissions()))
        };
        Self(paths.into_iter().map(stamp).collect())
    }

    /// Gives whether `now` differs from what was last seen.
    pub fn changed_to(&mut self, now: Self) -> bool {
        std::mem::replace(self, now) != *self
    }
}
