//! One way to query both SQLite and PostgreSQL, so that each query is written once.
//!
//! Queries use `$1`-style parameters and the SQL that both understand. Values are integers or text; rows
//! are read by position into tuples or structs. Work runs as a plain closure on a blocking thread.

mod batcher;
pub mod copy;
mod postgres;
mod postgres_address;
mod schema;
pub mod settings;
mod sqlite;

use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::batcher::Batcher;
use crate::problem::{Problem, Result};

/// A query's parameters, from anything that serializes to an integer or a string.
macro_rules! args {
    ($($value:expr),* $(,)?) => { vec![$(serde_json::json!($value)),*] };
}
pub(crate) use args;

pub type Args = Vec<Value>;

/// A value that is kept in a text column as JSON.
#[derive(Debug, Default)]
pub struct Doc<T>(pub T);

impl<T: Serialize> Serialize for Doc<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(&self.0).map_err(serde::ser::Error::custom)?)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Doc<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

/// A pattern for `LIKE $N ESCAPE '\'` that finds `text` anywhere in a lower-case column.
pub fn containing(text: &str) -> String {
    let literal = text.trim().to_lowercase().replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
    format!("%{literal}%")
}

/// PostgreSQL's text cannot hold NUL, and both databases should hold the same.
fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// Numbers past the column's range become its greatest.
fn integer(value: &Value) -> i64 {
    value.as_i64().unwrap_or(i64::MAX)
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Read,
    Snapshot,
    Write,
    /// As `Write`, but undone at its end.
    Scratch,
}

type EachRow<'a> = &'a mut dyn FnMut(Vec<Value>) -> Result<()>;
type Work<'a> = &'a mut dyn FnMut(&Tx) -> Result<()>;

/// What differs between the two databases.
trait Connection {
    fn script(&self, sql: &str) -> Result<()>;
    /// Gives the number of rows that the statement changed.
    fn query(&self, sql: &str, args: &[Value], each: EachRow) -> Result<u64>;
    fn batch(&self, columns: &str, rows: &[Args], sql: &str, each: EachRow) -> Result<()>;
    fn is_postgres(&self) -> bool;
}

#[derive(Clone)]
pub struct Db(Pool);

#[derive(Clone)]
enum Pool {
    Sqlite(Arc<sqlite::Pools>),
    Postgres(deadpool_postgres::Pool),
}

impl Db {
    /// Opens an SQLite file, and leaves its schema as it is.
    pub fn sqlite(path: &Path) -> Result<Self> {
        Ok(Self(Pool::Sqlite(Arc::new(sqlite::Pools::open(path)?))))
    }

    /// Whether an SQLite file holds a console's tables. Opening any other would add them to it.
    pub fn is_console_file(path: &Path) -> anyhow::Result<bool> {
        std::fs::metadata(path)?;
        Ok(rusqlite::Connection::open(path)?.table_exists(None, "pulses")?)
    }

    /// Connects to PostgreSQL, and leaves its schema as it is.
    pub async fn postgres(url: &str) -> Result<Self> {
        Ok(Self(Pool::Postgres(postgres::connect(url).await?)))
    }

    /// Brings the schema up to date, in one transaction.
    pub async fn migrated(self) -> Result<Self> {
        self.write(schema::migrate).await?;
        Ok(self)
    }

    /// Runs queries that change nothing. They never wait for a writer.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(Mode::Read, work).await
    }

    /// Runs one transaction, which is on disk when this returns and is undone by an error.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(Mode::Write, work).await
    }

    async fn run<T: Send + 'static>(
        &self,
        mode: Mode,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let lease = self.lease(mode).await?;
        let task = tokio::task::spawn_blocking(move || {
            let mut work = Some(work);
            let mut result = None;
            lease.run(mode, &mut |tx| {
                result = work.take().map(|work| work(tx)).transpose()?;
                Ok(())
            })?;
            result.ok_or_else(|| Problem::unavailable(anyhow::anyhow!("a transaction did not run")))
        });
        task.await?
    }

    async fn lease(&self, mode: Mode) -> Result<Lease> {
        Ok(match &self.0 {
            Pool::Sqlite(pool) => Lease::Sqlite(pool.lease(mode).await?),
            Pool::Postgres(pool) => Lease::Postgres(Box::new(postgres::Lease::new(pool.get().await?))),
        })
    }
}

