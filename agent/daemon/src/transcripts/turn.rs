//! One user's turn: list their transcripts, read what is new, and note what could not be read.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_events::{scrub, text, time};
use hookward_pipeline::{Channel, Person};
use hookward_platform::process;
use hookward_platform::user_child::{ChildFailure, Conversation};
use hookward_platform::users::User;
use hookward_protocol::layout::Layout;
use hookward_store::Recorder;
use hookward_transcripts::{Batch, Cursor, Found, Ran, Reach, Sighting};
use serde::Serialize;

use super::children::{ChildStep, LIST_CHILD, ListQuestion, Listed, READ_CHILD};
use super::elsewhere::{self, LocalFolders, SessionElsewhere};
use super::progress::{Progress, has_rested};
use super::sightings::SightingJudge;
use super::unread::{ReadProblem, Unread};
use crate::users::children::child_for;
use crate::users::moved::MovedFolders;

/// A user with more to read than this allows is gone on with next time, so that nobody holds up the others.
const TIME_PER_USER: Duration = Duration::from_secs(60);
const FILES_PER_CHILD: usize = 200;
/// A child's answer is its user's word, so its own limits are not relied on.
const MOST_FILES: usize = 100_000;
const MOST_PATH_BYTES: usize = 16 * 1024 * 1024;
const PROBLEMS_PER_AGENT: usize = 5;
/// Transcripts that wait longer than this for their turn are a problem.
const MOST_DELAY: i64 = 10 * time::MINUTE;

/// Whose turn it is, and what the turn works with.
pub struct TurnContext<'a> {
    pub layout: &'a Layout,
    pub moved: &'a MovedFolders,
    pub recorder: &'a Recorder,
    pub judge: &'a SightingJudge,
    pub user: &'a User,
    pub person: &'a Person,
    /// What happened before this time is not kept.
    pub since: i64,
}

pub struct Turn<'a> {
    context: TurnContext<'a>,
    start: Instant,
    unread: Unread,
    /// Whether the user's moved folders have changed.
    has_moved: bool,
}

pub struct TurnOutcome {
    pub unread: Unread,
    pub has_moved: bool,
}

struct Followed {
    found: Found,
    /// The name of the note that holds `progress`.
    note: String,
    progress: Progress,
}

impl<'a> Turn<'a> {
    /// `before` is what the last turn came to. With no `agents`, only the user's variables are checked.
    pub fn take(context: TurnContext<'a>, agents: &[&str], before: &Unread) -> Result<TurnOutcome> {
        let unread = Unread { problems: Vec::new(), ..before.clone() };
        let mut turn = Self { context, start: Instant::now(), unread, has_moved: false };
        match turn.list(agents) {
            Ok(found) if !agents.is_empty() => turn.read(found)?,
            Ok(_) => turn.unread.behind_since = None,
            Err(failure) => turn.note_unreadable_home(&failure),
        }
        turn.unread.problems.sort();
        Ok(TurnOutcome { unread: turn.unread, has_moved: turn.has_moved })
    }

    fn note(&mut self, agent: &str, sentence: &str) {
        let problem = ReadProblem {
            agent: agent.to_owned(),
            sentence: text::printable(&scrub(text::cut(sentence, 300))),
        };
        let problems = &mut self.unread.problems;
        if problems.iter().filter(|other| other.agent == agent).count() < PROBLEMS_PER_AGENT
            && !problems.contains(&problem)
        {
            problems.push(problem);
        }
    }

    fn note_unreadable_home(&mut self, failure: &ChildFailure) {
        self.unread.behind_since = None;
        self.note("", &format!("The home cannot be read: {failure}."));
    }

