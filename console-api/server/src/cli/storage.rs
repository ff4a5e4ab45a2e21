//! Opening the database that a command line names.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::Args;

use crate::backup::create_private;
use crate::db::Db;

pub const DATABASE_FILE: &str = "console.db";

#[derive(Args)]
pub struct Storage {
    /// The folder of the SQLite database; made if it is missing
    #[arg(long, value_name = "DIR", required_unless_present = "database_url")]
    data: Option<PathBuf>,
    /// Use PostgreSQL instead: postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, value_name = "URL", env = "HOOKWARD_DATABASE_URL", hide_env_values = true)]
    database_url: Option<String>,
}

impl Storage {
    /// Opens the database, making it if need be, and brings it up to date.
    pub async fn open(&self) -> anyhow::Result<Db> {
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

    /// Opens the database only if it exists, so that a mistyped folder gives an error and not an empty console.
    pub async fn open_existing(&self) -> anyhow::Result<Db> {
        self.open_unchanged().await?.migrated().await.context("cannot open the database")
    }

    /// Opens the database as it is, even if an earlier release made it.
    pub async fn open_unchanged(&self) -> anyhow::Result<Db> {
        match (&self.database_url, &self.data) {
            (Some(url), _) => postgres(url).await,
            (None, Some(folder)) => existing(&folder.join(DATABASE_FILE)),
            (None, None) => bail!("give --data or --database-url"),
        }
    }
}

pub async fn postgres(url: &str) -> anyhow::Result<Db> {
    // The address may hold a password, so it is not shown.
    Db::postgres(url).await.context("cannot open the PostgreSQL database of --database-url")
}

fn sqlite(path: &Path) -> anyhow::Result<Db> {
    Db::sqlite(path).with_context(|| format!("cannot open {}", path.display()))
}

pub fn existing(path: &Path) -> anyhow::Result<Db> {
    let is_ours = Db::is_console_file(path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(is_ours, "{} is not a console's database or a backup of one", path.display());
    sqlite(path)
}
