//! Writes records, dropping repeats by device, user and id, and keeps the rollups in step.

use std::collections::{BTreeSet, HashMap};

use hookward_events::{Answer, Event, Finding, Outcome, Record, Severity, Verdict, text, time};

use super::rollups::{self, DayCounts, Key};
use crate::db::{Args, AsJson, Tx, args};
use crate::outputs::queue::{self, Sending};
use crate::problem::Result;
use crate::tallies::{Facet, FacetKind, TallyChanges};

/// Indexed text is cut to this; the record itself keeps all of it.
pub const KEY_BYTES: usize = 256;
const SUBJECT_BYTES: usize = 1000;
const SHARED: &str = "id, device_id, username, at, received_at, agent, session_id, subject";

/// A record as it reached the console.
pub struct Arrival<T> {
    pub device_id: String,
    pub record: T,
    pub received_at: i64,
}

/// The part of a text that is indexed and compared.
pub fn key(text: &str) -> &str {
    text::cut(text, KEY_BYTES)
}

/// What the columns [`SHARED`] are made from.
struct Shared<'a> {
    id: &'a str,
    user: &'a str,
    timestamp: &'a str,
    source_agent: &'a str,
    session_id: &'a str,
    subject: &'a str,
}

impl Shared<'_> {
    fn row(self, device_id: &str, received_at: i64) -> Args {
        let Self { id, user, timestamp, source_agent, session_id, subject } = self;
        // Otherwise a device whose clock runs ahead would keep its records at the top of every list.
        let at = time::parse(timestamp).map_or(received_at, |at| at.clamp(0, received_at));
        let subject = text::cut(subject, SUBJECT_BYTES).to_lowercase();
        args![id, device_id, user, at, received_at, key(source_agent), key(session_id), subject]
    }
}

/// Stores events, and gives the number that were new.
pub fn events(tx: &Tx, events: Vec<Arrival<Event>>) -> Result<usize> {
    let row = |Arrival { device_id, record: event, received_at }: Arrival<Event>| {
        let Event { id, user, timestamp, source_agent, session_id, .. } = &event;
        let shared = Shared { id, user, timestamp, source_agent, session_id, subject: event.subject() };
        let mut row = shared.row(&device_id, received_at);
        row.extend(args![event.event_type, AsJson(event.compact())]);
        row
    };
    let rows: Vec<_> = events.into_iter().map(row).collect();
    let new: Vec<i64> = tx.insert_new("events", &format!("{SHARED}, event_type, body"), &rows, "seq")?;
    queue::events(tx, &new)?;
    Ok(new.len())
}

/// Stores findings, and gives the number that were new. The caller applies `tallies`.
pub fn findings(tx: &Tx, mut findings: Vec<Arrival<Finding>>, tallies: &mut TallyChanges) -> Result<usize> {
    settle_by_known_answers(tx, &mut findings)?;
    let row = |Arrival { device_id, record: finding, received_at }: Arrival<Finding>| {
        let Finding { id, user, timestamp, source_agent, session_id, subject, .. } = &finding;
        let shared = Shared { id, user, timestamp, source_agent, session_id, subject };
        let mut row = shared.row(&device_id, received_at);
        row.extend(args![
            key(&finding.call_id),
            key(&finding.rule_id),
            finding.severity,
            finding.verdict,
            finding.outcome
        ]);
        row.extend(args![AsJson(Record::Finding(Box::new(finding)).compact())]);
        row
    };
    let rows: Vec<_> = findings.into_iter().map(row).collect();
    let columns = format!("{SHARED}, call_id, rule_id, severity, verdict, outcome, body");
    let new: Vec<rollups::Counted> = tx.insert_new("findings", &columns, &rows, rollups::COUNTED)?;
    let numbers: Vec<_> = new.iter().map(|finding| finding.seq).collect();
    queue::findings(tx, &numbers, Sending::First)?;
    let mut counts = DayCounts::default();
    for finding in &new {
        counts.add(finding.key(), 1);
    }
    let pairs: BTreeSet<_> = new.iter().map(|finding| (&finding.rule_id, &finding.device_id)).collect();
    let pairs: Vec<_> = pairs.into_iter().map(|(rule, device)| args![rule, device]).collect();
    for rule in tx.insert_new::<String>("rule_devices", "rule_id, device_id", &pairs, "rule_id")? {
        let facet = Facet::new(FacetKind::RuleDevices, rule);
        tallies.add(facet.id(), facet);
    }
    counts.apply(tx)?;
    Ok(new.len())
}