    fn start_child(
        &self,
        subcommand: &'static str,
        question: &impl Serialize,
    ) -> Result<Conversation<'a>, ChildFailure> {
        let child = child_for(self.context.layout, self.context.user, subcommand);
        child.map_err(|error| ChildFailure::Home(format!("{error:#}")))?.converse(question)
    }

    fn has_time(&self) -> bool {
        self.start.elapsed() < TIME_PER_USER
    }

    /// A step that stalls or crashes its child costs only that step. Fails if the whole home cannot be read.
    fn list(&mut self, agents: &[&str]) -> Result<Vec<Found>, ChildFailure> {
        let stuck_children = process::stuck_children(self.context.user.id);
        self.unread.failed_steps.retain(|(_, failed)| !has_rested(*failed, time::now(), stuck_children));
        let all = agents
            .iter()
            .map(|&agent| ChildStep::Agent(agent.into(), Reach::Everywhere))
            .chain([ChildStep::Variables]);
        let mut steps: VecDeque<ChildStep> = all.filter_map(|step| self.in_place_of(step)).collect();
        let moved = self.context.moved.of(&self.context.user.name).all();
        let mut found = Vec::new();
        while !steps.is_empty() {
            let question =
                ListQuestion { since: self.context.since, moved: moved.clone(), steps: steps.clone().into() };
            let mut child = self.start_child(LIST_CHILD, &question)?;
            if let Listed::Home(Some(cause)) = child.hear()? {
                return Err(ChildFailure::Home(format!("the home cannot be entered: {cause}")));
            }
            while let Some(step) = steps.pop_front() {
                match self.hear_step(&mut child, &step, &question, &mut found) {
                    Ok(()) => {}
                    Err(home @ ChildFailure::Home(_)) => return Err(home),
                    Err(_) if !self.has_time() => return Err(ChildFailure::Stalled),
                    Err(_) => {
                        if let ChildStep::Agent(agent, _) = &step {
                            found.retain(|file: &Found| file.agent != *agent);
                        }
                        self.unread.failed_steps.push((step.clone(), time::now()));
                        steps.extend(self.in_place_of(step));
                        break;
                    }
                }
            }
        }
        for (step, _) in self.unread.failed_steps.clone() {
            match step {
                ChildStep::Agent(agent, _) => {
                    self.note(&agent, "A folder of transcripts: listing it stalled or failed.")
                }
                ChildStep::Variables => self.note("", "A folder that a variable names does not answer."),
            }
        }
        Ok(found)
    }

    /// The step itself, or if that has failed lately, what is left of it.
    fn in_place_of(&self, step: ChildStep) -> Option<ChildStep> {
        if self.unread.failed_steps.iter().all(|(failed, _)| *failed != step) {
            return Some(step);
        }
        match step {
            ChildStep::Agent(agent, Reach::Everywhere) => {
                self.in_place_of(ChildStep::Agent(agent, Reach::LocalDisks))
            }
            ChildStep::Agent(_, Reach::LocalDisks) | ChildStep::Variables => None,
        }
    }

    fn hear_step(
        &mut self,
        child: &mut Conversation,
        step: &ChildStep,
        asked: &ListQuestion,
        found: &mut Vec<Found>,
    ) -> Result<(), ChildFailure> {
        loop {
            match (child.hear()?, step) {
                (Listed::Files(files), ChildStep::Agent(agent, _)) if self.has_time() => {
                    found.extend(files.into_iter().filter(|file| file.agent == *agent));
                    let path_bytes: usize = found.iter().map(|file| file.path.as_os_str().len()).sum();
                    if found.len() > MOST_FILES || path_bytes > MOST_PATH_BYTES {
                        return Err(ChildFailure::Crashed);
                    }
                }
                (Listed::End { problems }, ChildStep::Agent(agent, _)) => {
                    problems.iter().for_each(|problem| self.note(agent, problem));
                    return Ok(());
                }
                (Listed::Moving(moving), ChildStep::Variables) => {
                    self.has_moved = self.context.moved.settle(&self.context.user.name, &asked.moved, moving);
                    return Ok(());
                }
                _ => return Err(ChildFailure::Crashed),
            }
        }
    }

    fn read(&mut self, found: Vec<Found>) -> Result<()> {
        let mut files = self.recall(found)?;
        let stuck_children = process::stuck_children(self.context.user.id);
        let is_due =
            |index: &usize| files[*index].progress.is_due(&files[*index].found, time::now(), stuck_children);
        let mut due: Vec<usize> = (0..files.len()).filter(is_due).collect();
        // What failed before goes last. A long file goes to the back after each batch.
        due.sort_by_key(|&index| files[index].progress.has_fault());
        let mut queue = VecDeque::from(due);
        let mut home_failure = None;
        while !queue.is_empty() && self.has_time() && home_failure.is_none() {
            home_failure = self.read_with_one_child(&mut files, &mut queue)?;
        }
        let now = time::now();
        for file in &files {
            if let Some(problem) = file.progress.problem(&file.found, now) {
                self.note(&file.found.agent, &problem);
            }
        }
        if let Some(failure) = home_failure {
            self.note_unreadable_home(&failure);
        } else if queue.is_empty() {
            self.unread.behind_since = None;
        } else if now - *self.unread.behind_since.get_or_insert(now) > MOST_DELAY {
            for index in queue {
                self.note(&files[index].found.agent, "Transcripts wait to be read, since there are so many.");
            }
        }
        Ok(())
    }

    /// Joins each file with how far it was read, and forgets those that are gone.
    fn recall(&self, found: Vec<Found>) -> Result<Vec<Followed>> {
        let prefix = format!("transcript/{}/", self.context.user.id);
        let mut known: HashMap<String, Progress> =
            self.context.recorder.read(|store| store.notes(&prefix))?.into_iter().collect();
        let recall = |found: Found| {
            // A path names a project, and the policy may say to keep none.
            let path = found.path.to_str().map_or_else(|| format!("{:?}", found.path), str::to_owned);
            let key = self.context.person.key.digest(&[&path]);
            Followed {
                found,
                progress: known.remove(&key).unwrap_or_default(),
                note: format!("{prefix}{key}"),
            }
        };
        let files = found.into_iter().map(recall).collect();
        let gone: Vec<String> = known.keys().map(|key| format!("{prefix}{key}")).collect();
        for notes in gone.chunks(100).map(<[String]>::to_vec) {
            self.context
                .recorder
                .write(move |writer| notes.iter().try_for_each(|note| writer.remove_note(note)))?;
        }
        Ok(files)
    }

    /// Reads a batch from each of the first files of `queue`. Gives why the whole home cannot be read, if so.
    fn read_with_one_child(
        &self,
        files: &mut [Followed],
        queue: &mut VecDeque<usize>,
    ) -> Result<Option<ChildFailure>> {
        let asked: Vec<usize> = queue.iter().copied().take(FILES_PER_CHILD).collect();
        let question: Vec<(&Found, &Cursor)> =
            asked.iter().map(|&index| (&files[index].found, &files[index].progress.cursor)).collect();
        let mut child = match self.start_child(READ_CHILD, &question) {
            Ok(child) => child,
            Err(failure) => return Ok(Some(failure)),
        };
        for index in asked {
            let file = &mut files[index];
            let heard = child.hear::<Batch>();
            let has_failed = heard.is_err();
            let progress = match heard {
                Err(home @ ChildFailure::Home(_)) => return Ok(Some(home)),
                Err(failure) => file.progress.after_failure(&file.found, &failure.to_string(), time::now()),
                Ok(mut batch) => {
                    self.store(file, &mut batch)?;
                    if batch.more {
                        queue.push_back(index);
                    }
                    file.progress.after(&file.found, batch, time::now())
                }
            };
            queue.pop_front();
            if progress != file.progress {
                self.context.recorder.set_note(&file.note, &progress)?;
                file.progress = progress;
            }
            if has_failed || !self.has_time() {
                break;
            }
        }
        Ok(None)
    }

    fn store(&self, file: &Followed, batch: &mut Batch) -> Result<()> {
        for diagnostic in batch.diagnostics.iter().take(if file.progress.has_fault() { 0 } else { 3 }) {
            log::warn!(
                "a transcript of {}: {}",
                self.context.user.name,
                text::printable(&scrub(text::cut(diagnostic, 500)))
            );
        }
        let mut sightings = std::mem::take(&mut batch.sightings);
        for sighting in sightings.iter_mut().filter(|sighting| sighting.event.timestamp.is_empty()) {
            sighting.event.timestamp = time::format(file.found.modified);
            // With no time of its own, it may be from before the hook was installed.
            sighting.hooked &= file.progress.cursor != Cursor::default();
        }
        sightings.retain(|sighting| {
            time::parse(&sighting.event.timestamp).is_none_or(|time| time >= self.context.since)
        });
        let latest_elsewhere = self.set_apart_sessions_elsewhere(&mut sightings);
        self.context.judge.take(self.context.person, Channel::Transcript, sightings)?;
        let Some(session) = latest_elsewhere else { return Ok(()) };
        let note = format!("{}{}/{}", elsewhere::NOTES, session.user, file.found.agent);
        let known: Option<SessionElsewhere> = self.context.recorder.read(|store| store.note(&note))?;
        if known.is_none_or(|known| known.time <= session.time) {
            self.context.recorder.set_note(note, &session)?;
        }
        Ok(())
    }

    /// Their calls must not make this machine's own hook look silent. Gives the latest in which one ran.
    fn set_apart_sessions_elsewhere(&self, sightings: &mut [Sighting]) -> Option<SessionElsewhere> {
        let local = LocalFolders::now(&self.context.person.home.path);
        let mut latest = None;
        for sighting in
            sightings.iter_mut().filter(|sighting| sighting.hooked && local.lacks(&sighting.event.cwd))
        {
            sighting.hooked = false;
            let event = &sighting.event;
            if sighting.ran == Ran::Yes {
                latest = Some(SessionElsewhere {
                    user: self.context.person.name.clone(),
                    agent: text::cut(&event.source_agent, 64).to_owned(),
                    session_id: text::cut(&event.session_id, 200).to_owned(),
                    time: time::parse(&event.timestamp).unwrap_or_default().min(time::now()),
                });
            }
        }
        latest
    }
}
