//! SQLite behind [`Tx`]: one writer, and a few readers that WAL mode keeps from waiting for it.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Statement, ToSql, TransactionBehavior};
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::tx::{DatabaseDriver, EachRow, Mode, Work};
use super::{Args, Param, Tx};
use crate::problem::{Problem, Result};

const READERS: usize = 4;
const WAIT: Duration = Duration::from_secs(30);

pub struct Pools {
    readers: Arc<Pool>,
    writer: Arc<Pool>,
}

/// Connections that are not in use, and one permit for each.
struct Pool {
    idle: Mutex<Vec<rusqlite::Connection>>,
    permits: Arc<Semaphore>,
}

fn writes(mode: Mode) -> bool {
    matches!(mode, Mode::Write | Mode::Scratch)
}

impl Pools {
    pub fn open(path: &Path) -> Result<Self> {
        let pool = |size: usize| -> Result<Arc<Pool>> {
            let idle = (0..size).map(|_| connect(path)).collect::<Result<_, _>>()?;
            Ok(Arc::new(Pool { idle: Mutex::new(idle), permits: Arc::new(Semaphore::new(size)) }))
        };
        Ok(Self { writer: pool(1)?, readers: pool(READERS)? })
    }

    pub(super) async fn lease(&self, mode: Mode) -> Result<Lease> {
        let pool = Arc::clone(if writes(mode) { &self.writer } else { &self.readers });
        let permit = tokio::time::timeout(WAIT, Arc::clone(&pool.permits).acquire_owned()).await;
        let permit = permit.map_err(Problem::unavailable)?.map_err(Problem::unavailable)?;
        let connection = pool.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Ok(Lease { connection, pool, _permit: permit })
    }
}

fn connect(path: &Path) -> rusqlite::Result<rusqlite::Connection> {
    let connection = rusqlite::Connection::open(path)?;
    connection.busy_timeout(WAIT)?;
    connection.set_prepared_statement_cache_capacity(128);
    // Two programs that make the file at once can both be refused the change to WAL, which SQLite does not
    // wait out by itself.
    let mut tries = 0;
    while let Err(cause) = connection.pragma_update(None, "journal_mode", "WAL") {
        tries += 1;
        if tries == 100 || cause.sqlite_error_code() != Some(rusqlite::ErrorCode::DatabaseBusy) {
            return Err(cause);
        }
        std::thread::sleep(Duration::from_millis(fastrand::u64(5..50)));
    }
    // `synchronous = FULL` makes each commit durable, because a device does not send again what the console has
    // acknowledged.
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA cache_size = -32768; PRAGMA temp_store = MEMORY;
         PRAGMA journal_size_limit = 67108864; PRAGMA wal_autocheckpoint = 8000;",
    )?;
    Ok(connection)
}

pub struct Lease {
    connection: Option<rusqlite::Connection>,
    pool: Arc<Pool>,
    _permit: OwnedSemaphorePermit,
}

impl Lease {
    pub(super) fn run(mut self, mode: Mode, work: Work) -> Result<()> {
        let connection = self.connection.as_mut().ok_or(rusqlite::Error::InvalidQuery)?;
        let behavior =
            if writes(mode) { TransactionBehavior::Immediate } else { TransactionBehavior::Deferred };
        let transaction = connection.transaction_with_behavior(behavior)?;
        work(&Tx(&*transaction))?;
        Ok(if mode == Mode::Scratch { transaction.rollback() } else { transaction.commit() }?)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.idle.lock().unwrap_or_else(PoisonError::into_inner).extend(self.connection.take());
    }
}

/// SQLite reads `$2` as a name and numbers it by its first appearance, so it is given `?2`.
fn dialect(sql: &str) -> String {
    sql.strip_suffix("FOR UPDATE").unwrap_or(sql).replace('$', "?")
}

fn step(statement: &mut Statement, args: &[Param], each: EachRow) -> Result<()> {
    let width = statement.column_count();
    let args = args.iter().map(|arg| -> &dyn ToSql {
        match arg {
            Param::Text(text) => text,
            Param::Integer(number) => number,
        }
    });
    let mut rows = statement.query(rusqlite::params_from_iter(args))?;
    while let Some(row) = rows.next()? {
        let cell = |column| -> Result<Value> {
            Ok(match row.get_ref(column)? {
                ValueRef::Null => Value::Null,
                ValueRef::Integer(number) => number.into(),
                _ => row.get::<_, String>(column)?.into(),
            })
        };
        each((0..width).map(cell).collect::<Result<_>>()?)?;
    }
    Ok(())
}

impl DatabaseDriver for rusqlite::Connection {
    fn script(&self, sql: &str) -> Result<()> {
        Ok(self.execute_batch(sql)?)
    }

    fn query(&self, sql: &str, args: &[Param], each: EachRow) -> Result<u64> {
        step(&mut *self.prepare_cached(&dialect(sql))?, args, each)?;
        Ok(self.changes())
    }

    fn batch(&self, columns: &str, rows: &[Args], sql: &str, each: EachRow) -> Result<()> {
        let Some(first) = rows.first() else { return Ok(()) };
        let places = vec!["?"; first.len()].join(", ");
        // A plain `VALUES` spares SQLite a temporary table for each row.
        let sql = match sql.split_once("SELECT * FROM batch WHERE true") {
            Some((head, tail)) => format!("{head} VALUES ({places}) {tail}"),
            None => format!("WITH batch ({columns}) AS (SELECT {places}) {}", dialect(sql)),
        };
        let mut statement = self.prepare_cached(&sql)?;
        rows.iter().try_for_each(|row| step(&mut statement, row, each))
    }

    fn is_postgres(&self) -> bool {
        false
    }
}
