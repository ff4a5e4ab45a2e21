//! Calls that wait for the store, as lines of JSON. [`crate::intake`] takes them in.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;

use anyhow::Result;
use hookward_events::{Event, Finding, Record, Verdict, time};
use hookward_platform::{files, random, users};
use hookward_protocol::spool::{self, MOST_BYTES, Place, RECORDS};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::{Call, Sighting};
use crate::state::State;

/// One line of a spool.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, bound(deserialize = "E: Deserialize<'de> + Default"))]
pub struct Entry<E> {
    pub version: u32,
    pub call_id: String,
    /// Believed only in the daemon's own spool.
    pub user: String,
    /// The hook entry, as `hook:AGENT:SCOPE`, or `api` or `mcp`.
    pub channel: String,
    pub returned: Verdict,
    pub dropped: u32,
    pub sightings: Vec<Spooled<E>>,
    /// The relay's own line, for a call that nobody could judge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unjudged: Option<Unjudged>,
    /// See [`Call::folder_variables`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub folder_variables: Vec<(String, String)>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Spooled<E> {
    pub event: E,
    pub digest: String,
    pub action_digests: Vec<String>,
    pub exact: bool,
    pub findings: Vec<Finding>,
}

#[derive(Serialize, Deserialize)]
pub struct Unjudged {
    pub agent: String,
    pub event: String,
    pub time: i64,
    /// Whether the call's own text is why.
    #[serde(default)]
    pub own_text: bool,
}

pub fn write(state: &State, call: &Call) -> Result<()> {
    Ok(spool::append(&state.0, &line(call)?, call.findings().next().is_some())?)
}

pub fn line(call: &Call) -> Result<Vec<u8>> {
    let redactor = &call.redactor;
    let spooled =
        |Sighting { event, digest, action_digests, witness, judgement }: &Sighting| Spooled::<Value> {
            event: redactor.event(Event { verdict: judgement.verdict, ..event.clone() }).compact(),
            digest: digest.clone(),
            action_digests: action_digests.clone(),
            exact: witness.exact,
            findings: judgement
                .findings
                .iter()
                .map(|finding| redactor.finding(finding.clone()).into_inner())
                .collect(),
        };
    let entry = Entry {
        version: spool::VERSION,
        call_id: call.id.clone(),
        user: call.person.name.clone(),
        channel: call.channel.name.clone(),
        returned: call.response(),
        dropped: u32::try_from(call.dropped).unwrap_or(u32::MAX),
        sightings: call.sightings.iter().map(spooled).collect(),
        unjudged: None,
        folder_variables: call.folder_variables.clone(),
    };
    Ok(serde_json::to_vec(&entry)?)
}

/// As the relay does for a call that nobody could judge.
pub fn write_unjudged(state: &State, call_id: &str, channel: &str, returned: Verdict) -> Result<()> {
    let unjudged =
        Some(Unjudged { agent: String::new(), event: String::new(), time: time::now(), own_text: false });
    let call_id = call_id.to_owned();
    let channel = channel.to_owned();
    let entry =
        Entry::<Value> { version: spool::VERSION, call_id, channel, returned, unjudged, ..Entry::default() };
    Ok(spool::append(&state.0, &serde_json::to_vec(&entry)?, true)?)
}

/// One line of a spool, as it is read.
pub enum Line {
    Blank,
    Call(Box<Entry<Event>>),
    /// A later release wrote it.
    Newer,
    Unreadable,
}

/// Reads the next line, and gives its length too. Anyone can write a spool, so the memory for a line is bounded.
pub fn read_line(input: &mut impl BufRead) -> io::Result<(Line, u64)> {
    const LINE_BYTES: u64 = 16 * 1024 * 1024;
    let mut text = Vec::new();
    let length = input.take(LINE_BYTES).read_until(b'\n', &mut text)? as u64;
    if length == LINE_BYTES && !text.ends_with(b"\n") {
        return Ok((Line::Unreadable, length + input.skip_until(b'\n')? as u64));
    }
    Ok((parse(text.trim_ascii()), length))
}

fn parse(text: &[u8]) -> Line {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    if text.is_empty() {
        return Line::Blank;
    }
    if !text.starts_with(b"{") || has_too_many_parts(text) {
        return Line::Unreadable;
    }
    match serde_json::from_slice::<Entry<Event>>(text) {
        Ok(entry) if entry.version <= spool::VERSION && !entry.call_id.is_empty() => Line::Call(entry.into()),
        _ => match serde_json::from_slice(text) {
            Ok(Versioned { version }) if version > spool::VERSION => Line::Newer,
            _ => Line::Unreadable,
        },
    }
}

/// The three bytes of `{},` become an event of a kilobyte. No real call comes near these limits.
pub fn has_too_many_parts(json: &[u8]) -> bool {
    const MOST_CONTAINERS: usize = 20_000;
    const MOST_VALUES: usize = 200_000;
    if json.len() < MOST_CONTAINERS {
        return false;
    }
    let mut containers = 0;
    let mut values = 0;
    let mut in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b'{' | b'[' if !in_string => containers += 1,
            b',' if !in_string => values += 1,
            _ => {}
        }
    }
    containers > MOST_CONTAINERS || values > MOST_VALUES
}

/// A spool file that this process can open, with its owner.
pub fn open(path: &Path) -> Option<(File, users::Id)> {
    let file = files::open_unlinked(path).ok()?;
    users::owner(&file).ok().map(|owner| (file, owner))
}

/// What waits in this user's own spool, for a developer who asks while no daemon runs.
pub fn own_records(state: &State) -> Vec<Record> {
    let own = users::current().id;
    let files = Place::all(&state.0).flat_map(Place::files).filter_map(|path| open(&path));
    let sightings = files
        .filter(|(_, owner)| *owner == own)
        .flat_map(|(file, _)| BufReader::new(file.take(MOST_BYTES)).split(b'\n').map_while(Result::ok))
        .filter_map(|line| serde_json::from_slice::<Entry<Event>>(&line).ok())
        .flat_map(|entry| entry.sightings);
    sightings
        .flat_map(|Spooled { event, findings, .. }| {
            std::iter::once(Record::Event(event.into()))
                .chain(findings.into_iter().map(|found| Record::Finding(found.into())))
        })
        .collect()
}

/// A spool of the daemon's own, for the one call that it has answered and not yet stored. The lock keeps intake
/// away for as long as the daemon lives.
pub struct Slot {
    file: File,
    filled: usize,
}

impl Slot {
    pub fn open(state: &State) -> io::Result<Self> {
        let file = files::open_private(state.0.spools().join(format!("{}.{RECORDS}", random::hex(12))))?;
        file.try_lock()?;
        Ok(Self { file, filled: 0 })
    }

    pub fn fill(mut self, line: &[u8]) -> io::Result<Self> {
        self.filled = line.len();
        match self.put(line) {
            Ok(()) => Ok(self),
            // Half a line would count as a loss.
            Err(error) => self.file.set_len(0).and(Err(error)),
        }
    }

    /// With empty lines, since a file that keeps its size needs no new room on the disk.
    pub fn clear(mut self) -> io::Result<Self> {
        self.put(&vec![b'\n'; self.filled]).map(|()| self)
    }

    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.rewind().and_then(|()| self.file.write_all(bytes))
    }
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
        assert!(matches!(lines, [(Line::Unreadable, _), (Line::Unreadable, _), (Line::Call(_), _)]));
        assert_eq!(lines.iter().map(|(_, length)| length).sum::<u64>(), text.len() as u64);
    }
}
