//! Empties the queue. A replica leases an output for one turn, and deletes records only once the receiver
//! has them, so that a crash may repeat a record and never loses one.

use std::sync::Arc;
use std::time::Duration;

use hookward_events::text::{cut, printable};
use hookward_events::time::{self, HOUR, MINUTE, SECOND};

use super::line::Line;
use super::protocols::{self, Failure};
use super::{OutputKind, Target};
use crate::db::{Tx, args};
use crate::outgoing;
use crate::problem::Result;
use crate::serve::App;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const LEASE: i64 = 40 * SECOND;
/// No request starts with less than this left of the lease.
const LAST_REQUEST: i64 = (outgoing::TIMEOUT.as_secs() as i64 + 5) * SECOND;
const RECORDS_A_TURN: usize = 500;
/// Of queued text. With a format's wrapping, a request stays near half of the 1 MB that Splunk takes.
const REQUEST_BYTES: usize = 384 * 1024;
const LONGEST_WAIT: i64 = 5 * MINUTE;
const MOST_REFUSALS: i64 = 3;

pub async fn keep_delivering(app: App) {
    let sql = "SELECT name FROM outputs WHERE retry_at <= $1 AND leased_until <= $1
               AND EXISTS (SELECT 1 FROM output_queue WHERE output = outputs.name AND not_before <= $1)";
    while !*app.stopping.borrow() {
        // The sweep reports a database that is away.
        let due: Result<Vec<String>> = app.db.read(move |tx| tx.all(sql, args![time::now()])).await;
        for name in due.unwrap_or_default() {
            tokio::spawn(drain(Arc::clone(&app), name));
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

async fn drain(app: App, name: String) {
    loop {
        match take_turn(&app, name.clone()).await {
            Ok(true) if !*app.stopping.borrow() => {}
            Ok(_) => return,
            Err(problem) => return log::error!("output {name}: cannot use its queue: {problem}"),
        }
    }
}

struct Turn {
    name: String,
    leased_until: i64,
    target: Target,
    /// Each record's number in the queue, and its text.
    records: Vec<(i64, String)>,
}

#[derive(Default)]
struct Progress {
    /// How many of the turn's records, from the first, the receiver has answered for.
    settled: usize,
    /// How many of those it said that it threw away.
    discarded: usize,
    failure: Option<Failure>,
}

/// Says whether to go on at once.
async fn take_turn(app: &App, name: String) -> Result<bool> {
    let Some(turn) = app.db.write(move |tx| Turn::lease(tx, name)).await? else { return Ok(false) };
    let progress = turn.send(app).await;
    let go_on = progress.failure.is_none() && turn.records.len() == RECORDS_A_TURN;
    app.db.write(move |tx| turn.end(tx, progress)).await?;
    Ok(go_on)
}

/// Doubles from a second. The jitter keeps consoles that share a receiver from returning together.
fn back_off(failures: i64) -> i64 {
    let longest = (SECOND << (failures - 1).clamp(0, 20)).min(LONGEST_WAIT);
    fastrand::i64(longest * 3 / 4..=longest)
}

impl Turn {
    fn lease(tx: &Tx, name: String) -> Result<Option<Self>> {
        let now = time::now();
        let sql =
            "UPDATE outputs SET leased_until = $3 WHERE name = $1 AND retry_at <= $2 AND leased_until <= $2
                   RETURNING settings, url, secret";
        let Some(target) = tx.one(sql, args![name, now, now + LEASE])? else { return Ok(None) };
        let sql =
            "SELECT seq, body FROM output_queue WHERE output = $1 AND not_before <= $2 ORDER BY seq LIMIT $3";
        let records = tx.all(sql, args![name, now, RECORDS_A_TURN])?;
        Ok(Some(Self { name, leased_until: now + LEASE, target, records }))
    }

    async fn send(&self, app: &App) -> Progress {
        let kind = self.target.settings.0.kind;
        let (mut progress, mut most) = (Progress::default(), protocols::records_a_request(kind));
        while progress.settled < self.records.len()
            && progress.failure.is_none()
            && time::now() < self.leased_until - LAST_REQUEST
            && !*app.stopping.borrow()
        {
            let mut bytes = 0;
            let rest = self.records.iter().skip(progress.settled).take(most);
            let batch: Vec<_> = rest
                .take_while(|(_, body)| {
                    let is_first = bytes == 0;
                    bytes += body.len();
                    is_first || bytes <= REQUEST_BYTES
                })
                .collect();
            match self.post(app, &batch).await {
                Ok(discarded) => {
                    progress.settled += batch.len();
                    progress.discarded += discarded.min(batch.len());
                }
                // Halving finds the record at fault.
                Err(failure) if failure.blames_records && batch.len() > 1 => most = batch.len() / 2,
                Err(failure) => progress.failure = Some(failure),
            }
            if kind == OutputKind::Slack {
                // Slack takes one message a second.
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
        progress
    }

    async fn post(&self, app: &App, batch: &[&(i64, String)]) -> Result<usize, Failure> {
        let lines: Result<Vec<Line>, _> = batch.iter().map(|(_, body)| serde_json::from_str(body)).collect();
        let lines = lines.map_err(|_| Failure::of_records("A waiting record cannot be read."))?;
        let request = protocols::request(&self.target, &lines, app.options.public_url.as_ref());
        let reply = async { app.outgoing.send(request?).await }.await.map_err(|cause| {
            Failure::new(format!("No answer: {}.", printable(cut(&cause.root_cause().to_string(), 300))))
        })?;
        protocols::outcome(self.target.settings.0.kind, &reply)
    }

    fn end(self, tx: &Tx, Progress { settled, discarded, failure }: Progress) -> Result<()> {
        let (name, now) = (&self.name, time::now());
        let sql =
            "UPDATE outputs SET leased_until = 0 WHERE name = $1 AND leased_until = $2 RETURNING failures";
        // Without the lease, another replica is sending these records and will count them.
        let Some(mut failures) = tx.one::<i64>(sql, args![name, self.leased_until])? else { return Ok(()) };
        if settled > 0 {
            let numbers: Vec<_> = self.records.iter().take(settled).map(|(seq, _)| args![seq]).collect();
            let sql = "DELETE FROM output_queue WHERE seq IN (SELECT seq FROM batch)";
            tx.run_batch("seq", &numbers, sql)?;
            let sql =
                "UPDATE outputs SET delivered = delivered + $2, refused = refused + $3, delivered_at = $4,
                       failures = 0, last_error = '' WHERE name = $1";
            tx.run(sql, args![name, settled - discarded, discarded, now])?;
            failures = 0;
        }
        let Some(failure) = failure else { return Ok(()) };
        log::warn!("output {name}: {}", failure.message);
        let mut dropped = 0;
        if let Some((seq, _)) = self.records.get(settled).filter(|_| failure.blames_records) {
            // It steps aside and is tried again, as a receiver with the wrong key refuses good records too.
            let sql = "UPDATE output_queue SET refusals = refusals + 1, not_before = $2 WHERE seq = $1";
            tx.run(sql, args![seq, now + HOUR])?;
            let sql = "DELETE FROM output_queue WHERE seq = $1 AND refusals >= $2";
            dropped = tx.run(sql, args![seq, MOST_REFUSALS])?;
        }
        let wait = back_off(failures + 1).max(failure.retry_after.min(HOUR));
        let sql = "UPDATE outputs SET failures = $2, last_error = $3, retry_at = $4, refused = refused + $5
                   WHERE name = $1";
        tx.run(sql, args![name, failures + 1, failure.message, now + wait, dropped]).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_five_minutes() {
        for (failures, longest) in [(1, SECOND), (4, 8 * SECOND), (10, 5 * MINUTE), (i64::MAX, 5 * MINUTE)] {
            assert!((longest * 3 / 4..=longest).contains(&back_off(failures)), "{failures}");
        }
    }
}
