//! The store as a running process holds it: one writer thread, which takes work from a queue in the order of its coming.
//!
//! A caller who waits for a verdict does not wait for SQLite. The call goes into the [`journal`] and the queue, and is then
//! answered. If the process is killed before the writer has stored it, the journal is taken in like any other spool.

mod journal;
mod writer_thread;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use hookward_events::Record;
use hookward_pipeline::CallRecord;
use hookward_pipeline::sequences::Novelty;
use hookward_protocol::layout::Layout;
use hookward_redact::Redacted;
use serde::Serialize;

pub(crate) use self::journal::is_journal;
pub use self::writer_thread::Lifetime;
use self::writer_thread::{QueuedCall, Shared, Until, WriteJob, WriterThread};
use crate::calls::Recorded;
use crate::{Added, Error, OldPrograms, Result, Store, Tally, Writer};

/// While calls keep coming, no reader's checkpoint reaches the end of the log. Past this length the writer does it.
const LONG_LOG_PAGES: i64 = 8192;

pub struct Recorder {
    shared: Arc<Shared>,
    /// `None` only while this is dropped.
    running: Option<(Sender<WriteJob>, JoinHandle<()>)>,
}

impl Recorder {
    /// The store is opened when it is first needed. `old_programs` is asked whenever it would be migrated.
    pub fn start(
        layout: Layout,
        lifetime: Lifetime,
        old_programs: impl Fn() -> OldPrograms + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let shared = Arc::new(Shared::new(layout, lifetime, Box::new(old_programs)));
        let (queue, jobs) = mpsc::channel();
        let writer = WriterThread::new(shared.clone());
        let thread = thread::Builder::new().name("writer".into()).spawn(move || writer.run(&jobs))?;
        Ok(Self { shared, running: Some((queue, thread)) })
    }

    /// Takes a call whose verdict is given, and returns as soon as a kill could no longer lose it. If the store fails,
    /// the call goes to the spool, and failing that it is counted as lost.
    pub fn record_live(&self, call: CallRecord) {
        // A spool's lines count as its owner's, so an anonymous call is never put in one.
        let may_use_journal = self.shared.lifetime == Lifetime::Daemon && !call.is_anonymous();
        if may_use_journal && call.spool_line().is_ok_and(|line| self.shared.journal.add(&line)) {
            self.send(WriteJob::Call(Box::new(QueuedCall { call, until_stored: Until::Journaled })));
            return;
        }
        // A journal that is full makes callers wait, which bounds the queue.
        let (done, stored) = mpsc::channel();
        self.send(WriteJob::Call(Box::new(QueuedCall {
            call,
            until_stored: Until::Awaited { _done: done },
        })));
        let _ = stored.recv();
    }

    /// Stores calls that come after the fact, in one transaction.
    pub fn record_late(&self, calls: Vec<CallRecord>, source: LateSource) -> Result<Added> {
        let mut added = Added::default();
        for recorded in self.write(move |writer| source.record_all(writer, calls))? {
            added += recorded.added;
        }
        self.shared.note_news(added);
        Ok(added)
    }

    /// Says, for each sighting of each call, whether [`Self::record_late`] would find it new. It stores nothing.
    pub fn novelty(&self, calls: Vec<CallRecord>, source: LateSource) -> Result<Vec<Vec<Novelty>>> {
        let rehearse = move |store: &mut Store| store.rehearse(|writer| source.record_all(writer, calls));
        let recorded = self.on_writer_thread(|thread| thread.with_store(rehearse))?;
        Ok(recorded.into_iter().map(|recorded| recorded.novelty).collect())
    }

    /// Stores a finding that belongs to no call. If that fails, it is counted as lost.
    pub fn record_finding(&self, agent: String, finding: Redacted<Record>) -> Result<()> {
        self.on_writer_thread(move |thread| {
            let stored = thread.write(|writer| {
                writer.tally(finding.user(), &agent, &Tally { records: 1, ..Tally::default() })?;
                writer.append(&finding, false)
            });
            stored.inspect_err(|_| thread.count_loss())
        })?;
        self.shared.note_news(Added { events: 0, findings: 1 });
        Ok(())
    }

