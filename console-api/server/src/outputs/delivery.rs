//! Sends the queued records. A replica leases an output for one turn, a few seconds of sending. It deletes records
//! only once the receiver has acknowledged them, so a crash may repeat a record but never loses one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use hookward_events::text::{cut, printable};
use hookward_events::time::{self, SECOND};
use serde::Deserialize;

use super::config::{self, Target};
use super::line::Line;
use super::progress::TurnResult;
use super::reply::{self, SendResult};
use super::{OutputKind, protocols, queue};
use crate::audit::{self, AuditAction};
use crate::db::{Db, Tx, args, saturating, settings};
use crate::outgoing::{self, Outgoing};
use crate::problem::Result;
use crate::shutdown::Shutdown;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const LEASE: i64 = 40 * SECOND;
/// No request starts with less than this left of the lease.
const LAST_REQUEST: i64 = (outgoing::TIMEOUT.as_secs() as i64 + 5) * SECOND;
/// After this a turn ends, so that another device's new record need not wait for a slow receiver's backlog.
const TURN: Duration = Duration::from_secs(2);
/// The same, while the records at fault in a refused request are being looked for.
const LONGEST_TURN: Duration = Duration::from_secs(20);
const RECORDS_A_TURN: usize = 500;
/// Of queued text. With a format's wrapping, a request stays near half of the 1 MB that Splunk takes.
const REQUEST_BYTES: usize = 384 * 1024;
/// Slack takes one message a second.
const SLACK_PAUSE: Duration = Duration::from_secs(1);

/// What it takes to send records to their receivers.
pub struct Deliverer {
    pub db: Db,
    pub outgoing: Arc<Outgoing>,
    /// The console's address, for links to the dashboard.
    pub public_url: Option<url::Url>,
    pub shutdown: Shutdown,
}

