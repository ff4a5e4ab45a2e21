//! Hookward's paths, its socket and its spool files on Linux and macOS.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
pub use std::os::unix::net::UnixStream as Stream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockType, UnixAddr};
use nix::{libc, unistd};

const MACOS: bool = cfg!(target_os = "macos");
pub const CONFIG: &str = if MACOS { "/Library/Hookward/etc" } else { "/etc/hookward" };
pub const STATE: &str = if MACOS { "/Library/Hookward/state" } else { "/var/lib/hookward" };
pub const SOCKET: &str = if MACOS { "/var/run/hookward/socket" } else { "/run/hookward/socket" };
pub const PROFILE: Option<&str> =
    if MACOS { Some("/Library/Managed Preferences/dev.hookward.agent.plist") } else { None };
/// A folder in memory that every user may already write to.
pub const MEMORY_FOLDER: Option<&str> = if MACOS { None } else { Some("/dev/shm") };
/// The low-water mark of a socket's buffer, which holds 8 KiB there.
const MACOS_READY_BYTES: usize = 2048;

pub fn is_set_up_for_machine() -> bool {
    let root_owns = |path| fs::metadata(path).is_ok_and(|metadata| metadata.uid() == 0);
    [CONFIG, STATE].into_iter().chain(PROFILE).any(root_owns)
}

/// Only root can create the machine's folders.
pub fn is_squatted() -> bool {
    false
}

pub fn socket_of(home: &Path) -> PathBuf {
    home.join("socket")
}

pub fn user_key() -> u32 {
    unistd::geteuid().as_raw()
}

/// When the file was last written, if it is this user's.
pub fn time_of_own(path: &Path) -> Option<SystemTime> {
    fs::symlink_metadata(path).ok().filter(is_own)?.modified().ok()
}

fn is_own(metadata: &Metadata) -> bool {
    metadata.uid() == user_key()
}

pub fn create_private_dirs(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Opens a file in a shared folder for appending, under a shared lock, if it is ours and still has its name.
pub fn append_to_own(path: &Path) -> io::Result<File> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = File::options().append(true).create(true).mode(0o600).custom_flags(flags).open(path)?;
    file.try_lock_shared()?;
    let metadata = file.metadata()?;
    if metadata.is_file() && is_own(&metadata) && metadata.nlink() == 1 {
        Ok(file)
    } else {
        Err(ErrorKind::PermissionDenied.into())
    }
}

/// Opens a file for reading, and returns at once even if it turns out to be a FIFO.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
}

/// Connects to the daemon. Neither this nor a later write waits longer than `patience` for a stopped one.
pub fn connect(path: &Path, patience: Duration) -> io::Result<Stream> {
    let stream =
        Stream::from(socket::socket(AddressFamily::Unix, SockType::Stream, SockFlag::empty(), None)?);
    stream.set_write_timeout(Some(patience))?;
    socket::connect(stream.as_raw_fd(), &UnixAddr::new(path)?)?;
    Ok(stream)
}

/// A stream that fails with `TimedOut` once the instant has passed.
pub struct Until<T>(pub T, pub Instant);

impl<T: AsFd> Until<T> {
    fn wait_for(&self, readiness: PollFlags) -> io::Result<()> {
        let left = self.1.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
        let timeout = PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX);
        match poll(&mut [PollFd::new(self.0.as_fd(), readiness)], timeout)? {
            0 => Err(ErrorKind::TimedOut.into()),
            _ => Ok(()),
        }
    }
}

impl<T: AsFd> Read for Until<T> {
    // Straight from the descriptor: what a buffer of the standard library held, `poll` would not see.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.wait_for(PollFlags::POLLIN)?;
        Ok(unistd::read(&self.0, buffer)?)
    }
}

/// Only a socket can be written.
impl<T: AsFd> Write for Until<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // macOS may block whatever the flag says, unless the bytes fit the room that a ready socket has for certain.
        let bytes = if MACOS { &bytes[..bytes.len().min(MACOS_READY_BYTES)] } else { bytes };
        loop {
            self.wait_for(PollFlags::POLLOUT)?;
            match socket::send(self.0.as_fd().as_raw_fd(), bytes, MsgFlags::MSG_DONTWAIT) {
                Err(Errno::EAGAIN) => {}
                sent => return Ok(sent?),
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
