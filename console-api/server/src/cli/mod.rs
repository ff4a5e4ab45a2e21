//! The command line of `hookward-console`.

mod storage;
mod token;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser};
use hookward_events::text::printable;

use self::storage::{DATABASE_FILE, Storage, existing, postgres};
use self::token::TokenCommand;
use crate::audit::{self, AuditAction, COMMAND_LINE};
use crate::backup::{self, IfInUse};
use crate::db::{Db, settings};
use crate::{app, demo, serve};

/// The Hookward console: shows which machines are protected and what their AI agents did.
#[derive(Parser)]
#[command(name = "hookward-console", version)]
enum Command {
    /// Serve the API and the dashboard until SIGTERM or Ctrl-C
    Serve {
        #[command(flatten)]
        storage: Storage,
        #[command(flatten)]
        options: Box<app::Options>,
    },
    /// Make, list and revoke tokens
    #[command(subcommand)]
    Token(TokenCommand),
    /// Write a consistent copy of the database to a new file, also while it is served
    Backup {
        #[command(flatten)]
        storage: Storage,
        /// The file to make
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Load a backup; devices then send again what it lacks. Stop every replica first
    Restore {
        #[command(flatten)]
        storage: Storage,
        /// A file that `backup` made
        #[arg(long, value_name = "FILE")]
        from: PathBuf,
        /// Discard what the database holds now
        #[arg(long)]
        replace: bool,
    },
    /// Copy a data folder's SQLite database into PostgreSQL. Stop the console first
    Move {
        /// The data folder; it is left as it is
        #[arg(long, value_name = "DIR")]
        data: PathBuf,
        /// The PostgreSQL database to fill
        #[arg(long, value_name = "URL", env = "HOOKWARD_DATABASE_URL", hide_env_values = true)]
        database_url: String,
        /// Discard what that database holds now
        #[arg(long)]
        replace: bool,
    },
    /// Have devices send again all that they hold, after restoring the database with other tools
    NewEpoch(Storage),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages to a folder
    #[command(hide = true)]
    Manual { folder: PathBuf },
    /// Fill a console with a clearly marked simulated fleet, unless it has one
    Demo {
        #[command(flatten)]
        storage: Storage,
        #[command(flatten)]
        size: demo::Size,
    },
}

pub fn main() -> ExitCode {
    env_logger::Builder::from_env(
        env_logger::Env::new().filter_or("HOOKWARD_LOG", "warn,hookward_server=info"),
    )
    .init();
    match run(std::env::args_os(), &mut std::io::stdout(), serve::terminated()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => match error.downcast::<clap::Error>() {
            Ok(usage) => usage.exit(),
            Err(error) => {
                eprintln!("error: {}", printable(&format!("{error:#}")));
                ExitCode::FAILURE
            }
        },
    }
}

/// Runs one command line, the program's name first. `serve` returns once `stop` is ready.
pub fn run(
    arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    out: &mut dyn Write,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let command = Command::try_parse_from(arguments)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command.run(out, stop));
    runtime.shutdown_timeout(serve::GRACE);
    result
}

impl Command {
    async fn run(self, out: &mut dyn Write, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let said = match self {
            Self::Serve { storage, options } => {
                return serve::serve(storage.open().await?, *options, out, stop).await;
            }
            Self::Token(command) => return command.run(out).await,
            Self::Backup { storage, out } => {
                let rows = backup::write(&storage.open_unchanged().await?, &out).await?;
                format!("Wrote {rows} rows to {}.", out.display())
            }
            Self::Restore { storage, from, replace } => {
                let file = existing(&from)?;
                let if_in_use = if replace { IfInUse::Replace } else { IfInUse::Refuse };
                restore(&file, &from, &storage.open().await?, if_in_use).await?
            }
            Self::Move { data, database_url, replace } => {
                let from = data.join(DATABASE_FILE);
                let file = existing(&from)?;
                let if_in_use = if replace { IfInUse::Replace } else { IfInUse::Refuse };
                restore(&file, &from, &postgres(&database_url).await?.migrated().await?, if_in_use).await?
            }
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "hookward-console", &mut script);
                String::from_utf8(script)?
            }
            Self::Manual { folder } => return Ok(clap_mangen::generate_to(Self::command(), folder)?),
            Self::Demo { storage, size } => demo::fill(&storage.open().await?, size).await?,
            Self::NewEpoch(storage) => {
                let db = storage.open_existing().await?;
                db.write(|tx| {
                    settings::renew_epoch(tx)?;
                    audit::record(tx, COMMAND_LINE, AuditAction::DatabaseNewEpoch, "", "")
                })
                .await?;
                "Each device will send again what it holds, after its next heartbeat.".to_owned()
            }
        };
        Ok(writeln!(out, "{said}")?)
    }
}

async fn restore(file: &Db, path: &Path, target: &Db, if_in_use: IfInUse) -> anyhow::Result<String> {
    let rows = backup::restore(file, path, target, if_in_use).await;
    let rows = rows.context("the database was not changed")?;
    Ok(format!("Loaded {rows} rows from {}. Devices will send again what they still hold.", path.display()))
}
