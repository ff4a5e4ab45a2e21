//! What callers may take of the daemon: each user a share, and all of them together a budget that bounds its memory.
//!
//! A message takes many times its size while it is worked on, so only a few are at once. Long ones have a lane of their
//! own, and so never hold up short ones.

use std::collections::HashMap;
use std::io;
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use hookward_platform::resources;
use hookward_platform::users::Id;

use crate::lock;

/// The most in a message that takes the short lane.
const SHORT_BYTES: usize = 16 * 1024;
const CONNECTIONS: usize = 512;
const CONNECTIONS_PER_USER: usize = 128;
/// The last connections are kept for users who have no more than a few.
const RESERVED_CONNECTIONS: usize = 128;
const A_FEW_CONNECTIONS: usize = 4;
/// What each connection may hold besides, so that a short message always has room.
const FREE_BYTES: usize = 2 * SHORT_BYTES;
const BYTES: usize = 2 * BYTES_PER_USER;
const BYTES_PER_USER: usize = 16 << 20;
/// Work that takes longer than this may have taken much memory.
const HEAVY_WORK: Duration = Duration::from_millis(20);

/// The process has one heap, so it has one budget.
pub static SHARES: LazyLock<Shares> = LazyLock::new(Shares::default);

/// `None` is the loopback port, which proves no user.
pub type Caller = Option<Id>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Short,
    Long,
    /// Requests for a page of records, whose answers are large.
    Records,
    /// Other requests of commands, which may wait long for the network.
    Commands,
}

impl Lane {
    pub fn for_message(bytes: usize) -> Self {
        if bytes > SHORT_BYTES { Self::Long } else { Self::Short }
    }

    fn turns(self) -> usize {
        match self {
            Self::Short => 4,
            Self::Long => 1,
            Self::Records => 2,
            Self::Commands => 64,
        }
    }

