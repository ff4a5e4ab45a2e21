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
pub const ORDINARY_BYTES: u64 = 32 * 1024 * 1024;
pub const MOST_BYTES: u64 = 2 * ORDINARY_BYTES;
pub const RECORDS: &str = "jsonl";
/// A file with one byte for each call that did not fit.
pub const LOSSES: &str = "lost";
/// A file whose time says when the daemon last failed to answer this user.
const STALLED: &str = "stalled";
const SKIP_DAEMON: Duration = Duration::from_secs(5);

fn own_path(layout: &Layout, extension: &str) -> PathBuf {
    layout.spools().join(format!("{}.{extension}", system::user_key()))
}

/// Adds `line` to this user's spool, or counts it as lost.
pub fn append(layout: &Layout, line: &[u8], has_finding: bool) -> io::Result<()> {
    let mut file = open(layout, RECORDS)?;
    let limit = if has_finding { MOST_BYTES } else { ORDINARY_BYTES };
    // The first line end closes whatever a full disk left unfinished.
    let framed = [b"\n", line, b"\n"].concat();
    if file.metadata()?.len() + framed.len() as u64 > limit || file.write_all(&framed).is_err() {
        open(layout, LOSSES)?.write_all(b".")?;
    }
    Ok(())
}

fn open(layout: &Layout, extension: &str) -> io::Result<File> {
    if !layout.machine {
        system::create_private_dirs(&layout.spools())?;
    }
    // The usual name may be with intake, or another user may have taken it. Intake goes by owner, not by name.
    system::append_to_own(&own_path(layout, extension)).or_else(|_| {
        system::append_to_own(&own_path(layout, &format!("{}.{extension}", crate::call::mint_id())))
    })
}

pub(crate) fn mark_stalled(layout: &Layout) {
    let path = own_path(layout, STALLED);
    let _ = fs::remove_file(&path);
    let _ = system::append_to_own(&path);
}

pub(crate) fn daemon_just_stalled(layout: &Layout) -> bool {
    system::time_of_own(&own_path(layout, STALLED))
        .is_some_and(|time| time.elapsed().is_ok_and(|age| age < SKIP_DAEMON))
}
