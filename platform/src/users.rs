//! Who uses this machine, according to the system and never to the environment.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::system;
/// A uid, or on Windows a security identifier; and that of root, or `LocalSystem`.
pub use crate::system::{ADMIN, Id};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    pub name: String,
    pub id: Id,
    pub group: Id,
    pub home: PathBuf,
}

/// The user that this process runs as.
pub fn current() -> User {
    by_id(system::current_id())
}

/// Whether this process is root's, or on Windows elevated.
pub fn is_admin() -> bool {
    system::is_admin()
}

/// An id with no account, as in many containers, is named by its number and has no home.
pub fn by_id(id: Id) -> User {
    system::account(id).unwrap_or_else(|| User { name: id.to_string(), id, group: id, home: PathBuf::new() })
}

pub fn by_name(name: &str) -> Option<User> {
    system::id_of(name).map(by_id)
}

/// The owner of an open file.
pub fn owner(file: &std::fs::File) -> io::Result<Id> {
    system::owner_id(file)
}

/// Everyone who could run an agent here: root and each person with a home of their own. On Windows, those who are
/// logged on. A home on a network mount is not looked at, and is taken to be its user's own.
pub fn people() -> Vec<User> {
    system::people()
}

/// On Windows, those who have a profile and are not logged on, so that no child can run as them.
pub fn logged_off() -> Vec<User> {
    system::logged_off()
}

/// Every group that this process has. Empty on Windows, where a child has its user's own token.
pub fn own_groups() -> Vec<Id> {
    system::own_groups()
}

/// Where links lead from `home`, or else a usual name, such as `/home/NAME`, that leads to it. It never waits: links
/// on a network mount are left as they are.
pub fn other_name_of_home(home: &Path) -> Option<PathBuf> {
    system::other_name_of_home(home)
}
