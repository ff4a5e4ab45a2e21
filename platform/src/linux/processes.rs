//! Other processes, as `/proc` shows them. Each answer is `None` or empty once the process has ended.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use nix::libc;
use nix::sys::socket::{getsockopt, sockopt};
use nix::time::{ClockId, clock_gettime};

use super::mount_view::MountView;
use crate::socket::Stream;
use crate::users::Id;

const WORDS_BYTES: u64 = 4096;
const ENVIRONMENT_BYTES: u64 = 256 * 1024;
const MOUNTS_BYTES: u64 = 1 << 20;
/// Linux counts a process's start in hundredths of a second on every architecture that Hookward runs on.
const MILLIS_PER_TICK: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(pub u32);

impl Process {
    pub fn at_other_end(stream: &Stream) -> Option<Self> {
        let pid = getsockopt(stream, sockopt::PeerCredentials).ok()?.pid();
        (pid > 0).then_some(Self(pid.cast_unsigned()))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Self))
    }

    /// This one, its parent, and so on.
    pub fn with_ancestors(self) -> impl Iterator<Item = Self> {
        const PARENT_FIELD: usize = 4;
        // `successors` would look up one parent more than is asked for.
        let mut last: Option<Self> = None;
        std::iter::from_fn(move || {
            let next = match last {
                None => self,
                Some(child) => Self(u32::try_from(child.stat_field(PARENT_FIELD)?).ok()?),
            };
            last = Some(next);
            (next.0 != 0).then_some(next)
        })
    }

    pub fn age(self) -> Option<Duration> {
        const START_FIELD: usize = 22;
        let started = Duration::from_millis(self.stat_field(START_FIELD)?.saturating_mul(MILLIS_PER_TICK));
        Some(Duration::from(clock_gettime(ClockId::CLOCK_BOOTTIME).ok()?).saturating_sub(started))
    }

    /// The real user, which a program with the set-user-id bit does not change.
    pub fn user(self) -> Option<Id> {
        self.real_id("Uid:")
    }

    pub fn group(self) -> Option<Id> {
        self.real_id("Gid:")
    }

    fn real_id(self, label: &str) -> Option<Id> {
        let status = self.read("status", WORDS_BYTES);
        status.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
    }

    pub fn executable(self) -> Option<String> {
        let path = fs::read_link(self.path("exe")).ok()?;
        // An agent may have upgraded itself since it started.
        Some(path.to_string_lossy().trim_end_matches(" (deleted)").to_owned())
    }

    /// The first words of its command line, which it may have overwritten.
    pub fn words(self) -> Vec<String> {
        self.read("cmdline", WORDS_BYTES).split_terminator('\0').map(str::to_owned).collect()
    }

    /// Those that it was started with, as `NAME=VALUE`.
    pub fn variables(self) -> Vec<String> {
        self.read("environ", ENVIRONMENT_BYTES).split_terminator('\0').map(str::to_owned).collect()
    }

    /// The same text for all processes that have the same mounts.
    pub fn mount_namespace(self) -> Option<String> {
        Some(fs::read_link(self.path("ns/mnt")).ok()?.to_string_lossy().into_owned())
    }

    pub fn mounts(self) -> MountView {
        MountView::parse(&self.read("mountinfo", MOUNTS_BYTES))
    }

    /// The paths of its control groups, a line each.
    pub fn control_groups(self) -> String {
        self.read("cgroup", WORDS_BYTES)
    }

    /// The owner of its executable, or of a script that it names, and when that last changed in Unix seconds.
    pub fn program_origin(self, script: Option<&str>) -> Option<(Id, i64)> {
        let path = match script {
            None => self.path("exe"),
            Some(script) if script.starts_with('/') => self.path(&format!("root{script}")),
            Some(script) => self.path(&format!("cwd/{script}")),
        };
        // A link's own time counts, since a new link can give an old program any name.
        let metadata = if script.is_some() { fs::symlink_metadata(path) } else { fs::metadata(path) };
        metadata.ok().map(|metadata| (metadata.uid(), metadata.ctime()))
    }

    /// The hard limit on file locks. Linux has not applied it since 2.4, every child inherits it, and only root can
    /// raise it, so it can carry a tag.
    pub fn lock_limit(self) -> Option<u64> {
        let limits = self.read("limits", WORDS_BYTES);
        let soft_and_hard = limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?;
        match soft_and_hard.split_whitespace().nth(1)? {
            "unlimited" => Some(u64::MAX),
            number => number.parse().ok(),
        }
    }

    /// This takes no privilege, for a process with our own user and group.
    #[allow(unsafe_code, reason = "nix does not wrap prlimit")]
    pub fn lower_lock_limit(self, limit: u64) -> io::Result<()> {
        let new = libc::rlimit64 { rlim_cur: limit, rlim_max: limit };
        // SAFETY: `new` outlives the call, which takes a null pointer as not asking for the old limit.
        let status =
            unsafe { libc::prlimit64(self.0.cast_signed(), libc::RLIMIT_LOCKS, &new, std::ptr::null_mut()) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// By its number in proc(5). The second is the program's name in brackets, which may hold any character.
    fn stat_field(self, number: usize) -> Option<u64> {
        let stat = self.read("stat", WORDS_BYTES);
        stat.rsplit_once(") ")?.1.split(' ').nth(number - 3)?.parse().ok()
    }

    fn path(self, name: &str) -> String {
        format!("/proc/{}/{name}", self.0)
    }

    fn read(self, name: &str, most: u64) -> String {
        let mut bytes = Vec::with_capacity(WORDS_BYTES as usize);
        let _ = File::open(self.path(name)).and_then(|file| file.take(most).read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_shows_its_parent_its_user_and_its_limit() {
        let mut command = std::process::Command::new("/bin/sleep");
        command.arg("600");
        let sleeper = crate::process::spawn(command, None).unwrap();
        let child = Process(sleeper.0.id());
        assert_eq!(child.with_ancestors().nth(1), Some(Process(std::process::id())));
        assert_eq!(child.user(), Some(crate::users::current().id));
        child.lower_lock_limit(12_345).unwrap();
        assert_eq!(child.lock_limit(), Some(12_345));
        assert_ne!(Process(std::process::id()).lock_limit(), Some(12_345));
    }
}