    fn turns_per_user(self) -> usize {
        match self {
            Self::Short | Self::Commands => 3,
            Self::Long | Self::Records => 1,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Usage {
    connections: usize,
    bytes: usize,
}

#[derive(Clone, Copy, PartialEq)]
struct Ticket {
    number: u64,
    caller: Caller,
    lane: Lane,
}

/// Who has what. It decides, and never waits.
#[derive(Default)]
struct Ledger {
    total: Usage,
    by_user: HashMap<Id, Usage>,
    tickets_issued: u64,
    /// In the order of their coming.
    waiting: Vec<Ticket>,
    working: Vec<Ticket>,
}

impl Ledger {
    fn connect(&mut self, user: Id) -> bool {
        let own = self.by_user.entry(user).or_default();
        let most = if own.connections < A_FEW_CONNECTIONS {
            CONNECTIONS
        } else {
            CONNECTIONS - RESERVED_CONNECTIONS
        };
        let has_room = own.connections < CONNECTIONS_PER_USER && self.total.connections < most;
        if has_room {
            own.connections += 1;
            self.total.connections += 1;
        }
        has_room
    }

    fn hold(&mut self, user: Id, bytes: usize) -> bool {
        let own = self.by_user.entry(user).or_default();
        let has_room = bytes <= BYTES_PER_USER - own.bytes && bytes <= BYTES - self.total.bytes;
        if has_room {
            own.bytes += bytes;
            self.total.bytes += bytes;
        }
        has_room
    }

    fn disconnect(&mut self, user: Id, bytes: usize) {
        for usage in [self.by_user.entry(user).or_default(), &mut self.total] {
            usage.connections -= 1;
            usage.bytes -= bytes;
        }
    }

    fn queue(&mut self, caller: Caller, lane: Lane) -> Ticket {
        self.tickets_issued += 1;
        let ticket = Ticket { number: self.tickets_issued, caller, lane };
        self.waiting.push(ticket);
        ticket
    }

    /// A message that was begun goes before its caller's newer ones, so that it is finished while its sender still waits.
    fn queue_again(&mut self, ticket: Ticket) {
        let is_newer = |other: &Ticket| other.caller == ticket.caller && other.number > ticket.number;
        let place = self.waiting.iter().position(is_newer).unwrap_or(self.waiting.len());
        self.waiting.insert(place, ticket);
    }

    /// Gives the ticket a turn if one is free and it is next: the first of whoever has the fewest turns.
    fn try_start(&mut self, ticket: Ticket) -> bool {
        let lane = ticket.lane;
        let working = || self.working.iter().filter(|other| other.lane == lane);
        let turns_of = |waiter: &Ticket| working().filter(|other| other.caller == waiter.caller).count();
        if working().count() >= lane.turns() || turns_of(&ticket) >= lane.turns_per_user() {
            return false;
        }
        let next = self.waiting.iter().filter(|other| other.lane == lane).min_by_key(|other| turns_of(other));
        if next != Some(&ticket) {
            return false;
        }
        self.leave(ticket);
        self.working.push(ticket);
        true
    }

    /// Ends the ticket's turn or its wait.
    fn leave(&mut self, ticket: Ticket) {
        self.waiting.retain(|other| *other != ticket);
        self.working.retain(|other| *other != ticket);
    }

    /// Sends the caller's other tickets to the back, so that a flood takes every other turn at most.
    fn yield_to_others(&mut self, caller: Caller) {
        self.waiting.sort_by_key(|waiter| waiter.caller == caller);
    }
}

#[derive(Default)]
pub struct Shares {
    ledger: Mutex<Ledger>,
    changed: Condvar,
}

impl Shares {
    pub fn connect(&self, user: Id) -> io::Result<Connection<'_>> {
        if !lock(&self.ledger).connect(user) {
            return Err(io::Error::other(format!(
                "past the limits of {CONNECTIONS_PER_USER} connections for one user and {CONNECTIONS} for all"
            )));
        }
        Ok(Connection { shares: self, user, free_bytes: FREE_BYTES, held_bytes: 0 })
    }

    pub fn wait_for_turn(&self, caller: Caller, lane: Lane, patience: Duration) -> io::Result<Turn<'_>> {
        let mut ledger = lock(&self.ledger);
        let ticket = ledger.queue(caller, lane);
        let waited = self.changed.wait_timeout_while(ledger, patience, |ledger| !ledger.try_start(ticket));
        let (mut ledger, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        if wait.timed_out() {
            ledger.leave(ticket);
        }
        // Either way another may be next.
        self.wake(&ledger);
        if wait.timed_out() {
            return Err(io::Error::other("the daemon is busy with other messages. Try again"));
        }
        Ok(Turn { shares: self, ticket, since: Instant::now() })
    }

    fn wake(&self, ledger: &Ledger) {
        if !ledger.waiting.is_empty() {
            self.changed.notify_all();
        }
    }
}

/// What one connection holds, until it is dropped.
pub struct Connection<'a> {
    shares: &'a Shares,
    user: Id,
    free_bytes: usize,
    held_bytes: usize,
}

impl Connection<'_> {
    /// Makes room for more of its message.
    pub fn hold(&mut self, bytes: usize) -> io::Result<()> {
        let free = bytes.min(self.free_bytes);
        if bytes > free && !lock(&self.shares.ledger).hold(self.user, bytes - free) {
            return Err(io::Error::other(
                "past the limits of 16 MiB of messages at once for one user, and 32 MiB for all",
            ));
        }
        self.free_bytes -= free;
        self.held_bytes += bytes - free;
        Ok(())
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        lock(&self.shares.ledger).disconnect(self.user, self.held_bytes);
    }
}

/// The right to work on one message, until it is dropped.
pub struct Turn<'a> {
    shares: &'a Shares,
    ticket: Ticket,
    since: Instant,
}

