//! `rules eval`: a line out for each line in, so that the two can be laid side by side.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use encoding_rs_io::DecodeReaderBytesBuilder;
use hookward_events::Event;
use hookward_events::text::printable;
use hookward_policies::{RULE_FAILED, Sessions, UNJUDGED, nearest, written};
use serde_json::{Value, json};

use super::PolicyArgs;
use super::place::PlaceArgs;

const MAX_LINE_BYTES: u64 = 64 * 1024 * 1024;

#[derive(Debug, Args)]
pub struct EvalArgs {
    /// A file of events, one JSON object a line [default: standard input]
    file: Option<PathBuf>,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    place: PlaceArgs,
    /// Accepted for scripts' sake: the output is always JSON
    #[arg(long = "json")]
    _json: bool,
}

impl EvalArgs {
    pub(super) fn run(self, out: &mut impl Write) -> Result<bool> {
        // The verdict does not depend on the mode, so nor should what a sequence sees as denied.
        let policy = self.policy.load()?.as_if_enforcing();
        let mut place = self.place.resolve();
        let input: Box<dyn Read> = match self.file.filter(|path| path.as_os_str() != "-") {
            Some(path) => {
                Box::new(File::open(&path).with_context(|| format!("cannot read {}", path.display()))?)
            }
            None => {
                if io::stdin().is_terminal() {
                    eprintln!(
                        r#"Reading events, one a line, such as {{"event_type":"command.exec","command":"ls"}}"#
                    );
                }
                Box::new(io::stdin())
            }
        };
        let mut input = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(input));
        let mut reader = EventReader::new();
        let mut sessions = Sessions::default();
        let mut line = Vec::new();
        let mut all_read = true;
        for number in 1u64.. {
            line.clear();
            let length = input
                .by_ref()
                .take(MAX_LINE_BYTES)
                .read_until(b'\n', &mut line)
                .context("cannot read the events")?;
            let event = match length as u64 {
                0 => break,
                MAX_LINE_BYTES if !line.ends_with(b"\n") => {
                    input.skip_until(b'\n')?;
                    Err("the line is longer than 64 MB".to_owned())
                }
                _ if line.trim_ascii().is_empty() => continue,
                _ => reader.read(line.trim_ascii_end(), &format!("line {number}")),
            };
            match event {
                Ok(event) => {
                    let judgement = sessions.judge(&policy, &event, &place.context(&event));
                    for own in judgement
                        .findings
                        .iter()
                        .filter(|own| [RULE_FAILED, UNJUDGED].contains(&own.rule_id.as_str()))
                    {
                        eprintln!("warning: line {number}: {}", printable(&own.message));
                    }
                    writeln!(out, "{}", judgement.summary())?;
                }
                Err(why) => {
                    all_read = false;
                    eprintln!("error: line {number}: {}", printable(&why));
                    writeln!(out, "{}", json!({"error": why, "line": number}))?;
                }
            }
        }
        Ok(all_read)
    }
}

/// Reads events, and warns once of each key that looks like a slip. Other unknown keys are a later release's.
pub(super) struct EventReader {
    known: Vec<String>,
    seen: BTreeSet<String>,
}

impl EventReader {
    pub fn new() -> Self {
        let known = written::known_keys();
        Self { seen: known.iter().cloned().collect(), known }
    }

    pub fn read(&mut self, line: &[u8], place: &str) -> Result<Event, String> {
        let json: Value = serde_json::from_slice(line).or_else(|error| {
            // The hook's own reader mends bad bytes and lone surrogates, which real events have.
            let is_whole =
                serde_json::from_str::<serde::de::IgnoredAny>(&String::from_utf8_lossy(line)).is_ok();
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
            let complaint = || {
                format!(
                    "not JSON: {cause} (column {}). Each event is one object on one line.",
                    error.column()
                )
            };
            is_whole.then(|| hookward_adapters::json::read(line).value).ok_or_else(complaint)
        })?;
        for key in json.as_object().into_iter().flat_map(|fields| fields.keys()) {
            if !self.seen.contains(key) {
                self.seen.insert(key.clone());
                let absent = self
                    .known
                    .iter()
                    .map(String::as_str)
                    .filter(|known| json.get(known).is_none() && known.len() > 2);
                if let Some(near) = nearest(key, absent) {
                    eprintln!(
                        "warning: {place}: the unknown key `{}` is ignored. Did you mean `{near}`?",
                        printable(key)
                    );
                }
            }
        }
        written::event(json)
    }
}
