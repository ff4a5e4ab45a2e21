//! Child processes that run as a given user and cannot outstay a deadline.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::process::{Command, Output};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::system::{self, Child, Dying};
use crate::users::{Id, User};

/// The most that is read of each of a child's outputs, or of each of its lines.
const OUTPUT_BYTES: u64 = 64 * 1024 * 1024;
/// How long a killed child is waited for.
const TIME_TO_DIE: Duration = Duration::from_millis(500);
/// No further child is started for a user who has this many that could not be killed.
const MOST_STUCK: usize = 16;

/// The children that outlived their kill, as one does that waits on a dead mount, each with its user.
static STUCK: Mutex<Vec<(Id, Dying)>> = Mutex::new(Vec::new());

fn stuck() -> MutexGuard<'static, Vec<(Id, Dying)>> {
    let mut stuck = STUCK.lock().unwrap_or_else(PoisonError::into_inner);
    stuck.retain(|(_, child)| !child.has_ended());
    stuck
}

/// How many children of this user were killed and have not ended.
pub fn stuck_children(user: Id) -> usize {
    stuck().iter().filter(|(owner, _)| *owner == user).count()
}

/// A child that is ended, with all that it started, when this is dropped.
pub struct Supervised(pub Child, Id);

impl Supervised {
    pub fn ends_within(&mut self, time: Duration) -> bool {
        let end = Instant::now() + time;
        // A child that has closed its output is about to end, and a tool call may be waiting for that.
        let mut pause = Duration::from_micros(50);
        while matches!(self.0.try_wait(), Ok(None)) {
            if Instant::now() >= end {
                return false;
            }
            thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(1));
        }
        true
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        system::kill_group(&self.0);
        if !self.ends_within(TIME_TO_DIE)
            && let Some(child) = Dying::of(&self.0)
        {
            stuck().push((self.1, child));
        }
    }
}

/// Starts `command` with its three streams piped. As `user`, it gets their rights, their home and none of our
/// environment, apart from what was set on `command`.
pub fn spawn(command: Command, user: Option<&User>) -> io::Result<Supervised> {
    let id = user.map_or_else(system::current_id, |user| user.id);
    if stuck_children(id) >= MOST_STUCK {
        return Err(io::Error::other("earlier children are stuck and cannot be ended, as on a dead mount"));
    }
    system::start(command, user).map(|child| Supervised(child, id))
}

/// Adds text to the command line as it is, for Windows' `cmd`, which has rules of its own for quotes.
pub fn add_verbatim(command: &mut Command, text: &str) {
    #[cfg(windows)]
    std::os::windows::process::CommandExt::raw_arg(command, text);
    #[cfg(not(windows))]
    command.arg(text);
}

/// Gives `command` these variables in place of ours. Those that were set on it stay.
pub(crate) fn replace_environment(command: &mut Command, variables: Vec<(OsString, OsString)>) {
    let given: Vec<_> =
        command.get_envs().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))).collect();
    command.env_clear().envs(variables).envs(given);
}

/// Runs `command` as [`spawn`] does, gives it `input`, and fails with `TimedOut` once `deadline` has passed.
pub fn run(command: Command, user: Option<&User>, input: Vec<u8>, deadline: Duration) -> io::Result<Output> {
    let end = Instant::now() + deadline;
    let mut child = spawn(command, user)?;
    feed(&mut child, input)?;
    let stdout = collect(child.0.stdout.take())?;
    let stderr = collect(child.0.stderr.take())?;
    let time_left = || end.saturating_duration_since(Instant::now());
    let stdout = stdout.recv_timeout(time_left()).map_err(|_| late(deadline))??;
    let stderr = stderr.recv_timeout(time_left()).map_err(|_| late(deadline))??;
    child.ends_within(time_left());
    let status = child.0.try_wait()?.ok_or_else(|| late(deadline))?;
    Ok(Output { status, stdout, stderr })
}

