//! Getting erased text off the disk. SQLite overwrites it in new copies of its pages, which go to the log first. The
//! old copies last until the log has been moved into the file and emptied, which any open read prevents.

use std::time::Duration;

use crate::{Error, Result, Store, Writer, notes, run};

/// The note with the number of the last marker, until the text that it accounts for is purged.
const UNPURGED: &str = "unpurged erasure";
/// Emptying the log keeps writers out while it waits for readers.
const READERS_WAIT: Duration = Duration::from_millis(50);

impl Store {
    /// The last erasure whose text may still be on the disk.
    pub fn unpurged_erasure(&self) -> Result<Option<i64>> {
        self.note(UNPURGED)
    }

    pub fn empty_log(&self) -> Result<()> {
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

    /// Notes that the log was emptied after `erasure`. A later erasure stays unpurged.
    pub fn set_purged(&self, erasure: i64) -> Result<()> {
        run(&self.db, "DELETE FROM notes WHERE name = ? AND value = ?", [UNPURGED, &erasure.to_string()])
            .map(drop)
    }
}
