//! Looking at a path without touching a file system that may never answer.
//!
//! A `stat` on a dead network mount blocks for good, and no deadline can end it. The table of mounts is the
//! kernel's own, so it can be asked first.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Each mount point, and whether this machine's kernel serves it alone.
pub struct Mounts(HashMap<PathBuf, Served>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Served {
    Locally,
    /// By a server, an automounter or a user's program.
    Remotely,
}

/// What a path leads to. The paths have their links resolved, as far as they are local.
pub enum Target {
    Local(PathBuf, Metadata),
    Remote(PathBuf),
    Missing,
}

impl Mounts {
    pub fn read() -> Self {
        Self(table().into_iter().collect())
    }

    /// Whether `path` leads onto a mount that may never answer.
    pub fn is_remote(&self, path: &Path) -> bool {
        matches!(self.follow(path), Target::Remote(_))
    }

    /// Follows `path` one part at a time, and stops before the first mount that is not local.
    pub fn follow(&self, path: &Path) -> Target {
        if !path.is_absolute() {
            return Target::Missing;
        }
        let mut reached = PathBuf::from("/");
        let mut ahead = parts_from_the_end(path);
        let mut links = 0;
        while let Some(part) = ahead.pop() {
            if part == ".." {
                reached.pop();
                continue;
            }
            let next = reached.join(part);
            if self.0.get(&next) == Some(&Served::Remotely) {
                return Target::Remote(ahead.iter().rev().fold(next, |path, part| path.join(part)));
            }
            let Ok(link) = fs::read_link(&next) else {
                reached = next;
                continue;
            };
            links += 1;
            if links > MOST_LINKS {
                return Target::Missing;
            }
            if link.is_absolute() {
                reached = PathBuf::from("/");
            }
            ahead.extend(parts_from_the_end(&link));
        }
        match fs::symlink_metadata(&reached) {
            Ok(metadata) => Target::Local(reached, metadata),
            Err(_) => Target::Missing,
        }
    }
}

fn parts_from_the_end(path: &Path) -> Vec<OsString> {
    let parts = path.components().filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
    parts.rev().map(|part| part.as_os_str().to_owned()).collect()
}

/// In the order of mounting, so that the last at a mount point is the one in effect.
#[cfg(not(target_os = "macos"))]
fn table() -> Vec<(PathBuf, Served)> {
    let listing = fs::read("/proc/self/mounts").unwrap_or_default();
    String::from_utf8_lossy(&listing).lines().filter_map(parse).collect()
}

#[cfg(not(target_os = "macos"))]
pub fn is_local_file_system(kind: &str) -> bool {
    /// A type that is not listed counts as remote, since that mistake cannot block anything.
    const LOCAL: &str = "bcachefs btrfs devtmpfs ecryptfs erofs exfat ext2 ext3 ext4 f2fs jfs ntfs3 overlay \
                         ramfs reiserfs squashfs tmpfs vfat xfs zfs";
    LOCAL.split(' ').any(|local| local == kind)
}

#[cfg(not(target_os = "macos"))]
fn parse(line: &str) -> Option<(PathBuf, Served)> {
    let mut fields = line.split(' ').skip(1);
    let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    let point =
        escapes.iter().fold(fields.next()?.to_owned(), |point, (code, plain)| point.replace(code, plain));
    let kind = fields.next()?;
    let served = if is_local_file_system(kind) { Served::Locally } else { Served::Remotely };
    Some((point.into(), served))
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code, reason = "no crate that we use wraps this call")]
fn table() -> Vec<(PathBuf, Served)> {
    use nix::libc;
    const MOST_MOUNTS: usize = 512;
    let mut mounts = Vec::<libc::statfs>::with_capacity(MOST_MOUNTS);
    let bytes = (MOST_MOUNTS * size_of::<libc::statfs>()) as libc::c_int;
    // SAFETY: the buffer has room for `bytes`, and the call says how many entries it has filled.
    unsafe {
        let filled = libc::getfsstat(mounts.as_mut_ptr(), bytes, libc::MNT_NOWAIT);
        mounts.set_len(usize::try_from(filled).unwrap_or(0).min(MOST_MOUNTS));
    }
    let entry = |mount: &libc::statfs| {
        let name = mount.f_mntonname.iter().take_while(|&&byte| byte != 0).map(|&byte| byte as u8);
        let name = String::from_utf8_lossy(&name.collect::<Vec<u8>>()).into_owned();
        let is_local = mount.f_flags & libc::MNT_LOCAL as u32 != 0;
        let served = if is_local { Served::Locally } else { Served::Remotely };
        // Firm links show the data volume's folders at the root as well.
        let short = name.strip_prefix("/System/Volumes/Data").unwrap_or(&name);
        [(PathBuf::from(short), served), (PathBuf::from(&name), served)]
    };
    mounts.iter().flat_map(entry).collect()
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_are_followed_up_to_a_remote_mount_and_no_further() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        fs::create_dir_all(top.join("disk/dev")).unwrap();
        symlink("disk/../disk", top.join("home")).unwrap();
        symlink(top.join("file server/ana"), top.join("disk/ana")).unwrap();
        symlink("loop", top.join("loop")).unwrap();
        let line = format!(r"server:/homes {}/file\040server nfs4 rw,hard 0 0", top.display());
        let mounts = Mounts(parse(&line).into_iter().collect());

        let follow = |path: &str| mounts.follow(&top.join(path));
        assert!(matches!(follow("home/dev"), Target::Local(path, _) if path == top.join("disk/dev")));
        assert!(
            matches!(follow("home/ana/x"), Target::Remote(path) if path == top.join("file server/ana/x"))
        );
        assert!(matches!(follow("home/nobody"), Target::Missing));
        assert!(matches!(follow("loop"), Target::Missing));
    }
}
