//! Getting erased text off the disk. SQLite overwrites it in new copies of its pages, which go to the log first. The
//! old copies last until the log has been moved into the file and emptied, which any open read prevents.

use std::time::Duration;

use crate::{Error, Result, Store, Writer, first, notes, run};

/// The note with the number of the last marker, until the text that it accounts for is purged.
const UNPURGED: &str = "unpurged erasure";
/// A note that is there while the file must be rebuilt.
const REBUILD: &str = "rebuild";
/// More records than fit in the pages among which SQLite moves the oldest ones.
const MOVED_RECORDS: i64 = 500;
/// Emptying the log keeps writers out while it waits for readers.
const READERS_WAIT: Duration = Duration::from_millis(50);

impl Store {
    /// The last erasure whose text may still be on the disk.
    pub fn unpurged_erasure(&self) -> Result<Option<i64>> {
        self.note(UNPURGED)
    }

    /// Fails with [`Error::BeingRead`] if erased text must stay for now.
    pub fn purge(&self) -> Result<()> {
        if self.note::<bool>(REBUILD)?.is_some() {
            self.db.execute_batch("VACUUM")?;
            run(&self.db, "DELETE FROM notes WHERE name = ?", [REBUILD])?;
        }
        // This does most of the work, and holds up no writer.
        self.checkpoint()?;
        self.db.busy_timeout(READERS_WAIT)?;
        // SQLite reports a checkpoint that was blocked in its result, and not as an error.
        let was_blocked = self.db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        self.db.busy_timeout(crate::BUSY_WAIT)?;
        if was_blocked? {
            return Err(Error::BeingRead { path: self.path.clone() });
        }
        Ok(())
    }
}

impl Writer<'_> {
    pub(crate) fn note_erasure(&self) -> Result<()> {
        notes::set(&self.db, UNPURGED, &self.head.sequence)
    }

    /// When the oldest records are deleted, SQLite moves the next ones between pages, and leaves copies in the unused
    /// parts of those pages. Only rebuilding the file removes them, which is slow, so it is done only for such records.
    pub(crate) fn rebuild_if_moved(&self, sequence: i64) -> Result<()> {
        let oldest: i64 = first(&self.db, "SELECT min(seq) FROM records", [], |row| row.get(0))?.unwrap_or(1);
        if oldest > 1 && sequence < oldest + MOVED_RECORDS {
            self.set_note(REBUILD, &true)?;
        }
        Ok(())
    }

    /// Notes that the log was emptied after `erasure`. A later erasure stays unpurged.
    pub fn set_purged(&self, erasure: i64) -> Result<()> {
        run(&self.db, "DELETE FROM notes WHERE name = ? AND value = ?", [UNPURGED, &erasure.to_string()])
            .map(drop)
    }
}
