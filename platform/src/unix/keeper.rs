//! The process that stands between a wrapper and the program that it wraps.
//!
//! A process that is killed outright runs no code of its own, so something that outlives it must end its child.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getpid, getppid};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// No call that both systems have tells of a parent's death, so it is looked for this often.
const PARENT_CHECK: Duration = Duration::from_millis(250);
/// How long a program has between a request to stop and being killed.
const GRACE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(10);

/// Runs `command` until it ends. If we are asked to stop, or `parent` dies, ends it with all that it started.
pub fn keep(mut command: Command, parent: u32) -> io::Result<ExitCode> {
    let signals = listen()?;
    // Orphans then become our children, so a process cannot slip away by losing its parent.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_child_subreaper(true);
    let leader = Pid::from_raw(command.process_group(0).spawn()?.id().cast_signed());
    let mut family = Family { leader, status: None };
    let is_orphaned = || getppid().as_raw() != parent.cast_signed();

    let stop = loop {
        family.reap();
        if is_orphaned() {
            break Signal::SIGTERM;
        }
        if let Some(status) = family.status {
            // A dying parent closes the program's input before it is gone, and the program may end first.
            if family.is_alive() {
                thread::sleep(PARENT_CHECK);
            }
            match signals.try_iter().find(|signal| *signal != Signal::SIGCHLD) {
                Some(signal) => break signal,
                None if is_orphaned() => break Signal::SIGTERM,
                // What a program leaves behind when it ends by itself is meant to stay.
                None => return Ok(status.into()),
            }
        }
        match signals.recv_timeout(PARENT_CHECK) {
            Ok(Signal::SIGCHLD) | Err(_) => {}
            Ok(signal) => break signal,
        }
    };
    family.end(stop);
    Ok(family.status.unwrap_or(1).into())
}

fn listen() -> io::Result<mpsc::Receiver<Signal>> {
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGTERM])?;
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().name("signals".into()).spawn(move || {
        signals.forever().flat_map(Signal::try_from).try_for_each(|signal| sender.send(signal))
    })?;
    Ok(receiver)
}

/// The program, which leads a process group of its own, and everything that it started.
struct Family {
    leader: Pid,
    /// The leader's, as a shell would give it, once it has ended.
    status: Option<u8>,
}

impl Family {
    fn reap(&mut self) {
        loop {
            let (pid, status) = match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Exited(pid, code)) => (pid, code as u8),
                Ok(WaitStatus::Signaled(pid, signal, _)) => (pid, 128 + signal as u8),
                _ => return,
            };
            if pid == self.leader {
                self.status = Some(status);
            }
        }
    }

    fn is_alive(&self) -> bool {
        // Only once the leader has been reaped may this reap another, since it drops the status.
        self.status.is_none()
            || waitpid(None, Some(WaitPidFlag::WNOHANG)).is_ok()
            || killpg(self.leader, None).is_ok()
    }

    fn signal(&self, signal: Signal) {
        // A process may end at any moment, and one that is gone needs no signal.
        let outside_the_group = descendants().into_iter().filter(|process| process.group != self.leader);
        for process in outside_the_group {
            let _ = kill(process.id, signal);
        }
        let _ = killpg(self.leader, signal);
    }

    fn end(&mut self, request: Signal) {
        self.signal(request);
        let start = Instant::now();
        // A process of another user, or one that is stuck in the kernel, is not waited for for ever.
        while self.is_alive() && start.elapsed() < 2 * GRACE {
            if start.elapsed() > GRACE {
                self.signal(Signal::SIGKILL);
            }
            thread::sleep(PAUSE);
            self.reap();
        }
    }
}

struct Process {
    id: Pid,
    parent: Pid,
    group: Pid,
}

/// Every process below this one. Empty where `/proc` is missing, as on macOS, or belongs to another namespace.
fn descendants() -> Vec<Process> {
    if !fs::read_link("/proc/self").is_ok_and(|own| own.as_os_str() == getpid().to_string().as_str()) {
        return Vec::new();
    }
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut others: Vec<Process> = entries.filter_map(|entry| read_process(&entry)).collect();
    let mut found = Vec::new();
    let mut parents = vec![getpid()];
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |process| process.parent == parent) {
            parents.push(child.id);
            found.push(child);
        }
    }
    found
}

fn read_process(entry: &fs::DirEntry) -> Option<Process> {
    let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
    let stat = fs::read(entry.path().join("stat")).ok()?;
    // The name comes in brackets and may hold anything. The state, the parent and the group follow it.
    let stat = String::from_utf8_lossy(&stat);
    let mut numbers =
        stat.rsplit_once(") ")?.1.split(' ').skip(1).map(|field| field.parse().map(Pid::from_raw));
    let parent = numbers.next()?.ok()?;
    let group = numbers.next()?.ok()?;
    Some(Process { id, parent, group })
}
