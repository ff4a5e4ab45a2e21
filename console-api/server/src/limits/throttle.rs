//! Limits what callers without a valid credential can ask of a replica.
//!
//! Only refusals are counted, by the address that they came from. An address past its limit is never shut
//! out, since a whole company may share it: its credentials are still looked up, but one at a time, and a
//! credential that has passed before does not queue at all.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, SemaphorePermit};

use super::rate::{Bucket, Rate};
use crate::connections::Source;
use crate::problem::{Code, Problem, Result};

/// Past this many addresses with recent refusals, a further one counts as over its limit.
const MOST_SOURCES: usize = 100_000;
const MOST_RECOGNISED: usize = 4_000_000;
/// The refusals, of all addresses together, that are written to the database.
const RECORDED: Rate = Rate::per_minute(300);
const LOOK_UPS_AT_ONCE: usize = 4;
const PROVIDER_CALLS_AT_ONCE: usize = 16;
/// Addresses past their limit share one request to the identity provider in this time.
const PROVIDER_GAP: Duration = Duration::from_millis(200);
const LONGEST_QUEUE: Duration = Duration::from_secs(8);

/// A place where a credential is presented. Each has limits of its own.
#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub enum EntryPoint {
    Device,
    /// A token or a session, on a route of the API or a page.
    Api,
    Enrolment,
    SignIn,
    /// The return from the identity provider.
    SingleSignOn,
}

impl EntryPoint {
    fn refusals(self) -> Rate {
        match self {
            // These cost one look-up, and a fleet meets them in numbers after a restore.
            Self::Device | Self::Api => Rate::per_minute(600),
            Self::Enrolment | Self::SignIn | Self::SingleSignOn => Rate::per_minute(20),
        }
    }
}

/// A credential that a caller has presented and that is not yet checked.
pub struct Attempt<'a> {
    pub entry_point: EntryPoint,
    pub source: Source,
    pub secret: &'a str,
}

#[derive(Default)]
struct Refusals {
    by_source: HashMap<(EntryPoint, Source), Bucket>,
    recorded: Bucket,
    forgotten_at: Duration,
}

impl Refusals {
    fn is_over_limit(&self, entry_point: EntryPoint, source: Source, now: Duration) -> bool {
        match self.by_source.get(&(entry_point, source)) {
            Some(bucket) => !bucket.has_room(entry_point.refusals(), now),
            None => self.by_source.len() >= MOST_SOURCES,
        }
    }

    /// Counts a refusal, and says whether it was within the limit.
    fn count(&mut self, entry_point: EntryPoint, source: Source, now: Duration) -> bool {
        if now > self.forgotten_at + Duration::from_secs(10) {
            self.by_source.retain(|_, bucket| !bucket.is_full(now));
            self.forgotten_at = now;
        }
        !self.is_over_limit(entry_point, source, now)
            && self.by_source.entry((entry_point, source)).or_default().take_one(entry_point.refusals(), now)
    }
}

/// Two queues, so that addresses which are over their limit delay only each other.
struct Lanes {
    usual: Semaphore,
    slow: Semaphore,
}

impl Lanes {
    fn new(at_once: usize) -> Self {
        Self { usual: Semaphore::new(at_once), slow: Semaphore::new(1) }
    }
}

pub struct Throttle {
    began: Instant,
    hasher: RandomState,
    /// Keyed hashes of the credentials that passed their last check.
    recognised: Mutex<HashSet<u64>>,
    refusals: Mutex<Refusals>,
    database: Lanes,
    provider: Lanes,
}

