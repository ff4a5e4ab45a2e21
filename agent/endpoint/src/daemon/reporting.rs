//! When the daemon talks to the console. Every wait is drawn at random, so that a fleet never arrives at once.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::endpoint::Endpoint;
use crate::settings::Settings;
use hookward_client::{Console, Refused};

const FIRST_CONTACT_WITHIN: Duration = Duration::from_secs(5);
const USUAL_INTERVAL: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
const FIRST_RETRY: Duration = Duration::from_secs(4);

pub struct Reporting {
    /// The settings that `console` was made from.
    settings: Option<Settings>,
    console: Option<Console>,
    due: Instant,
    interval: Duration,
    failures: u32,
}

/// The wait after `failures` in a row. It is spread after it is capped, or retries would bunch up at the cap.
fn retry_wait(failures: u32, cap: Duration, random: f64) -> Duration {
    FIRST_RETRY.saturating_mul(1 << failures.min(16)).min(cap).mul_f64(0.5 + random / 2.0)
}

impl Reporting {
    pub fn new() -> Self {
        Self { settings: None, console: None, due: Instant::now(), interval: USUAL_INTERVAL, failures: 0 }
    }

    pub fn tick(&mut self, endpoint: &Endpoint) {
        let settings = endpoint.settings();
        let is_new = self.settings.as_ref() != Some(&*settings);
        if is_new {
            (self.settings, self.console, self.failures) = (Some((*settings).clone()), None, 0);
            self.due = Instant::now() + FIRST_CONTACT_WITHIN.mul_f64(fastrand::f64());
        }
        if Instant::now() >= self.due {
            // After a failure the certificates are read again: the missing root may have been delivered since.
            let console = self
                .console
                .clone()
                .filter(|_| self.failures == 0)
                .map_or_else(|| settings.connect(), |console| Ok(Some(console)));
            // New settings may trust a bundle that the old ones refused.
            let insist = self.console.is_none();
            self.console = console.as_ref().ok().cloned().flatten();
            let synced = endpoint.sync(console, insist).map(|synced| synced.interval_seconds);
            self.plan_next(synced);
        } else if let Some(console) =
            self.console.as_ref().filter(|_| self.failures == 0 && endpoint.has_news.load(Ordering::Relaxed))
            && let Err(error) = endpoint.upload_news(console.clone())
        {
            self.plan_next(Err(error));
        }
    }

    fn plan_next(&mut self, interval_seconds: Result<u64>) {
        let wait = match interval_seconds {
            Ok(seconds) => {
                self.interval = if seconds == 0 {
                    USUAL_INTERVAL
                } else {
                    Duration::from_secs(seconds).min(LONGEST_WAIT)
                };
                self.failures = 0;
                self.interval.mul_f64(0.8 + 0.4 * fastrand::f64())
            }
            Err(error) => {
                let asked = error
                    .downcast_ref::<Refused>()
                    .and_then(|refused| refused.retry_after)
                    .unwrap_or_default();
                self.failures += 1;
                asked.min(LONGEST_WAIT) + retry_wait(self.failures - 1, self.interval, fastrand::f64())
            }
        };
        self.due = Instant::now() + wait;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_grow_and_stay_spread_at_the_cap() {
        let range =
            |failures| [0.0, 1.0].map(|random| retry_wait(failures, USUAL_INTERVAL, random).as_secs());
        assert_eq!([0, 1, 3, 4, 4000].map(range), [[2, 4], [4, 8], [16, 32], [30, 60], [30, 60]]);
    }
}
