//! The look-ups that cannot hang on a dead mount, and so need no process of their own. Only Linux offers the means.
//!
//! A path qualifies if it has no link in it, and lies on the mount of the current folder or of `/`. On a local disk,
//! anything may then be done with it. On any other mount, only the kernel's caches are asked.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, StatxFlags};
use rustix::io::Errno;

use super::disk;
use super::question::{Answer, FileKind, Question};

/// A disk that is this slow is left to a process that can be given up on.
const MOST_TIME: Duration = Duration::from_millis(100);

pub struct Nearby {
    current_folder: PathBuf,
    current_mount: Mount,
    root_mount: Mount,
    deadline: Instant,
}

#[derive(Clone, Copy, PartialEq)]
enum Mount {
    LocalDisk,
    /// It may be a network's or a program's, whose server may never answer.
    Other,
}

/// A path that qualifies.
struct Reached {
    /// The name by which it was reached, which enters no other mount.
    name: PathBuf,
    mount: Mount,
    /// `None` if nothing is there.
    kind: Option<FileKind>,
}

impl Mount {
    /// Mounts with no block device behind them have the major number zero.
    fn of(folder: &str) -> Self {
        match fs::statx(CWD, folder, AtFlags::STATX_DONT_SYNC, StatxFlags::TYPE) {
            Ok(status) if status.stx_dev_major != 0 => Self::LocalDisk,
            _ => Self::Other,
        }
    }
}

impl Nearby {
    pub fn new() -> Option<Self> {
        Some(Self {
            current_folder: std::env::current_dir().ok()?,
            current_mount: Mount::of("."),
            root_mount: Mount::of("/"),
            deadline: Instant::now() + MOST_TIME,
        })
    }

    /// `None` unless every path that the question needs qualifies.
    pub fn answer(&self, question: &Question) -> Option<Answer> {
        let answer = match question {
            Question::Resolve(path) => {
                self.reach(path).map(|found| Answer::Path { real: path.clone(), kind: found.kind })
            }
            Question::Nearest { folder, name } => self.nearest(folder, name),
            Question::List(folder) => self.on_local_disk(folder).and_then(|name| disk::list(&name)),
            Question::Walk(folder) => {
                disk::walk(|below| self.on_local_disk(format!("{folder}/{below}").trim_end_matches('/')))
            }
            Question::Read(path) => self.on_local_disk(path).and_then(|name| disk::read(&name)),
            _ => return None,
        };
        match answer {
            Err(error) if error.kind() == ErrorKind::WouldBlock => None,
            answer => Some(answer.unwrap_or_else(|error| disk::failure(&error))),
        }
    }

    fn nearest(&self, folder: &str, name: &str) -> io::Result<Answer> {
        self.reach(folder)?;
        for folder in Path::new(folder).ancestors() {
            let real = folder.join(name).to_string_lossy().into_owned();
            if let kind @ Some(_) = self.reach(&real)?.kind {
                return Ok(Answer::Path { real, kind });
            }
        }
        Ok(Answer::Missing)
    }

    fn on_local_disk(&self, path: &str) -> io::Result<PathBuf> {
        let found = self.reach(path)?;
        match found.kind {
            None => Err(ErrorKind::NotFound.into()),
            Some(_) if found.mount == Mount::LocalDisk => Ok(found.name),
            Some(_) => Err(ErrorKind::WouldBlock.into()),
        }
    }

    /// Fails with `WouldBlock` if the path does not qualify.
    fn reach(&self, path: &str) -> io::Result<Reached> {
        let is_plain_name = |part: &str| !["", ".", ".."].contains(&part);
        let is_plain = path.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_plain_name));
        if !is_plain || Instant::now() > self.deadline {
            return Err(ErrorKind::WouldBlock.into());
        }
        let reached = match reach_within(self.current_mount, self.relative_name(Path::new(path))) {
            Err(Errno::XDEV) => reach_within(self.root_mount, path.into()),
            reached => reached,
        };
        reached.map_err(|_| ErrorKind::WouldBlock.into())
    }

    /// The way to `path` from the current folder.
    fn relative_name(&self, path: &Path) -> PathBuf {
        let mut name = PathBuf::from(".");
        for folder in self.current_folder.ancestors() {
            if let Ok(below) = path.strip_prefix(folder) {
                name.extend(below);
                break;
            }
            name.push("..");
        }
        name
    }
}

/// Entering a network mount can ask its server even for what is cached, so the walk keeps to the mount that it starts on.
fn reach_within(mount: Mount, name: PathBuf) -> Result<Reached, Errno> {
    let mut limits = ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    if mount == Mount::Other {
        limits |= ResolveFlags::CACHED;
    }
    let kind = match fs::openat2(CWD, &name, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), limits) {
        Ok(file) => {
            let status =
                fs::statx(file, "", AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC, StatxFlags::TYPE)?;
            Some(kind_of(FileType::from_raw_mode(status.stx_mode.into())))
        }
        Err(Errno::NOENT | Errno::NOTDIR) => None,
        Err(error) => return Err(error),
    };
    Ok(Reached { name, mount, kind })
}

fn kind_of(file_type: FileType) -> FileKind {
    match file_type {
        FileType::Directory => FileKind::Folder,
        FileType::RegularFile => FileKind::File,
        _ => FileKind::Other,
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::lookup::answer;

    #[test]
    fn an_answer_is_that_of_the_disk_and_a_link_or_another_mount_gets_none() {
        // The current folder is the crate's, so this one is on its mount and not below it.
        let beside = fs::canonicalize(std::env::current_exe().unwrap().parent().unwrap()).unwrap();
        let folder = tempfile::tempdir_in(beside).unwrap();
        let top = folder.path();
        fs::create_dir_all(top.join("src/deep")).unwrap();
        fs::write(top.join("src/a"), "text").unwrap();
        fs::write(top.join("src/deep/b"), "").unwrap();
        symlink("src", top.join("link")).unwrap();
        symlink("absent", top.join("dangling")).unwrap();
        let nearest = |folder| Question::Nearest { folder, name: "a".into() };
        let kinds = [Question::Resolve, Question::List, Question::Walk, Question::Read, nearest];
        let nearby = Nearby { deadline: Instant::now() + Duration::from_secs(600), ..Nearby::new().unwrap() };
        let is_on_a_local_disk = nearby.on_local_disk(&top.to_string_lossy()).is_ok();

        for kind in kinds {
            for name in ["src", "src/a", "src/a/b", "src/deep", "src/new", "new/deeper"] {
                let question = kind(format!("{}/{name}", top.display()));
                let of_disk = answer(std::slice::from_ref(&question)).pop();
                let found = nearby.answer(&question);
                assert!(
                    found == of_disk || (found.is_none() && !is_on_a_local_disk),
                    "{question:?}: {found:?}"
                );
            }
            for name in ["link", "link/a", "link/new", "dangling", "src/../link"] {
                assert_eq!(nearby.answer(&kind(format!("{}/{name}", top.display()))), None, "{name}");
            }
            assert_eq!(nearby.answer(&kind("/proc/sys".into())), None);
        }
    }
}
