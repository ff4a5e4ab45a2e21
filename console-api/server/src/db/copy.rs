//! Copies one database over another, of either kind: this is backup, restore and the move to PostgreSQL.

use super::{Db, Mode, Tx, args, schema, settings};
use crate::access::audit;
use crate::problem::{Problem, Result};
use crate::rollout::weakening;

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

/// `origin` is for the audit log.
pub async fn restore(file: &Db, target: &Db, replace: bool, origin: String) -> Result<u64> {
    let in_use = "SELECT id FROM devices UNION ALL SELECT sha256 FROM bundles LIMIT 1";
    if !replace && target.read(|tx| tx.one::<String>(in_use, args![])).await?.is_some() {
        return Err(Problem::invalid("it already holds devices or bundles. Add --replace to discard them"));
    }
    // An earlier release's file is migrated in a transaction that is then undone, so it stays as it was.
    let reader = file.lease(Mode::Scratch).await?;
    let work = move |to: &Tx| {
        let replaced = weakening::Replaced::load(to)?;
        let mut rows = 0;
        reader.run(Mode::Scratch, &mut |from| {
            schema::migrate(from)?;
            rows = copy(from, to)?;
            Ok(())
        })?;
        settings::renew_epoch(to)?;
        to.run("DELETE FROM sessions", args![])?;
        to.run("DELETE FROM sign_in_links", args![])?;
        audit::record(to, audit::COMMAND_LINE, "database.restore", &origin, "")?;
        replaced.report(to, audit::COMMAND_LINE, "restored a backup with")?;
        Ok(rows)
    };
    target.write(work).await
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
        rows.push(row);
        if rows.len() == ROWS_AT_ONCE {
            to.insert(table, columns, &std::mem::take(&mut rows), "")?;
        }
        Ok(())
    })?;
    to.insert(table, columns, &rows, "")?;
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
