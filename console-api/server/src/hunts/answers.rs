//! Taking devices' answers, a batch at a time. Each device's first answer counts, within its room and the hunt's.

use std::collections::{BTreeMap, HashSet};

use hookward_events::{Event, HuntQuery, text, time};
use hookward_wire::hunt::{AnswerRoom, HuntProgress};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::db::{Args, AsJson, Tx, args, saturating};
use crate::devices::Credential;
use crate::problem::{Problem, Result};

/// The most that is kept of one hunt. Matches past that are only counted.
const HUNT_EVENTS: i64 = 20_000;
const HUNT_BYTES: i64 = 64 * 1024 * 1024;
const NOTE_BYTES: usize = 500;

pub struct ReceivedAnswer {
    hunt_id: String,
    device_id: String,
    state: HuntProgress,
    note: String,
    matches: i64,
    /// The time and the JSON of each, the newest first.
    events: Vec<(i64, String)>,
}

impl ReceivedAnswer {
    /// Each event is read by itself, so that a bad one costs no other.
    pub fn read(hunt_id: String, device_id: String, body: &[u8]) -> Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Sent<'a> {
            refusal: String,
            gap: String,
            matches: u32,
            #[serde(borrow)]
            events: Vec<&'a RawValue>,
        }
        let sent: Sent = serde_json::from_slice(body)
            .map_err(|_| Problem::invalid("The body is not an answer to a hunt."))?;
        let now = time::now();
        let read_event = |raw: &&RawValue| {
            let event: Event = serde_json::from_str(raw.get()).ok()?;
            let at = time::parse(&event.timestamp).map_or(now, |at| at.clamp(0, now));
            Some((at, event.compact().to_string()))
        };
        let (state, note) = match (sent.refusal.as_str(), sent.gap.as_str()) {
            ("", "") => (HuntProgress::Answered, ""),
            ("", gap) => (HuntProgress::Partial, gap),
            (refusal, _) => (HuntProgress::Refused, refusal),
        };
        let events: Vec<_> =
            sent.events.iter().take(AnswerRoom::SESSION.events).filter_map(read_event).collect();
        let matches = i64::from(sent.matches).max(saturating(events.len()));
        Ok(Self { hunt_id, device_id, state, note: text::cut(note, NOTE_BYTES).to_owned(), matches, events })
    }
}

/// A hunt's row, locked while its counts change.
#[derive(Deserialize)]
struct Tally {
    number: i64,
    query: AsJson<HuntQuery>,
    devices: i64,
    answered: i64,
    refused: i64,
    partial: i64,
    matches: i64,
    kept: i64,
    kept_bytes: i64,
}

/// Stores the answers whose credentials hold, and gives a result for each.
pub fn receive(tx: &Tx, answers: Vec<(Credential, ReceivedAnswer)>) -> Result<Vec<Result<()>>> {
    let replies = Credential::verify_all(tx, answers.iter().map(|(credential, _)| credential))?;
    let accepted = answers.into_iter().zip(&replies).filter(|(_, reply)| reply.is_ok());
    store_answers(tx, accepted.map(|((_, answer), _)| answer).collect())?;
    Ok(replies)
}

/// An answer to a hunt that has ended or is gone is dropped, so that its device does not send it again and again.
pub fn store_answers(tx: &Tx, answers: Vec<ReceivedAnswer>) -> Result<()> {
    let mut by_hunt = BTreeMap::<String, Vec<ReceivedAnswer>>::new();
    for answer in answers {
        by_hunt.entry(answer.hunt_id.clone()).or_default().push(answer);
    }
    for (id, answers) in by_hunt {
        let sql =
            "SELECT seq, query, devices, answered, refused, partial, matches, kept, kept_bytes FROM hunts
                   WHERE id = $1 AND ends_at > $2 FOR UPDATE";
        if let Some(tally) = tx.one::<Tally>(sql, args![id, time::now()])? {
            tally.add(tx, answers)?;
        }
    }
    Ok(())
}

impl Tally {
    fn add(mut self, tx: &Tx, mut answers: Vec<ReceivedAnswer>) -> Result<()> {
        const KEY: &str = "hunt, state, device_id";
        let rows_in = |states: &[HuntProgress]| -> Vec<Args> {
            let of_answer = |answer: &ReceivedAnswer| -> Vec<Args> {
                states.iter().map(|state| args![self.number, state, answer.device_id]).collect()
            };
            answers.iter().flat_map(of_answer).collect()
        };
        let rows = format!("FROM hunt_devices WHERE ({KEY}) IN (SELECT {KEY} FROM batch)");
        let done = rows_in(&[HuntProgress::Answered, HuntProgress::Partial, HuntProgress::Refused]);
        let mut has_answered: HashSet<String> =
            tx.batch(KEY, &done, &format!("SELECT device_id {rows}"))?.into_iter().collect();
        let awaited = rows_in(&[HuntProgress::Waiting]);
        let were_awaited: Vec<String> =
            tx.batch(KEY, &awaited, &format!("DELETE {rows} RETURNING device_id"))?;
        answers.retain(|answer| {
            super::is_asked(&self.query.0, &answer.device_id) && has_answered.insert(answer.device_id.clone())
        });

        // Devices that have enrolled since the hunt began answer too.
        self.devices += saturating(answers.len() - were_awaited.len());
        let mut device_rows = Vec::new();
        let mut match_rows = Vec::new();
        for answer in answers {
            self.refused += i64::from(answer.state == HuntProgress::Refused);
            self.answered += i64::from(answer.state != HuntProgress::Refused);
            self.partial += i64::from(answer.state == HuntProgress::Partial);
            self.matches += answer.matches;
            device_rows.push(args![self.number, answer.state, answer.device_id, answer.matches, answer.note]);
            self.keep_what_fits(&answer, &mut match_rows);
        }
        tx.insert("hunt_devices", &format!("{KEY}, matches, note"), &device_rows)?;
        tx.insert("hunt_matches", "hunt, place, device_id, body", &match_rows)?;
        let Self { number, devices, answered, refused, partial, matches, kept, kept_bytes, .. } = self;
        let sql = "UPDATE hunts SET devices = $2, answered = $3, refused = $4, partial = $5, matches = $6, kept = $7,
                   kept_bytes = $8 WHERE seq = $1";
        tx.run(sql, args![number, devices, answered, refused, partial, matches, kept, kept_bytes]).map(drop)
    }

    fn keep_what_fits(&mut self, answer: &ReceivedAnswer, rows: &mut Vec<Args>) {
        let room = AnswerRoom::of(&self.query.0);
        let most_bytes = HUNT_BYTES.min(self.kept_bytes + saturating(room.bytes));
        for (age, (at, body)) in (0_i64..).zip(answer.events.iter().take(room.events)) {
            let bytes = self.kept_bytes + saturating(body.len());
            if self.kept == HUNT_EVENTS || bytes > most_bytes {
                return;
            }
            self.kept += 1;
            self.kept_bytes = bytes;
            let place = if self.query.0.fetches_a_session() { -age } else { -at };
            rows.push(args![self.number, place, answer.device_id, body]);
        }
    }
}
