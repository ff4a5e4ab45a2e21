//! `hookward read-secrets`: the child that reads one user's protected files, with that user's rights.
//!
//! A command may write a secret and print it in the same breath, so the files are looked at before each result is
//! searched. Starting a process for that would take longer than all the rest. So the child stays, and answers each
//! question with a line: the values if they have changed, and otherwise `null`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use hookward_masking::KnownValues;
use hookward_masking::values::{self, SecretValue};
use hookward_pipeline::Person;
use hookward_platform::process::Supervised;
use hookward_platform::user_child::child;
use hookward_platform::{files, resources, users};
use hookward_protocol::layout::Layout;
use serde::{Deserialize, Serialize};

use crate::file_stamps::FileStamps;
use crate::protect::find::{self, Search};
use crate::users::children::child_for;

pub const CHILD: &str = "read-secrets";
/// This leaves the daemon time to answer before the relay gives up on it.
const PATIENCE: Duration = Duration::from_millis(600);
/// A file in a folder that had none is found by the next whole search.
const SEARCH_EVERY: Duration = Duration::from_secs(10);
const IDLE_FOR: Duration = Duration::from_secs(600);
const FILE_BYTES: u64 = 256 << 10;
/// Far more than the values that are sought can take as JSON.
const ANSWER_BYTES: u64 = 1 << 20;
/// `EPERM`, which the file guard gives. A file's own rights give `EACCES`.
const REFUSED_BY_GUARD: i32 = 1;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Reading {
    pub values: Vec<SecretValue>,
    pub was_refused: bool,
}

/// The files and folders that a reading came from, as they were just before it.
pub(super) struct SecretSources {
    paths: Vec<PathBuf>,
    stamps: FileStamps,
    read_at: Instant,
}

impl Reading {
    pub fn of(search: &Search) -> (Self, SecretSources) {
        resources::forbid_core_dumps();
        let found = find::protected_files(search);
        let paths: Vec<_> = found.files.keys().chain(&found.folders).cloned().collect();
        let sources = SecretSources { stamps: FileStamps::of(&paths), paths, read_at: Instant::now() };
        let mut was_refused = false;
        let mut by_file = Vec::new();
        for path in found.files.keys() {
            match files::read_text_bounded(path, FILE_BYTES) {
                Ok(text) => by_file
                    .push(values::of_file(&path.file_name().unwrap_or_default().to_string_lossy(), &text)),
                Err(error) => {
                    was_refused |= cfg!(target_os = "linux") && error.raw_os_error() == Some(REFUSED_BY_GUARD)
                }
            }
        }
        // One huge file must not crowd out the others.
        by_file.sort_by_key(Vec::len);
        let values =
            KnownValues::within_limits(&values::without_repeats(by_file.concat())).cloned().collect();
        (Self { values, was_refused }, sources)
    }
}

impl SecretSources {
    fn are_unchanged(&self) -> bool {
        self.read_at.elapsed() < SEARCH_EVERY && self.stamps == FileStamps::of(&self.paths)
    }
}

pub fn serve_child() -> Result<()> {
    let mut last: Option<(Search, Reading, SecretSources)> = None;
    for line in io::stdin().lock().lines() {
        let mut search: Search =
            serde_json::from_str(&line?).context("only Hookward itself runs this command")?;
        // The order in which the projects were last used is no change.
        search.projects.sort();
        if last.as_ref().is_some_and(|(asked, _, sources)| *asked == search && sources.are_unchanged()) {
            child::answer(&None::<Reading>)?;
            continue;
        }
        let (reading, sources) = Reading::of(&search);
        let is_new = last.as_ref().is_none_or(|(_, before, _)| *before != reading);
        child::answer(&is_new.then_some(&reading))?;
        last = Some((search, reading, sources));
    }
    Ok(())
}

/// The daemon's side. A thread talks to the child, which may never answer, as on a dead mount.
pub(super) struct SecretsReader {
    questions: SyncSender<Vec<u8>>,
    answers: Receiver<Vec<u8>>,
    /// Whether the last question has had no answer yet.
    is_behind: bool,
    _child: Supervised,
}

impl SecretsReader {
    /// `None` if nothing has changed. It starts a child if `slot` has none, or one that has ended.
    pub fn ask(
        slot: &mut Option<Self>,
        layout: &Layout,
        person: &Person,
        search: &Search,
    ) -> Result<Option<Reading>> {
        let mut question = serde_json::to_vec(search)?;
        question.push(b'\n');
        for _attempt in 0..2 {
            let reader = match slot {
                Some(reader) => reader,
                None => slot.insert(Self::start(layout, person)?),
            };
            match reader.exchange(question.clone()) {
                Ok(reading) => return Ok(reading),
                Err(RecvTimeoutError::Timeout) => bail!("`hookward {CHILD}` has not answered in time"),
                Err(RecvTimeoutError::Disconnected) => *slot = None,
            }
        }
        bail!("`hookward {CHILD}` ended without an answer")
    }

    fn start(layout: &Layout, person: &Person) -> Result<Self> {
        let user = users::by_name(&person.name).context("the user is not known")?;
        let mut child = child_for(layout, &user, CHILD)?.spawn()?;
        let (mut input, output) =
            child.0.stdin.take().zip(child.0.stdout.take()).context("the child has no pipes")?;
        let (questions, asked) = mpsc::sync_channel::<Vec<u8>>(1);
        let (answered, answers) = mpsc::sync_channel(1);
        // When this thread ends, the child's input closes, and the child ends too.
        thread::Builder::new().name("secrets".into()).spawn(move || -> Option<()> {
            let mut output = BufReader::new(output);
            loop {
                input.write_all(&asked.recv_timeout(IDLE_FOR).ok()?).ok()?;
                let mut line = Vec::new();
                output.by_ref().take(ANSWER_BYTES).read_until(b'\n', &mut line).ok()?;
                answered.send(line).ok()?;
            }
        })?;
        Ok(Self { questions, answers, is_behind: false, _child: child })
    }

    fn exchange(&mut self, question: Vec<u8>) -> Result<Option<Reading>, RecvTimeoutError> {
        // A child that is stuck holds up one call, and not each one after it.
        let late = if self.is_behind { self.answer_within(Duration::ZERO)? } else { None };
        self.questions.send(question).map_err(|_| RecvTimeoutError::Disconnected)?;
        self.is_behind = true;
        match self.answer_within(PATIENCE) {
            Err(RecvTimeoutError::Timeout) if late.is_some() => Ok(late),
            answer => Ok(answer?.or(late)),
        }
    }

    fn answer_within(&mut self, time: Duration) -> Result<Option<Reading>, RecvTimeoutError> {
        let line = self.answers.recv_timeout(time)?;
        self.is_behind = false;
        // The parser's error is dropped, since it may quote a value.
        serde_json::from_slice(&line).map_err(|_| RecvTimeoutError::Disconnected)
    }
}
