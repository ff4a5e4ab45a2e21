//! One pass over all the transcripts that are wanted, for `hookward scan` and `timeline`.

mod repeats;

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use hookward_adapters::transcript::{Sighting, Unread};
use hookward_events::text::count;
use indicatif::ProgressBar;

use self::repeats::Repeats;
use crate::find::{self, Found};
use crate::identify;
use crate::read::{self, Cursor, Manner, Purpose};
use crate::walk::{Unlisted, Walk};

/// Reading and judging take turns, by this many sightings or bytes, since both do not fit the processor's cache.
const BATCH: usize = 128;
const BATCH_BYTES: u64 = 256 * 1024;
const DIAGNOSTICS_SHOWN: u64 = 20;

/// Which transcripts to read.
pub struct Wanted<'a> {
    /// Files, and folders to read all of. With none, the agents' own folders are read.
    pub paths: &'a [PathBuf],
    pub agent: Option<&'a str>,
    pub include_reasoning: bool,
}

/// The files to read, and what has gone wrong with them.
pub struct Pass {
    pub files: Vec<Found>,
    pub progress: ProgressBar,
    pub skipped: Skipped,
    reasoning: bool,
    warn: Box<dyn FnMut(&str)>,
}

/// What was not judged.
#[derive(Default, PartialEq, serde::Serialize)]
pub struct Skipped {
    records: u64,
    calls: u64,
    scripts: u64,
    pub warnings: u64,
}

impl Skipped {
    /// A sentence for each count that is not zero.
    pub fn sentences(&self) -> Vec<String> {
        let counts = [
            (self.records, "record", "skipped as broken or too long"),
            (self.calls, "call", "skipped, with a shape or arguments that could not be read"),
            (self.scripts, "script", "not read in full: calls that only a run would show were skipped"),
            (self.warnings, "warning", "above, about files that were skipped or not read in full"),
        ];
        let given = counts.into_iter().filter(|(number, ..)| *number > 0);
        given.map(|(number, noun, what)| format!("{} {what}.", count(number, noun))).collect()
    }
}

impl Wanted<'_> {
    /// Finds the files. `progress` counts their bytes as they are read, and `warn` is told of the first faults.
    pub fn open(&self, progress: ProgressBar, warn: impl FnMut(&str) + 'static) -> anyhow::Result<Pass> {
        let mut pass = Pass {
            files: Vec::new(),
            progress,
            skipped: Skipped::default(),
            reasoning: self.include_reasoning,
            warn: Box::new(warn),
        };
        let agent = self.agent;
        if self.paths.is_empty() {
            let home = std::env::home_dir()
                .context("cannot find the home folder; name the transcripts with --path")?;
            let variables = std::env::vars_os();
            let env: Vec<_> = variables
                .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
                .collect();
            let wanted = |kind: &find::Kind| agent.is_none_or(|agent| agent == kind.vendor.id);
            let listing = find::search(&home, &env, &[], Walk::default(), wanted);
            pass.files = listing.files;
            pass.diagnose_unlisted(listing.unlisted);
        }
        for path in self.paths {
            if path.is_dir() {
                pass.add_folder(path, agent);
            } else {
                pass.files.push(identify::named(path, agent)?);
            }
        }
        find::sort(&mut pass.files);
        repeats::drop_identical_files(&mut pass.files);
        pass.files.sort_by_cached_key(is_history);
        pass.progress.set_length(pass.size());
        Ok(pass)
    }
}

pub fn is_history(file: &Found) -> bool {
    file.kind().is_some_and(|kind| kind.is_history())
}

impl Pass {
    pub fn size(&self) -> u64 {
        self.files.iter().fold(0, |size, file| size.saturating_add(file.size))
    }

    fn add_folder(&mut self, folder: &Path, agent: Option<&str>) {
        let mut walk = Walk::default();
        for path in walk.files(folder, usize::MAX, |_| true) {
            self.add_file(path, agent);
        }
        self.diagnose_unlisted(walk.unlisted);
    }

    fn diagnose_unlisted(&mut self, unlisted: Vec<Unlisted>) {
        for Unlisted { path, cause } in unlisted {
            self.diagnose(&format!("{}: {cause}", path.display()));
        }
    }

    fn add_file(&mut self, path: PathBuf, agent: Option<&str>) {
        let ending =
            path.extension().and_then(|ending| ending.to_str()).unwrap_or_default().to_ascii_lowercase();
        let is_lines = matches!(&*ending, "jsonl" | "ndjson");
        let kind = match identify::by_place(&path) {
            None if identify::only_repeats(&path) => Ok(None),
            None if is_lines || matches!(&*ending, "json" | "zst" | "db" | "sqlite") => {
                identify::by_content(&path, agent)
            }
            placed => Ok(placed),
        };
        match kind {
            Ok(Some(kind)) if agent.is_none_or(|agent| agent == kind.vendor.id) => match kind.found(&path) {
                Ok(found) => self.files.push(found),
                Err(cause) => self.diagnose(&format!("{}: {cause}", path.display())),
            },
            // Settings and summaries lie among transcripts, and are no cause for a warning.
            Ok(None) if is_lines && !identify::is_in_agents_folder(&path) => {
                self.diagnose(&format!("{}: unknown format", path.display()))
            }
            Ok(_) => {}
            Err(cause) => self.diagnose(&format!("{}: {cause:#}", path.display())),
        }
    }