impl Turn<'_> {
    /// Lets others have the turn during `wait`, and then waits to have it back.
    ///
    /// That has no time limit: the work cannot be called off, and to go on without a turn would leave memory unbounded.
    pub fn lend_during<T>(&mut self, wait: impl FnOnce() -> T) -> T {
        self.give_back();
        let result = wait();
        let mut ledger = lock(&self.shares.ledger);
        ledger.queue_again(self.ticket);
        let waited = self.shares.changed.wait_while(ledger, |ledger| !ledger.try_start(self.ticket));
        self.shares.wake(&waited.unwrap_or_else(PoisonError::into_inner));
        self.since = Instant::now();
        result
    }

    fn give_back(&self) {
        // The next turn may be another thread's, whose heap cannot use what this one has freed.
        if self.since.elapsed() > HEAVY_WORK {
            resources::release_freed_memory();
        }
        let mut ledger = lock(&self.shares.ledger);
        ledger.leave(self.ticket);
        ledger.yield_to_others(self.ticket.caller);
        self.shares.wake(&ledger);
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.give_back();
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::thread;

    use super::*;

    #[test]
    fn users_who_take_all_that_they_can_leave_room_for_anothers_short_message() {
        let shares = Shares::default();
        let mut taken: Vec<_> = (0..4000).filter_map(|number| shares.connect(number % 20).ok()).collect();
        assert_eq!(taken.len(), CONNECTIONS - RESERVED_CONNECTIONS);
        let large = taken.iter_mut().filter_map(|connection| connection.hold(16 << 20).ok());
        assert_eq!(large.count(), 2);

        let mut another = shares.connect(99).unwrap();
        assert!(another.hold(SHORT_BYTES).is_ok() && another.hold(1 << 20).is_err());
        drop(taken);
        assert!(another.hold(16 << 20).is_ok() && another.hold(1 << 20).is_err());
    }

    #[test]
    fn a_long_message_holds_up_only_other_long_ones() {
        let shares = Shares::default();
        let turn = |user, lane| shares.wait_for_turn(Some(user), lane, Duration::ZERO);
        let long = turn(1, Lane::Long).unwrap();
        let short: Vec<_> = (0..9).filter_map(|_| turn(1, Lane::Short).ok()).collect();
        assert_eq!(short.len(), 3);
        assert!(turn(2, Lane::Short).is_ok() && turn(2, Lane::Long).is_err());
        drop(long);
        assert!(turn(2, Lane::Long).is_ok());
    }

    #[test]
    fn a_turn_that_was_lent_is_not_taken_back_while_another_has_it() {
        let shares = Shares::default();
        let turn = |user| shares.wait_for_turn(Some(user), Lane::Long, Duration::ZERO);
        let mut first = turn(1).unwrap();
        let is_over = &AtomicBool::new(false);
        thread::scope(|scope| {
            first.lend_during(|| {
                let second = turn(2).unwrap();
                scope.spawn(move || {
                    thread::sleep(Duration::from_millis(50));
                    is_over.store(true, Ordering::SeqCst);
                    drop(second);
                });
            });
            assert!(is_over.load(Ordering::SeqCst));
        });
        assert!(turn(2).is_err());
    }

    #[test]
    fn a_message_that_was_begun_passes_its_callers_newer_ones_and_no_others() {
        let mut ledger = Ledger::default();
        let [begun, anothers, newer] = [1, 2, 1].map(|user| ledger.queue(Some(user), Lane::Long));
        ledger.leave(begun);
        ledger.queue_again(begun);
        assert!(ledger.waiting == [anothers, begun, newer]);
    }

    #[test]
    fn a_flood_takes_turns_with_whoever_comes_later() {
        let mut ledger = Ledger::default();
        let [first, second] = [1, 1].map(|user| ledger.queue(Some(user), Lane::Long));
        assert!(!ledger.try_start(second) && ledger.try_start(first));
        let later = ledger.queue(Some(2), Lane::Long);
        ledger.leave(first);
        ledger.yield_to_others(first.caller);
        assert!(!ledger.try_start(second) && ledger.try_start(later));
    }
}
