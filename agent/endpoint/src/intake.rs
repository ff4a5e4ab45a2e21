//! Taking spools into the store.
//!
//! A spool is its owner's word. Intake follows no link, takes the user from the open file, and redacts again. Each
//! user has a share of every round, so that nobody's spool holds up another's.

mod queue;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_events::{Event, SourceType, text, time};
use hookward_platform::users::{self, Id};
use hookward_policies::Capability;
use hookward_protocol::spool::MOST_BYTES;
use hookward_redact::Remains;
use hookward_store::{Tally, Witness};

use self::queue::{Backlogs, Progress, Queue};
use crate::call::{Call, Sighting};
use crate::endpoint::Endpoint;
use crate::identity::Person;
use crate::inputs::ingest;
use crate::policy::InForce;
use crate::spool::{self, Entry, Line, Spooled};
use crate::{let_hooks_in, lock};

/// Calls stored in one transaction, while hooks wait, and the most bytes that are read for it.
const BATCH: usize = 16;
const BATCH_BYTES: u64 = 256 * 1024;
const SIGHTINGS_PER_CALL: usize = 600;
/// Files that are held open and locked, and then removed after one flush.
const FILES_PER_FLUSH: usize = 64;
const TIME_PER_ROUND: Duration = Duration::from_secs(1);
const LEAST_TIME_PER_USER: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Intake {
    /// The files that were begun and are still there. Held for a whole round.
    begun: Mutex<Begun>,
    backlogs: Mutex<Backlogs>,
}

type Begun = HashMap<(Id, PathBuf), Progress>;

impl Intake {
    /// Whether hook calls of this user may be about to come out of their spool.
    pub fn has_calls_waiting(&self, user: &str) -> bool {
        users::by_name(user).is_some_and(|user| lock(&self.backlogs).has_calls(user.id, Instant::now()))
    }
}

/// What one user's turn came to.
#[derive(Default)]
struct Turn {
    /// The files that were read to their end. They stay locked until they are removed.
    finished: Vec<(PathBuf, File)>,
    /// Whether the store was written since the last flush.
    has_stored: bool,
    /// The losses in `finished`.
    losses: Tally,
}

impl Endpoint {
    /// Goes on until nothing that is worth the wait is left of that user's, or of anyone's.
    pub fn catch_up(&self, user: Option<Id>) {
        while self.take_in_spools() && lock(&self.intake.backlogs).is_worth_waiting(user, Instant::now()) {
            let_hooks_in();
        }
    }

