//! Backup, restore and the move to PostgreSQL: what has to happen around the copying of the tables.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};

use crate::audit::{self, AuditAction, COMMAND_LINE};
use crate::db::{Db, Tx, args, copy, settings};
use crate::problem::{Problem, Result};
use crate::rollout::weakening;

/// Makes the file for its owner alone, unless it exists. SQLite gives its journals the same mode.
pub fn create_private(path: &Path) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(cause) if cause.kind() != std::io::ErrorKind::AlreadyExists => Err(cause),
        _ => Ok(()),
    }
}

/// Writes `db` to a new SQLite file, and gives the number of rows.
pub async fn write(db: &Db, out: &Path) -> anyhow::Result<u64> {
    ensure!(!out.exists(), "{} exists. Name a new file, or remove that one", out.display());
    // The file has another name until it is complete, so that an interrupted backup is never mistaken for one.
    let draft = out.with_added_extension(format!("{}.partial", std::process::id()));
    create_private(&draft).with_context(|| format!("cannot make {}", draft.display()))?;
    let written = fill_and_rename(db, &draft, out).await;
    if written.is_err() {
        drop(fs::remove_file(&draft));
    }
    written.with_context(|| format!("cannot write {}", out.display()))
}

async fn fill_and_rename(db: &Db, draft: &Path, out: &Path) -> anyhow::Result<u64> {
    let file = Db::sqlite(draft).with_context(|| format!("cannot open {}", draft.display()))?;
    let rows = copy::backup(db, &file).await?;
    // Closing the file moves its write-ahead log into it.
    drop(file);
    fs::rename(draft, out)?;
    Ok(rows)
}

/// What a restore does with a database that already holds devices or bundles.
#[derive(Clone, Copy, PartialEq)]
pub enum IfInUse {
    Refuse,
    Replace,
}

/// Loads `file`, which was opened from `path`, into `target`, and gives the number of rows.
pub async fn restore(file: &Db, path: &Path, target: &Db, if_in_use: IfInUse) -> Result<u64> {
    if if_in_use == IfInUse::Refuse && target.read(is_in_use).await? {
        return Err(Problem::invalid("it already holds devices or bundles. Add --replace to discard them"));
    }
    let origin = path.display().to_string();
    let finish = move |tx: &Tx, policy_before: weakening::PolicyBefore| {
        settings::renew_epoch(tx)?;
        tx.run("DELETE FROM sessions", args![])?;
        tx.run("DELETE FROM sign_in_links", args![])?;
        audit::record(tx, COMMAND_LINE, AuditAction::DatabaseRestore, &origin, "")?;
        policy_before.report(tx, COMMAND_LINE, "restored a backup with")
    };
    copy::restore(file, target, weakening::PolicyBefore::load, finish).await
}

fn is_in_use(tx: &Tx) -> Result<bool> {
    let sql = "SELECT id FROM devices UNION ALL SELECT sha256 FROM bundles LIMIT 1";
    Ok(tx.one::<String>(sql, args![])?.is_some())
}
