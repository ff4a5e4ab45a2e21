//! Lists files through links, and says what it could not list.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use hookward_platform::files::Mounts;

/// Something that may be a transcript, or hold some, and cannot be looked at.
#[derive(Debug)]
pub struct Unlisted {
    pub path: PathBuf,
    pub cause: io::Error,
}

#[derive(Default)]
pub(crate) struct Walk {
    pub(crate) deadline: Option<Instant>,
    /// If set, whatever leads onto a network mount is left out.
    pub(crate) stay_local: Option<Mounts>,
    pub(crate) unlisted: Vec<Unlisted>,
    /// The deadline passed before the end.
    pub(crate) is_cut_short: bool,
}

impl Walk {
    /// What is missing is no fault, unless a link stands in its place.
    pub(crate) fn note(&mut self, path: PathBuf, cause: io::Error) {
        let is_missing = match cause.kind() {
            ErrorKind::NotFound => !path.is_symlink(),
            kind => kind == ErrorKind::NotADirectory,
        };
        if !is_missing {
            self.unlisted.push(Unlisted { path, cause });
        }
    }

    pub(crate) fn is_out_of_time(&mut self) -> bool {
        self.is_cut_short |= self.deadline.is_some_and(|deadline| Instant::now() > deadline);
        self.is_cut_short
    }

    fn avoids(&self, path: &Path) -> bool {
        self.stay_local.as_ref().is_some_and(|mounts| mounts.is_remote(path))
    }

    pub(crate) fn entries(&mut self, folder: &Path) -> Vec<fs::DirEntry> {
        if self.avoids(folder) {
            return Vec::new();
        }
        let mut listed = Vec::new();
        let outcome = fs::read_dir(folder).and_then(|entries| {
            for entry in entries {
                if self.is_out_of_time() {
                    break;
                }
                listed.push(entry?);
            }
            Ok(())
        });
        if let Err(cause) = outcome {
            self.note(folder.to_owned(), cause);
        }
        listed.retain(|entry| self.stay_local.is_none() || !self.avoids(&entry.path()));
        listed
    }

    /// All that `is_wanted` and is no folder, down to `levels` below `top`.
    pub(crate) fn files(
        &mut self,
        top: &Path,
        levels: usize,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Vec<PathBuf> {
        let mut files = Vec::new();
        let mut folders = vec![(top.to_owned(), levels)];
        let mut followed = HashSet::new();
        while let Some((folder, levels)) = folders.pop() {
            for entry in self.entries(&folder) {
                let path = entry.path();
                let is_wanted = is_wanted(&path);
                if !is_wanted && levels == 1 {
                    continue;
                }
                let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
                let kind = if is_link {
                    path.metadata().map(|target| target.file_type())
                } else {
                    entry.file_type()
                };
                match kind {
                    Ok(kind) if kind.is_dir() => {
                        if levels > 1 && (!is_link || leads_somewhere_new(&path, top, &mut followed)) {
                            folders.push((path, levels - 1));
                        }
                    }
                    Ok(_) if is_wanted => files.push(path),
                    Ok(_) => {}
                    Err(cause) => self.note(path, cause),
                }
            }
        }
        files
    }
}

/// A link to a folder inside `top` or above it is a loop, or a second name for what is listed anyway.
fn leads_somewhere_new(link: &Path, top: &Path, followed: &mut HashSet<PathBuf>) -> bool {
    let (Ok(target), Ok(top)) = (link.canonicalize(), top.canonicalize()) else { return false };
    !target.starts_with(&top) && !top.starts_with(&target) && followed.insert(target)
}
