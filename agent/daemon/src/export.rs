//! Records as versioned JSON lines, for a team that keeps its record somewhere other than a console.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};
use hookward_events::Record;
use hookward_platform::{files, host};
use hookward_store::{Filter, PAGE, Recorder, Stored};
use schemars::JsonSchema;
use serde::Serialize;

use crate::state::State;

const SCHEMA_VERSION: u32 = 1;
const POSITION: &str = "exported through";
const FILE_BYTES: u64 = 32 * 1024 * 1024;
const OLD_FILES: u32 = 4;

/// One line of `hookward export`: an event, a finding or an answer, as `kind` says.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "Hookward record")]
struct Line<'a> {
    /// Fields may be added within a version, and none is removed or changed.
    #[schemars(extend("const" = SCHEMA_VERSION))]
    schema_version: u32,
    hostname: &'a str,
    /// Names the device's store, and changes if that is replaced.
    epoch: &'a str,
    /// The record's place in that store.
    sequence: i64,
    #[serde(flatten)]
    record: &'a Record,
}

pub struct Exporter {
    hostname: String,
    epoch: String,
}

impl Exporter {
    pub fn new(epoch: String) -> Self {
        Self { hostname: host::name(), epoch }
    }

    pub fn write(&self, Stored { sequence, record }: &Stored, out: &mut impl Write) -> Result<()> {
        let hostname = &self.hostname;
        let epoch = &self.epoch;
        let line = Line { schema_version: SCHEMA_VERSION, hostname, epoch, sequence: *sequence, record };
        Ok(writeln!(out, "{}", serde_json::to_string(&line)?)?)
    }
}

/// Appends what is new to the rotating file.
pub(crate) fn to_file(state: &State, recorder: &Recorder) -> Result<()> {
    let _turn = state.take_turn("export")?;
    let path = state.path("export").join("records.jsonl");
    loop {
        let (page, epoch) = recorder.read(|store| {
            let filter = Filter { after: store.note(POSITION)?.unwrap_or(0), ..Filter::default() };
            Ok((store.records(&filter, PAGE)?, store.epoch()?))
        })?;
        let Some(last) = page.last() else { return Ok(()) };
        let exporter = Exporter::new(epoch);
        let mut lines = Vec::new();
        for stored in &page {
            exporter.write(stored, &mut lines)?;
        }
        append(&path, &lines, FILE_BYTES).with_context(|| format!("cannot write {}", path.display()))?;
        recorder.set_note(POSITION, &last.sequence)?;
    }
}

fn append(path: &Path, lines: &[u8], rotate_at: u64) -> std::io::Result<()> {
    files::create_dirs(path.parent().unwrap_or(path), 0o700)?;
    if path.metadata().is_ok_and(|file| file.len() >= rotate_at) {
        let old = |number: u32| path.with_extension(format!("jsonl.{number}"));
        for number in (1..OLD_FILES).rev().filter(|number| old(*number).exists()) {
            files::rename(old(number), old(number + 1))?;
        }
        files::rename(path, old(1))?;
    }
    if !path.exists() {
        // For the folder's group too, so that an administrator can let a shipper in.
        files::write_atomic(path, "", 0o640)?;
    }
    let mut file = File::options().read(true).append(true).open(path)?;
    let mut last = *b"\n";
    if file.seek(SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last)?;
    }
    // A line that a full disk cut short must not take the next one with it.
    file.write_all(&[if last == *b"\n" { &[][..] } else { b"\n" }, lines].concat())?;
    file.sync_data()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_committed_schema_is_that_of_a_line() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/schemas/record.json");
        let generator = schemars::generate::SchemaSettings::draft2020_12().for_serialize().into_generator();
        let schema = format!("{:#}\n", generator.into_root_schema_for::<Line>().as_value());
        if std::env::var_os("HOOKWARD_BLESS").is_some() {
            fs::write(path, &schema).unwrap();
        }
        assert!(
            fs::read_to_string(path).unwrap() == schema,
            "run this test with HOOKWARD_BLESS=1, and read the change"
        );
    }

    #[test]
    fn a_full_file_is_rotated_and_only_four_old_ones_stay() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("records.jsonl");
        for number in 1..=7 {
            append(&path, format!("{number}\n").as_bytes(), 2).unwrap();
        }
        let read = |suffix| {
            fs::read_to_string(folder.path().join(format!("records.jsonl{suffix}"))).unwrap_or_default()
        };
        assert_eq!(["", ".1", ".4", ".5"].map(read), ["7\n", "6\n", "3\n", ""]);
        fs::write(&path, "cut").unwrap();
        append(&path, b"whole\n", 100).unwrap();
        assert_eq!(read(""), "cut\nwhole\n");
    }
}
