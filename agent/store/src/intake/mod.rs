//! Taking spools into the store.
//!
//! A spool is its owner's word. Intake follows no link, takes the user from the open file, and redacts again. Each
//! user has a share of every round, so that nobody's spool holds up another's.

mod queue;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_events::time;
use hookward_pipeline::spooled::{SpoolLine, SpooledCall};
use hookward_platform::users::{self, Id};
use hookward_protocol::layout::Layout;
use hookward_protocol::spool::MOST_BYTES;

use self::queue::{Backlogs, Begun, Progress, Queue};
use crate::recorder::is_journal;
use crate::{ANY, Recorder, Tally, lock, spool};

/// The most calls that are stored in one transaction, and the most bytes that are read for it.
const BATCH: usize = 16;
const BATCH_BYTES: u64 = 256 * 1024;
/// Files that are held open and locked, and then removed after one flush.
const FILES_PER_FLUSH: usize = 64;
const TIME_PER_ROUND: Duration = Duration::from_secs(1);
const LEAST_TIME_PER_USER: Duration = Duration::from_millis(100);

/// Who runs spooled calls through the pipeline and stores them.
pub trait Destination {
    fn store(&self, owner: Id, calls: Vec<SpooledCall>) -> Result<()>;
    fn name_of(&self, owner: Id) -> String;
}

pub struct Intake {
    layout: Layout,
    recorder: Arc<Recorder>,
    destination: Arc<dyn Destination + Send + Sync>,
    /// The files that were begun and are still there. Held for a whole round.
    begun: Mutex<Begun>,
    backlogs: Mutex<Backlogs>,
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

impl Intake {
    pub fn new(
        layout: Layout,
        recorder: Arc<Recorder>,
        destination: Arc<dyn Destination + Send + Sync>,
    ) -> Self {
        Self { layout, recorder, destination, begun: Mutex::default(), backlogs: Mutex::default() }
    }

    /// Whether hook calls of this user may be about to come out of their spool.
    pub fn has_calls_waiting(&self, user: Id) -> bool {
        lock(&self.backlogs).has_calls(user, Instant::now())
    }

    /// Whether the last round left something that is worth the wait: of that user's, or with `None` of anyone's.
    pub fn is_worth_waiting(&self, user: Option<Id>) -> bool {
        lock(&self.backlogs).is_worth_waiting(user, Instant::now())
    }

    pub fn has_backlog(&self) -> bool {
        !lock(&self.backlogs).is_empty()
    }

    /// Takes in what a killed daemon had answered and not stored. A new daemon does that before it judges any call,
    /// since those may be the first steps of a sequence.
    pub fn recover_journals(&self) -> Result<()> {
        let mut begun = lock(&self.begun);
        let own = users::current().id;
        if let Some(queue) = queue::list(&self.layout, &mut begun, is_journal).get(&own) {
            self.take_share(own, queue, &mut begun, Instant::now() + TIME_PER_ROUND)?;
        }
        Ok(())
    }

    /// Gives each user who has a spool their share of about a second.
    pub fn round(&self) -> Result<()> {
        let mut begun = lock(&self.begun);
        let start = Instant::now();
        let queues = queue::list(&self.layout, &mut begun, |_: &Path| true);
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
        lock(&self.backlogs).replace(left, start);
        outcome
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
            let name = self.destination.name_of(owner);
            let user = name.clone();
            self.recorder.write(move |writer| writer.tally(&user, ANY, &turn.losses))?;
            log::warn!("{lost} calls of {name} did not fit in their spool or could not be read from it");
        }
        if lost > 0 || turn.has_stored && !turn.finished.is_empty() {
            self.recorder.flush()?;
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
            let mut calls = Vec::new();
            while calls.len() < BATCH && next.offset - progress.offset < BATCH_BYTES {
                let (line, length) = spool::read_line(&mut input)?;
                next.offset += length;
                match line {
                    SpoolLine::Blank if length == 0 => break,
                    SpoolLine::Blank => {}
                    SpoolLine::Call(call) => calls.push(*call),
                    SpoolLine::Newer => next.has_newer_lines = true,
                    SpoolLine::Unreadable => next.unreadable_lines += 1,
                }
            }
            if !calls.is_empty() {
                self.destination.store(owner, calls)?;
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
