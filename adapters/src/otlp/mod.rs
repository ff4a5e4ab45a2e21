//! OTLP logs: from the body of an export to events.

mod dialects;
mod generic;
mod json;
mod mapping;
mod protobuf;
mod record;
mod reply;

use hookward_events::{Event, Os};

use self::record::Record;
pub use self::reply::{failure, success};

/// Exporters send 512 records at a time unless they are told otherwise.
const MOST_RECORDS: usize = 8192;
const MOST_EVENTS: usize = 2 * MOST_RECORDS;
/// The two bytes of `0,` in a call's arguments take over seventy in memory.
const MOST_ARGUMENT_BYTES: usize = 48 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Protobuf,
    Json,
}

#[derive(Debug, PartialEq)]
pub enum Refusal {
    Malformed(String),
    TooMany,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Malformed(why) => write!(f, "the body is not an OTLP export of logs: {why}"),
            Self::TooMany => write!(
                f,
                "the export is past the limit of {MOST_RECORDS} records or {MOST_EVENTS} events, or its calls' \
                 arguments take more than 48 MiB of memory. Send smaller batches"
            ),
        }
    }
}

/// What one export holds.
#[derive(Debug, Default)]
pub struct Logs {
    /// Each id is a plain hash of its record, so it is the same when an exporter tries again.
    pub events: Vec<Event>,
    pub records: usize,
    /// Records that were broken, or past a limit of their own. They cost the others nothing.
    pub unreadable: usize,
    /// Permission events that wait for their action, which agents report only once it has run.
    waiting: Vec<Event>,
    argument_bytes: usize,
}

pub fn decode(body: &[u8], encoding: Encoding, os: Os) -> Result<Logs, Refusal> {
    let mut logs = Logs::default();
    let mut take = |record: Option<Record>| logs.add(record, os);
    match encoding {
        Encoding::Protobuf => protobuf::read(body, &mut take)?,
        Encoding::Json => json::read(body, &mut take)?,
    }
    logs.events.append(&mut logs.waiting);
    Ok(logs)
}

impl Logs {
    fn add(&mut self, record: Option<Record>, os: Os) -> Result<(), Refusal> {
        // Before the record, so that an export of one is never too large to send.
        if self.argument_bytes > MOST_ARGUMENT_BYTES {
            return Err(Refusal::TooMany);
        }
        self.records += 1;
        self.unreadable += usize::from(record.is_none());
        if let Some(record) = record {
            let mut events = mapping::events(&record, os);
            let id = if events.is_empty() { String::new() } else { record.hash(self.records) };
            events.iter_mut().enumerate().for_each(|(index, event)| event.id = format!("{id}-{index}"));
            self.argument_bytes +=
                events.iter().map(|event| crate::json::memory_of(&event.tool_input)).sum::<usize>();
            self.place(events);
        }
        if self.records > MOST_RECORDS || self.events.len() + self.waiting.len() > MOST_EVENTS {
            return Err(Refusal::TooMany);
        }
        Ok(())
    }

    fn place(&mut self, mut events: Vec<Event>) {
        if let [only] = &events[..]
            && !only.decision.is_empty()
            && !only.tool_call_id.is_empty()
        {
            return self.waiting.append(&mut events);
        }
        let actions = events.iter().take_while(|event| event.event_type.is_action()).count();
        let after = events.split_off(actions);
        let is_theirs = |permission: &mut Event| {
            events.first().is_some_and(|action| {
                action.tool_call_id == permission.tool_call_id && action.session_id == permission.session_id
            })
        };
        let permissions: Vec<Event> = self.waiting.extract_if(.., is_theirs).collect();
        self.events.extend(events.into_iter().chain(permissions).chain(after));
    }
}
