//! What the replies of one turn add up to, and how that changes an output's counters and its wait.

use hookward_events::time::{HOUR, MINUTE, SECOND};

use super::reply::SendResult;
use crate::db::{Tx, args, saturating};
use crate::problem::Result;

const LONGEST_BACKOFF: i64 = 5 * MINUTE;
/// The pause after a receiver has said that it is nearly full.
const SLOW_DOWN: i64 = 5 * SECOND;

/// Why no further request may follow at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delay {
    SlowDown,
    BackOff { retry_after: i64 },
    UntilSavedOrTested,
}

#[derive(Default)]
pub struct TurnResult {
    delivered: usize,
    refused: usize,
    /// Since the last delivery of this turn, as is `last_error`.
    failures: i64,
    pub last_error: Option<String>,
    last_refusal: Option<String>,
    pub wait: Option<Delay>,
}

/// Doubles from a second. The jitter keeps consoles that share a receiver from returning together.
fn back_off(backoffs: i64) -> i64 {
    let longest = (SECOND << (backoffs - 1).clamp(0, 20)).min(LONGEST_BACKOFF);
    fastrand::i64(longest * 3 / 4..=longest)
}

impl TurnResult {
    /// How many records the receiver has accepted or refused.
    fn settled(&self) -> usize {
        self.delivered + self.refused
    }

    /// Counts the outcome of a request that held that many records.
    pub fn add(&mut self, outcome: SendResult, records: usize) {
        match outcome {
            SendResult::Delivered => self.deliver(records),
            SendResult::SlowDown => {
                self.deliver(records);
                self.wait = Some(Delay::SlowDown);
            }
            SendResult::Discarded(count) => {
                let count = count.min(records);
                self.deliver(records - count);
                self.refuse(
                    count,
                    format!("The receiver rejected {count} of {records} records; its log says why."),
                );
            }
            SendResult::Refused(message) => self.refuse(records, message),
            SendResult::Failed { message, retry_after } => {
                self.fail(message);
                self.wait = Some(Delay::BackOff { retry_after });
            }
            SendResult::Gone(message) => {
                self.fail(message);
                self.wait = Some(Delay::UntilSavedOrTested);
            }
        }
    }

    fn deliver(&mut self, records: usize) {
        if records > 0 {
            self.delivered += records;
            self.failures = 0;
            self.last_error = None;
        }
    }

    fn refuse(&mut self, records: usize, message: String) {
        self.refused += records;
        self.last_refusal = Some(message.clone());
        self.fail(message);
    }

    fn fail(&mut self, message: String) {
        self.failures += 1;
        self.last_error = Some(message);
    }

    /// Saves the deliveries and the failures.
    pub fn save_health(&self, tx: &Tx, name: &str, now: i64) -> Result<()> {
        if self.delivered > 0 {
            let sql = "UPDATE outputs SET delivered = delivered + $2, delivered_at = $3, failures = 0, last_error = ''
                       WHERE name = $1";
            tx.run(sql, args![name, saturating(self.delivered), now])?;
        }
        if let Some(error) = &self.last_error {
            let sql = "UPDATE outputs SET failures = failures + $2, last_error = $3 WHERE name = $1";
            tx.run(sql, args![name, self.failures, error])?;
        }
        Ok(())
    }

    pub fn save_refusals(&self, tx: &Tx, name: &str) -> Result<()> {
        if let Some(refusal) = &self.last_refusal {
            log::warn!("output {name}: dropped {} records. {refusal}", self.refused);
            let sql = "UPDATE outputs SET refused = refused + $2, last_refusal = $3 WHERE name = $1";
            tx.run(sql, args![name, saturating(self.refused), refusal])?;
        }
        Ok(())
    }

    /// Saves when the next turn may begin. `backoffs` is the output's count from before this one.
    pub fn save_wait(&self, tx: &Tx, name: &str, backoffs: i64, now: i64) -> Result<()> {
        // Even a refusal shows that the receiver is up.
        let mut backoffs = if self.settled() > 0 { 0 } else { backoffs };
        let pause = match self.wait {
            None | Some(Delay::UntilSavedOrTested) => 0,
            Some(Delay::SlowDown) => SLOW_DOWN,
            Some(Delay::BackOff { retry_after }) => {
                backoffs += 1;
                back_off(backoffs).max(retry_after.min(HOUR))
            }
        };
        let stopped = i64::from(self.wait == Some(Delay::UntilSavedOrTested));
        let sql = "UPDATE outputs SET backoffs = $2, retry_at = $3, stopped = $4 WHERE name = $1";
        tx.run(sql, args![name, backoffs, now + pause, stopped]).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_five_minutes() {
        for (backoffs, longest) in [(1, SECOND), (4, 8 * SECOND), (10, 5 * MINUTE), (i64::MAX, 5 * MINUTE)] {
            assert!((longest * 3 / 4..=longest).contains(&back_off(backoffs)), "{backoffs}");
        }
    }
}
