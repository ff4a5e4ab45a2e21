//! The store as a running device holds it: opened when needed, replaced when damaged, and never in a verdict's way.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result};
use hookward_events::{Event, Record, time};
use hookward_platform::{random, users};
use hookward_store::{Store, Tally, Writer};

use crate::call::{self, Added, Call};
use crate::endpoint::Endpoint;
use crate::lock;
use crate::sequences::{RecentSequences, SessionKey, Standing};
use crate::spool::{self, Slot};

#[derive(Default)]
pub struct Recorder {
    held: Mutex<Held>,
    unflushed: AtomicBool,
    /// Records that neither the store nor the spool would take, until the store can count them.
    uncounted_losses: AtomicU64,
}

#[derive(Default)]
struct Held {
    /// `None` until it opens, and after it fails. Calls are judged all the same.
    store: Option<Store>,
    /// How many stores were set aside, so that a reader of an old one does not condemn its successor.
    replaced: u64,
    slot: Option<Slot>,
    sequences: RecentSequences,
}

impl Endpoint {
    fn with_store<T>(
        &self,
        held: &mut Held,
        work: impl FnOnce(&mut Store) -> hookward_store::Result<T>,
    ) -> Result<T> {
        let mut store = match held.store.take() {
            Some(store) => store,
            None => self.open_store(held)?,
        };
        let result = work(&mut store);
        match &result {
            Ok(_) => held.store = Some(store),
            Err(error) if error.is_busy() => held.store = Some(store),
            // One that was opened on a read-only disk would stay read-only.
            Err(error) => {
                drop(store);
                self.set_aside_if_damaged(held, error);
            }
        }
        Ok(result?)
    }

    fn open_store(&self, held: &mut Held) -> hookward_store::Result<Store> {
        let mut store = self.state.open_store().or_else(|error| {
            self.set_aside_if_damaged(held, &error);
            if error.is_damage() { self.state.open_store() } else { Err(error) }
        })?;
        if self.is_daemon {
            store.leave_checkpoints_to_others()?;
        }
        // A first write counts what an earlier store lost. A disk that refuses it can still be read.
        let _ = store.write(|_| Ok(()));
        Ok(store)
    }

    fn set_aside_if_damaged(&self, held: &mut Held, error: &hookward_store::Error) {
        if error.is_damage() {
            held.store = None;
            held.replaced += 1;
            match Store::set_aside(&self.state.store()) {
                Ok(aside) => {
                    log::error!("{error}. It is kept as {}, and a new store starts", aside.display())
                }
                Err(cause) => log::error!("{error}, and it cannot be set aside: {cause}"),
            }
        }
    }

