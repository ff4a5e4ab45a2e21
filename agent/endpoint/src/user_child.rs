//! Work in a user's home is done by a child of this program that runs as that user. What it says is that user's
//! word, and is bounded and checked like any other input.

use std::io::{self, Write};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hookward_events::text;
use hookward_platform::process;
use hookward_platform::users::{self, User};
use hookward_relay::layout::Layout;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::hooks;

pub fn command(subcommand: &str) -> Result<Command> {
    let mut command = Command::new(hooks::program("hookward")?);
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
        let output = process::run(
            command(subcommand)?,
            identity(layout, user),
            serde_json::to_vec(question)?,
            deadline,
        )?;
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

/// The child's side of [`ask`].
pub fn answer<Q: DeserializeOwned, A: Serialize>(work: impl FnOnce(Q) -> A) -> Result<ExitCode> {
    let answer = work(serde_json::from_reader(io::stdin().lock())?);
    io::stdout().write_all(&serde_json::to_vec(&answer)?)?;
    Ok(ExitCode::SUCCESS)
}

/// This process's own home and environment.
pub fn surroundings() -> (std::path::PathBuf, Vec<(String, String)>) {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    (std::env::home_dir().unwrap_or_default(), variables.collect())
}
