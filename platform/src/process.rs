//! Child processes that run as a given user and cannot outstay a deadline.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::process::{Command, Output};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::system::{self, Child};
use crate::users::User;

/// The most that is read of each of a child's outputs.
const OUTPUT_BYTES: u64 = 64 * 1024 * 1024;

/// A child that is ended, with all that it started, when this is dropped.
pub struct Supervised(pub Child);

impl Drop for Supervised {
    fn drop(&mut self) {
        system::kill_group(&self.0);
        let _ = self.0.wait();
    }
}

/// Starts `command` with its three streams piped. As `user`, it gets their rights, their home and none of our
/// environment, apart from what was set on `command`.
pub fn spawn(command: Command, user: Option<&User>) -> io::Result<Supervised> {
    system::start(command, user).map(Supervised)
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
    let late = || io::Error::new(ErrorKind::TimedOut, format!("no answer within {deadline:?}"));
    let mut child = spawn(command, user)?;
    if let Some(mut stdin) = child.0.stdin.take() {
        // A child may end without reading, and its status then says why.
        thread::Builder::new().spawn(move || stdin.write_all(&input))?;
    }
    let (stdout, stderr) = (collect(child.0.stdout.take())?, collect(child.0.stderr.take())?);
    let finish = |output: mpsc::Receiver<_>| {
        output.recv_timeout(end.saturating_duration_since(Instant::now())).map_err(|_| late())?
    };
    let (stdout, stderr) = (finish(stdout)?, finish(stderr)?);
    loop {
        match child.0.try_wait()? {
            Some(status) => return Ok(Output { status, stdout, stderr }),
            None if Instant::now() >= end => return Err(late()),
            None => thread::sleep(Duration::from_millis(1)),
        }
    }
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
    fn a_child_that_hangs_is_ended() {
        let mut command = Command::new("/bin/sleep");
        command.arg("600");
        let error = run(command, None, Vec::new(), Duration::from_millis(50)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TimedOut);
    }
}
