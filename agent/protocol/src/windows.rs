//! Hookward's paths and its pipe on Windows. The system calls are the platform crate's.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

pub use hookward_platform::relay::{append_to_own, connect, current_id as user_key};
pub use hookward_platform::socket::Stream;
use hookward_platform::{files, registry, relay, users};

use crate::settings::REGISTRY_KEY;

// Spelt out, since the system finds this folder through a variable that any user can set.
pub const CONFIG: &str = r"C:\ProgramData\Hookward";
pub const STATE: &str = r"C:\ProgramData\Hookward\state";
/// Only an administrator can create a pipe under this prefix.
pub const SOCKET: &str = r"\\.\pipe\ProtectedPrefix\Administrators\Hookward";
pub const PROFILE: Option<&str> = None;
pub const MEMORY_FOLDER: Option<&str> = None;

pub fn is_set_up_for_machine() -> bool {
    // A key that this user may not read is there all the same.
    relay::admin_owns(Path::new(CONFIG))
        || !registry::read(REGISTRY_KEY).is_ok_and(|values| values.is_empty())
}

pub fn is_squatted() -> bool {
    relay::is_squatted(Path::new(CONFIG))
}

/// Pipes are in no folder, so the name holds the user and an FNV-1a hash of the folder, which never changes.
pub fn socket_of(home: &Path) -> PathBuf {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let folder = home.to_string_lossy().trim_end_matches('\\').to_lowercase();
    format!(r"\\.\pipe\Hookward-{}-{:016x}", user_key(), folder.bytes().fold(0xcbf2_9ce4_8422_2325, step))
        .into()
}

pub fn time_of_own(path: &Path) -> Option<SystemTime> {
    let file = files::open_unlinked(path).ok()?;
    (users::owner(&file).ok()? == user_key()).then(|| file.metadata().ok()?.modified().ok())?
}

pub fn create_private_dirs(path: &Path) -> io::Result<()> {
    files::create_dirs(path, 0o700).map(drop)
}

/// No file in a folder of Windows makes its reader wait.
pub fn open_without_waiting(path: &Path) -> io::Result<std::fs::File> {
    std::fs::File::open(path)
}

fn time_left(deadline: Instant) -> io::Result<Duration> {
    Ok(deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?)
}

/// The daemon's pipe, which fails with `TimedOut` once the instant has passed.
pub struct Until<'a>(pub &'a Stream, pub Instant);

impl Read for Until<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.set_read_timeout(Some(time_left(self.1)?)).and_then(|()| self.0.read(buffer))
    }
}

impl Write for Until<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.set_write_timeout(Some(time_left(self.1)?)).and_then(|()| self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
