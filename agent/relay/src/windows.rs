//! The relay's paths on Windows, and its deadlines. The system calls are the platform crate's.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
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

/// Whether a process ran out of stack or memory, as opposed to being told to stop.
pub fn is_crash(status: ExitStatus) -> bool {
    // An access violation, a stack overflow and an abort.
    matches!(status.code().map(i32::cast_unsigned), Some(0xC000_0005 | 0xC000_00FD | 0xC000_0409))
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

/// An anonymous pipe cannot be read with a time limit, so a thread reads it, and is left behind if it is too slow.
pub fn read_until(mut input: impl Read + Send + 'static, deadline: Instant) -> impl Read {
    let (sender, chunks) = mpsc::sync_channel(4);
    // With no thread, the input seems empty.
    let _ = thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(count @ 1..) = input.read(&mut buffer) {
            if sender.send(buffer[..count].to_vec()).is_err() {
                return;
            }
        }
    });
    Chunks { chunks, unread: VecDeque::new(), deadline }
}

struct Chunks {
    chunks: Receiver<Vec<u8>>,
    unread: VecDeque<u8>,
    deadline: Instant,
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            self.unread = match self.chunks.recv_timeout(time_left(self.deadline)?) {
                Ok(chunk) => chunk.into(),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::TimedOut.into()),
            };
        }
        self.unread.read(buffer)
    }
}