fn settle(returned: Verdict, recorded: Outcome) -> Outcome {
    Answer { returned, ..Answer::default() }.settle(recorded)
}

/// Corrects the outcomes of findings whose answer, the verdict that the hook really returned, arrived before them.
fn settle_by_known_answers(tx: &Tx, findings: &mut [Arrival<Finding>]) -> Result<()> {
    let stopped =
        findings.iter().filter(|arrival| matches!(arrival.record.outcome, Outcome::Blocked | Outcome::Asked));
    let calls: Vec<_> =
        stopped.map(|arrival| args![arrival.device_id, key(&arrival.record.call_id)]).collect();
    let sql = "SELECT a.device_id, username, a.call_id, returned
               FROM batch b JOIN answers a ON a.device_id = b.device_id AND a.call_id = b.call_id WHERE a.call_id <> ''";
    let answers: Vec<(String, String, String, Verdict)> = tx.batch("device_id, call_id", &calls, sql)?;
    let answers: HashMap<_, _> = answers
        .iter()
        .map(|(device, user, call, returned)| ([device.as_str(), user, call], *returned))
        .collect();
    for Arrival { device_id: device, record: finding, .. } in findings {
        if let Some(returned) = answers.get(&[device.as_str(), &finding.user, key(&finding.call_id)]).copied()
        {
            finding.outcome = settle(returned, finding.outcome);
        }
    }
    Ok(())
}

/// Stores answers, and corrects the outcomes of their calls' findings.
pub fn answers(tx: &Tx, device_id: &str, answers: &[Answer], now: i64) -> Result<usize> {
    let row = |answer: &Answer| {
        args![answer.id, device_id, answer.user, now, key(&answer.call_id), answer.returned]
    };
    let rows: Vec<_> = answers.iter().map(row).collect();
    let columns = "id, device_id, username, received_at, call_id, returned";
    let new: Vec<(String, String, Verdict)> =
        tx.insert_new("answers", columns, &rows, "username, call_id, returned")?;
    if new.is_empty() {
        return Ok(0);
    }
    // Answers are rare, so `call_id` has no index. The device's findings are read once for all new answers instead.
    let sql = "SELECT seq, username, call_id, at, rule_id, severity, verdict, outcome FROM findings
               WHERE device_id = $1 AND call_id <> '' AND outcome || '' IN ('blocked', 'asked')";
    type Stopped = (i64, String, String, i64, String, Severity, Verdict, Outcome);
    let stopped: Vec<Stopped> = tx.all(sql, args![device_id])?;
    let returned: HashMap<_, _> =
        new.iter().map(|(user, call, returned)| ((user, call), *returned)).collect();
    let mut counts = DayCounts::default();
    for (seq, user, call, at, rule, severity, verdict, recorded) in stopped {
        let outcome = returned.get(&(&user, &call)).map_or(recorded, |returned| settle(*returned, recorded));
        if outcome != recorded {
            tx.run("UPDATE findings SET outcome = $2 WHERE seq = $1", args![seq, outcome])?;
            queue::findings(tx, &[seq], Sending::Correction)?;
            let under = |outcome| -> Key { (at / time::DAY, rule.clone(), severity, verdict, outcome) };
            counts.add(under(recorded), -1);
            counts.add(under(outcome), 1);
        }
    }
    counts.apply(tx)?;
    Ok(new.len())
}
