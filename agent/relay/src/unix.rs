//! The relay's system calls on Linux and macOS.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use hookward_protocol::lookup::{self, Answer, Question};
use hookward_protocol::{Stream, Until};
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::sys::signal::{self, SigSet, Signal};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{self, ForkResult, Pid};

const TIME_TO_DIE: Duration = Duration::from_millis(10);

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

/// The processes that answer the daemon's look-ups, one for each round that could block.
///
/// A look at a dead mount can be past killing. A thread in that state would keep this process from ending, and the agent
/// would wait for it. A process of its own is simply left behind.
#[derive(Default)]
pub struct Lookers(Vec<Pid>);

impl Lookers {
    /// The answers go straight to the daemon. If they do not come, it goes on without them.
    #[allow(unsafe_code, reason = "fork has no safe form")]
    pub fn answer(&mut self, questions: Vec<Question>, daemon: &Stream, deadline: Instant) {
        let send =
            |answers: &[Answer]| _ = Until(daemon, deadline).write_all(&lookup::encode_answers(answers));
        // Starting a process takes longer than judging the call.
        if let Some(answers) = lookup::answer_without_blocking(&questions) {
            return send(&answers);
        }
        // SAFETY: the relay has started no thread by the time that it talks with the daemon, so the child may do anything.
        match unsafe { unistd::fork() } {
            Ok(ForkResult::Parent { child }) => self.0.push(child),
            Ok(ForkResult::Child) => {
                leave_the_agents_streams();
                send(&lookup::answer(&questions));
                // SAFETY: this ends the process at once, with none of the parent's clean-up.
                unsafe { libc::_exit(0) }
            }
            Err(_) => send(&[]),
        }
    }
}

impl Drop for Lookers {
    /// A container may have no process that clears away orphans, so each child that can be ended is waited for.
    fn drop(&mut self) {
        let deadline = Instant::now() + TIME_TO_DIE;
        for &child in &self.0 {
            let _ = signal::kill(child, Signal::SIGKILL);
            while waitpid(child, Some(WaitPidFlag::WNOHANG)) == Ok(WaitStatus::StillAlive)
                && Instant::now() < deadline
            {
                std::thread::yield_now();
            }
        }
    }
}

/// The agent reads until every writer has gone. The numbers stay in use, so that no other file gets one.
fn leave_the_agents_streams() {
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        let _ = (unistd::dup2_stdin(&null), unistd::dup2_stdout(&null), unistd::dup2_stderr(&null));
    }
}
