//! The writing side of a user's spool: JSON lines that wait for the daemon.
//!
//! Writers append under a lock. Intake takes the exclusive lock and removes the file before letting go, so
//! a line is either in a file that intake will read or in a new one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use crate::layout::Layout;
use crate::system;

pub const VERSION: u32 = 1;
/// Past this size only calls with a finding are kept, and past twice this size none.
const ORDINARY_BYTES: u64 = 32 * 1024 * 1024;
const RESERVE_BYTES: u64 = 4 * 1024 * 1024;
pub const MOST_BYTES: u64 = 2 * ORDINARY_BYTES;
pub const RECORDS: &str = "jsonl";
/// A file with one byte for each call that did not fit.
pub const LOSSES: &str = "lost";
/// A file whose time says when the daemon last failed to answer this user.
const STALLED: &str = "stalled";
const SKIP_DAEMON: Duration = Duration::from_secs(5);

/// A folder that spools are kept in.
#[derive(Clone)]
pub struct Place {
    folder: PathBuf,
    /// What their names start with.
    prefix: &'static str,
    ordinary_bytes: u64,
}

impl Place {
    fn usual(layout: &Layout) -> Self {
        Self { folder: layout.spools(), prefix: "", ordinary_bytes: ORDINARY_BYTES }
    }

    /// The usual one, and on a Linux machine a reserve in memory for when the disk is full or read-only.
    pub fn all(layout: &Layout) -> impl Iterator<Item = Self> + use<> {
        let in_memory = if layout.machine { system::MEMORY_FOLDER } else { None };
        let reserve = in_memory.map(|folder| Self {
            folder: folder.into(),
            prefix: "hookward-spool.",
            ordinary_bytes: RESERVE_BYTES,
        });
        std::iter::once(Self::usual(layout)).chain(reserve)
    }

    /// Whether a spool of this size may have had no room for a line.
    pub fn is_nearly_full(&self, bytes: u64) -> bool {
        bytes >= self.ordinary_bytes / 2
    }

    /// The regular files that have the name of a spool or of a count of losses.
    pub fn files(self) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries
            .filter(move |entry| entry.file_name().as_encoded_bytes().starts_with(self.prefix.as_bytes()))
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()))
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|own| own == RECORDS || own == LOSSES))
    }

    fn own_path(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}{}.{extension}", self.prefix, system::user_key()))
    }

    fn open(&self, extension: &str) -> io::Result<File> {
        // The usual name may be with intake, or another user may have taken it. Intake goes by owner, not by name.
        system::append_to_own(&self.own_path(extension)).or_else(|_| {
            system::append_to_own(&self.own_path(&format!("{}.{extension}", crate::call_id::new())))
        })
    }

    /// Gives whether the line was within the limit.
    fn append(&self, line: &[u8], has_finding: bool) -> io::Result<bool> {
        let mut file = self.open(RECORDS)?;
        let limit = self.ordinary_bytes * if has_finding { 2 } else { 1 };
        // The first line end closes whatever a full disk left unfinished.
        let framed = [b"\n", line, b"\n"].concat();
        if file.metadata()?.len() + framed.len() as u64 > limit {
            return Ok(false);
        }
        file.write_all(&framed).map(|()| true)
    }
}

/// Adds `line` to this user's spool, or counts it as lost. Fails if neither can be done.
pub fn append(layout: &Layout, line: &[u8], has_finding: bool) -> io::Result<()> {
    if !layout.machine {
        system::create_private_dirs(&layout.spools())?;
    }
    let is_kept = Place::all(layout).find_map(|place| place.append(line, has_finding).ok()) == Some(true);
    let count = |place: Place| place.open(LOSSES)?.write_all(b".");
    if is_kept || Place::all(layout).any(|place| count(place).is_ok()) {
        Ok(())
    } else {
        Err(io::Error::other("no spool can be written"))
    }
}

/// Notes that the daemon did not answer this user in time.
pub fn mark_stalled(layout: &Layout) {
    let path = Place::usual(layout).own_path(STALLED);
    let _ = fs::remove_file(&path);
    let _ = system::append_to_own(&path);
}

/// Whether the next call should skip the daemon, so that a frozen one delays few calls.
pub fn daemon_just_stalled(layout: &Layout) -> bool {
    system::time_of_own(&Place::usual(layout).own_path(STALLED))
        .is_some_and(|time| time.elapsed().is_ok_and(|age| age < SKIP_DAEMON))
}