impl Default for Throttle {
    fn default() -> Self {
        Self {
            began: Instant::now(),
            hasher: RandomState::new(),
            recognised: Mutex::default(),
            refusals: Mutex::default(),
            database: Lanes::new(LOOK_UPS_AT_ONCE),
            provider: Lanes::new(PROVIDER_CALLS_AT_ONCE),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn turn(lane: &Semaphore) -> Result<SemaphorePermit<'_>> {
    match tokio::time::timeout(LONGEST_QUEUE, lane.acquire()).await {
        Ok(permit) => permit.map_err(Problem::unavailable),
        Err(_) => Err(Problem::rate_limited("Too many credentials wait to be checked. Try again shortly.")),
    }
}

impl Throttle {
    pub fn is_recognised(&self, entry_point: EntryPoint, secret: &str) -> bool {
        lock(&self.recognised).contains(&self.hasher.hash_one((entry_point, secret)))
    }

    pub fn recognise(&self, entry_point: EntryPoint, secret: &str) {
        let mut recognised = lock(&self.recognised);
        if recognised.len() >= MOST_RECOGNISED {
            recognised.clear();
        }
        recognised.insert(self.hasher.hash_one((entry_point, secret)));
    }

    pub fn forget(&self, entry_point: EntryPoint, secret: &str) {
        lock(&self.recognised).remove(&self.hasher.hash_one((entry_point, secret)));
    }

    fn is_over_limit(&self, entry_point: EntryPoint, source: Source) -> bool {
        lock(&self.refusals).is_over_limit(entry_point, source, self.began.elapsed())
    }

    /// Runs `look_up`, which checks the credential against the database, when it is the attempt's turn.
    pub async fn check<T>(
        &self,
        attempt: Attempt<'_>,
        look_up: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let Attempt { entry_point, source, secret } = attempt;
        let _turn = if self.is_recognised(entry_point, secret) {
            None
        } else if self.is_over_limit(entry_point, source) {
            Some(turn(&self.database.slow).await?)
        } else {
            Some(turn(&self.database.usual).await?)
        };
        match look_up.await {
            Ok(found) => {
                self.recognise(entry_point, secret);
                Ok(found)
            }
            Err(refusal) if refusal.status.is_client_error() => {
                self.forget(entry_point, secret);
                Err(self.refuse(entry_point, source, refusal))
            }
            Err(failure) => Err(failure),
        }
    }

    /// Waits until a sign-in's code may be shown to the identity provider, which alone can check it.
    pub async fn provider_turn(&self, source: Source) -> Result<SemaphorePermit<'_>> {
        if !self.is_over_limit(EntryPoint::SingleSignOn, source) {
            return turn(&self.provider.usual).await;
        }
        let permit = turn(&self.provider.slow).await?;
        tokio::time::sleep(PROVIDER_GAP).await;
        Ok(permit)
    }

    /// Counts a refusal. Past the address's limit it becomes a 429, which still gives the cause.
    pub fn refuse(&self, entry_point: EntryPoint, source: Source, refusal: Problem) -> Problem {
        if lock(&self.refusals).count(entry_point, source, self.began.elapsed()) {
            return refusal;
        }
        let mut limited =
            Problem::rate_limited(format!("{} Too many attempts from your address failed.", refusal.message));
        // These codes are how a device learns to enrol again, and a browser to sign in again.
        if matches!(refusal.code, Code::UnknownDevice | Code::Unauthenticated) {
            limited.code = refusal.code;
        }
        limited
    }

    /// Whether to write a refusal that [`Self::refuse`] gave to the database.
    pub fn may_record(&self, refusal: &Problem) -> bool {
        !refusal.asks_to_wait() && lock(&self.refusals).recorded.take_one(RECORDED, self.began.elapsed())
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    fn source(number: u32) -> Source {
        Source::of(Ipv4Addr::from(number).into())
    }

    #[test]
    fn one_address_uses_up_neither_anothers_limit_nor_its_own_at_another_entry_point() {
        let mut refusals = Refusals::default();
        let within =
            (0..100).filter(|_| refusals.count(EntryPoint::SignIn, source(1), Duration::ZERO)).count();
        assert_eq!(within, 20);
        assert!(refusals.count(EntryPoint::SignIn, source(2), Duration::ZERO));
        assert!(refusals.count(EntryPoint::Enrolment, source(1), Duration::ZERO));
    }

    #[test]
    fn ever_new_addresses_do_not_grow_the_table_and_are_forgotten() {
        let mut refusals = Refusals::default();
        for number in 0..MOST_SOURCES as u32 + 100 {
            refusals.count(EntryPoint::SignIn, source(number), Duration::ZERO);
        }
        assert_eq!(refusals.by_source.len(), MOST_SOURCES);
        assert!(refusals.count(EntryPoint::SignIn, source(u32::MAX), Duration::from_secs(60)));
        assert_eq!(refusals.by_source.len(), 1);
    }
}
