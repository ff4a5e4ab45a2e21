//! Sessions that lie in several JSON documents.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use hookward_adapters::transcript::{Disk, Object};
use hookward_events::time;
use hookward_platform::files;

use super::document::{self, DOCUMENT_BYTES};
use super::{MIB, Reading};
use crate::find::modified;

const MOST_PARTS: usize = 100_000;
/// All parts are read at each change, so this bounds the time of one reading.
const SESSION_BYTES: u64 = 4 * DOCUMENT_BYTES;
/// A part that is cut short and younger than this may still be being written.
const WRITING_TIME: i64 = 5 * time::SECOND;

struct RealDisk;

impl Disk for RealDisk {
    fn names(&self, folder: &Path) -> io::Result<Vec<String>> {
        let entries = match fs::read_dir(folder) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut names = Vec::new();
        for entry in entries {
            if names.len() == MOST_PARTS {
                return Err(io::Error::other(format!("its folder has more than {MOST_PARTS} files")));
            }
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        Ok(names)
    }

    fn text(&self, file: &Path) -> io::Result<String> {
        files::read_text(file)
    }
}

pub(super) fn read(
    reading: &mut Reading,
    list: fn(&Path, &dyn Disk) -> io::Result<Vec<PathBuf>>,
) -> anyhow::Result<()> {
    let parts = list(&reading.found.path, &RealDisk).context("the files of its session cannot be listed")?;
    document::read_anew(reading, |reading| {
        let mut bytes = 0;
        let mut fault = Ok(());
        for part in parts {
            // A part that cannot be read costs only itself.
            match read_part(reading, &part) {
                Ok(length) => bytes += length,
                Err(cause) => fault = Err(cause.context("a file of its session cannot be read")),
            }
            ensure!(bytes <= SESSION_BYTES, "a session is read only up to {} MiB", SESSION_BYTES / MIB);
        }
        fault
    })
}

/// Gives the part's length.
fn read_part(reading: &mut Reading, part: &Path) -> anyhow::Result<u64> {
    let text = document::text(part)?;
    let written = modified(&fs::metadata(part)?);
    reading.reader.written = Some(written);
    let is_early = reading.manner.is_following() && (time::now() - written).abs() < WRITING_TIME;
    match Object::parse_all(&text) {
        Some(records) => records.iter().for_each(|record| reading.record(record)),
        // As an I/O error, it has the follower come back although no file's time may change.
        None if is_early => return Err(io::Error::other("it is still being written").into()),
        None => reading.skip(),
    }
    Ok(text.len() as u64)
}