enum Lease {
    Sqlite(sqlite::Lease),
    Postgres(Box<postgres::Lease>),
}

impl Lease {
    fn run(self, mode: Mode, work: Work) -> Result<()> {
        match self {
            Self::Sqlite(lease) => lease.run(mode, work),
            Self::Postgres(lease) => lease.run(mode, work),
        }
    }
}

/// A connection, lent for one piece of work. A query may end in `FOR UPDATE`, which SQLite, with its
/// single writer, has no need of.
pub struct Tx<'a>(&'a dyn Connection);

impl Tx<'_> {
    /// Runs a statement, and gives the number of rows that it changed.
    pub fn run(&self, sql: &str, args: Args) -> Result<u64> {
        self.0.query(sql, &args, &mut |_| Ok(()))
    }

    /// The rows of a query. A single column is read as itself, several as a tuple or a struct.
    pub fn all<T: DeserializeOwned>(&self, sql: &str, args: Args) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.0.query(sql, &args, &mut |row| read_row(row).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    pub fn one<T: DeserializeOwned>(&self, sql: &str, args: Args) -> Result<Option<T>> {
        Ok(self.all(sql, args)?.into_iter().next())
    }

    /// Runs a statement over `rows`, which it sees as the table `batch` with those columns. PostgreSQL runs
    /// it once and SQLite once a row, so it must treat each row alone.
    pub fn batch<T: DeserializeOwned>(&self, columns: &str, rows: &[Args], sql: &str) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.0.batch(columns, rows, sql, &mut |row| read_row(row).map(|row| found.push(row)))?;
        Ok(found)
    }

    /// [`Self::batch`] for a statement that gives no rows.
    pub fn run_batch(&self, columns: &str, rows: &[Args], sql: &str) -> Result<()> {
        self.0.batch(columns, rows, sql, &mut |_| Ok(()))
    }

    /// Inserts rows. `tail` is empty or an `ON CONFLICT` clause.
    pub fn insert(&self, table: &str, columns: &str, rows: &[Args], tail: &str) -> Result<()> {
        self.run_batch(columns, rows, &insertion(table, columns, tail))
    }

    /// Inserts the rows whose key is new, and gives the columns `returning` of those.
    pub fn insert_new<T: DeserializeOwned>(
        &self,
        table: &str,
        columns: &str,
        rows: &[Args],
        returning: &str,
    ) -> Result<Vec<T>> {
        self.batch(
            columns,
            rows,
            &insertion(table, columns, &format!("ON CONFLICT DO NOTHING RETURNING {returning}")),
        )
    }
}

fn insertion(table: &str, columns: &str, tail: &str) -> String {
    // Without a WHERE, SQLite reads ON CONFLICT as the start of a join.
    format!("INSERT INTO {table} ({columns}) SELECT * FROM batch WHERE true {tail}")
}

fn read_row<T: DeserializeOwned>(mut row: Vec<Value>) -> Result<T> {
    let value = if row.len() == 1 { row.remove(0) } else { Value::Array(row) };
    T::deserialize(value).map_err(Problem::unavailable)
}

/// A `WHERE` clause that grows one condition at a time.
#[derive(Clone, Default)]
pub struct Conditions {
    sql: String,
    pub args: Args,
}

impl Conditions {
    /// Adds a condition, in which each `?` stands for the next of `args`.
    pub fn and(&mut self, condition: &str, args: Args) -> &mut Self {
        self.sql.push_str(" AND ");
        for (place, part) in condition.split('?').enumerate() {
            if place > 0 {
                self.sql.push_str(&format!("${}", self.args.len() + place));
            }
            self.sql.push_str(part);
        }
        self.args.extend(args);
        self
    }
}

impl std::fmt::Display for Conditions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "WHERE true{}", self.sql)
    }
}
