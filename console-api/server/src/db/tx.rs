//! The queries of one transaction, and what each database has to provide for them.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::param::{Args, Param};
use crate::problem::{Problem, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Read,
    /// As `Read`, but every query sees the same moment.
    Snapshot,
    Write,
    /// As `Write`, but undone at its end.
    Scratch,
}

pub(super) type EachRow<'a> = &'a mut dyn FnMut(Vec<Value>) -> Result<()>;
pub(super) type Work<'a> = &'a mut dyn FnMut(&Tx) -> Result<()>;

/// What differs between the two databases.
pub(super) trait DatabaseDriver {
    fn script(&self, sql: &str) -> Result<()>;
    /// Gives the number of rows that the statement changed.
    fn query(&self, sql: &str, args: &[Param], each: EachRow) -> Result<u64>;
    fn batch(&self, columns: &str, rows: &[Args], sql: &str, each: EachRow) -> Result<()>;
    fn is_postgres(&self) -> bool;
}

/// A connection, lent for one piece of work. A query may end in `FOR UPDATE`; that is removed for SQLite, whose
/// single writer needs no row locks.
pub struct Tx<'a>(pub(super) &'a dyn DatabaseDriver);

impl Tx<'_> {
    /// Runs a statement, and gives the number of rows that it changed.
    pub fn run(&self, sql: &str, args: Args) -> Result<u64> {
        self.0.query(sql, &args, &mut |_| Ok(()))
    }

    /// The rows of a query. A single column is read as itself, several as a tuple or a struct.
    pub fn all<T: DeserializeOwned>(&self, sql: &str, args: Args) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.0.query(sql, &args, &mut |row| {
            rows.push(read_row(row)?);
            Ok(())
        })?;
        Ok(rows)
    }

    pub fn one<T: DeserializeOwned>(&self, sql: &str, args: Args) -> Result<Option<T>> {
        Ok(self.all(sql, args)?.into_iter().next())
    }

    /// Runs a statement over `rows`, which it sees as the table `batch` with those columns. PostgreSQL runs
    /// it once and SQLite once a row, so it must treat each row alone.
    pub fn batch<T: DeserializeOwned>(&self, columns: &str, rows: &[Args], sql: &str) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.0.batch(columns, rows, sql, &mut |row| {
            found.push(read_row(row)?);
            Ok(())
        })?;
        Ok(found)
    }

    /// [`Self::batch`] for a statement that gives no rows.
    pub fn run_batch(&self, columns: &str, rows: &[Args], sql: &str) -> Result<()> {
        self.0.batch(columns, rows, sql, &mut |_| Ok(()))
    }

    /// Inserts rows, and fails if a key is taken.
    pub fn insert(&self, table: &str, columns: &str, rows: &[Args]) -> Result<()> {
        self.run_batch(columns, rows, &insertion(table, columns, ""))
    }

    /// Inserts rows. The `ON CONFLICT` clause says what happens where a key is taken.
    pub fn upsert(&self, table: &str, columns: &str, rows: &[Args], on_conflict: &str) -> Result<()> {
        self.run_batch(columns, rows, &insertion(table, columns, on_conflict))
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

/// The condition that `column` has one of `values`, for [`Conditions::and`]. No row meets it if there are none.
pub fn one_of(column: &str, values: &[Param]) -> String {
    match values.len() {
        0 => "false".to_owned(),
        1 => format!("{column} = ?"),
        count => format!("{column} IN ({})", vec!["?"; count].join(", ")),
    }
}

impl std::fmt::Display for Conditions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "WHERE true{}", self.sql)
    }
}
