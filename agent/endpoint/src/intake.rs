//! Taking spools into the store.
//!
//! A spool is its owner's word. Intake follows no link, takes the user from the open file, and redacts again. Each
//! user has a share of every round, so that nobody's spool holds up another's.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_events::{Answer, Event, EventType, Record, SourceType, Verdict, text, time};
use hookward_platform::users::{self, Id};
use hookward_policies::Power;
use hookward_redact::Remains;
use hookward_relay::spool::{LOSSES, MOST_BYTES, Place, VERSION};
use hookward_store::{Tally, Witness, Writer};

use crate::call::{Added, Call, Sighting};
use crate::endpoint::Endpoint;
use crate::identity::Person;
use crate::inputs::ingest;
use crate::policy::InForce;
use crate::spool::{self, Entry, Spooled, Unjudged};
use crate::{let_hooks_in, lock};

/// Calls stored in one transaction, while hooks wait.
const BATCH: usize = 16;
const SIGHTINGS_PER_CALL: usize = 600;
const TIME_PER_USER: Duration = Duration::from_secs(1);
const FILES_PER_USER: usize = 64;
/// Somebody can always add more, so nothing waits longer than this for the end.
const TIME_TO_CATCH_UP: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Intake {
    /// The files that were begun and are still there. Held for a whole round.
    begun: Mutex<HashMap<(Id, PathBuf), Progress>>,
    /// The users who had more than their share of the last round.
    behind: Mutex<HashSet<String>>,
}

#[derive(Default)]
struct Progress {
    offset: u64,
    lost: i64,
    /// It waits for the newer daemon that will be able to read it all.
    has_newer_lines: bool,
}

impl Intake {
    pub fn is_behind(&self, user: &str) -> bool {
        lock(&self.behind).contains(user)
    }
}

impl Endpoint {
    /// Goes on until nothing waits of that user's, or of anyone's.
    pub fn catch_up(&self, user: Option<&String>) {
        let start = Instant::now();
        let is_behind = || lock(&self.intake.behind).iter().any(|own| user.is_none_or(|user| own == user));
        while self.take_in_spools() && is_behind() && start.elapsed() < TIME_TO_CATCH_UP {
            let_hooks_in();
        }
    }

    /// One round. Gives whether it went well.
    pub fn take_in_spools(&self) -> bool {
        let mut begun = lock(&self.intake.begun);
        let (mut waiting, mut behind, mut outcome) = (HashMap::<_, Vec<_>>::new(), HashSet::new(), Ok(()));
        let mut before = std::mem::take(&mut *begun);
        for path in Place::all(&self.state.0).flat_map(Place::files) {
            let Some((_, owner)) = spool::open(&path) else { continue };
            begun.extend(before.remove_entry(&(owner, path.clone())));
            let paths = waiting.entry(owner).or_default();
            if paths.len() <= FILES_PER_USER {
                paths.push(path);
            }
        }
        for (owner, paths) in waiting {
            let taken = self.take_share(owner, &paths, &mut begun);
            if !matches!(taken, Ok(true)) {
                behind.insert(self.person(owner).name.clone());
            }
            outcome = outcome.and(taken.map(drop));
        }
        *lock(&self.intake.behind) = behind;
        self.report("spools", outcome).is_some()
    }

    /// Gives whether that was all that the user has. A file goes only once all of it is stored and flushed.
    fn take_share(
        &self,
        owner: Id,
        paths: &[PathBuf],
        begun: &mut HashMap<(Id, PathBuf), Progress>,
    ) -> Result<bool> {
        let (deadline, mut finished) = (Instant::now() + TIME_PER_USER, Vec::new());
        for path in paths {
            // A writer holds its lock for an instant; the next round gets the file.
            let opened = spool::open(path).filter(|(file, own)| *own == owner && file.try_lock().is_ok());
            let Some((file, _)) = opened else { continue };
            let progress = begun.entry((owner, path.clone())).or_default();
            if self.take_in(path, &file, owner, progress, deadline)? && !progress.has_newer_lines {
                finished.push((path, file));
            }
        }
        if !finished.is_empty() {
            self.flush()?;
        }
        let has_more = paths.len() > FILES_PER_USER && !finished.is_empty();
        for (path, _still_locked) in finished {
            fs::remove_file(path)?;
            begun.remove(&(owner, path.clone()));
        }
        Ok(!has_more && Instant::now() < deadline)
    }

