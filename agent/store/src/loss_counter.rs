//! A count, kept beside the store, of what would be lost with it. A store that replaces a damaged or deleted one,
//! or that has lost the end of its log, starts with that many losses.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use hookward_platform::files;
use serde::{Deserialize, Serialize};

use crate::{EPOCH, Lost, Result, Writer, first, notes, outbox};

#[derive(Serialize, Deserialize)]
pub struct Count {
    epoch: String,
    sequence: i64,
    /// The losses so far, and the records since the last upload.
    at_stake: i64,
}

pub struct LossCounter {
    path: PathBuf,
    file: Option<File>,
    /// Whether this connection has compared the file with the store.
    is_settled: bool,
}

impl Writer<'_> {
    pub(crate) fn count(&self) -> Result<Count> {
        let sequence = self.head.sequence;
        let epoch = notes::get(&self.db, EPOCH)?.unwrap_or_default();
        let sql = "SELECT coalesce(sum(losses) + max(0, min(sum(records), ?)), 0) FROM usage";
        let at_stake =
            first(&self.db, sql, [sequence - outbox::shipped_through(&self.db)?], |row| row.get(0))?;
        Ok(Count { epoch, sequence, at_stake: at_stake.unwrap_or(0) })
    }
}

impl LossCounter {
    pub fn beside(store: &Path) -> Self {
        Self { path: store.with_extension("count"), file: None, is_settled: false }
    }

    /// Counts what has gone since the file was last written.
    pub fn settle(&self, writer: &Writer) -> Result<()> {
        if self.is_settled {
            return Ok(());
        }
        let Some(then) = self.saved_count() else { return Ok(()) };
        let now = writer.count()?;
        let is_replaced = then.epoch != now.epoch;
        let losses = if is_replaced { then.at_stake } else { then.sequence - now.sequence }.max(0);
        if is_replaced || losses > 0 {
            writer.count_device_losses(losses, Lost::MaybeHookCalls)?;
        }
        Ok(())
    }

    fn saved_count(&self) -> Option<Count> {
        let bytes = fs::read(&self.path).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// Writes the count in place and always at one width, so that it needs no room on a full disk. If that fails,
    /// the records are stored all the same, and the next write opens the file again.
    pub fn save(&mut self, count: &Count) {
        let line = format!("{:127}\n", serde_json::to_string(count).unwrap_or_default());
        self.is_settled = true;
        if self.overwrite(&line).is_err() {
            self.file = None;
        }
    }

    fn overwrite(&mut self, line: &str) -> std::io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(files::open_private(&self.path)?),
        };
        file.rewind()?;
        file.write_all(line.as_bytes())
    }
}
