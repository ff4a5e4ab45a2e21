//! Bounds how much one device can ask of a replica in a minute, and how much of its memory all of them can fill.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, PoisonError};

use axum::http::StatusCode;
use hookward_events::time::MINUTE;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::problem::{Problem, Result};

/// A request costs one, and one more for each [`BYTES_PER_UNIT`] of its body: at most 64 MiB a minute.
const UNITS_PER_MINUTE: u32 = 512;
const BYTES_PER_UNIT: usize = 128 * 1024;
/// Made-up credentials must not grow the table without end. Past this, newcomers go uncounted.
const MOST_KEYS: usize = 2_000_000;

/// The bodies that may wait for the database. Small ones have room of their own, so that a rush of uploads
/// does not turn heartbeats away.
const WAITING_BYTES: usize = 48 * 1024 * 1024;
const SMALL_BYTES: usize = 16 * 1024;
/// Fewer than the database's connections, so that uploads never take them all.
const UPLOADS_AT_ONCE: usize = 4;

pub struct Limits {
    small: Semaphore,
    large: Semaphore,
    uploads: Semaphore,
    hasher: RandomState,
    spent: Mutex<(i64, HashMap<u64, u32>)>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            small: Semaphore::new(WAITING_BYTES),
            large: Semaphore::new(WAITING_BYTES),
            uploads: Semaphore::new(UPLOADS_AT_ONCE),
            hasher: RandomState::new(),
            spent: Mutex::default(),
        }
    }
}

impl Limits {
    /// Counts a body against its device, and holds room for it until the permit is dropped.
    pub fn hold(&self, credential: &str, bytes: usize, now: i64) -> Result<SemaphorePermit<'_>> {
        if bytes >= BYTES_PER_UNIT {
            self.spend(credential, bytes / BYTES_PER_UNIT, now)?;
        }
        let room = if bytes <= SMALL_BYTES { &self.small } else { &self.large };
        room.try_acquire_many(u32::try_from(bytes).unwrap_or(u32::MAX)).map_err(|_| Problem::busy())
    }

    pub async fn upload_turn(&self) -> Result<SemaphorePermit<'_>> {
        self.uploads.acquire().await.map_err(Problem::unavailable)
    }

    /// Counted by the whole credential, so that nobody can spend another's share.
    pub fn spend(&self, credential: &str, units: usize, now: i64) -> Result<()> {
        let key = self.hasher.hash_one(credential);
        let (minute, spent) = &mut *self.spent.lock().unwrap_or_else(PoisonError::into_inner);
        if *minute != now / MINUTE {
            *minute = now / MINUTE;
            spent.clear();
        }
        if spent.len() >= MOST_KEYS && !spent.contains_key(&key) {
            return Ok(());
        }
        let total = spent.entry(key).or_default();
        *total = total.saturating_add(u32::try_from(units).unwrap_or(u32::MAX));
        if *total > UNITS_PER_MINUTE {
            let message = format!(
                "A device may send {UNITS_PER_MINUTE} requests or 64 MiB a minute. Nothing was stored; send it again later."
            );
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spent_share_affects_no_other_device_and_returns_next_minute() {
        let limits = Limits::default();
        assert!(limits.spend("a", 512, 0).is_ok());
        assert_eq!(limits.spend("a", 1, 1).unwrap_err().code, "rate_limited");
        assert!(limits.spend("b", 1, 1).is_ok());
        assert!(limits.spend("a", 1, MINUTE).is_ok());
    }
}