pub async fn keep_delivering(deliverer: Arc<Deliverer>) {
    let sql = "SELECT name FROM outputs WHERE stopped = 0 AND retry_at <= $1 AND leased_until <= $1
               AND EXISTS (SELECT 1 FROM output_queue WHERE output = outputs.name)";
    while !deliverer.shutdown.has_begun() {
        // An error is not logged here, since the sweep already reports a database that cannot be reached.
        let due: Result<Vec<String>> = deliverer.db.read(move |tx| tx.all(sql, args![time::now()])).await;
        for name in due.unwrap_or_default() {
            tokio::spawn(drain(Arc::clone(&deliverer), name));
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

async fn drain(deliverer: Arc<Deliverer>, name: String) {
    // A receiver gets one request at first, and more at once only as it takes them.
    let mut at_once = 1;
    loop {
        match take_turn(&deliverer, name.clone(), &mut at_once).await {
            Ok(Next::AnotherTurn) if !deliverer.shutdown.has_begun() => {}
            Ok(_) => return,
            Err(problem) => return log::error!("output {name}: cannot use its queue: {problem}"),
        }
    }
}

enum Next {
    AnotherTurn,
    /// The queue is empty, the receiver needs a pause, or another replica has the output.
    Rest,
}

async fn take_turn(deliverer: &Deliverer, name: String, at_once: &mut usize) -> Result<Next> {
    let Some((mut turn, records)) = deliverer.db.write(move |tx| Turn::begin(tx, name)).await? else {
        return Ok(Next::Rest);
    };
    turn.send(deliverer, &records, at_once).await?;
    let settled = turn.settled.len();
    let go_on = turn.progress.wait.is_none() && (settled < records.len() || settled == RECORDS_A_TURN);
    deliverer.db.write(move |tx| turn.end(tx)).await?;
    Ok(if go_on { Next::AnotherTurn } else { Next::Rest })
}

/// Sends a test record at once, without queueing it. If it arrives, an output that was backing off or stopped
/// resumes.
/// Gives the reason if the receiver did not take it.
pub async fn test(deliverer: &Deliverer, actor: String, name: String) -> Result<Option<String>> {
    let output = name.clone();
    let tester = actor.clone();
    let prepare = deliverer.db.write(move |tx| {
        let target = Target::load(tx, &output)?.ok_or_else(|| config::missing(&output))?;
        audit::record(tx, &tester, AuditAction::OutputTest, &output, "")?;
        Ok((target, settings::epoch(tx)?))
    });
    let (target, epoch) = prepare.await?;
    let mut progress = TurnResult::default();
    progress.add(post(deliverer, &target, &[queue::test_record(&name, &actor, epoch)?]).await, 1);
    let save = deliverer.db.write(move |tx| {
        progress.save_health(tx, &name, time::now())?;
        if progress.last_error.is_none() {
            config::end_wait(tx, &name)?;
        }
        Ok(progress.last_error)
    });
    save.await
}

async fn post(deliverer: &Deliverer, target: &Target, lines: &[Line]) -> SendResult {
    let request = protocols::request(target, lines, deliverer.public_url.as_ref());
    match async { deliverer.outgoing.send(request?).await }.await {
        Ok(answer) => reply::read(target.settings.0.kind, &answer),
        Err(cause) => {
            let message = format!("No answer: {}.", printable(cut(&cause.root_cause().to_string(), 300)));
            SendResult::Failed { message, retry_after: 0 }
        }
    }
}

#[derive(Deserialize)]
struct Queued {
    seq: i64,
    body: String,
}

impl Queued {
    fn line(&self) -> serde_json::Result<Line> {
        serde_json::from_str(&self.body)
    }
}

/// As many of the first records as one request holds.
fn first_request(records: &[Queued], kind: OutputKind) -> &[Queued] {
    let mut bytes = 0;
    let fits = |record: &&Queued| {
        bytes += record.body.len();
        bytes <= REQUEST_BYTES
    };
    let count = records.iter().take(protocols::records_a_request(kind)).take_while(fits).count();
    &records[..count.max(1).min(records.len())]
}

/// The requests for the first of `records` that are to be sent side by side.
fn next_requests(mut records: &[Queued], kind: OutputKind, at_once: usize) -> Vec<&[Queued]> {
    let mut requests = Vec::new();
    while requests.len() < at_once && !records.is_empty() {
        let request = first_request(records, kind);
        // A correction must not overtake the finding that it corrects.
        let is_correction = |record: &Queued| record.line().is_ok_and(|line| line.corrected);
        if !requests.is_empty() && request.iter().any(is_correction) {
            break;
        }
        records = &records[request.len()..];
        requests.push(request);
    }
    requests
}

/// For how long a failure asks to be left alone.
fn sternness(failure: &SendResult) -> i64 {
    if let SendResult::Failed { retry_after, .. } = failure { *retry_after } else { i64::MAX }
}

async fn post_queued(deliverer: &Deliverer, target: &Target, records: &[Queued]) -> SendResult {
    let Ok(lines) = records.iter().map(Queued::line).collect::<Result<Vec<_>, _>>() else {
        return SendResult::Refused("A waiting record cannot be read.".to_owned());
    };
    let outcome = post(deliverer, target, &lines).await;
    if target.settings.0.kind == OutputKind::Slack && outcome == SendResult::Delivered {
        tokio::time::sleep(SLACK_PAUSE).await;
    }
    outcome
}

struct Turn {
    name: String,
    began: Instant,
    leased_until: i64,
    target: Target,
    progress: TurnResult,
    /// The numbers of the records that the receiver has accepted or refused.
    settled: Vec<i64>,
}

impl Turn {
    fn begin(tx: &Tx, name: String) -> Result<Option<(Self, Vec<Queued>)>> {
        let now = time::now();
        let leased_until = now + LEASE;
        let sql = "UPDATE outputs SET leased_until = $3
                   WHERE name = $1 AND stopped = 0 AND retry_at <= $2 AND leased_until <= $2
                   RETURNING settings, url, secret";
        let Some(target) = tx.one(sql, args![name, now, leased_until])? else { return Ok(None) };
        let sql = "SELECT seq, body FROM output_queue WHERE output = $1 ORDER BY due, seq LIMIT $2";
        let records = tx.all(sql, args![name, saturating(RECORDS_A_TURN)])?;
        let progress = TurnResult::default();
        let turn = Self { name, began: Instant::now(), leased_until, target, progress, settled: Vec::new() };
        Ok(Some((turn, records)))
    }

    /// Sends the records from the first on, with up to `at_once` requests in flight.
    async fn send(&mut self, deliverer: &Deliverer, records: &[Queued], at_once: &mut usize) -> Result<()> {
        let kind = self.target.settings.0.kind;
        // The halves of refused requests that are still to be sent, the next one last.
        let mut halves: Vec<&[Queued]> = Vec::new();
        loop {
            let settled = self.settled.len();
            let time_allowed = if halves.is_empty() { TURN } else { LONGEST_TURN };
            let is_over = settled == records.len()
                || self.progress.wait.is_some()
                || (settled > 0 && self.began.elapsed() > time_allowed)
                || deliverer.shutdown.has_begun();
            if is_over || !self.keep_lease(deliverer).await? {
                return Ok(());
            }
            // A request that leaves its records unsettled ends the turn, so the settled ones are the first.
            let requests = match halves.pop() {
                Some(half) => vec![half],
                None => next_requests(&records[settled..], kind, *at_once),
            };
            let posts: Vec<_> =
                requests.iter().map(|request| post_queued(deliverer, &self.target, request)).collect();
            let outcomes = join_all(posts).await;
            *at_once = (*at_once * 4).min(protocols::requests_at_once(kind));

            let mut failure = None;
            for (request, outcome) in requests.into_iter().zip(outcomes) {
                match outcome {
                    SendResult::Refused(_) if request.len() > 1 => {
                        // Halving finds the records at fault, and gets the others through.
                        let (first, second) = request.split_at(request.len() / 2);
                        halves.extend([second, first]);
                    }
                    SendResult::Failed { .. } | SendResult::Gone(_) => {
                        // Requests that fail together count once, and the receiver's sternest word decides.
                        if failure.as_ref().is_none_or(|earlier| sternness(&outcome) > sternness(earlier)) {
                            failure = Some(outcome);
                        }
                    }
                    outcome => {
                        self.progress.add(outcome, request.len());
                        self.settled.extend(request.iter().map(|record| record.seq));
                    }
                }
            }
            if let Some(failure) = failure {
                self.progress.add(failure, 0);
            }
        }
    }

    /// Renews the lease if a request could outlast it, and says whether it is still ours.
    async fn keep_lease(&mut self, deliverer: &Deliverer) -> Result<bool> {
        let now = time::now();
        if now < self.leased_until - LAST_REQUEST {
            return Ok(true);
        }
        let sql = "UPDATE outputs SET leased_until = $3 WHERE name = $1 AND leased_until = $2";
        let values = args![self.name, self.leased_until, now + LEASE];
        let is_renewed = deliverer.db.write(move |tx| tx.run(sql, values)).await? > 0;
        if is_renewed {
            self.leased_until = now + LEASE;
        }
        Ok(is_renewed)
    }

    fn end(self, tx: &Tx) -> Result<()> {
        let Self { name, leased_until, target, progress, settled, .. } = self;
        let now = time::now();
        let sql = "UPDATE outputs SET leased_until = 0 WHERE name = $1 AND leased_until = $2
                   RETURNING backoffs, url, secret";
        // Without the lease, another replica is sending these records and will count them.
        let Some((backoffs, url, secret)) =
            tx.one::<(i64, String, String)>(sql, args![name, leased_until])?
        else {
            return Ok(());
        };
        let numbers: Vec<_> = settled.iter().map(|number| args![number]).collect();
        tx.run_batch("seq", &numbers, "DELETE FROM output_queue WHERE seq IN (SELECT seq FROM batch)")?;
        progress.save_health(tx, &name, now)?;
        progress.save_refusals(tx, &name)?;
        if let (Some(_), Some(error)) = (progress.wait, &progress.last_error) {
            log::warn!("output {name}: {error}");
        }
        // If the output was edited during the turn, the reply says nothing about where it sends now.
        if url == target.url && secret == target.secret {
            progress.save_wait(tx, &name, backoffs, now)?;
        }
        Ok(())
    }
}