    fn hold(&self) -> MutexGuard<'_, Held> {
        lock(&self.recorder.held)
    }

    /// On a connection of its own, so that no hook waits. It sees every call that has been answered.
    pub fn read<T>(&self, work: impl FnOnce(&Store) -> hookward_store::Result<T>) -> Result<T> {
        let path = self.state.store();
        let mut held = self.hold();
        held.store.take_if(|_| !path.exists());
        self.with_store(&mut held, |_| Ok(()))?;
        let replaced = held.replaced;
        drop(held);
        let result = self.state.open_store().and_then(|store| work(&store));
        let mut held = result.is_err().then(|| self.hold()).filter(|held| held.replaced == replaced);
        if let (Err(error), Some(held)) = (&result, &mut held) {
            self.set_aside_if_damaged(held, error);
        }
        Ok(result?)
    }

    pub fn write<T>(&self, work: impl FnOnce(&mut Writer) -> hookward_store::Result<T>) -> Result<T> {
        self.write_to(&mut self.hold(), work)
    }

    fn write_to<T>(
        &self,
        held: &mut Held,
        work: impl FnOnce(&mut Writer) -> hookward_store::Result<T>,
    ) -> Result<T> {
        let result = self.with_store(held, |store| store.write(work));
        // After a fault too: the next flush meets it, and reports it.
        self.recorder.unflushed.store(true, Ordering::Relaxed);
        result
    }

    /// [`Self::write`] for work that adds records.
    pub fn record_with(
        &self,
        work: impl FnOnce(&mut Writer) -> hookward_store::Result<Added>,
    ) -> Result<Added> {
        self.write(work).inspect(|added| self.note_news(added))
    }

    fn note_news(&self, added: &Added) {
        self.has_news.fetch_or(added.findings > 0, Ordering::Relaxed);
    }

    /// Makes what was stored survive a power cut, and keeps the log short.
    pub fn flush(&self) -> Result<()> {
        /// Past this length the log is only ever appended to while hooks keep coming, so they wait for its end.
        const LONG_LOG_PAGES: i64 = 8192;
        let Recorder { unflushed, uncounted_losses, .. } = &self.recorder;
        if !unflushed.load(Ordering::Relaxed) {
            return Ok(());
        }
        let mut held = self.hold();
        let lost = uncounted_losses.load(Ordering::Relaxed);
        let tally =
            Tally { losses: lost as i64, last_loss: if lost > 0 { i64::MAX } else { 0 }, ..Tally::default() };
        self.write_to(&mut held, |writer| writer.tally("", "", &tally).and_then(|()| writer.pin_head()))?;
        uncounted_losses.fetch_sub(lost, Ordering::Relaxed);
        unflushed.store(false, Ordering::Relaxed);
        drop(held);
        let pages = self.read(|store| store.flush().and_then(|()| store.checkpoint()));
        if pages.inspect_err(|_| unflushed.store(true, Ordering::Relaxed))? > LONG_LOG_PAGES {
            self.with_store(&mut self.hold(), |store| store.checkpoint())?;
        }
        Ok(())
    }

    /// Stores a call whose caller is waiting for the verdict, which no failure here may change.
    pub fn keep(&self, call: &mut Call) {
        self.keep_in(&mut self.hold(), call);
    }

    fn keep_in(&self, held: &mut Held, call: &mut Call) {
        let user = &call.person.name;
        // Sequences that only record can wait until the spool is taken in.
        let may_block = call.in_force.policy.has_blocking_sequences() && !user.is_empty();
        if may_block {
            call.unstored_states = held.sequences.ahead_of_store(user);
        }
        let stored = self.write_to(held, |writer| call.record_judged(writer));
        if may_block {
            let standing = if stored.is_ok() {
                Standing::Stored
            } else {
                self.advance_without_store(held, call);
                Standing::AheadOfStore
            };
            held.sequences.remember(user, std::mem::take(&mut call.new_states), standing);
        }
        match stored {
            Ok(added) => self.note_news(&added),
            Err(_) if !user.is_empty() && spool::write(&self.state, call).is_ok() => {}
            Err(_) => self.count_loss(),
        }
    }

    /// A store that takes no write can often still be read.
    fn advance_without_store(&self, held: &Held, call: &mut Call) {
        let user = &call.person.name;
        let reopened = if held.store.is_none() { self.state.open_store().ok() } else { None };
        let read = |key: &SessionKey| {
            let store = held.store.as_ref().or(reopened.as_ref())?;
            let json = store.sequence_state(user, &key.agent, &key.session_id, &key.project).ok()??;
            serde_json::from_str(&json).ok()
        };
        call.advance_without_store(|key| held.sequences.latest(user, key, || read(key)));
    }

    fn count_loss(&self) {
        self.recorder.uncounted_losses.fetch_add(1, Ordering::Relaxed);
        self.recorder.unflushed.store(true, Ordering::Relaxed);
    }

    /// As [`Self::keep`], for a call whose verdict the store cannot change. `answer` runs as soon as a kill could
    /// no longer lose the call, and must not wait: the store is held meanwhile, which keeps calls in their order.
    pub fn keep_behind(&self, call: &mut Call, answer: impl FnOnce()) {
        let line = spool::line(call);
        let mut held = self.hold();
        let slot = held.slot.take().or_else(|| Slot::open(&self.state).ok());
        match slot.zip(line.ok()).and_then(|(slot, line)| slot.fill(&line).ok()) {
            Some(slot) => {
                answer();
                self.keep_in(&mut held, call);
                held.slot = slot.clear().ok();
            }
            None => {
                self.keep_in(&mut held, call);
                answer();
            }
        }
    }

    /// Raises a finding about the device itself, such as a hook that was removed.
    pub fn raise(&self, rule_id: &str, title: &str, message: &str, about: Event) -> Result<()> {
        let in_force = self.in_force();
        let mut finding =
            call::notice(rule_id, title, message, &Event { timestamp: time::format(time::now()), ..about });
        finding.id = call::finding_id(&[&random::hex(16)]);
        finding.bundle_serial = in_force.policy.serial();
        finding.event_ids = Vec::new();
        let user = finding.user.clone();
        let agent = finding.source_agent.clone();
        let record =
            in_force.redactor(&self.person(users::current().id)).record(Record::Finding(finding.into()));
        self.record_with(|writer| {
            writer.tally(&user, &agent, &Tally { records: 1, ..Tally::default() })?;
            Ok(Added { events: 0, findings: writer.append(&record, false)?.into() })
        })
        .map(drop)
        .inspect_err(|_| self.count_loss())
        .with_context(|| format!("cannot record that {message}"))
    }
}
