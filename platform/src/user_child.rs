//! Work in a user's home is done by a child of `hookward` that runs as that user and has a deadline. So no link, pipe
//! or dead mount in a home can harm or hold up root. What the child says is that user's word, and is bounded like any
//! other input.

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use hookward_events::json_size::has_too_many_parts;
use hookward_events::text;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::homes;
use crate::process::{self, Supervised};
use crate::users::User;

/// How long a child may take over one line of a [`Conversation`].
const TIME_PER_LINE: Duration = Duration::from_secs(20);
const HOMES_AT_ONCE: usize = 8;

/// One of the hidden subcommands of `hookward`, to be run for one user.
pub struct UserChild<'a> {
    /// The path of `hookward`.
    pub program: PathBuf,
    pub subcommand: &'static str,
    pub user: &'a User,
    pub run_as: RunAs,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunAs {
    /// The child gets the user's rights and home, and none of our environment.
    TheUser,
    /// This process is the user's own, so its environment says where their agents keep things.
    ThisProcess,
}

/// What a child may take for one answer.
#[derive(Clone, Copy)]
pub struct AnswerLimits {
    pub time: Duration,
    pub bytes: usize,
}

impl<'a> UserChild<'a> {
    /// Gives the child one question as JSON, and waits for its one answer.
    pub fn ask<T: DeserializeOwned>(&self, question: &impl Serialize, limits: AnswerLimits) -> Result<T> {
        self.exchange(question, limits).with_context(|| {
            let Self { program, subcommand, user, .. } = self;
            format!("`{} {subcommand}` failed as {}", program.display(), user.name)
        })
    }

    fn exchange<T: DeserializeOwned>(&self, question: &impl Serialize, limits: AnswerLimits) -> Result<T> {
        self.check_home()?;
        let input = serde_json::to_vec(question)?;
        let output = process::run(self.command(), self.other_user(), input, limits.time);
        if output.as_ref().is_err_and(|error| error.kind() == ErrorKind::TimedOut) {
            self.probe_home()?;
        }
        let output = output?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let complaint = text::printable(text::cut(complaint.trim(), 300));
        ensure!(output.status.success(), "{}: {complaint}", output.status);
        ensure!(output.stdout.len() <= limits.bytes, "its answer is over {} bytes", limits.bytes);
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// Gives the child one question as JSON, which it answers a line at a time.
    pub fn converse(self, question: &impl Serialize) -> Result<Conversation<'a>, ChildFailure> {
        let start = || -> Result<process::Lines> {
            self.check_home()?;
            Ok(process::Lines::of(self.command(), self.other_user(), serde_json::to_vec(question)?)?)
        };
        let lines = start().map_err(|error| ChildFailure::Home(format!("{error:#}")))?;
        Ok(Conversation { child: self, lines: Some(lines) })
    }

    /// Starts a child that lives until the result is dropped.
    pub fn spawn(&self) -> io::Result<Supervised> {
        process::spawn(self.command(), self.other_user())
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(self.subcommand);
        command
    }

    fn other_user(&self) -> Option<&User> {
        (self.run_as == RunAs::TheUser).then_some(self.user)
    }

    /// Fails at once while the home is known not to answer.
    fn check_home(&self) -> io::Result<()> {
        self.other_user().map_or(Ok(()), homes::check)
    }

    /// For when the child has run out of time. Fails if the home is the cause.
    fn probe_home(&self) -> io::Result<()> {
        self.other_user().map_or(Ok(()), |user| homes::probe(&self.program, user))
    }
}

/// Why a child gave no further answer.
#[derive(Debug, thiserror::Error)]
pub enum ChildFailure {
    /// No other child would fare better.
    #[error("{0}")]
    Home(String),
    #[error("reading it did not end in time")]
    Stalled,
    #[error("its reader failed on it")]
    Crashed,
}

/// A child that answers one line of JSON at a time.
pub struct Conversation<'a> {
    child: UserChild<'a>,
    /// `None` once it has stalled.
    lines: Option<process::Lines>,
}

impl Conversation<'_> {
    pub fn hear<T: DeserializeOwned>(&mut self) -> Result<T, ChildFailure> {
        let lines = self.lines.as_mut().ok_or(ChildFailure::Crashed)?;
        match lines.next_within(TIME_PER_LINE) {
            Ok(line) if !has_too_many_parts(&line) => {
                serde_json::from_slice(&line).map_err(|_| ChildFailure::Crashed)
            }
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                self.lines = None;
                self.child.probe_home().map_err(|error| ChildFailure::Home(error.to_string()))?;
                Err(ChildFailure::Stalled)
            }
            _ => Err(ChildFailure::Crashed),
        }
    }
}

/// Runs `visit` for each home, several at a time, so that a slow one delays few others. `take` gets them in order.
pub fn visit_homes<'h, H: Sync, T: Send>(
    homes: &'h [H],
    visit: impl Fn(&H) -> Result<T> + Sync,
    mut take: impl FnMut(&'h H, Result<T>),
) {
    for group in homes.chunks(HOMES_AT_ONCE) {
        thread::scope(|scope| {
            let visits: Vec<_> = group.iter().map(|home| (home, scope.spawn(|| visit(home)))).collect();
            for (home, thread) in visits {
                take(home, thread.join().unwrap_or_else(|_| Err(anyhow!("the visit of a home failed"))));
            }
        });
    }
}

/// The child's side of the exchange.
pub mod child {
    use super::*;

    pub fn question<Q: DeserializeOwned>() -> Result<Q> {
        serde_json::from_reader(io::stdin().lock()).context("only Hookward itself runs this command")
    }

    pub fn answer(answer: &impl Serialize) -> Result<()> {
        answer_with_line(serde_json::to_vec(answer)?)
    }

    pub fn answer_with_line(mut json: Vec<u8>) -> Result<()> {
        json.push(b'\n');
        Ok(io::stdout().write_all(&json)?)
    }

    /// Ends this child when its parent closes standard input, or dies.
    pub fn end_with_parent() {
        thread::spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            std::process::exit(0)
        });
    }

    /// This process's own home and environment.
    pub fn surroundings() -> (PathBuf, Vec<(String, String)>) {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        (std::env::home_dir().unwrap_or_default(), variables.collect())
    }
}
