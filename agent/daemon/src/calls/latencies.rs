//! How long the daemon has taken over the latest calls.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::time::Duration;

use crate::lock;

const LATENCIES_KEPT: usize = 1024;

/// The time taken over each user's and agent's latest calls, in microseconds.
#[derive(Default)]
pub struct Latencies(Mutex<HashMap<(String, String), VecDeque<u64>>>);

impl Latencies {
    pub fn add(&self, user: &str, agent: &str, taken: Duration) {
        let mut all = lock(&self.0);
        let latest = all.entry((user.to_owned(), agent.to_owned())).or_default();
        latest.truncate(LATENCIES_KEPT - 1);
        latest.push_front(taken.as_micros() as u64);
    }

    /// The median and the 99th percentile.
    pub fn percentiles(&self, user: &str, agent: &str) -> [u64; 2] {
        let mut latest =
            Vec::from(lock(&self.0).get(&(user.to_owned(), agent.to_owned())).cloned().unwrap_or_default());
        latest.sort_unstable();
        [50, 99].map(|percent| latest.get(latest.len() * percent / 100).copied().unwrap_or(0))
    }
}
