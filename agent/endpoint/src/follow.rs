//! Following transcripts from where they were last read, so that what no hook saw is judged all the same.

use std::collections::HashMap;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_events::{Event, SourceType, text, time};
use hookward_platform::users::User;
use hookward_policies::Power;
use hookward_store::{Channel, Witness};
use hookward_transcripts::{Batch, Cursor, Found, Ran, Sighting};
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::endpoint::Endpoint;
use crate::identity::Person;
use crate::user_child;

pub const LIST_CHILD: &str = "list-transcripts";
pub const READ_CHILD: &str = "read-transcripts";
const CHILD_DEADLINE: Duration = Duration::from_secs(30);
/// A user with more to read than this allows is gone on with next time, so that nobody holds up the others.
const TIME_PER_USER: Duration = Duration::from_secs(60);
/// One child reads until it has this many sightings, or this many files.
const SIGHTINGS_PER_CHILD: usize = 500;
const FILES_PER_CHILD: usize = 200;
const MOST_FILES: usize = 100_000;
/// Sightings stored in one transaction, while hooks wait.
const BATCH: usize = 16;

/// How far one file has been read.
#[derive(Serialize, Deserialize)]
struct Progress {
    /// The file's size and time when its end was reached.
    finished_at: Option<(u64, i64)>,
    cursor: Cursor,
}

/// `hookward list-transcripts`: those changed since the time given.
pub fn serve_list() -> Result<ExitCode> {
    user_child::answer(|since: i64| {
        let (home, variables) = user_child::surroundings();
        let mut found = hookward_transcripts::discover(&home, &variables);
        found.retain(|file| file.modified >= since);
        // The newest say most about coverage now.
        found.sort_by_key(|file| std::cmp::Reverse(file.modified));
        found.truncate(MOST_FILES);
        found
    })
}

/// `hookward read-transcripts`: a batch from each of the first files given.
pub fn serve_read() -> Result<ExitCode> {
    user_child::answer(|files: Vec<(Found, Option<Cursor>)>| {
        let mut room = SIGHTINGS_PER_CHILD;
        let read = |(found, cursor): (Found, Option<Cursor>)| {
            let batch = (room > 0).then(|| hookward_transcripts::read(&found, cursor, room))?;
            room = if batch.more { 0 } else { room.saturating_sub(batch.sightings.len()) };
            Some(batch)
        };
        files.into_iter().map_while(read).collect::<Vec<Batch>>()
    })
}

impl Endpoint {
    /// Reads what is new for these users. Gives those who have more than there was time for.
    pub fn follow_transcripts(&self, users: &[User]) -> Vec<User> {
        let _turn = self.state.take_turn("transcripts");
        let in_force = self.in_force();
        let reading = in_force.policy.settings().read_transcripts && !in_force.is_missing();
        let unfinished = |user: &&User| {
            let followed = if reading { self.follow(user) } else { Ok(true) };
            self.report(&format!("transcripts of {}", user.name), followed) == Some(false)
        };
        let behind = users.iter().filter(unfinished).cloned().collect();
        // A call that a transcript showed may have reached its spool meanwhile.
        self.take_in_spools();
        behind
    }

    /// Gives whether every file was read to its end.
    fn follow(&self, user: &User) -> Result<bool> {
        let (start, person, since) = (Instant::now(), self.person(user.id), self.in_force().kept_since());
        let prefix = format!("transcript/{}/", user.id);
        // A path names a project, and the policy may say to keep none.
        let key = |found: &Found| person.key.digest(&[&found.path.to_string_lossy()]);
        let mut known: HashMap<String, Progress> =
            self.read(|store| store.notes(&prefix))?.into_iter().collect();
        let found: Vec<Found> = user_child::ask(&self.state.0, user, LIST_CHILD, &since, CHILD_DEADLINE)?;
        let changed = |found: Found| match known.remove(&key(&found)) {
            Some(progress) if progress.finished_at == Some((found.size, found.modified)) => None,
            progress => Some((found, progress.map(|progress| progress.cursor))),
        };
        let mut queue: Vec<_> = found.into_iter().take(MOST_FILES).filter_map(changed).collect();
        for gone in known.keys().collect::<Vec<_>>().chunks(100) {
            self.write(|writer| {
                gone.iter().try_for_each(|key| writer.remove_note(&format!("{prefix}{key}")))
            })?;
        }
        while !queue.is_empty() && start.elapsed() < TIME_PER_USER {
            let asked = &queue[..queue.len().min(FILES_PER_CHILD)];
            let mut batches: Vec<Batch> =
                user_child::ask(&self.state.0, user, READ_CHILD, &asked, CHILD_DEADLINE)?;
            batches.truncate(asked.len());
            let read: Vec<_> = queue.drain(..batches.len().max(1)).zip(batches).collect();
            for ((found, before), mut batch) in read {
                for diagnostic in batch.diagnostics.iter().take(3) {
                    log::warn!(
                        "a transcript of {}: {}",
                        user.name,
                        text::printable(&hookward_events::scrub(text::cut(diagnostic, 500)))
                    );
                }
                for sighting in
                    batch.sightings.iter_mut().filter(|sighting| sighting.event.timestamp.is_empty())
                {
                    sighting.event.timestamp = time::format(found.modified);
                    // With no time of its own, it may be from before the hook was installed.
                    sighting.hooked &= before.is_some();
                }
                batch.sightings.retain(|sighting| {
                    time::parse(&sighting.event.timestamp).is_none_or(|time| time >= since)
                });
                self.take_sightings(&person, "transcript", batch.sightings)?;
                let progress = Progress {
                    finished_at: (!batch.more).then_some((found.size, found.modified)),
                    cursor: batch.cursor,
                };
                self.write(|writer| writer.set_note(&format!("{prefix}{}", key(&found)), &progress))?;
                if batch.more {
                    queue.insert(0, (found, Some(progress.cursor)));
                }
            }
        }
        Ok(queue.is_empty())
    }

    /// Judges and stores what a transcript or an export shows. Gives how many events were new.
    pub fn take_sightings(&self, person: &Person, channel: &str, sightings: Vec<Sighting>) -> Result<usize> {
        let (in_force, mut added) = (self.in_force(), 0);
        let channel = Channel { name: channel.into(), is_hook: false };
        let judge = |Sighting { event, ran, hooked, truncated }: Sighting| {
            let ran = match ran {
                Ran::Yes => Some(true),
                Ran::No => Some(false),
                Ran::Unknown => None,
            };
            let mut call = Call::new(&in_force, person, &event.id, channel.clone(), Power::TooLate);
            call.judge(
                Event { source_type: SourceType::Artifact, ..event },
                Witness { ran, hookable: hooked, exact: !truncated },
                None,
            );
            call
        };
        let named = |sighting: &Sighting| {
            (1..=64).contains(&sighting.event.id.len())
                && hookward_adapters::sources::is_known(&sighting.event.source_agent)
        };
        let mut calls = sightings.into_iter().filter(named).map(judge).peekable();
        while calls.peek().is_some() {
            let mut batch: Vec<_> = calls.by_ref().take(BATCH).collect();
            added +=
                self.record_with(|writer| batch.iter_mut().map(|call| call.record(writer)).sum())?.events;
            crate::let_hooks_in();
        }
        Ok(added)
    }
}
