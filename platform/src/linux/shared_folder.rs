//! A folder that a container can see, and may be able to write as root.
//!
//! Anything in it may turn into a link at any moment. So each folder is held open, and no link in it is ever followed.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::libc;
use rustix::fs::{XattrFlags, fsetxattr};

use crate::users::Id;

pub struct SharedFolder(File);

impl SharedFolder {
    /// Fails if the last part of `path` is a link.
    pub fn open(path: &Path) -> io::Result<Self> {
        File::options().read(true).custom_flags(libc::O_DIRECTORY | libc::O_NOFOLLOW).open(path).map(Self)
    }

    /// A path to `name` in this very folder, for calls that do not follow the last part, such as a rename.
    pub fn entry(&self, name: impl AsRef<Path>) -> PathBuf {
        Path::new(&format!("/proc/self/fd/{}", self.0.as_raw_fd())).join(name)
    }

    /// The folder `name` in this one. It is made if need be, in place of anything else.
    pub fn folder(&self, name: impl AsRef<Path>, mode: u32) -> io::Result<Self> {
        let path = self.entry(name);
        if !fs::symlink_metadata(&path).is_ok_and(|found| found.is_dir()) {
            let _ = fs::remove_file(&path);
            fs::create_dir(&path)?;
        }
        let folder = Self::open(&path)?;
        folder.0.set_permissions(Permissions::from_mode(mode))?;
        Ok(folder)
    }

    /// Lets one user pass through beside its owner. A group would not do, since many users may share theirs.
    pub fn open_only_to(&self, user: Id) -> io::Result<()> {
        // The kernel's form of an access list: a version, then a tag, the rights and an id for each entry.
        const VERSION: u32 = 2;
        const NO_ID: Id = Id::MAX;
        let [owner, named_user, group, mask, others]: [u16; 5] = [0x01, 0x02, 0x04, 0x10, 0x20];
        let entries: [(u16, u16, Id); 5] = [
            (owner, 7, NO_ID),
            (named_user, 5, user),
            (group, 0, NO_ID),
            (mask, 5, NO_ID),
            (others, 0, NO_ID),
        ];
        let mut list = VERSION.to_le_bytes().to_vec();
        for (tag, rights, id) in entries {
            list.extend(tag.to_le_bytes());
            list.extend(rights.to_le_bytes());
            list.extend(id.to_le_bytes());
        }
        match fsetxattr(&self.0, "system.posix_acl_access", &list, XattrFlags::empty())
            .map_err(io::Error::from)
        {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                Err(io::Error::other("its file system has no access lists"))
            }
            outcome => outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_link_in_place_of_a_folder_is_replaced_and_never_followed() {
        let root = tempfile::tempdir().unwrap();
        let at = |name| root.path().join(name);
        fs::create_dir(at("outside")).unwrap();
        symlink(at("outside"), at("etc")).unwrap();
        let etc = SharedFolder::open(root.path()).unwrap().folder("etc", 0o755).unwrap();

        fs::rename(at("etc"), at("moved")).unwrap();
        symlink(at("outside"), at("etc")).unwrap();
        fs::write(etc.entry("file"), "").unwrap();
        assert!(at("moved/file").exists() && !at("outside/file").exists());
    }
}
