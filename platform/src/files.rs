//! Reading files of unknown origin, and writing files so that no reader ever sees half of one.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::system;
/// The mounts of this machine, to tell without waiting whether a path leads onto the network.
pub use crate::system::Mounts;
use crate::users::{Id, User};

/// The most that [`read_text`] reads.
const TEXT_BYTES: u64 = 16 * 1024 * 1024;

/// A path as settings, ledgers and rules write it: on Windows with forward slashes, and without the prefix of a resolved one.
pub fn slashed(path: impl AsRef<Path>) -> String {
    let text = path.as_ref().to_string_lossy();
    if cfg!(windows) {
        return text.replace(r"\\?\UNC\", r"\\").trim_start_matches(r"\\?\").replace('\\', "/");
    }
    text.into_owned()
}

/// A text file as editors save it, with or without a byte order mark.
pub fn read_text(path: impl AsRef<Path>) -> io::Result<String> {
    read_text_bounded(path, TEXT_BYTES)
}

/// As [`read_text`], for a file of at most `limit` bytes.
pub fn read_text_bounded(path: impl AsRef<Path>, limit: u64) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_bounded(path, limit)?).0.into_owned())
}

/// The bytes of a regular file of at most `limit` bytes. A pipe or a device is refused without waiting on it.
pub fn read_bounded(path: impl AsRef<Path>, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_regular(path)?.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::new(
            ErrorKind::FileTooLarge,
            format!("it is larger than the limit of {limit} bytes"),
        ));
    }
    Ok(bytes)
}

/// Opens a regular file for reading, through links. A pipe or a device is refused without waiting on it.
pub fn open_regular(path: impl AsRef<Path>) -> io::Result<File> {
    regular(system::open_at_once(path.as_ref(), true)?)
}

/// Opens a file that another user may have planted: it is no link of either kind, and no pipe.
pub fn open_unlinked(path: impl AsRef<Path>) -> io::Result<File> {
    let file = regular(system::open_at_once(path.as_ref(), false)?)?;
    if system::link_count(&file)? > 1 {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it has a second name"));
    }
    Ok(file)
}

fn regular(file: File) -> io::Result<File> {
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"))
    }
}

/// Replaces `path` in one step. An existing file's owner and mode are kept; a new one gets `mode`, whatever the
/// umask. A link at `path` is replaced, not followed.
pub fn write_atomic(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>, mode: u32) -> io::Result<()> {
    let path = path.as_ref();
    swap_in(path, bytes.as_ref(), |draft| match fs::symlink_metadata(path) {
        Ok(old) if old.is_file() => system::copy_rights(path, &old, draft),
        _ => system::set_mode(draft, mode),
    })
}

/// Replaces `path` in one step with a file that only `user` and the administrator can read.
pub fn write_for(user: &User, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    swap_in(path.as_ref(), bytes.as_ref(), |draft| system::give(draft, user))
}

fn swap_in(
    path: &Path,
    bytes: &[u8],
    set_rights: impl FnOnce(&NamedTempFile) -> io::Result<()>,
) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Agents that load every file of a folder skip dot files and other suffixes.
    let mut draft = tempfile::Builder::new().prefix(".hookward-").suffix(".tmp").tempfile_in(folder)?;
    draft.write_all(bytes)?;
    set_rights(&draft)?;
    draft.as_file().sync_all()?;
    put_in_place(draft, path)
}

/// Gives a finished draft the name `path`, in place of any file that has it.
pub fn put_in_place(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    let draft = draft.into_temp_path().keep()?;
    rename(&draft, path).inspect_err(|_| _ = fs::remove_file(&draft))
}

/// On Windows a virus scanner or an indexer may hold either file for a moment, so this tries again for a second.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    let mut pauses = (1..=9).map(|step| Duration::from_millis(1 << step));
    loop {
        match (fs::rename(&from, &to), pauses.next()) {
            (Err(error), Some(pause)) if system::is_held_open(&error) => std::thread::sleep(pause),
            (outcome, _) => return outcome,
        }
    }
}

