//! Owners, modes and links.

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use nix::libc;
use tempfile::NamedTempFile;

use super::{ADMIN, Id, is_admin};
use crate::files::Rights;
use crate::users::User;

pub fn owner_id(file: &File) -> io::Result<Id> {
    Ok(file.metadata()?.uid())
}

pub fn link_count(file: &File) -> io::Result<u64> {
    Ok(file.metadata()?.nlink())
}

pub fn rights(metadata: &Metadata) -> Option<Rights> {
    Some(Rights { owner: metadata.uid(), mode: metadata.mode() & 0o7777 })
}

pub fn users_can_change(path: &Path, _: usize) -> io::Result<bool> {
    let metadata = fs::metadata(path)?;
    let mode = metadata.mode();
    let shared = mode & 0o002 != 0 || (mode & 0o020 != 0 && metadata.gid() != 0);
    // In a sticky folder, nobody can replace what another owns.
    let sticky = metadata.is_dir() && mode & 0o1000 != 0;
    Ok(metadata.uid() != ADMIN || (shared && !sticky))
}

/// Only root can create anything where machine policy goes.
pub fn planted(_: &Path) -> Option<PathBuf> {
    None
}

pub fn guard_dir(path: &Path, mode: u32) -> io::Result<()> {
    crate::files::create_dirs(path, 0o755)?;
    set_path_mode(path, mode)
}

pub fn open_at_once(path: &Path, follow_link: bool) -> io::Result<File> {
    let link = if follow_link { 0 } else { libc::O_NOFOLLOW };
    File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY | link).open(path)
}

pub fn open_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}

pub fn set_mode(draft: &NamedTempFile, mode: u32) -> io::Result<()> {
    draft.as_file().set_permissions(Permissions::from_mode(mode))
}

pub fn set_path_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn copy_rights(_: &Path, from: &Metadata, draft: &NamedTempFile) -> io::Result<()> {
    // Only root can give a file away; anyone else keeps the group if they are in it.
    if is_admin() {
        fchown(draft, Some(from.uid()), Some(from.gid()))?;
    } else {
        let _ = fchown(draft, None, Some(from.gid()));
    }
    set_mode(draft, from.mode() & 0o7777)
}

pub fn give(draft: &NamedTempFile, user: &User) -> io::Result<()> {
    fchown(draft, Some(user.id), None)?;
    set_mode(draft, 0o400)
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn exchange(one: &Path, other: &Path) -> bool {
    use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
    renameat2(AT_FDCWD, one, AT_FDCWD, other, RenameFlags::RENAME_EXCHANGE).is_ok()
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn exchange(_: &Path, _: &Path) -> bool {
    false
}

/// No reader of a file keeps it from being renamed.
pub fn is_held_open(_: &io::Error) -> bool {
    false
}