    fn diagnose(&mut self, diagnostic: &str) {
        self.skipped.warnings += 1;
        if self.skipped.warnings <= DIAGNOSTICS_SHOWN {
            (self.warn)(diagnostic);
        } else if self.skipped.warnings == DIAGNOSTICS_SHOWN + 1 {
            (self.warn)("further warnings are only counted");
        }
    }

    /// Hands over each sighting once, however many files hold it.
    pub fn read(&mut self, take: impl FnMut(Sighting) -> io::Result<()>) -> io::Result<()> {
        let manner =
            Manner { reasoning: self.reasoning, purpose: Purpose::Scan, progress: self.progress.clone() };
        let mut reading = Reading {
            manner: &manner,
            take,
            repeats: Repeats::default(),
            hasher: RandomState::new(),
            sessions: HashSet::new(),
            waiting: Vec::new(),
            taken_at: 0,
            done: 0,
        };
        let files = std::mem::take(&mut self.files);
        let (sessions, histories) = files.split_at(files.partition_point(|file| !is_history(file)));
        let mut forks = Vec::new();
        for file in sessions {
            match reading.file(file, OnCopy::Stop)? {
                Some(batch) => self.count(file, &batch),
                None => forks.push(file),
            }
        }
        // What a fork copied counts in its parent, if that is there. Of forks, the older is the parent.
        forks.sort_by_key(|file| (file.path.file_name(), file.modified));
        for file in forks.into_iter().chain(histories) {
            if let Some(batch) = reading.file(file, OnCopy::GoOn)? {
                self.count(file, &batch);
            }
        }
        reading.waiting.into_iter().try_for_each(reading.take)?;
        self.files = files;
        self.progress.finish_and_clear();
        Ok(())
    }

    fn count(&mut self, file: &Found, batch: &read::Batch) {
        let Unread { calls, scripts } = batch.unread;
        self.skipped.records += batch.skipped;
        self.skipped.calls += calls;
        self.skipped.scripts += scripts;
        batch.diagnostics.iter().for_each(|diagnostic| self.diagnose(diagnostic));
        let lost = [(batch.skipped, "record"), (calls, "call"), (scripts, "script")];
        let lost: Vec<_> = lost
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, noun)| count(*number, noun))
            .collect();
        if batch.diagnostics.is_empty() && !lost.is_empty() {
            self.diagnose(&format!("{}: could not read {}", file.path.display(), lost.join(", ")));
        }
    }
}

/// What to do on meeting something that a file says it has copied from its parent.
#[derive(Clone, Copy, PartialEq)]
enum OnCopy {
    Stop,
    GoOn,
}

/// What one pass carries from file to file.
struct Reading<'a, F> {
    manner: &'a Manner,
    take: F,
    repeats: Repeats,
    hasher: RandomState,
    /// The sessions that have a transcript, so that a history adds nothing to them.
    sessions: HashSet<u64>,
    waiting: Vec<Sighting>,
    /// The progress when `waiting` was last emptied, and at the end of the last whole file.
    taken_at: u64,
    done: u64,
}

impl<F: FnMut(Sighting) -> io::Result<()>> Reading<'_, F> {
    /// `None` if it stopped at a copy.
    fn file(&mut self, file: &Found, on_copy: OnCopy) -> io::Result<Option<read::Batch>> {
        let is_history = is_history(file);
        let manner = self.manner;
        let mut last_session = String::new();
        let mut has_stopped = false;
        let mut ended = Ok(());
        let batch = read::stream(file, Cursor::default(), manner, &mut |sighting| {
            has_stopped |= sighting.origin.is_copy && on_copy == OnCopy::Stop;
            if has_stopped || ended.is_err() {
                return false;
            }
            let event = &sighting.event;
            let session = || self.hasher.hash_one((&event.source_agent, &event.session_id));
            if is_history && self.sessions.contains(&session()) {
                return true;
            }
            if !is_history && last_session != event.session_id {
                self.sessions.insert(session());
                last_session.clone_from(&event.session_id);
            }
            ended = self.offer(sighting);
            ended.is_ok()
        });
        ended?;
        if !has_stopped {
            self.done = self.done.saturating_add(file.size);
        }
        manner.progress.set_position(self.done);
        Ok((!has_stopped).then_some(batch))
    }

    fn offer(&mut self, sighting: Sighting) -> io::Result<()> {
        if self.repeats.is_new(&sighting) {
            self.waiting.push(sighting);
        }
        let position = self.manner.progress.position();
        if self.waiting.len() >= BATCH || position.saturating_sub(self.taken_at) >= BATCH_BYTES {
            self.taken_at = position;
            self.waiting.drain(..).try_for_each(&mut self.take)?;
        }
        Ok(())
    }
}
