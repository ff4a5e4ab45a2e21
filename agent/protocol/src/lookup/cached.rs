//! Resolving a path from the kernel's caches alone, which cannot hang on a dead mount. Only Linux offers that.

use std::path::Path;

use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, StatxFlags};
use rustix::io::Errno;

use super::question::{Answer, FileKind};

/// `None` unless the path has no link in it, and the kernel knows that already.
pub fn resolve(path: &str) -> Option<Answer> {
    let is_plain_name = |part: &str| !["", ".", ".."].contains(&part);
    if !path.strip_prefix('/')?.split('/').all(is_plain_name) {
        return None;
    }
    // Entering a network mount can ask its server even so. The walk therefore keeps to one mount, and starts in the
    // current folder where it can, since that is on the project's.
    let current_folder = std::env::current_dir().ok()?;
    let walked = match Path::new(path).strip_prefix(current_folder) {
        Ok(below) => Path::new(".").join(below),
        Err(_) => path.into(),
    };
    let limits = ResolveFlags::CACHED | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    let kind = match fs::openat2(CWD, walked, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), limits) {
        Ok(file) => {
            let status =
                fs::statx(file, "", AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC, StatxFlags::TYPE);
            Some(kind_of(FileType::from_raw_mode(status.ok()?.stx_mode.into())))
        }
        Err(Errno::NOENT | Errno::NOTDIR) => None,
        Err(_) => return None,
    };
    Some(Answer::Path { real: path.to_owned(), kind })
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

    use super::super::disk;
    use super::*;

    #[test]
    fn an_answer_from_the_caches_is_that_of_the_disk_and_a_link_gets_none() {
        let folder = tempfile::tempdir().unwrap();
        let top = fs::canonicalize(folder.path()).unwrap();
        fs::create_dir(top.join("src")).unwrap();
        fs::write(top.join("src/a"), "").unwrap();
        symlink("src", top.join("link")).unwrap();
        symlink("absent", top.join("dangling")).unwrap();
        let path_of = |name: &str| format!("{}/{name}", top.display());

        for name in ["src", "src/a", "src/a/b", "src/new", "new/deeper"] {
            let of_disk = disk::resolve(&path_of(name)).unwrap();
            // An old kernel, or a folder on another mount, gives no answer.
            assert!(resolve(&path_of(name)).is_none_or(|cached| cached == of_disk), "{name}");
        }
        for name in ["link", "link/a", "link/new", "dangling", "src/../link", "src/"] {
            disk::resolve(&path_of(name)).unwrap();
            assert_eq!(resolve(&path_of(name)), None, "{name}");
        }
    }
}
