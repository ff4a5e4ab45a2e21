//! The command line of `hookward-console`.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, Subcommand};
use hookward_events::text::printable;
use hookward_events::time;

use crate::access::tokens::{self, NewToken, Tokens};
use crate::access::{Caller, Role, links};
use crate::audit::{self, COMMAND_LINE};
use crate::backup::{self, IfInUse, create_private};
use crate::db::{Db, settings};
use crate::list::{List, MOST_ITEMS, Paging};
use crate::{app, demo, serve};

const DATABASE_FILE: &str = "console.db";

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

#[derive(Subcommand)]
enum TokenCommand {
    /// Make a token, and print only the token
    Create {
        #[command(flatten)]
        storage: Storage,
        /// What it may do
        #[arg(long, value_parser = PossibleValuesParser::new(Role::ALL.iter().map(|role| role.as_str()))
            .try_map(|role| role.parse::<Role>()))]
        role: Role,
        /// Who or what will use it, for the audit log
        #[arg(long)]
        name: Option<String>,
        /// How long it works
        #[arg(long, value_name = "DAYS", default_value_t = tokens::DEFAULT_DAYS,
            value_parser = clap::value_parser!(u32).range(1..=3650))]
        expires_days: u32,
    },
    /// Print a link that signs a browser in once, within 10 minutes
    Link {
        #[command(flatten)]
        storage: Storage,
        /// The console's address
        #[arg(long, value_name = "URL", value_parser = hookward_wire::console_url)]
        url: url::Url,
        /// What the session may do
        #[arg(long, default_value = "admin", value_parser = PossibleValuesParser::new(["viewer", "operator", "admin"])
            .try_map(|role| role.parse::<Role>()))]
        role: Role,
        /// Who will use it, for the audit log
        #[arg(long, default_value = "sign-in")]
        name: String,
    },
    /// List the tokens, without their secrets
    List {
        #[command(flatten)]
        storage: Storage,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// End a token, and the sessions that were opened with it
    Revoke {
        #[command(flatten)]
        storage: Storage,
        /// The id that `token list` shows
        id: String,
    },
}

#[derive(Args)]
struct Storage {
    /// The folder of the SQLite database; made if it is missing
    #[arg(long, value_name = "DIR", required_unless_present = "database_url")]
    data: Option<PathBuf>,
    /// Use PostgreSQL instead: postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, value_name = "URL", env = "HOOKWARD_DATABASE_URL", hide_env_values = true)]
    database_url: Option<String>,
}

impl Storage {
    /// Opens the database, making it if need be, and brings it up to date.
    async fn open(&self) -> anyhow::Result<Db> {
        if let (None, Some(folder)) = (&self.database_url, &self.data) {
            let path = folder.join(DATABASE_FILE);
            create_private(&path).with_context(|| format!("cannot make {}", path.display()))?;
            return sqlite(&path)?
                .migrated()
                .await
                .with_context(|| format!("cannot open {}", path.display()));
        }
        self.open_existing().await
    }

    /// For the commands to which a mistyped folder must not look like an empty console.
    async fn open_existing(&self) -> anyhow::Result<Db> {
        self.open_unchanged().await?.migrated().await.context("cannot open the database")
    }

    /// Opens the database as it is, even if an earlier release made it.
    async fn open_unchanged(&self) -> anyhow::Result<Db> {
        match (&self.database_url, &self.data) {
            (Some(url), _) => postgres(url).await,
            (None, Some(folder)) => existing(&folder.join(DATABASE_FILE)),
            (None, None) => bail!("give --data or --database-url"),
        }
    }
}

async fn postgres(url: &str) -> anyhow::Result<Db> {
    // The address may hold a password, so it is not shown.
    Db::postgres(url).await.context("cannot open the PostgreSQL database of --database-url")
}

fn sqlite(path: &Path) -> anyhow::Result<Db> {
    Db::sqlite(path).with_context(|| format!("cannot open {}", path.display()))
}

fn existing(path: &Path) -> anyhow::Result<Db> {
    let is_ours = Db::is_console_file(path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(is_ours, "{} is not a console's database or a backup of one", path.display());
    sqlite(path)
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
                    audit::record(tx, COMMAND_LINE, "database.new_epoch", "", "")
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

impl TokenCommand {
    async fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        match self {
            Self::Create { storage, role, name, expires_days } => {
                let new = NewToken { name: name.unwrap_or_default(), role, expires_days: Some(expires_days) };
                let created =
                    storage.open().await?.write(move |tx| tokens::create(tx, COMMAND_LINE, &new)).await?;
                writeln!(out, "{}", created.token)?;
            }
            Self::Link { storage, url, role, name } => {
                let caller = Caller { name: format!("{name} (link)"), role };
                let db = storage.open_existing().await?;
                let token = db.write(move |tx| links::create(tx, COMMAND_LINE, &caller)).await?;
                writeln!(out, "{}?token={token}", hookward_wire::route_url(&url, "/login"))?;
            }
            Self::Revoke { storage, id } => {
                let token = storage
                    .open_existing()
                    .await?
                    .write(move |tx| tokens::revoke(tx, COMMAND_LINE, &id))
                    .await?;
                writeln!(out, "Revoked {} ({}).", printable(&token.name), token.id)?;
            }
            Self::List { storage, json } => list_tokens(&storage.open_existing().await?, json, out).await?,
        }
        Ok(())
    }
}

async fn list_tokens(db: &Db, json: bool, out: &mut dyn Write) -> anyhow::Result<()> {
    let mut cursor = None;
    loop {
        let page = db.read(|tx| Tokens {}.page(tx, &Paging { cursor, limit: Some(MOST_ITEMS) })).await?;
        for token in &page.items {
            if json {
                writeln!(out, "{}", serde_json::to_string(token)?)?;
            } else {
                let state = token
                    .lapse(time::now())
                    .map_or(format!("until {}", token.expires_at.date()), str::to_owned);
                writeln!(out, "{}  {:8}  {state:16}  {}", token.id, token.role, printable(&token.name))?;
            }
        }
        cursor = page.next;
        if cursor.is_none() {
            return Ok(());
        }
    }
}
