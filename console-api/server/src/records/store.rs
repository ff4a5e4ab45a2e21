//! Writes records, dropping repeats by device, user and id, and keeps the rollups in step.

use std::collections::{BTreeSet, HashMap};

use hookward_events::{Answer, Event, Finding, Outcome, Record, Severity, Verdict, text, time};

use super::rollups::{self, DayCounts, Key};
use crate::db::{Args, Doc, Tx, args};
use crate::outputs::queue;
use crate::problem::Result;
use crate::tallies::{Changes, Facet, FacetKind};

/// Indexed text is cut to this; the record itself keeps all of it.
pub const KEY_BYTES: usize = 256;
const SUBJECT_BYTES: usize = 1000;
const SHARED: &str = "id, device_id, username, at, received_at, agent, session_id, subject";

/// A record with its device's id and the time at which it came.
pub type Arrival<T> = (String, T, i64);

pub fn key(text: &str) -> &str {
    text::cut(text, KEY_BYTES)
}

/// The values of [`SHARED`]. A clock that runs ahead must not pin a record to the top of every list.
fn shared([id, device, user, timestamp, agent, session, subject]: [&str; 7], received_at: i64) -> Args {
    let at = time::parse(timestamp).map_or(received_at, |at| at.clamp(0, received_at));
    let subject = text::cut(subject, SUBJECT_BYTES).to_lowercase();
    args![id, device, user, at, received_at, key(agent), key(session), subject]
}

/// Gives the number that were new, as do the others here.
pub fn events(tx: &Tx, events: Vec<Arrival<Event>>) -> Result<usize> {
    let row = |(device, event, received_at): Arrival<Event>| {
        let Event { id, user, timestamp, source_agent, session_id, .. } = &event;
        let mut row =
            shared([id, &device, user, timestamp, source_agent, session_id, event.subject()], received_at);
        row.extend(args![event.event_type, Doc(event.compact())]);
        row
    };
    let rows: Vec<_> = events.into_iter().map(row).collect();
    let new: Vec<i64> = tx.insert_new("events", &format!("{SHARED}, event_type, body"), &rows, "seq")?;
    queue::events(tx, &new)?;
    Ok(new.len())
}

pub fn findings(tx: &Tx, mut findings: Vec<Arrival<Finding>>, tallies: &mut Changes) -> Result<usize> {
    settle_by_known_answers(tx, &mut findings)?;
    let row = |(device, finding, received_at): Arrival<Finding>| {
        let Finding { id, user, timestamp, source_agent, session_id, subject, .. } = &finding;
        let mut row = shared([id, &device, user, timestamp, source_agent, session_id, subject], received_at);
        row.extend(args![
            key(&finding.call_id),
            key(&finding.rule_id),
            finding.severity,
            finding.verdict,
            finding.outcome
        ]);
        row.extend(args![Doc(Record::Finding(Box::new(finding)).compact())]);
        row
    };
    let rows: Vec<_> = findings.into_iter().map(row).collect();
    let columns = format!("{SHARED}, call_id, rule_id, severity, verdict, outcome, body");
    let new: Vec<rollups::Counted> = tx.insert_new("findings", &columns, &rows, rollups::COUNTED)?;
    queue::findings(tx, &new.iter().map(|finding| finding.seq).collect::<Vec<_>>(), false)?;
    let mut counts = DayCounts::default();
    new.iter().for_each(|finding| counts.add(finding.key(), 1));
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

/// An answer may come before the findings of its call.
fn settle_by_known_answers(tx: &Tx, findings: &mut [Arrival<Finding>]) -> Result<()> {
    let stopped = findings
        .iter()
        .filter(|(_, finding, _)| matches!(finding.outcome, Outcome::Blocked | Outcome::Asked));
    let calls: Vec<_> = stopped.map(|(device, finding, _)| args![device, key(&finding.call_id)]).collect();
    let sql = "SELECT a.device_id, username, a.call_id, returned
               FROM batch b JOIN answers a ON a.device_id = b.device_id AND a.call_id = b.call_id WHERE a.call_id <> ''";
    let answers: Vec<(String, String, String, Verdict)> = tx.batch("device_id, call_id", &calls, sql)?;
    let answers: HashMap<_, _> = answers
        .iter()
        .map(|(device, user, call, returned)| ([device.as_str(), user, call], *returned))
        .collect();
    for (device, finding, _) in findings {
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
    // Answers are rare, so calls have no index: the device's findings are passed over once for all of them.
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
            queue::findings(tx, &[seq], true)?;
            let under = |outcome| -> Key { (at / time::DAY, rule.clone(), severity, verdict, outcome) };
            counts.add(under(recorded), -1);
            counts.add(under(outcome), 1);
        }
    }
    counts.apply(tx)?;
    Ok(new.len())
}
