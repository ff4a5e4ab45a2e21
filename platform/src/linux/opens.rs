//! Answering for the opens of single files, with fanotify. Only inodes are marked, never a mount or a file system.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, FcntlArg, OFlag, fcntl};
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::fanotify::{
    EventFFlags, Fanotify, FanotifyEvent, FanotifyResponse, InitFlags, MarkFlags, MaskFlags, Response,
};
use nix::sys::signal::{SigEvent, SigevNotify, Signal};
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::ClockId;

use crate::system::is_local_file_system;

/// While this exists, each open of a marked file waits for its answer. When it closes, they all go ahead.
pub struct OpenGate(Fanotify);

/// An open that waits for [`OpenGate::answer`].
pub struct WaitingOpen(FanotifyEvent);

impl OpenGate {
    pub fn new() -> io::Result<Self> {
        // With a limited queue, a flood of opens would get the next one through unasked.
        let flags = InitFlags::FAN_CLASS_CONTENT
            | InitFlags::FAN_CLOEXEC
            | InitFlags::FAN_NONBLOCK
            | InitFlags::FAN_UNLIMITED_QUEUE
            | InitFlags::FAN_UNLIMITED_MARKS;
        // The kernel opens the file for us too, and that must not wait for the other end of a pipe.
        let event_flags = EventFFlags::O_RDONLY
            | EventFFlags::O_NONBLOCK
            | EventFFlags::O_CLOEXEC
            | EventFFlags::O_LARGEFILE;
        Ok(Self(Fanotify::init(flags, event_flags)?))
    }

    /// A file's mark holds under each of its names. A folder's holds for the files directly in it.
    pub fn mark(&self, file: &File) -> io::Result<()> {
        let mut mask = MaskFlags::FAN_OPEN_PERM;
        mask.set(MaskFlags::FAN_EVENT_ON_CHILD, file.metadata()?.is_dir());
        Ok(self.0.mark(MarkFlags::FAN_MARK_ADD, mask, AT_FDCWD, Some(&own_link(file.as_fd())))?)
    }

    /// Empty if none comes within `patience`.
    pub fn next_opens(&self, patience: Duration) -> io::Result<Vec<WaitingOpen>> {
        let timeout = PollTimeout::try_from(patience).unwrap_or(PollTimeout::MAX);
        let ready = poll(&mut [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)], timeout);
        match ready.and_then(|_| self.0.read_events()) {
            Ok(events) => Ok(events.into_iter().map(WaitingOpen).collect()),
            Err(Errno::EAGAIN | Errno::EINTR) => Ok(Vec::new()),
            Err(error) => Err(error.into()),
        }
    }

    pub fn answer(&self, open: &WaitingOpen, is_allowed: bool) {
        let response = if is_allowed { Response::FAN_ALLOW } else { Response::FAN_DENY };
        if let Some(file) = open.0.fd() {
            // This fails if the process was killed while it waited.
            let _ = self.0.write_response(FanotifyResponse::new(file, response));
        }
    }
}

impl WaitingOpen {
    /// 0 for a process outside our namespace of process ids.
    pub fn pid(&self) -> u32 {
        self.0.pid().cast_unsigned()
    }

    pub fn file(&self) -> io::Result<File> {
        Ok(self.0.fd().ok_or(ErrorKind::NotFound)?.try_clone_to_owned()?.into())
    }
}

fn own_link(file: BorrowedFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// The name by which an open file was reached, with no link in it.
pub fn real_path(file: &File) -> io::Result<PathBuf> {
    fs::read_link(own_link(file.as_fd()))
}

/// A descriptor that only points at a file. Nothing can be read through it, and no device or pipe notices it.
pub fn point_at(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_PATH).open(path)
}

/// The file systems that this machine's kernel serves alone, by the ids of their mounts.
pub struct LocalMounts(Vec<String>);

impl LocalMounts {
    pub fn read() -> io::Result<Self> {
        let table = fs::read("/proc/self/mountinfo")?;
        let local_id = |line: &str| {
            let (id, _) = line.split_once(' ')?;
            let (_, source) = line.split_once(" - ")?;
            is_local_file_system(source.split(' ').next()?).then(|| id.to_owned())
        };
        Ok(Self(String::from_utf8_lossy(&table).lines().filter_map(local_id).collect()))
    }

    /// Points at what a descriptor of another process points at. It fails for a file on any other mount, before
    /// that file system is asked anything.
    pub fn take_descriptor(&self, pid: u32, descriptor: i32) -> io::Result<(File, Metadata)> {
        let file = point_at(Path::new(&format!("/proc/{pid}/fd/{descriptor}")))?;
        let facts = fs::read_to_string(format!("/proc/self/fdinfo/{}", file.as_raw_fd()))?;
        let mount = facts.lines().find_map(|line| line.strip_prefix("mnt_id:")).unwrap_or_default();
        if !self.0.iter().any(|id| id == mount.trim()) {
            return Err(io::Error::other("it is not on a local file system"));
        }
        let metadata = file.metadata()?;
        Ok((file, metadata))
    }
}

/// Has the kernel kill this process unless it is put off in time. That needs no other process to be running, and
/// ends a stopped one too.
pub struct KillTimer(Timer);

impl KillTimer {
    pub fn new() -> io::Result<Self> {
        let kill = SigEvent::new(SigevNotify::SigevSignal { signal: Signal::SIGKILL, si_value: 0 });
        Ok(Self(Timer::new(ClockId::CLOCK_MONOTONIC, kill)?))
    }

    pub fn put_off(&mut self, time: Duration) -> io::Result<()> {
        Ok(self.0.set(Expiration::OneShot(time.into()), TimerSetTimeFlags::empty())?)
    }
}

/// Lets this thread run ahead of a busy build, where the system allows it.
#[allow(unsafe_code, reason = "nix does not wrap it")]
pub fn raise_priority() {
    // SAFETY: it takes no pointer.
    unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, -10) };
}

/// Reads and writes of this pipe fail where they would have waited.
pub fn never_wait_for(pipe: impl AsFd) -> io::Result<()> {
    fcntl(pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(())
}
