//! Counts the open connections, and chooses which one to close when there is no room for another.
//!
//! A connection is a stranger's until a request on it shows a valid credential, and known from then on.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

/// Bounds the memory that strangers' buffers can take, however many files the process may open.
const MOST_STRANGERS: usize = 2048;
/// A new connection is left alone for this long, which lets a real caller show its credential.
const GRACE: Duration = Duration::from_millis(500);

/// Where a request comes from: an IPv4 address, or the /64 network that one IPv6 subscriber is given.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source(IpAddr);

impl Source {
    pub fn of(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V6(address) => Self(Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into()),
            address => Self(address),
        }
    }
}

struct Stranger {
    opened_at: Instant,
    evicted: Arc<Notify>,
}

/// Strangers' connections, by source and then by number, which is the order in which they came.
#[derive(Default)]
struct Strangers {
    by_source: HashMap<Source, BTreeMap<u64, Stranger>>,
    /// Each source's count and oldest connection. The last entry is the next to lose one.
    ranking: BTreeSet<(usize, Reverse<u64>, Source)>,
}

impl Strangers {
    fn change<T>(&mut self, source: Source, change: impl FnOnce(&mut BTreeMap<u64, Stranger>) -> T) -> T {
        let own = self.by_source.entry(source).or_default();
        if let Some(oldest) = own.keys().next() {
            self.ranking.remove(&(own.len(), Reverse(*oldest), source));
        }
        let result = change(own);
        if let Some(oldest) = own.keys().next() {
            self.ranking.insert((own.len(), Reverse(*oldest), source));
        } else {
            self.by_source.remove(&source);
        }
        result
    }

    /// Tells the oldest connection of the source that has the most to close, once its grace is over.
    fn evict(&mut self, now: Instant) {
        let Some(&(_, Reverse(number), source)) = self.ranking.last() else { return };
        self.change(source, |own| {
            if own.get(&number).is_some_and(|oldest| now >= oldest.opened_at + GRACE)
                && let Some(oldest) = own.remove(&number)
            {
                oldest.evicted.notify_one();
            }
        });
    }
}

pub struct Census {
    capacity: usize,
    open: AtomicUsize,
    known: AtomicUsize,
    strangers: Mutex<Strangers>,
    closed: Notify,
}

impl Census {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self {
            capacity,
            open: AtomicUsize::new(0),
            known: AtomicUsize::new(0),
            strangers: Mutex::default(),
            closed: Notify::new(),
        })
    }

    fn strangers(&self) -> MutexGuard<'_, Strangers> {
        self.strangers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_room(&self) -> bool {
        let open = self.open.load(Relaxed);
        open < self.capacity && open.saturating_sub(self.known.load(Relaxed)) < MOST_STRANGERS
    }

    /// Closes a stranger's connection if one is due, and waits a moment for any connection to end.
    pub async fn make_room(&self) {
        self.strangers().evict(Instant::now());
        drop(tokio::time::timeout(Duration::from_millis(20), self.closed.notified()).await);
    }

    /// Counts a new connection, once there is room for it. Each `number` is above the one before.
    pub async fn admit(self: &Arc<Self>, source: Source, number: u64) -> Connection {
        while !self.has_room() {
            self.make_room().await;
        }
        let opened_at = Instant::now();
        let evicted = Arc::new(Notify::new());
        let stranger = Stranger { opened_at, evicted: Arc::clone(&evicted) };
        self.strangers().change(source, |own| own.insert(number, stranger));
        self.open.fetch_add(1, Relaxed);
        let is_known = AtomicBool::new(false);
        Connection { census: Arc::clone(self), source, number, opened_at, evicted, is_known }
    }

    /// Whether known connections may stay open between requests. Past half of the room they may not, so
    /// that a fleet that is larger than the limit on open files takes turns.
    pub fn has_room_to_idle(&self) -> bool {
        self.known.load(Relaxed) <= self.capacity / 2
    }

    pub async fn all_closed(&self) {
        while self.open.load(Relaxed) > 0 {
            self.closed.notified().await;
        }
    }
}

/// An open connection. Each request on it has this among its extensions, in an `Arc`.
pub struct Connection {
    census: Arc<Census>,
    pub source: Source,
    number: u64,
    pub opened_at: Instant,
    evicted: Arc<Notify>,
    is_known: AtomicBool,
}

impl Connection {
    pub fn is_known(&self) -> bool {
        self.is_known.load(Relaxed)
    }

    pub fn mark_known(&self) {
        if !self.is_known.swap(true, Relaxed) {
            self.census.known.fetch_add(1, Relaxed);
            self.census.strangers().change(self.source, |own| own.remove(&self.number));
        }
    }

    pub async fn evicted(&self) {
        self.evicted.notified().await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.is_known() {
            self.census.known.fetch_sub(1, Relaxed);
        } else {
            self.census.strangers().change(self.source, |own| own.remove(&self.number));
        }
        self.census.open.fetch_sub(1, Relaxed);
        self.census.closed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn source(address: &str) -> Source {
        Source::of(address.parse().unwrap())
    }

    #[tokio::test]
    async fn the_source_with_the_most_strangers_loses_its_oldest_but_not_at_once() {
        let census = Census::new(10);
        let mut open = Vec::new();
        for (number, address) in (0..).zip(["192.0.2.1", "192.0.2.2", "192.0.2.2", "192.0.2.2"]) {
            open.push(census.admit(source(address), number).await);
        }
        open[1].mark_known();
        let evicted_at = |now| {
            census.strangers().evict(now);
            open.iter().position(|connection| connection.evicted().now_or_never().is_some())
        };
        assert_eq!(evicted_at(open[0].opened_at), None);
        let later = Instant::now() + GRACE;
        assert_eq!([(); 4].map(|()| evicted_at(later)), [Some(2), Some(0), Some(3), None]);
    }

    #[test]
    fn an_ipv6_network_is_one_source_and_mapped_ipv4_addresses_are_not() {
        assert_eq!(source("2001:db8::1"), source("2001:db8::ffff:2"));
        assert_ne!(source("::ffff:192.0.2.1"), source("::ffff:192.0.2.2"));
    }
}
