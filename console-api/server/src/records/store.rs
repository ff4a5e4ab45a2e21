//! Writes records, dropping repeats by device, user and id, and keeps the rollups in step.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use hookward_events::{Answer, Event, Finding, Outcome, Record, Severity, Verdict, text, time};

use super::rollups::{self, DayCounts, Key};
use super::rule_devices;
use crate::db::{Args, AsJson, Tx, args};
use crate::outputs::queue::{self, Sending};
use crate::pause_spans;
use crate::problem::Result;

/// Indexed text is cut to this; the record itself keeps all of it.
pub const KEY_BYTES: usize = 256;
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
    /// What a text search reads.
    subject: &'a str,
}

impl Shared<'_> {
    fn row(self, device_id: &str, received_at: i64) -> Args {
        let Self { id, user, timestamp, source_agent, session_id, subject } = self;
        let at = listed_time(timestamp, received_at);
        let subject = subject.to_lowercase();
        args![id, device_id, user, at, received_at, key(source_agent), key(session_id), subject]
    }
}

/// The time under which a record is listed. It is never after its arrival, or a device whose clock runs ahead would
/// keep its records at the top of every list.
fn listed_time(timestamp: &str, received_at: i64) -> i64 {
    time::parse(timestamp).map_or(received_at, |at| at.clamp(0, received_at))
}

/// The texts on lines of their own, without those that an earlier one holds.
fn search_text<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    // Looking through more than this for each text would cost more than keeping it twice.
    const COMPARED_BYTES: usize = 4096;
    let mut joined = String::new();
    for part in texts {
        if !text::cut(&joined, COMPARED_BYTES).contains(part) {
            joined.push_str(part);
            joined.push('\n');
        }
    }
    joined
}

fn event_search_text(event: &Event) -> String {
    let named =
        [&event.file_path, &event.url, &event.tool_name, &event.user, &event.project_path, &event.repository];
    let others = named.into_iter().chain(event.effects.values().flatten());
    search_text([event.subject()].into_iter().chain(others.map(String::as_str)))
}

fn note_users<'a>(tx: &Tx, users: impl Iterator<Item = &'a String>) -> Result<()> {
    let users: BTreeSet<_> = users.collect();
    let rows: Vec<_> = users.into_iter().map(|user| args![user, user.to_lowercase()]).collect();
    tx.upsert("usernames", "name, search", &rows, "ON CONFLICT DO NOTHING")
}

/// The search text of the last event that each finding cites, by device and event id.
fn cited_texts(tx: &Tx, findings: &[Arrival<Finding>]) -> Result<HashMap<(String, String), String>> {
    let last_cited = |Arrival { device_id, record, .. }: &Arrival<Finding>| {
        Some(args![record.event_ids.last()?, device_id, record.user])
    };
    let cited: Vec<_> = findings.iter().filter_map(last_cited).collect();
    // One long event may be cited by many findings, and each takes a copy. A finding has the start, which is the
    // subject, so it needs only the end.
    let sql = "SELECT device_id, id, SUBSTR(subject, CASE WHEN LENGTH(subject) > 4096 THEN LENGTH(subject) - 4095 ELSE 1 END)
        FROM events WHERE (id, device_id, username) IN (SELECT * FROM batch)";
    let rows: Vec<(String, String, String)> = tx.batch("id, device_id, username", &cited, sql)?;
    Ok(rows.into_iter().map(|(device_id, id, text)| ((device_id, id), text)).collect())
}

/// The verdict under which each finding is counted. A paused rule only monitors, so its match would deny nothing.
fn counted_verdicts(tx: &Tx, findings: &[Arrival<Finding>]) -> Result<Vec<Verdict>> {
    let mut pauses = HashMap::new();
    let mut verdicts = Vec::new();
    for Arrival { device_id, record: finding, received_at } in findings {
        let mut is_paused = false;
        if finding.outcome == Outcome::Monitored && finding.verdict != Verdict::Pass {
            let spans = match pauses.entry(&finding.rule_id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(pause_spans::of_rule(tx, &finding.rule_id, 0)?),
            };
            let at = listed_time(&finding.timestamp, *received_at);
            is_paused = spans.iter().any(|span| span.covers(device_id, &finding.user, at));
        }
        verdicts.push(if is_paused { Verdict::Pass } else { finding.verdict });
    }
    Ok(verdicts)
}

/// Stores events, and gives the device id of each that was new.
pub fn events(tx: &Tx, events: Vec<Arrival<Event>>) -> Result<Vec<String>> {
    note_users(tx, events.iter().map(|arrival| &arrival.record.user))?;
    let row = |Arrival { device_id, record: event, received_at }: Arrival<Event>| {
        let Event { id, user, timestamp, source_agent, session_id, .. } = &event;
        let subject = &event_search_text(&event);
        let shared = Shared { id, user, timestamp, source_agent, session_id, subject };
        let mut row = shared.row(&device_id, received_at);
        row.extend(args![event.event_type, AsJson(event.compact())]);
        row
    };
    let rows: Vec<_> = events.into_iter().map(row).collect();
    let new = tx.insert_new("events", &format!("{SHARED}, event_type, body"), &rows, "seq, device_id")?;
    let (numbers, device_ids): (Vec<i64>, Vec<String>) = new.into_iter().unzip::<i64, String, _, _>();
    queue::events(tx, &numbers)?;
    Ok(device_ids)
}

/// Stores findings, and gives the device id of each that was new.
pub fn findings(tx: &Tx, mut findings: Vec<Arrival<Finding>>) -> Result<Vec<String>> {
    settle_by_known_answers(tx, &mut findings)?;
    note_users(tx, findings.iter().map(|arrival| &arrival.record.user))?;
    let cited = cited_texts(tx, &findings)?;
    let verdicts = counted_verdicts(tx, &findings)?;
    let row =
        |(Arrival { device_id, record: finding, received_at }, verdict): (Arrival<Finding>, Verdict)| {
            let Finding { id, user, timestamp, source_agent, session_id, .. } = &finding;
            let event_text =
                finding.event_ids.last().and_then(|id| cited.get(&(device_id.clone(), id.clone())));
            let own = [&finding.subject, user, &finding.project_path, &finding.repository];
            let subject = &search_text(event_text.into_iter().chain(own).map(String::as_str));
            let shared = Shared { id, user, timestamp, source_agent, session_id, subject };
            let mut row = shared.row(&device_id, received_at);
            row.extend(args![
                key(&finding.call_id),
                key(&finding.rule_id),
                finding.severity,
                verdict,
                finding.outcome
            ]);
            row.extend(args![AsJson(Record::Finding(Box::new(finding)).compact())]);
            row
        };
    let rows: Vec<_> = findings.into_iter().zip(verdicts).map(row).collect();
    let columns = format!("{SHARED}, call_id, rule_id, severity, verdict, outcome, body");
    let new: Vec<rollups::Counted> = tx.insert_new("findings", &columns, &rows, rollups::COUNTED)?;
    let numbers: Vec<_> = new.iter().map(|finding| finding.seq).collect();
    queue::findings(tx, &numbers, Sending::First)?;
    let mut counts = DayCounts::default();
    for finding in &new {
        counts.add(finding.key(), 1);
    }
    rule_devices::add(tx, &new)?;
    counts.apply(tx)?;
    Ok(new.into_iter().map(|finding| finding.device_id).collect())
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
