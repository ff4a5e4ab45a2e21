//! Joining the queue, inside the transaction that stores a record.

use std::collections::{BTreeSet, HashMap};

use hookward_events::time::{self, SECOND};
use hookward_events::{Event, Finding, Outcome, Record, Severity};
use hookward_wire::request::ExceptionRequest;

use super::line::{Line, NO_DEVICE, TEST_RULE};
use super::repeats::{self, QueuedRecord};
use super::{OutputKind, OutputSettings, Topic};
use crate::db::{Args, AsJson, Tx, args, settings};
use crate::problem::Result;
use crate::{devices, own_findings, secret};

/// The queue is sent in order of `due`, and one device's records are due this far apart. That delays nothing: it only
/// lets another device's new record go ahead of a backlog.
const SPACING: i64 = SECOND;

const FLEET_TOPICS: [Topic; 2] = [Topic::Findings, Topic::Alarms];
/// A developer is waiting, so a request and its answer go wherever people may be looking.
const REQUEST_TOPICS: [Topic; 3] = [Topic::Findings, Topic::Alarms, Topic::Changes];

pub struct QueueEntry {
    topic: Topic,
    line: Line,
}

impl QueueEntry {
    fn new(topic: Topic, sequence: i64, device_id: String, record: Record, received_at: i64) -> Self {
        let line = Line {
            schema_version: 1,
            hostname: String::new(),
            epoch: String::new(),
            sequence,
            device_id,
            hardware_serial: String::new(),
            owner: String::new(),
            received_at: time::format(received_at),
            corrected: false,
            truncated: false,
            repeats: 0,
            request: None,
            record,
        };
        Self { topic, line }
    }

    pub fn unstored(topic: Topic, device_id: &str, finding: Finding, now: i64) -> Self {
        Self::new(topic, 0, device_id.to_owned(), Record::Finding(Box::new(finding)), now)
    }

    fn is_for(&self, output: &OutputSettings) -> bool {
        if self.line.request.is_some() {
            return REQUEST_TOPICS.iter().any(|topic| output.send.contains(topic));
        }
        // What concerns the whole fleet goes wherever either findings or alarms go.
        if self.line.device_id == NO_DEVICE && self.topic != Topic::Changes {
            return FLEET_TOPICS.iter().any(|topic| output.send.contains(topic));
        }
        if let (Topic::Findings, Record::Finding(finding)) = (self.topic, &self.line.record)
            && (finding.severity < output.min_severity || !output.takes_rule(&finding.rule_id))
        {
            return false;
        }
        output.send.contains(&self.topic)
    }
}

type Subscriber = (String, AsJson<OutputSettings>);

/// The outputs that take any of `topics`.
fn subscribers(tx: &Tx, topics: &[Topic]) -> Result<Vec<Subscriber>> {
    let mut outputs: Vec<Subscriber> = tx.all("SELECT name, settings FROM outputs", args![])?;
    outputs.retain(|(_, AsJson(output))| topics.iter().any(|topic| output.send.contains(topic)));
    Ok(outputs)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sending {
    First,
    /// The finding was sent before, with an outcome that an answer has since changed.
    Correction,
}

/// Queues the stored findings with those numbers.
pub fn findings(tx: &Tx, numbers: &[i64], sending: Sending) -> Result<()> {
    type Row = (i64, String, i64, Outcome, AsJson<Finding>);
    let entry = |(seq, device, received_at, outcome, AsJson(finding)): Row| {
        let record = Record::Finding(Box::new(Finding { outcome, ..finding }));
        let mut entry = QueueEntry::new(Topic::Findings, seq, device, record, received_at);
        entry.line.corrected = sending == Sending::Correction;
        entry
    };
    stored(tx, Topic::Findings, numbers, "outcome, body FROM findings", entry)
}

pub fn events(tx: &Tx, numbers: &[i64]) -> Result<()> {
    let entry = |(seq, device, received_at, AsJson(event)): (i64, String, i64, AsJson<Event>)| {
        QueueEntry::new(Topic::Events, seq, device, Record::Event(Box::new(event)), received_at)
    };
    stored(tx, Topic::Events, numbers, "body FROM events", entry)
}

/// Records are read back only if an output wants them, so a console without one pays next to nothing.
fn stored<Row: serde::de::DeserializeOwned>(
    tx: &Tx,
    topic: Topic,
    numbers: &[i64],
    source: &str,
    entry: impl Fn(Row) -> QueueEntry,
) -> Result<()> {
    if numbers.is_empty() {
        return Ok(());
    }
    let outputs = subscribers(tx, &[topic])?;
    if outputs.is_empty() {
        return Ok(());
    }
    let numbers: Vec<_> = numbers.iter().map(|number| args![number]).collect();
    let sql = format!(
        "SELECT seq, device_id, received_at, {source} WHERE seq IN (SELECT seq FROM batch) ORDER BY seq"
    );
    add(tx, &outputs, tx.batch("seq", &numbers, &sql)?.into_iter().map(entry).collect())
}

pub fn alarms(tx: &Tx, entries: Vec<QueueEntry>) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let topics: Vec<_> = entries.iter().map(|entry| entry.topic).collect();
    let outputs = subscribers(tx, &topics)?;
    add(tx, &outputs, entries)
}

