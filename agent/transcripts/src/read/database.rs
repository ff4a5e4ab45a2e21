//! Opening an agent's SQLite database, which the agent may open, write and close at any moment.
//!
//! A reader must take part in SQLite's locking, or it can meet pages from before and after a write. In write-ahead
//! mode that needs a log and an index beside the file, and only a connection that may write removes them again.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{anyhow, ensure};
use hookward_platform::files;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use url::Url;

use crate::find::with_suffix;

const BUSY_WAIT: Duration = Duration::from_secs(2);
/// An agent that opens or closes the database at the same moment makes an attempt fail.
const ATTEMPTS: u32 = 8;
/// The header's write and read versions, which are 2 in write-ahead mode.
const HEADER_BYTES: u64 = 20;
const WRITE_AHEAD: [u8; 2] = [2, 2];

#[derive(Clone, Copy, PartialEq)]
enum Access {
    /// There is a log already, or none is needed. A log that an agent left in a crash stays as it is.
    ReadOnly,
    /// No agent has it open. The connection runs no write, and removes the log that it makes if it is the last.
    Tidy,
    /// No log can be made, as on a read-only disk. Each page of rows is checked to be from an unchanged file.
    Unlocked,
}

/// A file's size and time.
type Stamp = Option<(u64, SystemTime)>;

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

pub(crate) struct Database {
    /// Declared first, so that it is closed before `files` is dropped.
    pub(crate) connection: Connection,
    files: Files,
}

/// The files as they were before the connection was made.
struct Files {
    path: PathBuf,
    access: Access,
    database: Stamp,
    log: Stamp,
}

impl Database {
    pub(crate) fn open(path: &Path) -> anyhow::Result<Self> {
        let path = path.canonicalize()?;
        let mut header = Vec::new();
        files::open_regular(&path)?.take(HEADER_BYTES).read_to_end(&mut header)?;
        for suffix in ["-wal", "-shm", "-journal"] {
            // SQLite would wait for good on a pipe.
            let is_odd = with_suffix(&path, suffix).metadata().is_ok_and(|beside| !beside.is_file());
            ensure!(!is_odd, "its {suffix} file is not a regular file");
        }
        let mut may_make_log = File::options().write(true).open(&path).is_ok();
        let mut attempt = 0;
        loop {
            let log = stamp(&with_suffix(&path, "-wal"));
            let access = match log {
                None if header.ends_with(&WRITE_AHEAD) && may_make_log => Access::Tidy,
                None if header.ends_with(&WRITE_AHEAD) => Access::Unlocked,
                _ => Access::ReadOnly,
            };
            let files = Files { path: path.clone(), access, database: stamp(&path), log };
            let error = match connect(&path, access) {
                Ok(connection) => return Ok(Self { connection, files }),
                Err(error) => error,
            };
            attempt += 1;
            if attempt == ATTEMPTS || !error.downcast_ref().is_some_and(is_passing) {
                return Err(error);
            }
            may_make_log &= access != Access::Tidy || attempt < ATTEMPTS - 1;
            std::thread::sleep(Duration::from_millis(attempt.into()));
        }
    }

    /// Runs one read transaction, and gives its result only if that can be trusted.
    pub(crate) fn read<T>(&self, mut query: impl FnMut() -> rusqlite::Result<T>) -> anyhow::Result<T> {
        let mut result = query();
        for attempt in 1..ATTEMPTS {
            if !result.as_ref().is_err_and(is_passing) {
                break;
            }
            std::thread::sleep(Duration::from_millis(attempt.into()));
            result = query();
        }
        let Files { path, access, database, .. } = &self.files;
        let is_unchanged = || stamp(path) == *database && !with_suffix(path, "-wal").exists();
        ensure!(
            *access != Access::Unlocked || is_unchanged(),
            "it was written to while it was read, with no way to lock it"
        );
        Ok(result?)
    }
}

impl Drop for Files {
    /// An agent that closes the database while we have it open leaves its log to us.
    fn drop(&mut self) {
        let Some(log) = stamp(&with_suffix(&self.path, "-wal")) else { return };
        let is_as_found = self.log == Some(log) && log.0 > 0;
        if self.access == Access::ReadOnly && !is_as_found {
            let _ = connect(&self.path, Access::Tidy);
        }
    }
}

/// Whether the error can come from a log or an index that was made or removed just then.
fn is_passing(error: &rusqlite::Error) -> bool {
    use ErrorCode::{CannotOpen, FileLockingProtocolFailed, ReadOnly, SystemIoFailure};
    matches!(
        error.sqlite_error_code(),
        Some(CannotOpen | FileLockingProtocolFailed | ReadOnly | SystemIoFailure)
    )
}

fn connect(path: &Path, access: Access) -> anyhow::Result<Connection> {
    let mut uri = Url::from_file_path(path).map_err(|()| anyhow!("SQLite cannot open this path"))?;
    uri.set_query(match access {
        Access::ReadOnly if with_suffix(path, "-shm").exists() => Some("readonly_shm=1"),
        Access::ReadOnly | Access::Tidy => None,
        Access::Unlocked => Some("immutable=1"),
    });
    let rights = match access {
        Access::Tidy => OpenFlags::SQLITE_OPEN_READ_WRITE,
        Access::ReadOnly | Access::Unlocked => OpenFlags::SQLITE_OPEN_READ_ONLY,
    };
    let flags = rights | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(uri.as_str(), flags)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, access != Access::Tidy)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    connection.busy_timeout(BUSY_WAIT)?;
    connection.pragma_update(None, "query_only", true)?;
    // The first read opens the log, and takes the lock that keeps it from being removed.
    connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
    Ok(connection)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_that_closes_while_we_read_leaves_no_log() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.db");
        let files = || folder.path().read_dir().unwrap().count();
        let agent = Connection::open(&path).unwrap();
        agent.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE calls (command)").unwrap();

        let reader = Database::open(&path).unwrap();
        agent.execute_batch("INSERT INTO calls VALUES ('ls')").unwrap();
        drop(agent);
        assert_eq!(files(), 3, "our lock keeps the log and its index");
        drop(reader);
        assert_eq!(files(), 1);
    }
}
