//! Joining the queue, inside the transaction that stores a record, and the queue's bounds.

use std::collections::{BTreeSet, HashMap};

use hookward_events::time::{self, DAY};
use hookward_events::{Event, Finding, Outcome, Record, Severity};

use super::line::Line;
use super::{OutputSettings, Topic};
use crate::access::secret;
use crate::db::{Args, Doc, Tx, args, settings};
use crate::fleet::device;
use crate::problem::Result;
use crate::records::store;

const KEPT: i64 = 7 * DAY;
const TRIMMED_AT_ONCE: i64 = 20_000;

pub struct Entry {
    topic: Topic,
    line: Line,
}

impl Entry {
    fn new(topic: Topic, sequence: i64, device_id: String, record: Record, received_at: i64) -> Self {
        let line = Line {
            schema_version: 1,
            hostname: String::new(),
            epoch: String::new(),
            sequence,
            device_id,
            hardware_serial: String::new(),
            received_at: time::format(received_at),
            corrected: false,
            truncated: false,
            record,
        };
        Self { topic, line }
    }

    pub fn unstored(topic: Topic, device_id: &str, finding: Finding, now: i64) -> Self {
        Self::new(topic, 0, device_id.to_owned(), Record::Finding(Box::new(finding)), now)
    }

    fn is_for(&self, output: &OutputSettings) -> bool {
        output.send.contains(&self.topic)
            && (self.topic != Topic::Findings || self.line.severity() >= output.min_severity)
    }
}

type Subscriber = (String, Doc<OutputSettings>);

/// The outputs that take any of `topics`. With nothing to send, it spares the query.
fn subscribers(tx: &Tx, mut topics: impl Iterator<Item = Topic> + Clone) -> Result<Vec<Subscriber>> {
    let asked = topics.clone();
    if topics.next().is_none() {
        return Ok(Vec::new());
    }
    let mut outputs: Vec<Subscriber> = tx.all("SELECT name, settings FROM outputs", args![])?;
    outputs.retain(|(_, Doc(output))| asked.clone().any(|topic| output.send.contains(&topic)));
    Ok(outputs)
}

/// Queues the stored findings with those numbers.
pub fn findings(tx: &Tx, numbers: &[i64], corrected: bool) -> Result<()> {
    type Row = (i64, String, i64, Outcome, Doc<Finding>);
    let entry = |(seq, device, received_at, outcome, Doc(finding)): Row| {
        let record = Record::Finding(Box::new(Finding { outcome, ..finding }));
        let mut entry = Entry::new(Topic::Findings, seq, device, record, received_at);
        entry.line.corrected = corrected;
        entry
    };
    stored(tx, Topic::Findings, numbers, "outcome, body FROM findings", entry)
}

pub fn events(tx: &Tx, numbers: &[i64]) -> Result<()> {
    let entry = |(seq, device, received_at, Doc(event)): (i64, String, i64, Doc<Event>)| {
        Entry::new(Topic::Events, seq, device, Record::Event(Box::new(event)), received_at)
    };
    stored(tx, Topic::Events, numbers, "body FROM events", entry)
}

/// Records are read back only if an output wants them, so a console without one pays next to nothing.
fn stored<Row: serde::de::DeserializeOwned>(
    tx: &Tx,
    topic: Topic,
    numbers: &[i64],
    source: &str,
    entry: impl Fn(Row) -> Entry,
) -> Result<()> {
    let outputs = subscribers(tx, numbers.first().map(|_| topic).into_iter())?;
    if outputs.is_empty() {
        return Ok(());
    }
    let numbers: Vec<_> = numbers.iter().map(|number| args![number]).collect();
    let sql = format!(
        "SELECT seq, device_id, received_at, {source} WHERE seq IN (SELECT seq FROM batch) ORDER BY seq"
    );
    add(tx, &outputs, tx.batch("seq", &numbers, &sql)?.into_iter().map(entry).collect())
}

pub fn alarms(tx: &Tx, entries: Vec<Entry>) -> Result<()> {
    let outputs = subscribers(tx, entries.iter().map(|entry| entry.topic))?;
    add(tx, &outputs, entries)
}