/// Queues a finding that is about the whole fleet.
pub fn fleet_alarm(tx: &Tx, mut finding: Finding, now: i64) -> Result<()> {
    // The time is part of the id, so that a receiver does not drop a later, identical change as a repeat.
    finding.id = format!("{}-{now}", finding.id);
    let outputs = subscribers(tx, &FLEET_TOPICS)?;
    add(tx, &outputs, vec![QueueEntry::unstored(Topic::Alarms, NO_DEVICE, finding, now)])
}

/// Queues an alert about a request for an exception, or about the decision on it.
pub fn about_request(tx: &Tx, device_id: &str, finding: Finding, request: ExceptionRequest) -> Result<()> {
    let mut entry = QueueEntry::unstored(Topic::Alarms, device_id, finding, time::now());
    entry.line.request = Some(request);
    add(tx, &subscribers(tx, &REQUEST_TOPICS)?, vec![entry])
}

/// Tells the outputs that take `changes` of something that a person did.
pub fn change(tx: &Tx, rule_id: &str, title: &str, message: String) -> Result<()> {
    let now = time::now();
    let mut finding = own_findings::new(rule_id, title, Severity::Info, message, now);
    finding.id = format!("{}-{now}", finding.id);
    alarms(tx, vec![QueueEntry::unstored(Topic::Changes, NO_DEVICE, finding, now)])
}

fn add(tx: &Tx, outputs: &[Subscriber], mut entries: Vec<QueueEntry>) -> Result<()> {
    // The simulated fleet must never alert anyone.
    entries.retain(|entry| {
        !entry.line.device_id.starts_with(devices::SIMULATED_ID_PREFIX)
            && outputs.iter().any(|(_, AsJson(output))| entry.is_for(output))
    });
    if entries.is_empty() {
        return Ok(());
    }
    let ids: BTreeSet<_> = entries.iter().map(|entry| entry.line.device_id.clone()).collect();
    let devices = devices::load(tx, &ids)?.into_iter();
    let machines: HashMap<_, _> = devices.map(|device| (device.id, device.state.report.machine)).collect();
    let owners = devices::owners::of(tx, &ids)?;
    let epoch = settings::epoch(tx)?;
    let now = time::now();
    let mut last_due = last_due(tx, outputs, &ids)?;
    let mut deliveries = Vec::new();
    for entry in entries {
        let machine = machines.get(&entry.line.device_id);
        let is_routed = |output: &OutputSettings| {
            entry.is_for(output) && machine.is_none_or(|machine| output.takes_device_in(&machine.groups))
        };
        let takers: Vec<_> = outputs.iter().filter(|(_, AsJson(output))| is_routed(output)).collect();
        let owner = owners.get(&entry.line.device_id).cloned().unwrap_or_default();
        let mut line = Line { epoch: epoch.clone(), owner, ..entry.line };
        if let Some(machine) = machine {
            line.hostname = machine.hostname.clone();
            line.hardware_serial = machine.hardware_serial.clone();
        }
        let likeness = if entry.topic == Topic::Findings { repeats::likeness(&line) } else { None };
        let device_id = line.device_id.clone();
        let severity = line.severity();
        let body = line.bounded();
        for (name, AsJson(output)) in takers {
            let likeness = if output.kind == OutputKind::Slack { likeness.clone() } else { None };
            deliveries.push(QueuedRecord {
                output: name.clone(),
                device_id: device_id.clone(),
                severity,
                body: body.clone(),
                likeness,
            });
        }
    }
    let mut rows = Vec::new();
    for QueuedRecord { output, device_id, severity, body, .. } in repeats::hold_back(tx, deliveries, now)? {
        let due = last_due.entry((output.clone(), device_id.clone())).or_default();
        *due = now.max(*due + SPACING);
        rows.push(args![output, now, body, device_id, severity as i64, *due]);
    }
    tx.insert("output_queue", "output, queued_at, body, device_id, severity, due", &rows)
}

/// When the last waiting record is due, by output and device; 0 if none waits.
fn last_due(
    tx: &Tx,
    outputs: &[Subscriber],
    ids: &BTreeSet<String>,
) -> Result<HashMap<(String, String), i64>> {
    let pairs: Vec<Args> =
        outputs.iter().flat_map(|(name, _)| ids.iter().map(move |id| args![name, id])).collect();
    let sql = "SELECT b.output, b.device_id, COALESCE((
                   SELECT MAX(due) FROM output_queue q WHERE q.output = b.output AND q.device_id = b.device_id), 0)
               FROM batch b";
    let found: Vec<(String, String, i64)> = tx.batch("output, device_id", &pairs, sql)?;
    Ok(found.into_iter().map(|(name, id, due)| ((name, id), due)).collect())
}

pub(super) fn test_record(name: &str, actor: &str, epoch: String) -> Result<Line> {
    let message = format!("{actor} is testing the output {name}.");
    let now = time::now();
    let finding = Finding {
        id: format!("{}{}", own_findings::ID_PREFIX, secret::random::<8>()?),
        ..own_findings::new(TEST_RULE, "A test of this output", Severity::Info, message, now)
    };
    Ok(Line { epoch, ..QueueEntry::unstored(Topic::Findings, NO_DEVICE, finding, now).line })
}

/// How many records wait for an output.
pub fn length(tx: &Tx, name: &str) -> Result<i64> {
    Ok(tx.one("SELECT COUNT(*) FROM output_queue WHERE output = $1", args![name])?.unwrap_or(0))
}

/// Since when the first of them has waited.
pub fn oldest(tx: &Tx, name: &str) -> Result<Option<i64>> {
    tx.one("SELECT queued_at FROM output_queue WHERE output = $1 ORDER BY seq LIMIT 1", args![name])
}
