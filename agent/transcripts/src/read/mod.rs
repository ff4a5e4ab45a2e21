//! Reads one transcript: whole, or from where the last reading stopped.

pub(crate) mod database;
pub(crate) mod document;
pub(crate) mod lines;
mod parts;
mod table;

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::anyhow;
use hookward_adapters::transcript::{Format, Layout, Object, Reader, Sighting, State, Unread};
use hookward_events::Os;
use hookward_platform::files;
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};

use crate::find::{Found, Kind};
use crate::identify;

const CURSOR_VERSION: u32 = 1;
const MIB: u64 = 1024 * 1024;
/// A longer line or row is skipped and counted.
const RECORD_BYTES: u64 = 8 * MIB;
/// One batch is made of no more input than this, which bounds its time.
const BATCH_BYTES: u64 = 64 * MIB;
/// Nor of more than this in records that gave sightings, which bounds its size.
const BATCH_SIGHTED_BYTES: u64 = 4 * MIB;

/// Where a reading stopped. It holds no command or prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    version: u32,
    /// A byte offset, a row, or a count of sightings, as the layout has it.
    position: u64,
    /// A fingerprint of what lies just before `position`, which tells a file that grew from one that was replaced.
    mark: u64,
    /// Rows that were still changing.
    open_rows: Vec<i64>,
    /// The format has been recognised, or reported as unknown.
    format_checked: bool,
    state: State,
    /// How much of the file so far was zero bytes.
    empty_bytes: u64,
    /// Whether it has had something that looks like a call and could not be read as one.
    has_unknown_calls: bool,
    has_skipped_records: bool,
}

impl Cursor {
    pub fn has_skipped_records(&self) -> bool {
        self.has_skipped_records
    }

    /// Whether the file has calls, and none in a known shape. Beside known ones, the others may only repeat them.
    pub fn has_only_unknown_calls(&self) -> bool {
        self.has_unknown_calls && !self.state.has_read_a_call()
    }
}

/// Why a reading ended before the transcript did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// It does not name the file.
    pub cause: String,
    /// It may pass while the file stays as it is, as a lock or a missing permission does.
    pub may_pass: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub sightings: Vec<Sighting>,
    /// To be saved once the sightings are stored.
    pub cursor: Cursor,
    /// The batch ended before the transcript did.
    pub more: bool,
    /// Records that were broken or too long.
    pub skipped: u64,
    pub unread: Unread,
    pub fault: Option<Fault>,
    /// What a person should know about this file. Each names it.
    pub diagnostics: Vec<String>,
}

/// How a transcript is to be read.
pub(crate) struct Manner {
    pub(crate) reasoning: bool,
    pub(crate) purpose: Purpose,
    pub(crate) progress: ProgressBar,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The rest is read later, so a record that is cut short is merely early.
    Follow,
    Import,
    /// See [`Reader::scanning`].
    Scan,
}

impl Manner {
    fn is_following(&self) -> bool {
        self.purpose == Purpose::Follow
    }
}

/// About `limit` sightings from after `cursor`. A file that has been replaced is read from its start, and gives
/// the same ids for what it held before.
pub fn read(found: &Found, cursor: Option<Cursor>, limit: usize) -> Batch {
    let manner = Manner { reasoning: false, purpose: Purpose::Follow, progress: ProgressBar::hidden() };
    collect(found, cursor.unwrap_or_default(), &manner, limit)
}

/// All of a file that a person named: a transcript, a database, or what an agent printed or exported.
pub fn read_export(path: &Path, agent: Option<&str>, reasoning: bool) -> anyhow::Result<Batch> {
    let agent = agent.map(identify::check_agent).transpose().map_err(anyhow::Error::msg)?;
    let found = identify::named(path, agent.as_deref())?;
    let manner = Manner { reasoning, purpose: Purpose::Import, progress: ProgressBar::hidden() };
    let batch = collect(&found, Cursor::default(), &manner, usize::MAX);
    match batch.diagnostics.first() {
        Some(cause) if batch.sightings.is_empty() => Err(anyhow!("{cause}")),
        _ => Ok(batch),
    }
}

fn collect(found: &Found, cursor: Cursor, manner: &Manner, limit: usize) -> Batch {
    let mut sightings = Vec::new();
    let mut ids = HashSet::new();
    let batch = stream(found, cursor, manner, &mut |sighting| {
        if ids.insert(sighting.event.id.clone()) {
            sightings.push(sighting);
        }
        sightings.len() < limit
    });
    Batch { sightings, ..batch }
}

