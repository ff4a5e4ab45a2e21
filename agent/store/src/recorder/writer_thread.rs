//! The one thread that writes to the store. It opens the store when needed, and replaces it when it is damaged.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender};
use std::time::Duration;

use hookward_pipeline::CallRecord;
use hookward_protocol::layout::Layout;

use super::journal::Journal;
use crate::{Added, Error, FILE, Lost, OldPrograms, Result, Store, Writer, spool};

/// The most calls that are stored in one transaction when they come faster than the store takes them.
const CALLS_PER_TRANSACTION: usize = 64;
/// Storing a call at once would take a processor from the hook, which has yet to read its reply and end.
const TIME_FOR_THE_REPLY: Duration = Duration::from_millis(2);

/// How long the process will live.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lifetime {
    /// It flushes every second, and answers calls before they are stored.
    Daemon,
    /// It may end at any moment, so it stores each call before it answers.
    Command,
}

/// What the writer shares with the threads that give it work.
pub struct Shared {
    pub path: PathBuf,
    pub lifetime: Lifetime,
    pub journal: Journal,
    /// Set when a finding is stored, so that it need not wait for the next heartbeat.
    pub has_news: AtomicBool,
    layout: Layout,
    old_programs: Box<dyn Fn() -> OldPrograms + Send + Sync>,
}

impl Shared {
    pub fn new(
        layout: Layout,
        lifetime: Lifetime,
        old_programs: Box<dyn Fn() -> OldPrograms + Send + Sync>,
    ) -> Self {
        Self {
            path: layout.state.join(FILE),
            lifetime,
            journal: Journal::new(layout.spools()),
            has_news: AtomicBool::new(false),
            layout,
            old_programs,
        }
    }

    pub fn open_store(&self) -> Result<Store> {
        Store::open(&self.path, &self.old_programs)
    }

    pub fn note_news(&self, added: Added) {
        self.has_news.fetch_or(added.findings > 0, Ordering::Relaxed);
    }
}

pub enum WriteJob {
    Call(Box<QueuedCall>),
    Work(Box<dyn FnOnce(&mut WriterThread) + Send>),
}

pub struct QueuedCall {
    pub call: CallRecord,
    pub until_stored: Until,
}

/// What keeps a call safe from a kill until it is stored.
pub enum Until {
    Journaled,
    /// Its caller has no answer yet, and waits until this sender is dropped.
    Awaited {
        _done: Sender<()>,
    },
}

/// Counts the stores that were set aside, so that a reader of an old one does not condemn its successor.
#[derive(Clone, Copy, PartialEq)]
pub struct Generation(u64);

pub struct WriterThread {
    shared: Arc<Shared>,
    /// `None` until it opens, and after it fails. Calls are judged all the same.
    store: Option<Store>,
    generation: Generation,
    pub is_unflushed: bool,
    /// Records that neither the store nor the spool would take, until the store can count them.
    uncounted_losses: i64,
}

impl WriterThread {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, store: None, generation: Generation(0), is_unflushed: false, uncounted_losses: 0 }
    }

    /// Runs until the queue is closed.
    pub fn run(mut self, jobs: &Receiver<WriteJob>) {
        while let Ok(first) = jobs.recv() {
            if matches!(&first, WriteJob::Call(call) if matches!(call.until_stored, Until::Journaled)) {
                std::thread::sleep(TIME_FOR_THE_REPLY);
            }
            let mut calls = Vec::new();
            let mut work = None;
            for job in std::iter::once(first).chain(jobs.try_iter()).take(CALLS_PER_TRANSACTION) {
                match job {
                    WriteJob::Call(call) => calls.push(*call),
                    WriteJob::Work(next) => {
                        work = Some(next);
                        break;
                    }
                }
            }
            if !calls.is_empty() {
                self.store_calls(calls);
            }
            if let Some(work) = work {
                // The panic has been logged, and whoever waits for the work gets an error.
                let _ = catch_unwind(AssertUnwindSafe(|| work(&mut self)));
            }
        }
    }

    fn store_calls(&mut self, mut calls: Vec<QueuedCall>) {
        let store_all = |writer: &mut Writer| {
            let mut added = Added::default();
            for queued in &mut calls {
                added += writer.record_judged(&mut queued.call)?.added;
            }
            Ok(added)
        };
        match catch_unwind(AssertUnwindSafe(|| self.write(store_all))).unwrap_or(Err(Error::WriterFailed)) {
            Ok(added) => self.shared.note_news(added),
            // The next flush meets the same fault, and reports it.
            Err(_) => calls.iter().for_each(|queued| self.spool_or_count(&queued.call)),
        }
        let journaled = calls.iter().filter(|queued| matches!(queued.until_stored, Until::Journaled));
        self.shared.journal.release(journaled.count());
    }

    fn spool_or_count(&mut self, call: &CallRecord) {
        if call.is_anonymous() || spool::write(&self.shared.layout, call).is_err() {
            self.count_loss();
        }
    }

    pub fn count_loss(&mut self) {
        self.uncounted_losses += 1;
        self.is_unflushed = true;
    }

    pub fn write<T>(&mut self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        self.is_unflushed = true;
        self.with_store(|store| store.write(work))
    }

    /// Writes what belongs with a flush. Gives whether there is anything to flush.
    pub fn begin_flush(&mut self) -> Result<bool> {
        if !self.is_unflushed {
            return Ok(false);
        }
        let lost = self.uncounted_losses;
        self.write(|writer| {
            if lost > 0 {
                writer.count_device_losses(lost, Lost::MaybeHookCalls)?;
            }
            writer.pin_head()
        })?;
        self.uncounted_losses = 0;
        self.is_unflushed = false;
        Ok(true)
    }

    /// Opens the store, or starts a new one if it was deleted, so that a reader finds it.
    pub fn make_sure_of_store(&mut self) -> Result<Generation> {
        if !self.shared.path.exists() {
            self.store = None;
        }
        self.with_store(|_| Ok(()))?;
        Ok(self.generation)
    }

    pub fn with_store<T>(&mut self, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        let mut store = match self.store.take() {
            Some(store) => store,
            None => self.open_store()?,
        };
        let result = work(&mut store);
        match &result {
            // The connection is closed: one that was opened on a read-only disk would stay read-only.
            Err(error) if !error.is_busy() => {
                drop(store);
                if error.is_damage() {
                    self.set_aside(self.generation, &error.to_string());
                }
            }
            _ => self.store = Some(store),
        }
        result
    }

    fn open_store(&mut self) -> Result<Store> {
        let mut store = match self.shared.open_store() {
            Err(error) if error.is_damage() => {
                self.set_aside(self.generation, &error.to_string());
                self.shared.open_store()?
            }
            opened => opened?,
        };
        if self.shared.lifetime == Lifetime::Daemon {
            store.leave_checkpoints_to_others()?;
        }
        // A first write counts what an earlier store lost. A disk that refuses it can still be read.
        let _ = store.write(|_| Ok(()));
        Ok(store)
    }

    /// Renames the damaged store, unless it has been replaced since the damage was met.
    pub fn set_aside(&mut self, damaged: Generation, cause: &str) {
        if damaged != self.generation {
            return;
        }
        self.store = None;
        self.generation = Generation(damaged.0 + 1);
        match Store::set_aside(&self.shared.path) {
            Ok(aside) => log::error!("{cause}. It is kept as {}, and a new store starts", aside.display()),
            Err(error) => log::error!("{cause}, and it cannot be set aside: {error}"),
        }
    }
}
