//! Spool files: calls that wait for the store, one line of JSON each.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use hookward_events::Record;
use hookward_pipeline::CallRecord;
use hookward_pipeline::spooled::SpoolLine;
use hookward_platform::{files, users};
use hookward_protocol::layout::Layout;
use hookward_protocol::spool::{self, MOST_BYTES, Place};

/// Adds the call to the spool of the user that this process runs as.
pub fn write(layout: &Layout, call: &CallRecord) -> io::Result<()> {
    spool::append(layout, &call.spool_line()?, call.findings().next().is_some())
}

/// Reads the next line, and gives its length too. Anyone can write a spool, so the memory for a line is bounded.
pub(crate) fn read_line(input: &mut impl BufRead) -> io::Result<(SpoolLine, u64)> {
    const LINE_BYTES: u64 = 16 * 1024 * 1024;
    let mut text = Vec::new();
    let length = input.take(LINE_BYTES).read_until(b'\n', &mut text)? as u64;
    if length == LINE_BYTES && !text.ends_with(b"\n") {
        return Ok((SpoolLine::Unreadable, length + input.skip_until(b'\n')? as u64));
    }
    Ok((SpoolLine::parse(&text), length))
}

/// A spool file that this process can open, with its owner.
pub(crate) fn open(path: &Path) -> Option<(File, users::Id)> {
    let file = files::open_unlinked(path).ok()?;
    users::owner(&file).ok().map(|owner| (file, owner))
}

/// What waits in this user's own spool, for a developer who asks while no daemon runs.
pub fn own_records(layout: &Layout) -> Vec<Record> {
    let own = users::current().id;
    let files = Place::all(layout).flat_map(Place::files).filter_map(|path| open(&path));
    let lines = files
        .filter(|(_, owner)| *owner == own)
        .flat_map(|(file, _)| BufReader::new(file.take(MOST_BYTES)).split(b'\n').map_while(Result::ok));
    let mut records = Vec::new();
    for line in lines {
        let SpoolLine::Call(call) = SpoolLine::parse(&line) else { continue };
        for sighting in call.sightings {
            records.push(Record::Event(sighting.event.into()));
            records.extend(sighting.findings.into_iter().map(|finding| Record::Finding(finding.into())));
        }
    }
    records
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_would_swell_in_memory_is_unreadable_and_the_next_is_read() {
        let call = |sightings: &str| format!(r#"{{"version":1,"call_id":"c","sightings":[{sightings}]}}"#);
        let swelling = call(&vec!["{}"; 30_000].join(","));
        let endless = "x".repeat(20 << 20);
        let ordinary = call(&format!(r#"{{"event":{{"command":"{}"}}}}"#, r#"{,\""#.repeat(30_000)));
        let text = [swelling, endless, ordinary].join("\n");
        let mut input = text.as_bytes();
        let lines = [(); 3].map(|()| read_line(&mut input).unwrap());
        assert!(matches!(
            lines,
            [(SpoolLine::Unreadable, _), (SpoolLine::Unreadable, _), (SpoolLine::Call(_), _)]
        ));
        assert_eq!(lines.iter().map(|(_, length)| length).sum::<u64>(), text.len() as u64);
    }
}