    /// Whether a finding was stored since this was last asked.
    pub fn take_news(&self) -> bool {
        self.shared.has_news.swap(false, Ordering::Relaxed)
    }

    /// Runs `work` in one transaction, and waits for it. Bulk work comes in small parts, so that calls get in between.
    pub fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Writer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.on_writer_thread(|thread| thread.write(work))
    }

    pub fn set_note(&self, name: impl Into<String>, value: &impl Serialize) -> Result<()> {
        let name = name.into();
        let value = serde_json::to_value(value)?;
        self.write(move |writer| writer.set_note(&name, &value))
    }

    /// Runs `work` on a connection of its own, so that the writer goes on. It sees every call that has been answered.
    pub fn read<T>(&self, work: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let generation = self.on_writer_thread(WriterThread::make_sure_of_store)?;
        let result = self.shared.open_store().and_then(|store| work(&store));
        if let Err(error) = &result
            && error.is_damage()
        {
            let cause = error.to_string();
            self.on_writer_thread(move |thread| {
                thread.set_aside(generation, &cause);
                Ok(())
            })?;
        }
        result
    }

    /// As [`Self::read`], without waiting for the queue, so it may miss the latest calls. `None` if there is no store yet.
    pub fn read_at_once<T>(&self, work: impl FnOnce(&Store) -> Result<T>) -> Result<Option<T>> {
        if !self.shared.path.exists() {
            return Ok(None);
        }
        work(&self.shared.open_store()?).map(Some)
    }

    /// Makes what was stored survive a power cut, and keeps the log short.
    pub fn flush(&self) -> Result<()> {
        if !self.on_writer_thread(WriterThread::begin_flush)? {
            return Ok(());
        }
        // The slow part runs on this thread, so that the writer goes on.
        let log_pages = self.read(|store| store.flush().and_then(|()| store.checkpoint()));
        self.on_writer_thread(|thread| match log_pages {
            Ok(pages) if pages > LONG_LOG_PAGES => thread.with_store(|store| store.checkpoint()).map(drop),
            Ok(_) => Ok(()),
            Err(error) => {
                thread.is_unflushed = true;
                Err(error)
            }
        })
    }

    /// Removes the copies of erased text that the store's log keeps. It is cheap when there are none.
    pub fn purge_erased_text(&self) -> Result<()> {
        let Some(erasure) = self.read(Store::unpurged_erasure)? else { return Ok(()) };
        self.read(Store::purge)?;
        self.write(move |writer| writer.set_purged(erasure))
    }

    fn on_writer_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut WriterThread) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, result) = mpsc::channel();
        self.send(WriteJob::Work(Box::new(move |thread| _ = sender.send(work(thread)))));
        result.recv().unwrap_or(Err(Error::WriterFailed))
    }

    fn send(&self, job: WriteJob) {
        if let Some((queue, _)) = &self.running {
            // The thread outlives every panic of a job, and ends only when this sender is dropped.
            let _ = queue.send(job);
        }
    }
}

impl Drop for Recorder {
    /// Waits until the queue is empty.
    fn drop(&mut self) {
        if let Some((queue, thread)) = self.running.take() {
            drop(queue);
            let _ = thread.join();
        }
    }
}

/// Where calls come from that nobody waits for.
#[derive(Clone, Copy, PartialEq)]
pub enum LateSource {
    /// A transcript, an import or telemetry.
    Observation,
    Spool,
}

impl LateSource {
    fn record_all(self, writer: &mut Writer, mut calls: Vec<CallRecord>) -> Result<Vec<Recorded>> {
        let record = |call| match self {
            Self::Observation => writer.record_call(call),
            Self::Spool => writer.record_spooled(call),
        };
        calls.iter_mut().map(record).collect()
    }
}