/// The lines that a child prints, as they come. What came before a crash or a stall is not lost.
pub struct Lines {
    lines: mpsc::Receiver<Vec<u8>>,
    _child: Supervised,
}

impl Lines {
    /// Starts `command` as [`spawn`] does, and gives it `input`.
    pub fn of(command: Command, user: Option<&User>, input: Vec<u8>) -> io::Result<Self> {
        let mut child = spawn(command, user)?;
        feed(&mut child, input)?;
        let mut stdout = BufReader::new(child.0.stdout.take().ok_or(ErrorKind::BrokenPipe)?);
        // With no buffer, the child gets no further than a line ahead of its reader.
        let (sender, lines) = mpsc::sync_channel(0);
        thread::Builder::new().spawn(move || {
            loop {
                let mut line = Vec::new();
                let read = stdout.by_ref().take(OUTPUT_BYTES).read_until(b'\n', &mut line);
                if read.is_err() || !line.ends_with(b"\n") || sender.send(line).is_err() {
                    return;
                }
            }
        })?;
        Ok(Self { lines, _child: child })
    }

    /// Fails with `TimedOut` if no line comes in time, and with `UnexpectedEof` if none ever will.
    pub fn next_within(&mut self, deadline: Duration) -> io::Result<Vec<u8>> {
        self.lines.recv_timeout(deadline).map_err(|error| match error {
            RecvTimeoutError::Timeout => late(deadline),
            RecvTimeoutError::Disconnected => {
                io::Error::new(ErrorKind::UnexpectedEof, "it ended without an answer")
            }
        })
    }
}

fn late(deadline: Duration) -> io::Error {
    io::Error::new(ErrorKind::TimedOut, format!("no answer within {deadline:?}"))
}

fn feed(child: &mut Supervised, input: Vec<u8>) -> io::Result<()> {
    if let Some(mut stdin) = child.0.stdin.take() {
        // A child may end without reading, and its status then says why.
        thread::Builder::new().spawn(move || stdin.write_all(&input))?;
    }
    Ok(())
}

fn collect(stream: Option<impl Read + Send + 'static>) -> io::Result<mpsc::Receiver<io::Result<Vec<u8>>>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        let read = stream.map_or(Ok(0), |stream| stream.take(OUTPUT_BYTES).read_to_end(&mut bytes));
        sender.send(read.map(|_| bytes))
    })?;
    Ok(receiver)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn input_comes_back_and_the_environment_is_the_users() {
        let user = crate::users::current();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#"cat; echo " $HOME $KEPT [$CARGO_PKG_NAME]""#]).env("KEPT", "kept");
        let output = run(command, Some(&user), b"in".to_vec(), Duration::from_secs(60)).unwrap();
        assert_eq!(
            String::from_utf8(output.stdout).unwrap(),
            format!("in {} kept []\n", user.home.display())
        );
    }

    #[test]
    fn lines_that_came_before_a_crash_or_a_stall_are_kept() {
        for (ending, kind) in [("kill -9 $$", ErrorKind::UnexpectedEof), ("sleep 600", ErrorKind::TimedOut)] {
            let mut command = Command::new("/bin/sh");
            command.args(["-c", &format!("cat; printf half; {ending}")]);
            let mut lines = Lines::of(command, None, b"one\n".to_vec()).unwrap();
            assert_eq!(lines.next_within(Duration::from_secs(60)).unwrap(), b"one\n");
            let patience = if kind == ErrorKind::TimedOut { 50 } else { 60_000 };
            assert_eq!(lines.next_within(Duration::from_millis(patience)).unwrap_err().kind(), kind);
        }
    }

    #[test]
    fn a_child_that_hangs_is_ended() {
        let mut command = Command::new("/bin/sleep");
        command.arg("600");
        let error = run(command, None, Vec::new(), Duration::from_millis(50)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TimedOut);
    }
}
