//! Counts the open connections, and chooses which one to close when there is no room for another.
//!
//! A connection is anonymous until a request on it shows a valid credential, and authenticated from then on.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

/// Bounds the memory that the buffers of anonymous connections can take, however many files the process may open.
const MOST_ANONYMOUS: usize = 2048;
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

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

struct Anonymous {
    opened_at: Instant,
    evicted: Arc<Notify>,
}

/// Anonymous connections, by source and then by number, which is the order in which they came.
#[derive(Default)]
struct AnonymousConnections {
    by_source: HashMap<Source, BTreeMap<u64, Anonymous>>,
    /// Each source's count and oldest connection. The last entry is the next to lose one.
    ranking: BTreeSet<(usize, Reverse<u64>, Source)>,
}

impl AnonymousConnections {
    fn change<T>(&mut self, source: Source, change: impl FnOnce(&mut BTreeMap<u64, Anonymous>) -> T) -> T {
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

    /// Finds the source with the most anonymous connections and tells its oldest to close, unless that is younger
    /// than [`GRACE`].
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

pub struct Tracker {
    capacity: usize,
    open: AtomicUsize,
    authenticated: AtomicUsize,
    anonymous: Mutex<AnonymousConnections>,
    closed: Notify,
}

impl Tracker {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self {
            capacity,
            open: AtomicUsize::new(0),
            authenticated: AtomicUsize::new(0),
            anonymous: Mutex::default(),
            closed: Notify::new(),
        })
    }

    fn anonymous(&self) -> MutexGuard<'_, AnonymousConnections> {
        self.anonymous.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_room(&self) -> bool {
        let open = self.open.load(Relaxed);
        open < self.capacity && open.saturating_sub(self.authenticated.load(Relaxed)) < MOST_ANONYMOUS
    }

    /// Closes an anonymous connection if one is old enough, and waits a moment for any connection to end.
    pub async fn make_room(&self) {
        self.anonymous().evict(Instant::now());
        drop(tokio::time::timeout(Duration::from_millis(20), self.closed.notified()).await);
    }

    /// Counts a new connection, once there is room for it. Each `number` is above the one before.
    pub async fn admit(self: &Arc<Self>, source: Source, number: u64) -> Connection {
        while !self.has_room() {
            self.make_room().await;
        }
        let opened_at = Instant::now();
        let evicted = Arc::new(Notify::new());
        let anonymous = Anonymous { opened_at, evicted: Arc::clone(&evicted) };
        self.anonymous().change(source, |own| own.insert(number, anonymous));
        self.open.fetch_add(1, Relaxed);
        let is_authenticated = AtomicBool::new(false);
        Connection { tracker: Arc::clone(self), source, number, opened_at, evicted, is_authenticated }
    }

    /// Whether authenticated connections may stay open between requests. They may not once they fill half of the
    /// capacity, so that a fleet larger than the limit on open files can still be served.
    pub fn has_room_to_idle(&self) -> bool {
        self.authenticated.load(Relaxed) <= self.capacity / 2
    }

    pub async fn all_closed(&self) {
        while self.open.load(Relaxed) > 0 {
            self.closed.notified().await;
        }
    }
}

/// An open connection. Each request on it has this among its extensions, in an `Arc`.
pub struct Connection {
    tracker: Arc<Tracker>,
    pub source: Source,
    number: u64,
    pub opened_at: Instant,
    evicted: Arc<Notify>,
    is_authenticated: AtomicBool,
}

impl Connection {
    pub fn is_authenticated(&self) -> bool {
        self.is_authenticated.load(Relaxed)
    }

    pub fn mark_authenticated(&self) {
        if !self.is_authenticated.swap(true, Relaxed) {
            self.tracker.authenticated.fetch_add(1, Relaxed);
            self.tracker.anonymous().change(self.source, |own| own.remove(&self.number));
        }
    }

    pub async fn evicted(&self) {
        self.evicted.notified().await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.is_authenticated() {
            self.tracker.authenticated.fetch_sub(1, Relaxed);
        } else {
            self.tracker.anonymous().change(self.source, |own| own.remove(&self.number));
        }
        self.tracker.open.fetch_sub(1, Relaxed);
        self.tracker.closed.notify_one();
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
    async fn the_source_with_the_most_anonymous_connections_loses_its_oldest_but_not_at_once() {
        let tracker = Tracker::new(10);
        let mut open = Vec::new();
        for (number, address) in (0..).zip(["192.0.2.1", "192.0.2.2", "192.0.2.2", "192.0.2.2"]) {
            open.push(tracker.admit(source(address), number).await);
        }
        open[1].mark_authenticated();
        let evicted_at = |now| {
            tracker.anonymous().evict(now);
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
