//! Copies one database over another, of either kind: this is backup, restore and the move to PostgreSQL.

use serde_json::Value;

use super::tx::Mode;
use super::{Db, Param, ToParam, Tx, args, schema};
use crate::problem::{Problem, Result};

const ROWS_AT_ONCE: usize = 2000;

/// Replaces all that `to` holds with what `from` holds, and gives the number of rows.
fn copy(from: &Tx, to: &Tx) -> Result<u64> {
    let mut rows = 0;
    // The names come from the SQLite side, since a PostgreSQL schema may hold others' tables too.
    for (table, columns) in tables(if from.0.is_postgres() { to } else { from })? {
        rows += copy_table(from, to, &table, &columns)?;
    }
    Ok(rows)
}

/// The file gets the schema that `source` has, so that a backup before an upgrade suits the earlier release.
pub async fn backup(source: &Db, file: &Db) -> Result<u64> {
    let reader = source.lease(Mode::Snapshot).await?;
    let work = move |to: &Tx| {
        let mut rows = 0;
        reader.run(Mode::Snapshot, &mut |from| {
            schema::migrate_to(to, schema::level(from)?)?;
            rows = copy(from, to)?;
            Ok(())
        })?;
        Ok(rows)
    };
    file.write(work).await
}

/// Replaces all that `target` holds with the contents of `file`, in one transaction, and gives the number of rows.
///
/// `before` sees the old contents, and `after` is given its result and sees the new ones.
pub async fn restore<Kept: 'static>(
    file: &Db,
    target: &Db,
    before: fn(&Tx) -> Result<Kept>,
    after: impl FnOnce(&Tx, Kept) -> Result<()> + Send + 'static,
) -> Result<u64> {
    // An earlier release's file is migrated in a transaction that is then undone, so it stays as it was.
    let reader = file.lease(Mode::Scratch).await?;
    let work = move |to: &Tx| {
        let kept = before(to)?;
        let mut rows = 0;
        reader.run(Mode::Scratch, &mut |from| {
            schema::migrate(from)?;
            rows = copy(from, to)?;
            Ok(())
        })?;
        after(to, kept)?;
        Ok(rows)
    };
    target.write(work).await
}

/// A value that was read from one database, as a parameter for the other.
fn as_param(cell: Value) -> Result<Param> {
    if let Some(number) = cell.as_i64() {
        return Ok(number.to_param());
    }
    match cell.as_str() {
        Some(text) => Ok(text.to_param()),
        None => Err(Problem::unavailable(anyhow::anyhow!(
            "a column holds {cell}, which the console never stores"
        ))),
    }
}

fn tables(sqlite: &Tx) -> Result<Vec<(String, String)>> {
    let sql = "SELECT t.name, group_concat(c.name, ', ') FROM sqlite_schema t, pragma_table_info(t.name) c
               WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND t.name <> 'migrations' GROUP BY t.name";
    sqlite.all(sql, args![])
}

fn copy_table(from: &Tx, to: &Tx, table: &str, columns: &str) -> Result<u64> {
    let postgres = to.0.is_postgres();
    to.0.script(&format!("{} {table}", if postgres { "TRUNCATE" } else { "DELETE FROM" }))?;
    let mut rows = Vec::new();
    let mut count = 0;
    from.0.query(&format!("SELECT {columns} FROM {table}"), &[], &mut |row| {
        count += 1;
        rows.push(row.into_iter().map(as_param).collect::<Result<_>>()?);
        if rows.len() == ROWS_AT_ONCE {
            to.insert(table, columns, &std::mem::take(&mut rows))?;
        }
        Ok(())
    })?;
    to.insert(table, columns, &rows)?;
    if postgres {
        if columns.split(", ").any(|column| column == "seq") {
            to.0.script(&format!(
                "SELECT setval(pg_get_serial_sequence('{table}', 'seq'), MAX(seq)) FROM {table}"
            ))?;
        }
        to.0.script(&format!("ANALYZE {table}"))?;
    }
    Ok(count)
}