fn add(tx: &Tx, outputs: &[Subscriber], mut entries: Vec<Entry>) -> Result<()> {
    // The simulated fleet must never page anyone. A real device's id is hexadecimal.
    entries.retain(|entry| {
        !entry.line.device_id.starts_with("demo")
            && outputs.iter().any(|(_, Doc(output))| entry.is_for(output))
    });
    if entries.is_empty() {
        return Ok(());
    }
    let ids: BTreeSet<_> = entries.iter().map(|entry| &entry.line.device_id).collect();
    let devices = device::load(tx, ids, false)?.into_iter();
    let machines: HashMap<_, _> = devices.map(|device| (device.id, device.state.report.machine)).collect();
    let (epoch, now, mut rows) = (settings::epoch(tx)?, time::now(), Vec::new());
    for entry in entries {
        let takers: Vec<_> = outputs.iter().filter(|(_, Doc(output))| entry.is_for(output)).collect();
        let mut line = Line { epoch: epoch.clone(), ..entry.line };
        if let Some(machine) = machines.get(&line.device_id) {
            (line.hostname, line.hardware_serial) =
                (machine.hostname.clone(), machine.hardware_serial.clone());
        }
        let body = line.bounded();
        rows.extend(takers.into_iter().map(|(name, _)| args![name, now, body]));
    }
    insert(tx, &rows)
}

fn insert(tx: &Tx, rows: &[Args]) -> Result<()> {
    tx.insert("output_queue", "output, queued_at, body", rows, "")
}

pub fn test_record(tx: &Tx, name: &str, actor: &str) -> Result<()> {
    let (message, now) = (format!("{actor} is testing the output {name}."), time::now());
    let finding = Finding {
        id: format!("{}{}", store::OWN_PREFIX, secret::random::<8>()?),
        ..store::noticed("hookward.output_test", "A test of this output", Severity::Info, message, now)
    };
    let line =
        Line { epoch: settings::epoch(tx)?, ..Entry::unstored(Topic::Findings, "", finding, now).line };
    insert(tx, &[args![name, now, line.bounded()]])
}

/// Drops and counts what is too old or past an output's limit.
pub fn trim(tx: &Tx) -> Result<()> {
    let sql = "SELECT name, settings FROM outputs ORDER BY name FOR UPDATE";
    for (name, Doc(output)) in tx.all::<Subscriber>(sql, args![])? {
        // Rows are numbered as they come, so only the first need a look.
        let drop_first = |count: i64, before: i64| {
            let sql = "DELETE FROM output_queue WHERE queued_at < $3
                       AND seq IN (SELECT seq FROM output_queue WHERE output = $1 ORDER BY seq LIMIT $2)";
            tx.run(sql, args![name, count, before])
        };
        let (waiting, oldest) = waiting(tx, &name)?;
        let cutoff = time::now() - KEPT;
        let expired =
            if oldest.is_some_and(|at| at < cutoff) { drop_first(TRIMMED_AT_ONCE, cutoff)? } else { 0 };
        let excess = waiting.saturating_sub_unsigned(expired) - i64::from(output.queue_limit);
        let overflowed = if excess > 0 { drop_first(excess, i64::MAX)? } else { 0 };
        if expired + overflowed > 0 {
            log::warn!(
                "output {name}: dropped {expired} expired records and {overflowed} past its queue_limit"
            );
            let sql =
                "UPDATE outputs SET expired = expired + $2, overflowed = overflowed + $3 WHERE name = $1";
            tx.run(sql, args![name, expired, overflowed])?;
        }
    }
    Ok(())
}

/// How many records wait for an output, and since when the first has.
pub fn waiting(tx: &Tx, name: &str) -> Result<(i64, Option<i64>)> {
    let count = tx.one("SELECT COUNT(*) FROM output_queue WHERE output = $1", args![name])?;
    let sql = "SELECT queued_at FROM output_queue WHERE output = $1 ORDER BY seq LIMIT 1";
    Ok((count.unwrap_or(0), tx.one(sql, args![name])?))
}
