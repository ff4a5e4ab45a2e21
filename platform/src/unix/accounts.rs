//! Users and their homes, local or from a directory.

use std::fs::{self, DirEntry};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use nix::{libc, unistd};

use super::MACOS;
use super::passwd::Passwd;
use crate::users::User;

pub type Id = u32;
pub const ADMIN: Id = 0;

const STATIC: bool = cfg!(any(target_feature = "crt-static", target_env = "musl"));
/// The id that stands for nobody on Linux, and the one on macOS.
const NOBODY: [Id; 2] = [65534, Id::MAX - 1];
const FIRST_PERSON: Id = if MACOS { 501 } else { 1000 };
/// Where a person's own folder appears when they log in.
const PERSONAL_FOLDERS: &[&str] = if MACOS { &["/Users"] } else { &["/home", "/run/user"] };

pub fn current_id() -> Id {
    unistd::geteuid().as_raw()
}

pub fn is_admin() -> bool {
    current_id() == ADMIN
}

pub fn account(id: Id) -> Option<User> {
    if STATIC {
        return Passwd::SYSTEM.find(&id.to_string(), |user| user.id == id);
    }
    let entry = unistd::User::from_uid(id.into()).ok()??;
    Some(User { name: entry.name, id, group: entry.gid.as_raw(), home: entry.dir })
}

pub fn id_of(name: &str) -> Option<Id> {
    if STATIC {
        return Some(Passwd::SYSTEM.find(name, |user| user.name == name)?.id);
    }
    Some(unistd::User::from_name(name).ok()??.uid.as_raw())
}

/// The C library has no safe way to list accounts, and no crate that we use wraps it.
#[allow(unsafe_code)]
fn listed_ids() -> Vec<Id> {
    static CURSOR: Mutex<()> = Mutex::new(());
    if STATIC {
        return Passwd::SYSTEM.local().iter().map(|user| user.id).collect();
    }
    let _alone = CURSOR.lock().unwrap_or_else(PoisonError::into_inner);
    let mut ids = Vec::new();
    // SAFETY: the lock keeps other threads off the library's one cursor, and each entry is read before the next call.
    unsafe {
        libc::setpwent();
        while let Some(entry) = libc::getpwent().as_ref() {
            ids.push(entry.pw_uid);
        }
        libc::endpwent();
    }
    ids
}

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Directories seldom list their accounts, but whoever has logged in has a folder, perhaps under their domain's.
fn folder_owners() -> Vec<Id> {
    let owner = |entry: &DirEntry| entry.metadata().ok().filter(|it| it.is_dir()).map(|folder| folder.uid());
    let owners = |entry: DirEntry| match owner(&entry) {
        Some(ADMIN) if !MACOS => entries(entry.path()).filter_map(|entry| owner(&entry)).collect(),
        id => Vec::from_iter(id),
    };
    PERSONAL_FOLDERS.iter().flat_map(entries).flat_map(owners).collect()
}

pub fn people() -> Vec<User> {
    let mut ids = [listed_ids(), folder_owners()].concat();
    ids.sort_unstable();
    ids.dedup();
    ids.into_iter()
        .filter(|id| *id == ADMIN || (*id >= FIRST_PERSON && !NOBODY.contains(id)))
        .filter_map(account)
        .filter(|user| user.home.metadata().is_ok_and(|home| home.is_dir() && home.uid() == user.id))
        .collect()
}
