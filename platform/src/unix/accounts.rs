//! Users and their homes, local or from a directory.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use nix::unistd;

use super::mounts::{Mounts, Target};
use super::passwd::Passwd;
use super::{MACOS, mac};
use crate::process;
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

/// Asking the C library for all accounts could fetch a whole directory's.
fn local_ids() -> Vec<Id> {
    if MACOS { mac::local_ids() } else { Passwd::SYSTEM.local().iter().map(|user| user.id).collect() }
}

/// The names in a folder on a network mount. A child lists them, seldom, and the last list stands if it cannot.
fn remote_names(folder: &Path) -> Vec<String> {
    const DEADLINE: Duration = Duration::from_secs(3);
    const LASTS: Duration = Duration::from_secs(600);
    static LISTINGS: Mutex<Vec<(PathBuf, Instant, Vec<String>)>> = Mutex::new(Vec::new());

    let mut listings = LISTINGS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut names = Vec::new();
    if let Some(index) = listings.iter().position(|(listed, ..)| listed == folder) {
        let (_, when, last) = &listings[index];
        if when.elapsed() < LASTS || process::stuck_children(current_id()) > 0 {
            return last.clone();
        }
        names = listings.swap_remove(index).2;
    }
    let mut command = Command::new("/bin/ls");
    command.env_clear().arg(folder);
    if let Ok(output) = process::run(command, None, Vec::new(), DEADLINE) {
        names = String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect();
    }
    listings.push((folder.to_owned(), Instant::now(), names.clone()));
    names
}

/// The owners of the folders in `folder`, and `levels` further down in those that are root's. On a network mount,
/// a folder's name stands for its owner.
fn folder_owners(mounts: &Mounts, folder: &Path, levels: usize) -> Vec<Id> {
    let folder = match mounts.follow(folder) {
        Target::Local(folder, _) => folder,
        Target::Remote(folder) => {
            return remote_names(&folder).iter().filter_map(|name| id_of(name)).collect();
        }
        Target::Missing => return Vec::new(),
    };
    let mut owners = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match mounts.follow(&entry.path()) {
            // The path differs for a link, which is nobody's folder.
            Target::Local(path, found) if found.is_dir() && path == entry.path() => match found.uid() {
                ADMIN if levels > 0 => owners.extend(folder_owners(mounts, &path, levels - 1)),
                owner => owners.push(owner),
            },
            Target::Remote(_) => owners.extend(entry.file_name().to_str().and_then(id_of)),
            Target::Local(..) | Target::Missing => {}
        }
    }
    owners
}

pub fn people() -> Vec<User> {
    let mounts = Mounts::read();
    let mut ids = local_ids();
    ids.push(ADMIN);
    // Whoever has logged in with a directory's account has a folder, perhaps under their domain's.
    let domain_levels = if MACOS { 0 } else { 1 };
    for folder in PERSONAL_FOLDERS {
        ids.extend(folder_owners(&mounts, Path::new(folder), domain_levels));
    }
    ids.sort_unstable();
    ids.dedup();
    let has_own_home = |user: &User| match mounts.follow(&user.home) {
        Target::Local(_, home) => home.is_dir() && home.uid() == user.id,
        Target::Remote(_) => true,
        Target::Missing => false,
    };
    ids.into_iter()
        .filter(|id| *id == ADMIN || (*id >= FIRST_PERSON && !NOBODY.contains(id)))
        .filter_map(account)
        .filter(has_own_home)
        .collect()
}

/// Root can work as anyone.
pub fn logged_off() -> Vec<User> {
    Vec::new()
}

pub fn other_name_of_home(home: &Path) -> Option<PathBuf> {
    let mounts = Mounts::read();
    let follow = |path: &Path| match mounts.follow(path) {
        Target::Local(path, _) | Target::Remote(path) => Some(path),
        Target::Missing => None,
    };
    let real = follow(home)?;
    if real != home {
        // With the root as a home, every path would be in it.
        return real.parent().is_some().then_some(real);
    }
    let usual = Path::new(if MACOS { "/Users" } else { "/home" }).join(home.file_name()?);
    (usual != home && follow(&usual)? == home).then_some(usual)
}
