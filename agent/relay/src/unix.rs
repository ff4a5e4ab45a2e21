//! The relay's system calls on Linux and macOS.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Instant;

use hookward_protocol::Until;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::sys::signal::{SigSet, Signal};

// The unwinder is linked in, since loading it as a library of its own costs as much as judging a call.
#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
#[allow(unsafe_code, reason = "a block must be unsafe even when it declares nothing")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

/// What the relay needs of Rust's start-up, for a program that leaves that out.
pub fn start_without_runtime() {
    // Otherwise a daemon that hangs up, or an agent that has stopped listening, would kill us.
    let _ = SigSet::from(Signal::SIGPIPE).thread_block();
    // The number of a closed stream would go to the next socket or pipe.
    for stream in [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()] {
        if fcntl(stream, FcntlArg::F_GETFD).is_err() {
            std::mem::forget(File::options().read(true).write(true).open("/dev/null"));
        }
    }
}

/// Whether a process ran out of stack or memory, as opposed to being told to stop.
pub fn is_crash(status: ExitStatus) -> bool {
    matches!(status.signal(), Some(libc::SIGABRT | libc::SIGSEGV | libc::SIGBUS))
}

pub fn read_until(input: impl AsFd, deadline: Instant) -> impl Read {
    Until(input, deadline)
}
