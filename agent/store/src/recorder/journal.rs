//! The daemon's own spool, for the calls that it has answered and not yet stored.
//!
//! The file is locked for as long as the daemon lives, which keeps intake away. It is blanked whenever the writer has
//! caught up, so it normally holds one call for a moment.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use hookward_platform::{files, random};
use hookward_protocol::spool::RECORDS;

use crate::lock;

const PREFIX: &str = "journal-";
/// Some hundreds of ordinary calls. This is also what bounds the memory of the writer's queue.
const MOST_BYTES: usize = 256 * 1024;

pub fn is_journal(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

pub struct Journal {
    folder: PathBuf,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// Made when it is first needed.
    file: Option<File>,
    /// How much of the file holds calls.
    length: usize,
    unstored_calls: usize,
}

impl Journal {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, contents: Mutex::default() }
    }

    /// Gives whether the line was written. If so, [`Self::release`] must follow.
    pub fn add(&self, line: &[u8]) -> bool {
        let mut contents = lock(&self.contents);
        let has_room = contents.length + line.len() < MOST_BYTES;
        has_room && contents.append(&self.folder, line).is_ok()
    }

    /// Notes that this many of the calls are now in the store or in another spool.
    pub fn release(&self, calls: usize) {
        let mut contents = lock(&self.contents);
        contents.unstored_calls -= calls;
        if contents.unstored_calls == 0 && contents.length > 0 {
            contents.blank();
        }
    }
}

impl Contents {
    fn append(&mut self, folder: &Path, line: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(create(folder)?),
        };
        if let Err(error) = write_at(file, self.length, &[line, b"\n"].concat()) {
            // Half a line would count as a loss.
            file.set_len(self.length as u64)?;
            return Err(error);
        }
        self.length += line.len() + 1;
        self.unstored_calls += 1;
        Ok(())
    }

    /// Overwrites the calls with empty lines, since a file that keeps its size needs no new room on the disk.
    fn blank(&mut self) {
        let empty_lines = vec![b'\n'; std::mem::take(&mut self.length)];
        if let Some(file) = &mut self.file
            && write_at(file, 0, &empty_lines).is_err()
        {
            // Intake takes the file once it is unlocked, and passes over the calls that are stored already.
            self.file = None;
        }
    }
}

fn create(folder: &Path) -> io::Result<File> {
    let file = files::open_private(folder.join(format!("{PREFIX}{}.{RECORDS}", random::hex(12))))?;
    file.try_lock()?;
    Ok(file)
}

fn write_at(file: &mut File, offset: usize, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset as u64))?;
    file.write_all(bytes)
}
