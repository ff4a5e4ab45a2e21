//! Which transcripts a command reads, and the one pass over them.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use hookward_adapters::transcript::Sighting;
use hookward_events::text;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use walkdir::WalkDir;

use crate::find::{self, Found};
use crate::identify;
use crate::read::{self, Cursor, Manner};

/// Repeats are told by this many of the latest ids at least, and by twice as many at most.
const IDS_REMEMBERED: usize = 900_000;
/// Reading and judging take turns, by this many sightings or bytes, since both do not fit the processor's cache.
const BATCH: usize = 128;
const BATCH_BYTES: u64 = 256 * 1024;
const DIAGNOSTICS_SHOWN: u64 = 20;

#[derive(Debug, clap::Args)]
pub(super) struct Selection {
    /// Read this file, or all under this folder, and not the agents' own folders. May be repeated
    #[arg(long = "path", value_name = "P")]
    pub(super) paths: Vec<PathBuf>,
    /// Only this agent's transcripts
    #[arg(long, value_name = "ID", value_parser = identify::check_agent)]
    agent: Option<String>,
    /// Read the model's reasoning too
    #[arg(long)]
    pub(super) include_reasoning: bool,
}

/// The files to read, and what has gone wrong with them.
pub(super) struct Pass {
    pub(super) files: Vec<Found>,
    pub(super) progress: ProgressBar,
    pub(super) skipped: u64,
    pub(super) diagnostics: u64,
    reasoning: bool,
}

impl Selection {
    pub(super) fn open(&self) -> anyhow::Result<Pass> {
        let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?;
        let progress = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        let mut pass = Pass {
            files: Vec::new(),
            progress,
            skipped: 0,
            diagnostics: 0,
            reasoning: self.include_reasoning,
        };
        let agent = self.agent.as_deref();
        if self.paths.is_empty() {
            let home = std::env::home_dir()
                .context("cannot find the home folder; name the transcripts with --path")?;
            let variables = std::env::vars_os();
            let env: Vec<_> = variables
                .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
                .collect();
            pass.files =
                find::discover_where(&home, &env, |kind| agent.is_none_or(|agent| agent == kind.vendor.id));
        }
        for path in &self.paths {
            if path.is_dir() {
                pass.add_folder(path, agent);
            } else {
                pass.files.push(identify::named(path, agent)?);
            }
        }
        find::sort(&mut pass.files);
        pass.files.sort_by_cached_key(is_history);
        pass.progress.set_length(pass.files.iter().map(|file| file.size).sum());
        Ok(pass)
    }
}

pub(super) fn is_history(file: &Found) -> bool {
    file.kind().is_some_and(|kind| kind.is_history())
}

impl Pass {
    fn add_folder(&mut self, folder: &Path, agent: Option<&str>) {
        for entry in WalkDir::new(folder) {
            match entry {
                Ok(entry) if entry.path().is_file() => self.add_file(entry.into_path(), agent),
                Ok(_) => {}
                Err(cause) => self.diagnose(&cause.to_string()),
            }
        }
    }

    fn add_file(&mut self, path: PathBuf, agent: Option<&str>) {
        let ending =
            path.extension().and_then(|ending| ending.to_str()).unwrap_or_default().to_ascii_lowercase();
        let is_lines = matches!(&*ending, "jsonl" | "ndjson");
        let kind = match identify::by_place(&path) {
            None if is_lines || matches!(&*ending, "json" | "zst" | "db" | "sqlite") => {
                identify::by_content(&path, agent)
            }
            placed => Ok(placed),
        };
        match kind {
            Ok(Some(kind)) if agent.is_none_or(|agent| agent == kind.vendor.id) => {
                self.files.extend(kind.found(path))
            }
            // Settings and summaries lie among transcripts, and are no cause for a warning.
            Ok(None) if is_lines && !identify::is_in_agents_folder(&path) => {
                self.diagnose(&format!("{}: unknown format", path.display()))
            }
            Ok(_) => {}
            Err(cause) => self.diagnose(&format!("{}: {cause:#}", path.display())),
        }
    }

    fn diagnose(&mut self, diagnostic: &str) {
        self.diagnostics += 1;
        if self.diagnostics <= DIAGNOSTICS_SHOWN {
            self.progress.suspend(|| eprintln!("warning: {}", text::printable(diagnostic)));
        } else if self.diagnostics == DIAGNOSTICS_SHOWN + 1 {
            self.progress.suspend(|| eprintln!("warning: further warnings are only counted"));
        }
    }

    /// Hands over each sighting once, however many files hold it.
    pub(super) fn read(&mut self, mut take: impl FnMut(Sighting) -> io::Result<()>) -> io::Result<()> {
        let manner = Manner { reasoning: self.reasoning, once: true, progress: self.progress.clone() };
        let (mut seen, mut sessions, mut done) = (Seen::default(), HashSet::new(), 0);
        let (files, mut waiting, mut taken_at) = (std::mem::take(&mut self.files), Vec::new(), 0);
        for file in &files {
            let (is_history, mut ended, mut last_session) = (is_history(file), Ok(()), String::new());
            let batch = read::stream(file, Cursor::default(), &manner, &mut |sighting| {
                let event = &sighting.event;
                let session = || seen.hasher.hash_one((&event.source_agent, &event.session_id));
                if is_history && sessions.contains(&session()) {
                    return true;
                }
                if !is_history && last_session != event.session_id {
                    sessions.insert(session());
                    last_session.clone_from(&event.session_id);
                }
                if ended.is_ok() && seen.is_new(&event.id) {
                    waiting.push(sighting);
                }
                if waiting.len() >= BATCH
                    || manner.progress.position().saturating_sub(taken_at) >= BATCH_BYTES
                {
                    taken_at = manner.progress.position();
                    ended = waiting.drain(..).try_for_each(&mut take);
                }
                ended.is_ok()
            });
            ended?;
            self.skipped += batch.skipped;
            batch.diagnostics.iter().for_each(|diagnostic| self.diagnose(diagnostic));
            done += file.size;
            self.progress.set_position(done);
        }
        waiting.into_iter().try_for_each(take)?;
        self.files = files;
        self.progress.finish_and_clear();
        Ok(())
    }
}

/// Recent ids, in bounded memory.
#[derive(Default)]
struct Seen {
    hasher: RandomState,
    newer: HashSet<u64>,
    older: HashSet<u64>,
}

impl Seen {
    fn is_new(&mut self, id: &str) -> bool {
        if self.newer.len() >= IDS_REMEMBERED {
            self.older = std::mem::take(&mut self.newer);
        }
        let short = self.hasher.hash_one(id);
        !self.older.contains(&short) && self.newer.insert(short)
    }
}
