//! Making a child another user's, with that user's group and no other.

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::libc;
use nix::unistd::{self, Gid, Uid};

use super::Id;
use crate::users::User;

/// The standard library's own way sets an empty list of groups last. macOS takes that for the list `[0]`, whose first
/// entry is the effective group, so the child would keep root's.
#[allow(unsafe_code, reason = "code that runs between fork and exec has no safe form")]
pub fn switch_to(command: &mut Command, user: &User) -> io::Result<()> {
    let id = Uid::from_raw(user.id);
    let group = Gid::from_raw(user.group);
    // The folder is entered with the user's rights, and not with ours.
    let folder = CString::new(command.get_current_dir().unwrap_or(Path::new("/")).as_os_str().as_bytes())?;
    command.current_dir("/");
    let switch = move || {
        // SAFETY: the pointer is to one group, as stated. nix has no such call for macOS.
        if unsafe { libc::setgroups(1, &group.as_raw()) } != 0 {
            return Err(io::Error::last_os_error());
        }
        unistd::setgid(group)?;
        unistd::setuid(id)?;
        if [unistd::getuid(), unistd::geteuid()] != [id; 2]
            || [unistd::getgid(), unistd::getegid()] != [group; 2]
        {
            return Err(io::Error::from_raw_os_error(libc::EPERM));
        }
        Ok(unistd::chdir(folder.as_c_str())?)
    };
    // SAFETY: the closure only makes system calls. It takes no lock and allocates nothing.
    unsafe { command.pre_exec(switch) };
    Ok(())
}

/// The real and the effective group of this process, and its other groups.
#[allow(unsafe_code, reason = "nix has no such call for macOS")]
pub fn own_groups() -> Vec<Id> {
    let mut others = [0; 256];
    // SAFETY: the buffer has the room that is stated.
    let count = unsafe { libc::getgroups(256, others.as_mut_ptr()) };
    let mut groups = vec![unistd::getgid().as_raw(), unistd::getegid().as_raw()];
    groups.extend(others.iter().take(count.try_into().unwrap_or(0)));
    groups.sort_unstable();
    groups.dedup();
    groups
}