/// Creates `path` and its missing parents with `mode`, whatever the umask. Gives those it made, outermost first.
pub fn create_dirs(path: impl AsRef<Path>, mode: u32) -> io::Result<Vec<PathBuf>> {
    let missing =
        path.as_ref().ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists());
    let mut made = Vec::new();
    for folder in missing.collect::<Vec<_>>().into_iter().rev() {
        match fs::create_dir(folder) {
            Err(raced) if raced.kind() == ErrorKind::AlreadyExists && folder.is_dir() => continue,
            created => created?,
        }
        set_mode(folder, mode)?;
        made.push(folder.to_owned());
    }
    Ok(made)
}

/// Makes `path` a folder of the administrator's with `mode`. On Windows, where a user can get there first, what
/// they made is set aside under another name.
pub fn guard_dir(path: impl AsRef<Path>, mode: u32) -> io::Result<()> {
    system::guard_dir(path.as_ref(), mode)
}

/// The first part of a machine-wide `path` that an ordinary user created, on a system that lets them.
pub fn planted(path: impl AsRef<Path>) -> Option<PathBuf> {
    system::planted(path.as_ref())
}

/// A file's owner and permission bits.
pub struct Rights {
    pub owner: Id,
    pub mode: u32,
}

/// `None` on Windows.
pub fn rights(metadata: &Metadata) -> Option<Rights> {
    system::rights(metadata)
}

/// Gives `draft` the owner and rights of `like`. A file that would change hands is better left alone.
pub fn copy_rights(like: &Path, draft: &NamedTempFile) -> io::Result<()> {
    let old = fs::metadata(like)?;
    system::copy_rights(like, &old, draft)?;
    let owner = |metadata: &Metadata| rights(metadata).map(|rights| rights.owner);
    if owner(&old) == owner(&draft.as_file().metadata()?) {
        Ok(())
    } else {
        Err(ErrorKind::PermissionDenied.into())
    }
}

/// Swaps two files in one step. False where the system or the file system cannot.
pub fn exchange(one: &Path, other: &Path) -> bool {
    system::exchange(one, other)
}

/// On Windows the mode becomes an access list, except inside this user's own profile, which has one already.
pub fn set_mode(path: impl AsRef<Path>, mode: u32) -> io::Result<()> {
    system::set_path_mode(path.as_ref(), mode)
}

/// Opens `path` for its owner alone, creating it empty if need be.
pub fn open_private(path: impl AsRef<Path>) -> io::Result<File> {
    system::open_private(path.as_ref())
}

/// The first part of `path`, before or after its links, through which an ordinary user could replace it.
pub fn replaceable_by_users(path: impl AsRef<Path>) -> io::Result<Option<PathBuf>> {
    let given = std::path::absolute(&path)?;
    let real = fs::canonicalize(&path)?;
    for (depth, part) in real.ancestors().enumerate().chain(given.ancestors().enumerate()) {
        if system::users_can_change(part, depth)? {
            return Ok(Some(part.to_owned()));
        }
    }
    Ok(None)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o7777
    }

    #[test]
    fn a_rewrite_keeps_the_mode_and_leaves_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings.json");
        write_atomic(&path, "one", 0o666).unwrap();
        write_atomic(&path, "two", 0o600).unwrap();
        assert_eq!((read_text(&path).unwrap().as_str(), mode(&path)), ("two", 0o666));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn text_is_read_through_a_byte_order_mark() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("text");
        for saved in [&b"\xef\xbb\xbfa"[..], b"\xff\xfea\0"] {
            fs::write(&path, saved).unwrap();
            assert_eq!(read_text(&path).unwrap(), "a");
        }
    }

    #[test]
    fn pipes_links_and_large_files_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        nix::unistd::mkfifo(&at("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
        assert_eq!(read_text(at("pipe")).unwrap_err().kind(), ErrorKind::InvalidInput);
        fs::write(at("file"), "12345").unwrap();
        assert_eq!(read_bounded(at("file"), 4).unwrap_err().kind(), ErrorKind::FileTooLarge);
        assert!(open_unlinked(at("file")).is_ok());
        symlink(at("file"), at("soft")).unwrap();
        assert!(open_unlinked(at("soft")).is_err());
        fs::hard_link(at("file"), at("hard")).unwrap();
        assert!(open_unlinked(at("hard")).is_err());
    }
}
