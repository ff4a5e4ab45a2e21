//! Each device's quotas at a replica: its requests, its bytes, and what it may add to the database. The manual calls
//! them a device's share.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::rate::{Bucket, Rate};
use crate::access::Traffic;
use crate::devices::Credential;
use crate::problem::{Problem, Result};

const MIB: u64 = 1024 * 1024;
const REQUESTS: Rate = Rate::per_minute(512);
/// 32 MiB at once, and then 8 MiB a minute.
const BYTES: Rate = Rate { burst: 32 * MIB, period: Duration::from_secs(4 * 60) };
/// What a record's row and index entries take, beside its text.
const RECORD_OVERHEAD: u64 = 1024;
const MOST_OPEN_REQUESTS: u32 = 32;
const MOST_OPEN_BYTES: u64 = 8 * MIB;
const FORGET_EVERY: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Quota {
    requests: Bucket,
    bytes: Bucket,
    storage: Bucket,
    open_requests: u32,
    open_bytes: u64,
}

impl Quota {
    fn is_unused(&self, now: Duration) -> bool {
        self.open_requests == 0
            && [self.requests, self.bytes, self.storage].iter().all(|bucket| bucket.is_full(now))
    }

    /// The limit that keeps a request out, if one does.
    fn exceeded(&self, body_bytes: u64, storage: Rate, now: Duration) -> Option<String> {
        if self.open_requests >= MOST_OPEN_REQUESTS || self.open_bytes + body_bytes > MOST_OPEN_BYTES {
            Some(format!("{MOST_OPEN_REQUESTS} requests or {} MiB at a time", MOST_OPEN_BYTES / MIB))
        } else if !self.requests.has_room(REQUESTS, now) {
            Some(format!("{} requests a minute", REQUESTS.burst))
        } else if !self.bytes.has_room(BYTES, now) {
            Some("32 MiB at once, and then 8 MiB a minute".to_owned())
        } else if !self.storage.has_room(storage, now) {
            Some(format!("{} MiB of new records a day", storage.burst / MIB))
        } else {
            None
        }
    }
}

#[derive(Default)]
struct Table {
    quotas: HashMap<u64, Quota>,
    forgotten_at: Duration,
}

pub struct Quotas {
    storage: Rate,
    began: Instant,
    hasher: RandomState,
    table: Mutex<Table>,
}

/// Counts as one of its device's open requests until it is dropped.
pub struct OpenRequest<'a> {
    quotas: &'a Quotas,
    key: u64,
    body_bytes: u64,
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        if let Some(quota) = self.quotas.table().quotas.get_mut(&self.key) {
            quota.open_requests -= 1;
            quota.open_bytes -= self.body_bytes;
        }
    }
}

impl Quotas {
    pub fn new(mib_a_day: u32) -> Self {
        Self {
            storage: Rate { burst: u64::from(mib_a_day) * MIB, period: Duration::from_secs(24 * 3600) },
            began: Instant::now(),
            hasher: RandomState::new(),
            table: Mutex::default(),
        }
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn key(&self, device: &Credential, traffic: Traffic) -> u64 {
        self.hasher.hash_one((&device.hash, traffic))
    }

    /// Lets in a request whose body has up to `body_bytes`. The credential must have been checked.
    pub fn admit(&self, device: &Credential, traffic: Traffic, body_bytes: usize) -> Result<OpenRequest<'_>> {
        let key = self.key(device, traffic);
        let body_bytes = body_bytes as u64;
        let now = self.began.elapsed();
        let mut table = self.table();
        if now > table.forgotten_at + FORGET_EVERY {
            table.quotas.retain(|_, quota| !quota.is_unused(now));
            table.forgotten_at = now;
        }
        let quota = table.quotas.entry(key).or_default();
        if let Some(limit) = quota.exceeded(body_bytes, self.storage, now) {
            return Err(Problem::rate_limited(format!(
                "A device may send {limit}. Nothing was stored; send it again later."
            )));
        }
        quota.requests.spend(REQUESTS, 1, now);
        quota.open_requests += 1;
        quota.open_bytes += body_bytes;
        Ok(OpenRequest { quotas: self, key, body_bytes })
    }

    pub fn charge_body(&self, device: &Credential, traffic: Traffic, body_bytes: usize) {
        let mut table = self.table();
        let quota = table.quotas.entry(self.key(device, traffic)).or_default();
        quota.bytes.spend(BYTES, body_bytes as u64, self.began.elapsed());
    }

    /// Charges an upload's records before they are stored, so that a device cannot avoid the charge by disconnecting.
    /// Gives the storage that one of them takes on average.
    pub fn charge_records(&self, device: &Credential, records: usize, body_bytes: usize) -> u64 {
        let records = records as u64;
        let each = RECORD_OVERHEAD + body_bytes as u64 / records.max(1);
        let now = self.began.elapsed();
        let mut table = self.table();
        let quota = table.quotas.entry(self.key(device, Traffic::Upload)).or_default();
        quota.bytes.spend(BYTES, records * RECORD_OVERHEAD, now);
        quota.storage.spend(self.storage, records * each, now);
        each
    }

    /// Gives back the storage of records that took none, such as repeats.
    pub fn refund_storage(&self, device: &Credential, bytes: u64) {
        if let Some(quota) = self.table().quotas.get_mut(&self.key(device, Traffic::Upload)) {
            quota.storage.refund(self.storage, bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(name: &str) -> Credential {
        Credential::parse(&Credential::issue(name)).unwrap()
    }

    #[test]
    fn a_spent_upload_quota_stops_neither_heartbeats_nor_other_devices() {
        let quotas = Quotas::new(500);
        quotas.charge_body(&device("a"), Traffic::Upload, 40 * 1024 * 1024);
        assert!(quotas.admit(&device("a"), Traffic::Upload, 1).is_err());
        assert!(quotas.admit(&device("a"), Traffic::Heartbeat, 1).is_ok());
        assert!(quotas.admit(&device("b"), Traffic::Upload, 1).is_ok());
    }

    #[test]
    fn a_request_counts_as_open_until_it_ends() {
        let quotas = Quotas::new(500);
        let admit = || quotas.admit(&device("a"), Traffic::Upload, 4 * 1024 * 1024);
        let open = [admit().unwrap(), admit().unwrap()];
        assert!(admit().is_err());
        drop(open);
        assert!(admit().is_ok());
    }
}
