//! Files of one JSON document, which the agent writes anew on each change.

use std::io::Read;
use std::path::Path;

use anyhow::{bail, ensure};
use hookward_adapters::transcript::{Object, Sighting, fingerprint};
use hookward_platform::files;

use super::{MIB, Reading, lines};

pub(super) const DOCUMENT_BYTES: u64 = 64 * MIB;

pub(crate) fn text(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    lines::text_of(files::open_regular(path)?, path)?.take(DOCUMENT_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= DOCUMENT_BYTES,
        "a JSON document of more than {} MiB is not read",
        DOCUMENT_BYTES / MIB
    );
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Chains the ids, so that a change to any earlier sighting shows.
fn extend(mark: u64, sighting: &Sighting) -> u64 {
    fingerprint(&[&mark.to_le_bytes(), sighting.event.id.as_bytes()])
}

pub(super) fn read(reading: &mut Reading) -> anyhow::Result<()> {
    let text = text(&reading.found.path)?;
    if text.trim().is_empty() {
        return Ok(());
    }
    let Some(records) = Object::parse_all(&text) else {
        // The agent is writing it anew, and the change will bring the follower back.
        let now = reading.kind.found(&reading.found.path);
        if reading.manner.is_following() && now.is_ok_and(|now| now != *reading.found) {
            return Ok(());
        }
        reading.skip();
        bail!("not a whole JSON document; it may be cut short, or still being written");
    };
    read_anew(reading, |reading| {
        records.iter().for_each(|record| reading.record(record));
        Ok(())
    })
}

/// Starts again, has `read_all` read every record, and hands over what the last reading has not.
pub(super) fn read_anew(
    reading: &mut Reading,
    read_all: impl FnOnce(&mut Reading) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let given = reading.batch.cursor.position;
    let mark = reading.batch.cursor.mark;
    reading.restart();
    let ended = read_all(reading);

    let sightings = std::mem::take(&mut reading.reader.sightings);
    let known = usize::try_from(given).unwrap_or(usize::MAX);
    let has_only_grown = sightings.iter().take(known).fold(0, extend) == mark;
    let cursor = &mut reading.batch.cursor;
    if has_only_grown {
        cursor.position = given;
        cursor.mark = mark;
    }
    for sighting in sightings.into_iter().skip(if has_only_grown { known } else { 0 }) {
        cursor.position += 1;
        cursor.mark = extend(cursor.mark, &sighting);
        if !(reading.take)(sighting) {
            reading.batch.more = true;
            return Ok(());
        }
    }
    ended
}
