//! The digest of a program, and of the folder of a skill or plugin.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hookward_adapters::loads::{PLUGIN_MARKERS, PLUGIN_ORIGINS};
use hookward_platform::files;
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use super::reader::Reader;

const PROGRAM_BYTES: u64 = 128 << 20;
const FOLDER_BYTES: u64 = 32 << 20;
const FOLDER_ENTRIES: usize = 2000;
/// For everything that one scan hashes.
const TOTAL_BYTES: u64 = 512 << 20;
/// Tools make these by themselves, so they differ from one machine to the next.
const GENERATED: [&str; 4] = [".git", "node_modules", "__pycache__", ".DS_Store"];

#[derive(Default)]
pub(super) struct Digests {
    known: RefCell<HashMap<String, String>>,
    bytes_read: Cell<u64>,
}

impl Reader<'_> {
    /// As `sha256sum` gives it. Empty if there is none.
    pub fn program_digest(&self, path: &str) -> String {
        if !self.hashing.programs || !Path::new(path).is_file() {
            return String::new();
        }
        self.digest(path, || Ok(Sha256::digest(self.read_to_hash(Path::new(path), PROGRAM_BYTES)?).to_vec()))
    }

    /// Of the files' names and contents, whatever their line ends. Empty if there is none.
    pub fn folder_digest(&self, folder: &str) -> String {
        if self.hashing.folders { self.digest(folder, || self.hash_folder(folder)) } else { String::new() }
    }

    fn digest(&self, path: &str, hash: impl FnOnce() -> Result<Vec<u8>>) -> String {
        let compute = || match hash() {
            Ok(digest) => format!("sha256:{}", hex::encode(digest)),
            Err(why) => {
                self.complain(format!("{path} has no digest: {why:#}"));
                String::new()
            }
        };
        self.digests.known.borrow_mut().entry(path.to_owned()).or_insert_with(compute).clone()
    }

    fn read_to_hash(&self, path: &Path, limit: u64) -> Result<Vec<u8>> {
        let size = path.metadata()?.len();
        ensure!(size <= limit, "it is past the limit on size");
        let total = self.digests.bytes_read.get() + size;
        ensure!(total <= TOTAL_BYTES, "there is more to hash than the limit of {} MiB", TOTAL_BYTES >> 20);
        self.digests.bytes_read.set(total);
        Ok(files::read_bounded(path, limit)?)
    }

    fn hash_folder(&self, folder: &str) -> Result<Vec<u8>> {
        let mut hash = Sha256::new();
        let mut room = FOLDER_BYTES;
        for entry in contents(folder)? {
            let path = entry.path();
            let name = path.strip_prefix(folder)?.to_string_lossy().replace('\\', "/");
            // A link could name a file of credentials, so only one that stands in for a file of its own name is read.
            let real = path.canonicalize().unwrap_or_default();
            let content =
                if entry.path_is_symlink() && !(real.is_file() && real.file_name() == path.file_name()) {
                    path.read_link()?.into_os_string().into_encoded_bytes()
                } else {
                    let bytes = self.read_to_hash(path, room).with_context(|| name.clone())?;
                    room = room.saturating_sub(bytes.len() as u64);
                    as_saved_on_unix(bytes)
                };
            hash.update(Sha256::digest(name));
            hash.update(Sha256::digest(content));
        }
        Ok(hash.finalize().to_vec())
    }
}

/// All but the folders, in the order of their paths. No link to a folder is followed.
pub(super) fn contents(folder: &str) -> Result<Vec<DirEntry>> {
    let counts = |entry: &DirEntry| {
        let mut skipped = GENERATED.iter().chain(PLUGIN_MARKERS).chain(PLUGIN_ORIGINS);
        entry.depth() == 0 || !skipped.any(|name| entry.file_name() == *name)
    };
    let entries = WalkDir::new(folder).into_iter().filter_entry(counts).take(FOLDER_ENTRIES + 1);
    let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
    ensure!(
        entries.len() <= FOLDER_ENTRIES,
        "it has more than the limit of {FOLDER_ENTRIES} files and folders"
    );
    entries.retain(|entry| entry.depth() > 0 && !entry.file_type().is_dir());
    entries.sort_by(|one, other| one.path().cmp(other.path()));
    Ok(entries)
}

/// Git on Windows changes the line ends of text, and some editors add a byte order mark.
fn as_saved_on_unix(bytes: Vec<u8>) -> Vec<u8> {
    match String::from_utf8(bytes) {
        Ok(text) => text.trim_start_matches('\u{feff}').replace("\r\n", "\n").into_bytes(),
        Err(not_text) => not_text.into_bytes(),
    }
}