/// Hands each sighting to `take`, until that gives false. The batch that is returned has none.
pub(crate) fn stream(
    found: &Found,
    cursor: Cursor,
    manner: &Manner,
    take: &mut dyn FnMut(Sighting) -> bool,
) -> Batch {
    let path = &found.path;
    let Some(kind) = found.kind() else {
        return Batch {
            cursor,
            diagnostics: vec![format!("{}: unknown format", path.display())],
            ..Batch::default()
        };
    };
    let mut reader = Reader::new(kind.vendor, kind.format, Os::HOST, manner.reasoning, cursor.state.clone());
    if manner.purpose == Purpose::Scan {
        reader = reader.scanning();
    }
    let batch = Batch { cursor, ..Batch::default() };
    let mut reading =
        Reading { found, kind, manner, take, reader, batch, records: 0, bytes: 0, sighted_bytes: 0 };
    if reading.batch.cursor.version != CURSOR_VERSION || reading.batch.cursor.position == 0 {
        reading.restart();
    }
    let ended = catch_unwind(AssertUnwindSafe(|| reading.read()))
        .unwrap_or_else(|_| Err(anyhow!("the reader failed on it")));
    if let Err(cause) = ended {
        reading.batch.more = false;
        reading.diagnose(format_args!("{cause:#}"));
        let may_pass = cause.chain().any(|part| part.is::<std::io::Error>() || part.is::<rusqlite::Error>());
        reading.batch.fault = Some(Fault { cause: cause.to_string(), may_pass });
    } else if !reading.batch.cursor.format_checked && reading.records > 0 {
        reading.batch.cursor.format_checked = true;
        let agent = kind.vendor.name;
        reading.diagnose(format_args!("unknown format: no record is one that {agent} is known to write"));
    }
    reading.batch.unread = reading.reader.unread;
    reading.batch.cursor.has_unknown_calls |= reading.reader.unread.calls > 0;
    reading.batch.cursor.has_skipped_records |= reading.batch.skipped > 0;
    reading.batch.cursor.state = reading.reader.state;
    reading.batch
}

/// One pass over one file.
struct Reading<'a> {
    found: &'a Found,
    kind: Kind,
    manner: &'a Manner,
    take: &'a mut dyn FnMut(Sighting) -> bool,
    reader: Reader,
    batch: Batch,
    records: u64,
    bytes: u64,
    sighted_bytes: u64,
}

impl Reading<'_> {
    fn read(&mut self) -> anyhow::Result<()> {
        let ended = match self.kind.format.layout {
            Layout::Lines => lines::read(self),
            Layout::LinesNamedLast(key) => lines::name_session(self, key).and_then(|()| lines::read(self)),
            Layout::Document => document::read(self),
            Layout::Parts { list, .. } => parts::read(self, list),
            Layout::Table { query, context } => table::read(self, query, context),
        };
        if self.manner.purpose == Purpose::Scan {
            (self.kind.format.end)(&mut self.reader);
            self.hand_over();
        }
        ended
    }

    /// Ends the batch once it has had its share of input.
    fn count_input(&mut self, bytes: u64) {
        self.bytes += bytes;
        let is_full = self.bytes >= BATCH_BYTES || self.sighted_bytes >= BATCH_SIGHTED_BYTES;
        self.batch.more |= is_full && self.manner.is_following();
    }

    fn restart(&mut self) {
        let Format { companion, begin, .. } = self.kind.format;
        self.batch.cursor = Cursor { version: CURSOR_VERSION, ..Cursor::default() };
        self.reader.state = State::default();
        let companion = companion(&self.found.path).and_then(|path| files::read_text(path).ok());
        begin(&self.found.path, &companion.unwrap_or_default(), &mut self.reader);
    }

    /// Reads one line or row, and says whether it was a whole object.
    fn parse(&mut self, bytes: &[u8]) -> bool {
        let text = encoding_rs::UTF_8.decode_with_bom_removal(bytes).0;
        let Some(record) = Object::parse(&text) else { return false };
        self.record(&record);
        if !self.reader.sightings.is_empty() {
            self.sighted_bytes += bytes.len() as u64;
        }
        self.hand_over();
        true
    }

    fn record(&mut self, record: &Object) {
        self.records += 1;
        self.reader.read(record);
        let checked = &mut self.batch.cursor.format_checked;
        *checked = *checked || !self.reader.sightings.is_empty() || (self.kind.format.recognises)(record);
    }

    fn hand_over(&mut self) {
        for sighting in self.reader.sightings.drain(..) {
            self.batch.more |= !(self.take)(sighting);
        }
    }

    fn skip(&mut self) {
        self.records += 1;
        self.batch.skipped += 1;
    }

    fn skip_long(&mut self) {
        self.batch.skipped += 1;
        if self.batch.diagnostics.is_empty() {
            self.diagnose(format_args!("skipped a record of more than {} MiB", RECORD_BYTES / MIB));
        }
    }

    fn diagnose(&mut self, what: std::fmt::Arguments) {
        self.batch.diagnostics.push(format!("{}: {what}", self.found.path.display()));
    }
}
