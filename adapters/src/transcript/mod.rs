//! How agents record their sessions, and how those records become events. No I/O.
//!
//! A vendor's `transcripts.rs` says where its files are and names a [`Format`] for each. A format is a function
//! from one record to calls on a [`Reader`], which makes the events, gives them ids and joins results to calls.

pub(crate) mod blocks;
pub(crate) mod chat;
mod raw;
mod reader;
pub(crate) mod script;
mod sighting;
mod split;
mod state;
mod unread;

use std::io;
use std::path::{Path, PathBuf};

pub use raw::Object;
pub use reader::Reader;
pub use sighting::{Origin, Ran, Sighting};
pub use state::{State, fingerprint};
pub use unread::Unread;

/// What a vendor's `transcripts.rs` is written with.
pub(crate) mod prelude {
    pub(crate) use std::path::Path;

    pub(crate) use hookward_events::EventType::{MessageAssistant, MessageReasoning, PromptUser};

    pub(crate) use super::raw::{Object, Raw};
    pub(crate) use super::reader::{Reader, RecordedCall};
    pub(crate) use super::sighting::{Ending, number_after};
    pub(crate) use super::state::{Inherited, State};
    pub(crate) use super::{Format, Layout, Source, Transcripts};
    pub(crate) use super::{folder_name, is_json, is_json_lines, name_after_file};
}

/// Where one agent keeps its sessions, and what it can export them as.
pub struct Transcripts {
    pub sources: &'static [Source],
    /// Formats that the agent prints on request and does not keep.
    pub exports: &'static [&'static Format],
    /// It uses another agent's formats, so a file's content alone points to that agent first.
    pub is_derived: bool,
    /// Names of files in its folder that only repeat a transcript, in a shape that could pass for another agent's.
    pub repeats: &'static [&'static str],
}

impl Transcripts {
    pub(crate) const NONE: Self = Self { sources: &[], exports: &[], is_derived: false, repeats: &[] };
}

/// One kind of file, and where to look for it.
pub struct Source {
    /// A path template, or `$NAME` for the folder in a variable. A part that is `*` stands for every folder there.
    pub folder: &'static str,
    /// How far below the folder the files lie; 1 is directly in it.
    pub depth: usize,
    pub is_named: fn(&str) -> bool,
    pub format: &'static Format,
    /// The file repeats what sessions hold, and matters only for those that are gone.
    pub is_history: bool,
    /// Each folder that `*` stands for holds much else, too much to watch.
    pub is_among_other_data: bool,
}

impl Source {
    pub(crate) const fn new(
        folder: &'static str,
        depth: usize,
        is_named: fn(&str) -> bool,
        format: &'static Format,
    ) -> Self {
        Self { folder, depth, is_named, format, is_history: false, is_among_other_data: false }
    }

    pub(crate) const fn among_other_data(self) -> Self {
        Self { is_among_other_data: true, ..self }
    }

    pub(crate) const fn history(self) -> Self {
        Self { is_history: true, ..self }
    }
}

/// One way of writing a session down.
pub struct Format {
    pub layout: Layout,
    /// Whether a record marks its file as being of this format.
    pub recognises: fn(&Object) -> bool,
    pub read: fn(&Object, &mut Reader),
    /// How the `type` of bulky lines starts, where `read` has no use for them.
    pub(crate) ignored: &'static [&'static str],
    /// A small file that says what the transcript does not, such as the working folder.
    pub companion: fn(&Path) -> Option<PathBuf>,
    /// Runs before the first record, with the transcript's path and the companion's text (empty if there is none).
    pub begin: fn(&Path, &str, &mut Reader),
    /// Runs after the last record of a scan.
    pub end: fn(&mut Reader),
    /// Only the file's path names its session, so a copy of it looks like another session.
    pub is_named_by_path: bool,
}

impl Format {
    pub(crate) const fn new(
        layout: Layout,
        recognises: fn(&Object) -> bool,
        read: fn(&Object, &mut Reader),
    ) -> Self {
        Self {
            layout,
            recognises,
            read,
            ignored: &[],
            companion: |_| None,
            begin: |_, _, _| {},
            end: |_| {},
            is_named_by_path: false,
        }
    }

    pub(crate) const fn ignoring(self, ignored: &'static [&'static str]) -> Self {
        Self { ignored, ..self }
    }

    /// Whether a whole line can be passed over unparsed.
    pub fn ignores(&self, line: &[u8]) -> bool {
        self.ignores_start(line) && line.trim_ascii_end().ends_with(b"}")
    }

    /// Whether a line's start shows that it is of no use.
    pub fn ignores_start(&self, line: &[u8]) -> bool {
        const KEY: &[u8] = br#""type":""#;
        const SEARCHED_BYTES: usize = 256;
        if self.ignored.is_empty() {
            return false;
        }
        let Some(fields) = line.strip_prefix(b"{") else { return false };
        let start = fields.get(..SEARCHED_BYTES).unwrap_or(fields);
        // After a bracket, a `type` may be that of something inside the record.
        let flat = memchr::memchr(b'{', start).and_then(|end| start.get(..end)).unwrap_or(start);
        let kind = memchr::memchr_iter(b'"', flat).find_map(|at| flat.get(at..)?.strip_prefix(KEY));
        kind.is_some_and(|kind| self.ignored.iter().any(|ignored| kind.starts_with(ignored.as_bytes())))
    }
}

/// How records are laid out in a file.
#[derive(Clone, Copy)]
pub enum Layout {
    /// One JSON object a line.
    Lines,
    /// Lines that name their session only at the end, under this key.
    LinesNamedLast(&'static str),
    /// One JSON object, or an array of them, that is written anew on each change.
    Document,
    /// Several documents, which the file that is found stands for.
    Parts {
        /// A folder beside that file, whose time changes when a part is added.
        folder: &'static str,
        /// The documents' paths, in order.
        list: fn(&Path, &dyn Disk) -> io::Result<Vec<PathBuf>>,
    },
    /// Rows of an SQLite database.
    Table {
        /// Selects the rows whose position is from `?1` to `?2`, in order. Its columns are the position, something
        /// that tells this row from another at the same position, a JSON object for `context`, and the record
        /// (JSON as text, or as a zstd blob).
        query: &'static str,
        /// Runs before each record.
        context: fn(&Object, &mut Reader),
    },
}

/// What a [`Layout::Parts`] may ask in order to find its documents.
pub trait Disk {
    /// A folder that is not there has none.
    fn names(&self, folder: &Path) -> io::Result<Vec<String>>;
    fn text(&self, file: &Path) -> io::Result<String>;
}

/// Whether a path that a transcript names is one of Windows: on a drive, or on a server.
pub fn is_windows_path(path: &str) -> bool {
    let path = path.strip_prefix('/').filter(|rest| rest.get(1..2) == Some(":")).unwrap_or(path);
    matches!(path.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b':', ..] | [b'\\', b'\\', ..] | [b'/', b'/', ..])
}

/// The name of the folder that is `levels` above a file.
pub(crate) fn folder_name(path: &Path, levels: usize) -> &str {
    path.ancestors().nth(levels).and_then(Path::file_name).and_then(|name| name.to_str()).unwrap_or_default()
}

pub(crate) fn is_json(name: &str) -> bool {
    name.ends_with(".json")
}

pub(crate) fn is_json_lines(name: &str) -> bool {
    name.ends_with(".jsonl")
}

/// A [`Format::begin`] for files whose name is all that tells their session.
pub(crate) fn name_after_file(path: &Path, _: &str, reader: &mut Reader) {
    reader.state.session.set(path.file_stem().unwrap_or_default().to_string_lossy());
}