    /// Gives whether the file's end was reached in time.
    fn take_in(
        &self,
        path: &Path,
        mut file: &File,
        owner: Id,
        progress: &mut Progress,
        deadline: Instant,
    ) -> Result<bool> {
        let (in_force, person, size) = (self.in_force(), self.person(owner), file.metadata()?.len());
        let end = size.min(MOST_BYTES);
        if path.extension().is_some_and(|extension| extension == LOSSES) {
            progress.lost += end.saturating_sub(progress.offset) as i64;
            progress.offset = end;
        }
        file.seek(SeekFrom::Start(progress.offset))?;
        let mut input = BufReader::new(file.take(end.saturating_sub(progress.offset)));
        while !input.fill_buf()?.is_empty() {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            let (mut entries, mut lost, mut bytes) = (Vec::new(), 0, 0);
            for _ in 0..BATCH {
                let mut line = Vec::new();
                bytes += input.read_until(b'\n', &mut line)? as u64;
                match serde_json::from_slice::<Entry<Event>>(&line) {
                    _ if line.trim_ascii().is_empty() => {}
                    Ok(entry) if entry.version <= VERSION && !entry.call_id.is_empty() => {
                        entries.push((self.sender(&entry, owner, &person), entry))
                    }
                    _ if spool::is_newer(&line) => progress.has_newer_lines = true,
                    _ => lost += 1,
                }
            }
            let mut calls: Vec<_> = entries
                .iter_mut()
                .map(|(person, entry)| (revive(entry, &in_force, person), entry.returned))
                .collect();
            if !calls.is_empty() {
                self.record_with(|writer| {
                    calls.iter_mut().map(|(call, returned)| store(call, *returned, writer)).sum()
                })?;
                let_hooks_in();
            }
            (progress.offset, progress.lost) = (progress.offset + bytes, progress.lost + lost);
        }
        let losses = progress.lost + i64::from(size > end);
        if losses > 0 && !progress.has_newer_lines {
            let tally = Tally { losses, last_loss: i64::MAX, ..Tally::default() };
            self.write(|writer| writer.tally(&person.name, "", &tally))?;
            log::warn!(
                "{losses} calls of {} did not fit in their spool or could not be read from it",
                person.name
            );
            progress.lost = 0;
        }
        Ok(true)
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

/// The call as it was judged then. It is judged again only so that sequence rules can see it.
fn revive<'a>(entry: &mut Entry<Event>, in_force: &'a InForce, person: &'a Person) -> Call<'a> {
    let mut parts = entry.channel.split(':').skip(1);
    let hook = crate::hook::channel(parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let (channel, source_type) =
        ingest::way_named(&entry.channel).map_or((hook, SourceType::Hook), |way| (ingest::channel(way), way));
    let mut call = Call::new(in_force, person, text::cut(&entry.call_id, 64), channel, Power::TooLate);
    call.dropped = entry.dropped.into();
    if let Some(Unjudged { agent, event, time }) = entry.unjudged.take() {
        let event = Event {
            source_agent: agent,
            source_type,
            vendor_event: event,
            timestamp: time::format(time),
            ..Event::new(EventType::Other)
        };
        call.power = if entry.returned == Verdict::Deny { Power::DenyOnly } else { Power::TooLate };
        call.judge(event, Witness::default(), Some("neither the daemon nor the fallback answered"));
    }
    for Spooled { mut event, digest, mut action_digests, exact, mut findings } in
        entry.sightings.drain(..).take(SIGHTINGS_PER_CALL)
    {
        event.id.clear();
        event.source_type = source_type;
        call.stamp(&mut event);
        // The engine reads a deny on the event as "it was blocked", which in monitor mode it was not.
        let asked = std::mem::replace(&mut event.verdict, entry.returned);
        let mut judgement = in_force.policy.judge(&event, &in_force.context(&person.home, Power::TooLate));
        findings.truncate(SIGHTINGS_PER_CALL);
        for finding in &mut findings {
            (finding.user, finding.call_id) = (event.user.clone(), event.call_id.clone());
            (finding.source_agent, finding.session_id) =
                (event.source_agent.clone(), event.session_id.clone());
        }
        (judgement.verdict, judgement.response, judgement.findings) = (asked, entry.returned, findings);
        action_digests.truncate(3);
        let (digest, action_digests) = match text::cut(&digest, 64) {
            // With no key then, what is left of the text is the best that can be matched.
            "" => call.digests(&event),
            digest => (digest.to_owned(), action_digests),
        };
        let witness = Witness { exact: exact && Remains::of(&event) == Remains::Whole, ..Witness::default() };
        call.sightings.push(Sighting { event, digest, action_digests, witness, judgement });
    }
    call
}

fn store(call: &mut Call, returned: Verdict, writer: &mut Writer) -> hookward_store::Result<Added> {
    let Some(first) = call.sightings.first().map(|sighting| sighting.event.clone()) else {
        return Ok(Added::default());
    };
    if !writer.holds(&first.user, &first.id)? {
        return call.record(writer);
    }
    // The daemon judged this call too, and too late: the relay had gone on.
    let redactor = call.in_force.redactor(call.person);
    let answer = Answer {
        id: Answer::id_for(&call.id),
        timestamp: first.timestamp,
        user: first.user,
        call_id: call.id.clone(),
        returned,
    };
    if !writer.append(&redactor.record(Record::Answer(answer)), false)? {
        return Ok(Added::default());
    }
    writer.settle_deny(&call.person.name, &call.id, returned == Verdict::Deny)?;
    call.raise_missing(writer).map(|()| Added { events: 0, findings: 1 })
}
