//! The device's store: redacted records in SQLite, chained from the first one.
//!
//! A process writes to it through one [`Recorder`], whose thread takes work from a queue. Calls that were judged while no
//! daemon answered wait in spools, and [`intake`] brings them in. The store decides no verdict.
//!
//! Internal to Hookward: no stable API.

mod aftermath;
mod calls;
mod chain;
mod erase;
mod inputs;
pub mod intake;
mod lookups;
mod loss_counter;
mod migrations;
mod notes;
mod outbox;
mod projects;
mod purge;
mod query;
mod recorder;
mod shipping;
mod sightings;
pub mod spool;
#[cfg(test)]
mod tests;
mod unlisted_tools;
mod usage;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use calls::Added;
pub use chain::{Break, Head};
pub use erase::Limits;
use hookward_events::time;
use hookward_platform::files;
use loss_counter::LossCounter;
pub use migrations::OldPrograms;
use migrations::{MIGRATIONS, Migration};
pub use outbox::Owed;
pub use query::{Filter, Kind, PAGE, Stored};
pub use recorder::{LateSource, Lifetime, Recorder};
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};
pub use shipping::{Lane, Room, Shipment};
pub use usage::{ANY, Lost, Missed, Tally, Usage};

/// The name of the store in the state folder.
pub const FILE: &str = "store.db";
const EPOCH: &str = "epoch";
/// Short, since calls may be waiting in the queue. Only a process other than the daemon can hold the lock.
const BUSY_WAIT: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} is in format {found}, and this version of Hookward knows only {known}. Upgrade Hookward", .path.display())]
    Newer { path: PathBuf, found: i64, known: i64 },
    #[error("{} keeps its old format until the update is past probation. Calls wait in the spool", .path.display())]
    OnProbation { path: PathBuf },
    #[error("cannot bring {} up to date, so it is left as it was: {cause}", .path.display())]
    Migration { path: PathBuf, cause: Box<Error> },
    #[error("another program is reading {}, which keeps erased text in it. Close that program and try again", .path.display())]
    BeingRead { path: PathBuf },
    #[error("{}: {cause}", .path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("the store failed: {0}")]
    Database(rusqlite::Error),
    #[error("the store holds a value that cannot be read")]
    Json(#[from] serde_json::Error),
    #[error("the store's writer met an internal fault")]
    WriterFailed,
}

/// Not as a source, since each of SQLite's errors has a cause that says the same again.
impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error)
    }
}

impl Error {
    /// Whether the file itself is damaged, so that trying again cannot help. SQLite notices only a broken
    /// structure; a value that we cannot have written shows the rest.
    pub fn is_damage(&self) -> bool {
        use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType, Utf8Error};
        match self {
            Self::Database(FromSqlConversionFailure(..) | InvalidColumnType(..) | Utf8Error(..)) => true,
            Self::Database(error) => {
                matches!(
                    error.sqlite_error_code(),
                    Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
                )
            }
            Self::Json(error) => error.is_syntax() || error.is_eof(),
            Self::Newer { .. }
            | Self::OnProbation { .. }
            | Self::Migration { .. }
            | Self::BeingRead { .. }
            | Self::File { .. }
            | Self::WriterFailed => false,
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// One connection. Open another for reading, so that a long query holds up no writer.
pub struct Store {
    db: Connection,
    path: PathBuf,
    loss_counter: LossCounter,
}

/// A transaction: all that is done through it is stored, or none.
pub struct Writer<'a> {
    db: Transaction<'a>,
    head: Head,
    now: i64,
}

impl Store {
    /// Creates or migrates the store as need be. `old_programs` is asked only then.
    pub fn open(path: &Path, old_programs: impl FnOnce() -> OldPrograms) -> Result<Self> {
        Self::open_with(path, MIGRATIONS, old_programs)
    }

    fn open_with(
        path: &Path,
        migrations: &[Migration],
        old_programs: impl FnOnce() -> OldPrograms,
    ) -> Result<Self> {
        // Only a new file is opened by hand: closing any handle would drop SQLite's locks for the whole process.
        if !path.exists() {
            files::open_private(path).map_err(|cause| Error::File { path: path.to_owned(), cause })?;
        }
        let mut db = Connection::open(path)?;
        db.busy_timeout(BUSY_WAIT)?;
        db.set_prepared_statement_cache_capacity(80);
        migrations::refuse_newer(&db, path, migrations)?;
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
             PRAGMA journal_size_limit = 33554432;",
        )?;
        migrations::migrate(&mut db, path, migrations, old_programs)?;
        Ok(Self { db, path: path.to_owned(), loss_counter: LossCounter::beside(path) })
    }

    /// Renames a damaged store, so that a new one can start and nothing is deleted. Gives the new name.
    pub fn set_aside(path: &Path) -> Result<PathBuf> {
        let aside = path.with_extension(format!("damaged-{}.db", time::now()));
        files::rename(path, &aside).map_err(|cause| Error::File { path: path.to_owned(), cause })?;
        let _ = files::rename(beside(path, "-wal"), beside(&aside, "-wal"));
        let _ = fs::remove_file(beside(path, "-shm"));
        Ok(aside)
    }

    /// Whether [`Self::set_aside`] gave a store or its log this name.
    pub fn is_set_aside(path: &Path) -> bool {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("store.damaged-"))
    }

    /// Tells this store from any that it replaced.
    pub fn epoch(&self) -> Result<String> {
        Ok(self.note(EPOCH)?.unwrap_or_default())
    }

    pub fn write<T>(&mut self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let db = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut writer = Writer { head: chain::head(&db)?, db, now: time::now() };
        self.loss_counter.settle(&writer)?;
        let value = work(&mut writer)?;
        let count = writer.count()?;
        writer.db.commit()?;
        self.loss_counter.save(&count);
        Ok(value)
    }

    /// Runs `work` in a transaction that is then taken back, to learn what it would do.
    fn rehearse<T>(&mut self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let db = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        work(&mut Writer { head: chain::head(&db)?, db, now: time::now() })
    }

    /// Stops commits on this connection from doing the log's upkeep. The caller then calls [`Self::checkpoint`].
    pub fn leave_checkpoints_to_others(&self) -> Result<()> {
        Ok(self.db.pragma_update(None, "wal_autocheckpoint", 0)?)
    }

    /// Moves what it can of the log into the file, holding up no writer. Gives the log's length in pages.
    pub fn checkpoint(&self) -> Result<i64> {
        Ok(self.db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |row| row.get(1))?)
    }

    /// Makes all that was committed survive a power cut.
    pub fn flush(&self) -> Result<()> {
        let log = beside(&self.path, "-wal");
        File::options()
            .write(true)
            .open(&log)
            .and_then(|file| file.sync_data())
            .map_err(|cause| Error::File { path: log, cause })
    }
}

/// A thread that panics must not take the other callers with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Runs a statement that is prepared once for each connection.
fn run(db: &Connection, sql: &str, parameters: impl rusqlite::Params) -> Result<usize> {
    Ok(db.prepare_cached(sql)?.execute(parameters)?)
}

/// The first row of a query, if it has one.
fn first<T>(
    db: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
    read: impl FnOnce(&rusqlite::Row) -> rusqlite::Result<T>,
) -> Result<Option<T>> {
    Ok(rusqlite::OptionalExtension::optional(db.prepare_cached(sql)?.query_row(parameters, read))?)
}

fn all<T>(
    db: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
    read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    Ok(db.prepare_cached(sql)?.query_map(parameters, read)?.collect::<rusqlite::Result<_>>()?)
}
