//! Bringing a store's tables up to date. A new store is made the same way, from nothing.

use std::path::Path;

use hookward_platform::random;
use rusqlite::{Connection, TransactionBehavior};

use crate::{EPOCH, Error, Result, notes};

/// The note that says how many migrations the store has had. The first release wrote none, and made one.
const APPLIED: &str = "migrations";
const FIRST_FORMAT: i64 = 1;

pub struct Migration {
    pub sql: &'static str,
    /// The store's format afterwards. Programs refuse a format above their own, so it rises only with a change
    /// that they could not pass over.
    pub format: i64,
}

/// In order. One that was released is never changed.
pub const MIGRATIONS: &[Migration] = &[
    Migration { sql: include_str!("schema.sql"), format: FIRST_FORMAT },
    Migration { sql: include_str!("outbox.sql"), format: FIRST_FORMAT },
];

/// Whether the programs that ran before these may yet come back, as they do when a self-update fails.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OldPrograms {
    Gone,
    MayReturn,
}

struct Progress {
    format: i64,
    applied: usize,
}

impl Progress {
    fn of(db: &Connection) -> Result<Self> {
        let format = format_of(db)?;
        let applied = if format == 0 { 0 } else { notes::get(db, APPLIED)?.unwrap_or(1) };
        Ok(Self { format, applied })
    }
}

fn format_of(db: &Connection) -> Result<i64> {
    Ok(db.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

/// Changes nothing, so that a later release's store is left exactly as it is.
pub fn refuse_newer(db: &Connection, path: &Path, migrations: &[Migration]) -> Result<()> {
    let found = format_of(db)?;
    let known = migrations.last().map_or(0, |migration| migration.format);
    if found > known {
        return Err(Error::Newer { path: path.to_owned(), found, known });
    }
    Ok(())
}

/// Applies the migrations that the store lacks. `old_programs` is asked only if there are some.
pub fn migrate(
    db: &mut Connection,
    path: &Path,
    migrations: &[Migration],
    old_programs: impl FnOnce() -> OldPrograms,
) -> Result<()> {
    let progress = Progress::of(db)?;
    if progress.applied >= migrations.len() {
        return Ok(());
    }
    let highest_format = match old_programs() {
        OldPrograms::Gone => i64::MAX,
        OldPrograms::MayReturn => progress.format.max(FIRST_FORMAT),
    };
    if migrations.iter().any(|migration| migration.format > highest_format) {
        return Err(Error::OnProbation { path: path.to_owned() });
    }
    match apply(db, migrations) {
        Err(cause) if !cause.is_damage() => {
            Err(Error::Migration { path: path.to_owned(), cause: Box::new(cause) })
        }
        applied => applied,
    }
}

/// In one transaction, so that a failure or a kill leaves the store as it was.
fn apply(db: &mut Connection, migrations: &[Migration]) -> Result<()> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have been first.
    let progress = Progress::of(&transaction)?;
    for (index, migration) in migrations.iter().enumerate().skip(progress.applied) {
        transaction.execute_batch(migration.sql)?;
        transaction.pragma_update(None, "user_version", migration.format)?;
        notes::set(&transaction, APPLIED, &(index + 1))?;
    }
    if progress.applied == 0 {
        notes::set(&transaction, EPOCH, &random::hex(8))?;
    }
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::PathBuf;

    use super::OldPrograms::{Gone, MayReturn};
    use super::*;
    use crate::Store;

    const ADDS_A_TABLE: Migration = Migration { sql: "CREATE TABLE later (value TEXT)", format: 1 };
    const ADDS_A_COLUMN: Migration = Migration { sql: "ALTER TABLE records ADD later TEXT", format: 2 };
    const FAILS_HALF_WAY: Migration = Migration { sql: "DELETE FROM records; DROP TABLE absent", format: 2 };

    /// A copy of a store that the first release wrote.
    struct Released {
        folder: tempfile::TempDir,
    }

    impl Released {
        fn new() -> Self {
            let released = Self { folder: tempfile::tempdir().unwrap() };
            let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/formats/device-1/store.db");
            fs::copy(sample, released.path()).unwrap();
            released
        }

        fn path(&self) -> PathBuf {
            self.folder.path().join("store.db")
        }

        /// As a release that has these migrations beyond the first.
        fn open<const N: usize>(&self, later: [Migration; N], old_programs: OldPrograms) -> Result<Store> {
            let mut migrations = vec![Migration { ..MIGRATIONS[0] }];
            migrations.extend(later);
            Store::open_with(&self.path(), &migrations, || old_programs)
        }

        fn bytes(&self) -> Vec<u8> {
            fs::read(self.path()).unwrap()
        }
    }

    #[test]
    fn a_released_store_is_migrated_once_and_keeps_its_trail() {
        let released = Released::new();
        let before = released.open([], Gone).unwrap();
        for _ in 0..2 {
            let after = released.open([ADDS_A_TABLE, ADDS_A_COLUMN], Gone).unwrap();
            assert_eq!(after.verify().unwrap(), Ok(3));
            assert_eq!(after.epoch().unwrap(), before.epoch().unwrap());
        }
        assert!(matches!(released.open([], Gone), Err(Error::Newer { found: 2, known: 1, .. })));
    }

    #[test]
    fn a_new_format_waits_while_the_old_programs_may_return() {
        let released = Released::new();
        let before = released.bytes();
        let opened = released.open([ADDS_A_TABLE, ADDS_A_COLUMN], MayReturn);
        assert!(matches!(opened, Err(Error::OnProbation { .. })));
        assert!(released.bytes() == before);

        fs::remove_file(released.path()).unwrap();
        assert!(matches!(released.open([ADDS_A_COLUMN], MayReturn), Err(Error::OnProbation { .. })));
        assert_eq!(released.open([], Gone).unwrap().verify().unwrap(), Ok(0));
    }

    #[test]
    fn an_addition_that_the_old_programs_pass_over_does_not_wait() {
        let released = Released::new();
        released.open([ADDS_A_TABLE], MayReturn).unwrap().db.execute("DELETE FROM later", []).unwrap();
        assert_eq!(released.open([], Gone).unwrap().verify().unwrap(), Ok(3));
    }

    #[test]
    fn a_migration_that_fails_leaves_the_store_as_it_was() {
        let released = Released::new();
        let before = released.bytes();
        let error = released.open([ADDS_A_TABLE, FAILS_HALF_WAY], Gone).err().unwrap();
        assert!(!error.is_damage() && error.to_string().contains("no such table: absent"), "{error}");
        assert!(released.bytes() == before);
    }
}
