//! Work in a user's home is done by a child of this program that runs as that user. What it says is that user's
//! word, and is bounded and checked like any other input.

use std::io::{self, ErrorKind, Write};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hookward_adapters::setup::Home;
use hookward_events::{Os, text};
use hookward_platform::users::{self, User};
use hookward_platform::{homes, process};
use hookward_protocol::layout::Layout;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::hooks;
use crate::spool::has_too_many_parts;

/// How long a child may take over one line of a [`Conversation`].
const TIME_PER_LINE: Duration = Duration::from_secs(20);

pub fn command(subcommand: &str) -> Result<Command> {
    let mut command =
        Command::new(hooks::lasting_folder()?.join(format!("hookward{}", std::env::consts::EXE_SUFFIX)));
    command.arg(subcommand);
    Ok(command)
}

/// `None` where this process is that user's own, whose environment then says where their agents keep things.
pub fn identity<'a>(layout: &Layout, user: &'a User) -> Option<&'a User> {
    (layout.machine && users::is_admin()).then_some(user)
}

pub fn ask<T: DeserializeOwned>(
    layout: &Layout,
    user: &User,
    subcommand: &str,
    question: &impl Serialize,
    deadline: Duration,
) -> Result<T> {
    let exchange = || {
        let command = command(subcommand)?;
        let input = serde_json::to_vec(question)?;
        let output = match identity(layout, user) {
            Some(user) => homes::visit(command, user, input, deadline)?,
            None => process::run(command, None, input, deadline)?,
        };
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "{}: {}",
            output.status,
            text::printable(text::cut(said.trim(), 300))
        );
        Ok(serde_json::from_slice(&output.stdout)?)
    };
    exchange().with_context(|| format!("`hookward {subcommand}` failed as {}", user.name))
}

/// Why a child gave no further answer.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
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
    /// `None` once it has failed.
    lines: Option<process::Lines>,
    user: Option<&'a User>,
}

impl<'a> Conversation<'a> {
    pub fn start(
        layout: &Layout,
        user: &'a User,
        subcommand: &str,
        question: &impl Serialize,
    ) -> Result<Self, Failure> {
        let user = identity(layout, user);
        let start = || -> Result<process::Lines> {
            user.map_or(Ok(()), homes::check)?;
            Ok(process::Lines::of(command(subcommand)?, user, serde_json::to_vec(question)?)?)
        };
        let lines = start().map_err(|error| Failure::Home(format!("{error:#}")))?;
        Ok(Self { lines: Some(lines), user })
    }

    pub fn hear<T: DeserializeOwned>(&mut self) -> Result<T, Failure> {
        let heard = self.lines.as_mut().ok_or(Failure::Crashed)?.next_within(TIME_PER_LINE);
        match heard {
            Ok(line) if !has_too_many_parts(&line) => {
                serde_json::from_slice(&line).map_err(|_| Failure::Crashed)
            }
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                self.lines = None;
                if let (Some(user), Ok(program)) = (self.user, hooks::program("hookward")) {
                    homes::probe(&program, user).map_err(|error| Failure::Home(error.to_string()))?;
                }
                Err(Failure::Stalled)
            }
            _ => Err(Failure::Crashed),
        }
    }
}

/// The child's side of [`ask`].
pub fn answer<Q: DeserializeOwned, A: Serialize>(work: impl FnOnce(Q) -> A) -> Result<ExitCode> {
    say(&work(question()?))?;
    Ok(ExitCode::SUCCESS)
}

pub fn question<Q: DeserializeOwned>() -> Result<Q> {
    Ok(serde_json::from_reader(io::stdin().lock())?)
}

/// The child's side of [`Conversation::hear`].
pub fn say(answer: &impl Serialize) -> Result<()> {
    say_line(serde_json::to_vec(answer)?)
}

pub fn say_line(mut json: Vec<u8>) -> Result<()> {
    json.push(b'\n');
    Ok(io::stdout().write_all(&json)?)
}

/// Ends this child when its parent closes standard input, or dies.
pub fn end_with_parent() {
    std::thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(0)
    });
}

/// `hookward probe-home`: it ends once the home and the agents' folders have answered, whatever they say.
pub fn serve_probe() -> Result<ExitCode> {
    end_with_parent();
    let (path, env) = surroundings();
    let _ = std::fs::read_dir(&path).map(|mut entries| entries.next());
    let home = Home { os: Os::HOST, path: &path.to_string_lossy(), env: &env };
    for vendor in hookward_adapters::VENDORS {
        let _ = std::fs::metadata(vendor.setup.root(home));
    }
    Ok(ExitCode::SUCCESS)
}

/// This process's own home and environment.
pub fn surroundings() -> (std::path::PathBuf, Vec<(String, String)>) {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    (std::env::home_dir().unwrap_or_default(), variables.collect())
}