    /// Goes on until nothing waits, however long that takes. Only the daemon's own chore can afford it.
    pub fn drain_spools(&self) {
        while self.take_in_spools() && !lock(&self.intake.backlogs).is_empty() {
            // Long enough for a request to get its turn.
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// One round. Gives whether it went well.
    pub fn take_in_spools(&self) -> bool {
        let mut begun = lock(&self.intake.begun);
        let start = Instant::now();
        let queues = queue::list(&self.state.0, &mut begun);
        // Listing the folder is then at most a third of all the work, however many rounds that takes.
        let round = TIME_PER_ROUND.max(2 * start.elapsed());
        let share = LEAST_TIME_PER_USER.max(round / queues.len().max(1) as u32);
        let end = Instant::now() + 2 * round;
        let mut left = Vec::new();
        let mut outcome = Ok(());
        // The order changes with each round, so those whom one round does not reach have their turn in another.
        for (owner, queue) in queues {
            let is_done = if Instant::now() < end {
                self.take_share(owner, &queue, &mut begun, Instant::now() + share)
            } else {
                Ok(false)
            };
            if !matches!(is_done, Ok(true)) {
                left.push((owner, queue.backlog()));
            }
            outcome = outcome.and(is_done.map(drop));
        }
        lock(&self.intake.backlogs).replace(left, start);
        self.report("spools", outcome).is_some()
    }

    /// Gives whether that was all that the user has.
    fn take_share(&self, owner: Id, queue: &Queue, begun: &mut Begun, deadline: Instant) -> Result<bool> {
        let mut turn = Turn::default();
        let mut is_done = true;
        for path in queue.paths() {
            if Instant::now() >= deadline {
                is_done = false;
                break;
            }
            // A writer holds its lock for an instant; the next round gets the file.
            let opened = spool::open(path).filter(|(file, own)| *own == owner && file.try_lock().is_ok());
            let Some((file, _)) = opened else { continue };
            let progress = begun.entry((owner, path.to_owned())).or_default();
            if queue::counts_losses(path) {
                count_lost_calls(&file, queue, &mut turn.losses)?;
            } else if !self.take_in(&file, owner, progress, &mut turn, deadline)? {
                is_done = false;
                break;
            }
            if !progress.has_newer_lines {
                turn.losses.losses += progress.unreadable_lines;
                turn.finished.push((path.to_owned(), file));
                // That makes room in the queue for a file that was not listed.
                is_done &= !queue.has_more;
            }
            if turn.finished.len() >= FILES_PER_FLUSH {
                self.remove_finished(owner, std::mem::take(&mut turn), begun)?;
            }
        }
        self.remove_finished(owner, turn, begun)?;
        Ok(is_done)
    }

    /// A file goes only once all of it is stored and flushed.
    fn remove_finished(&self, owner: Id, turn: Turn, begun: &mut Begun) -> Result<()> {
        let lost = turn.losses.losses;
        if lost > 0 {
            let name = &self.person(owner).name;
            self.write(|writer| writer.tally(name, "", &turn.losses))?;
            log::warn!("{lost} calls of {name} did not fit in their spool or could not be read from it");
        }
        if lost > 0 || turn.has_stored && !turn.finished.is_empty() {
            self.flush()?;
        }
        for (path, _still_locked) in turn.finished {
            // Its owner may have removed or replaced it meanwhile, which is no fault of this device.
            if let Err(error) = fs::remove_file(&path)
                && path.symlink_metadata().is_ok_and(|left| left.is_file())
            {
                return Err(error.into());
            }
            begun.remove(&(owner, path));
        }
        Ok(())
    }

    /// Gives whether the file's end was reached in time.
    fn take_in(
        &self,
        mut file: &File,
        owner: Id,
        progress: &mut Progress,
        turn: &mut Turn,
        deadline: Instant,
    ) -> Result<bool> {
        let size = file.metadata()?.len();
        // Calls that an earlier turn stored from this file may not be flushed yet.
        turn.has_stored |= progress.offset > 0;
        file.seek(SeekFrom::Start(progress.offset))?;
        let mut input = BufReader::new(file.take(size.min(MOST_BYTES).saturating_sub(progress.offset)));
        while !input.fill_buf()?.is_empty() {
            let mut next = progress.clone();
            let mut entries = Vec::new();
            while entries.len() < BATCH && next.offset - progress.offset < BATCH_BYTES {
                let (line, length) = spool::read_line(&mut input)?;
                next.offset += length;
                match line {
                    Line::Blank if length == 0 => break,
                    Line::Blank => {}
                    Line::Call(entry) => entries.push(*entry),
                    Line::Newer => next.has_newer_lines = true,
                    Line::Unreadable => next.unreadable_lines += 1,
                }
            }
            if !entries.is_empty() {
                self.store_entries(owner, entries)?;
                turn.has_stored = true;
            }
            *progress = next;
            if Instant::now() >= deadline && !input.fill_buf()?.is_empty() {
                return Ok(false);
            }
        }
        progress.unreadable_lines += i64::from(size > MOST_BYTES && !progress.has_newer_lines);
        Ok(true)
    }

    fn store_entries(&self, owner: Id, mut entries: Vec<Entry<Event>>) -> Result<()> {
        let in_force = self.in_force();
        let person = self.person(owner);
        let senders: Vec<Person> = entries.iter().map(|entry| self.sender(entry, owner, &person)).collect();
        for (entry, sender) in entries.iter().zip(&senders) {
            self.moved.notice(&sender.name, &entry.folder_variables);
        }
        // A command that takes in spools may end before any transcript is read.
        if !self.is_daemon {
            self.report("moved folders", self.moved.save(&self.state));
        }
        let mut calls: Vec<_> = entries
            .iter_mut()
            .zip(&senders)
            .map(|(entry, sender)| (revive(entry, &in_force, sender), entry.returned))
            .collect();
        self.record_with(|writer| {
            calls.iter_mut().map(|(call, returned)| call.record_spooled(*returned, writer)).sum()
        })?;
        let_hooks_in();
        Ok(())
    }

    /// The daemon spools for every user when its store fails.
    fn sender(&self, entry: &Entry<Event>, owner: Id, person: &Person) -> Person {
        if !self.state.0.machine || owner != users::current().id || entry.user == person.name {
            return person.clone();
        }
        match users::by_name(&entry.user) {
            Some(user) => (*self.person(user.id)).clone(),
            // An account that is gone, or a bare number.
            None if !entry.user.is_empty() => Person { name: entry.user.clone(), ..person.clone() },
            None => person.clone(),
        }
    }
}

/// Counts the calls that did not fit. They can explain a call that a transcript shows and no hook call matches, but
/// only if the spool really was full, and only up to the time of the last of them.
fn count_lost_calls(file: &File, queue: &Queue, losses: &mut Tally) -> Result<()> {
    let metadata = file.metadata()?;
    losses.losses += metadata.len().min(MOST_BYTES) as i64;
    if queue.has_full_spool && metadata.len() > 0 {
        // A transcript dates a call a moment before or after its hook ran.
        let written = metadata.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        let written = i64::try_from(written.as_millis()).unwrap_or(i64::MAX);
        losses.last_loss = losses.last_loss.max(written.saturating_add(time::SECOND));
    }
    Ok(())
}

/// The call as it was judged then. It is judged again only so that sequence rules can see it.
fn revive<'a>(entry: &mut Entry<Event>, in_force: &'a InForce, person: &'a Person) -> Call<'a> {
    let mut parts = entry.channel.split(':').skip(1);
    let hook = crate::hook::channel(parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let (channel, source_type) =
        ingest::way_named(&entry.channel).map_or((hook, SourceType::Hook), |way| (ingest::channel(way), way));
    let mut call = Call::new(in_force, person, text::cut(&entry.call_id, 64), channel, Capability::TooLate);
    call.dropped = entry.dropped.into();
    if let Some(line) = entry.unjudged.take() {
        call.add_placeholder(line, source_type, entry.returned);
    }
    for Spooled { mut event, digest, mut action_digests, exact, mut findings } in
        entry.sightings.drain(..).take(SIGHTINGS_PER_CALL)
    {
        event.id.clear();
        event.source_type = source_type;
        call.stamp(&mut event);
        // The engine reads a deny on the event as "it was blocked", which in monitor mode it was not.
        let asked = std::mem::replace(&mut event.verdict, entry.returned);
        let mut judgement =
            in_force.policy.judge(&event, &in_force.context(&person.home, Capability::TooLate));
        findings.truncate(SIGHTINGS_PER_CALL);
        for finding in &mut findings {
            finding.user = event.user.clone();
            finding.call_id = event.call_id.clone();
            finding.source_agent = event.source_agent.clone();
            finding.session_id = event.session_id.clone();
        }
        judgement.verdict = asked;
        judgement.response = entry.returned;
        judgement.findings = findings;
        action_digests.truncate(3);
        let (digest, action_digests) = match text::cut(&digest, 64) {
            // With no key then, what is left of the text is the best that can be matched.
            "" => call.digests(&event),
            digest => (digest.to_owned(), action_digests),
        };
        let witness = Witness { exact: exact && Remains::of(&event) == Remains::Whole, ..Witness::default() };
        call.sightings.push(Sighting { event, digest, action_digests, witness, judgement });
    }
    call.prepare_to_keep();
    call
}
