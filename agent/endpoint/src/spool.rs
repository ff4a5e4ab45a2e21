//! Calls that were judged while the store was out of reach, and how they are taken in.
//!
//! A spool is its owner's word. Intake follows no link, takes the user from the open file, and redacts again.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;
use hookward_events::{Answer, Event, EventType, Finding, Record, Remains, SourceType, Verdict, text, time};
use hookward_platform::users::User;
use hookward_platform::{files, users};
use hookward_policies::Power;
use hookward_relay::spool::{self, LOSSES, MOST_BYTES, RECORDS};
use hookward_store::{Tally, Witness, Writer};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::{Added, Call, Sighting};
use crate::endpoint::Endpoint;
use crate::identity::Person;
use crate::inputs::ingest;
use crate::policy::InForce;
use crate::state::State;

/// Calls stored in one transaction, while hooks wait.
const BATCH: usize = 16;
/// Files taken from one user in one round, so that nobody's spool holds up another's.
const FILES_PER_USER: usize = 64;
const SIGHTINGS_PER_CALL: usize = 600;

/// One line of a spool.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, bound(deserialize = "E: Deserialize<'de> + Default"))]
struct Entry<E> {
    version: u32,
    call_id: String,
    /// Believed only in the daemon's own spool.
    user: String,
    /// The hook entry, as `hook:AGENT:SCOPE`, or `api` or `mcp`.
    channel: String,
    returned: Verdict,
    dropped: u32,
    sightings: Vec<Spooled<E>>,
    /// The relay's own line, for a call that nobody could judge.
    #[serde(skip_serializing_if = "Option::is_none")]
    unjudged: Option<Unjudged>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Spooled<E> {
    event: E,
    digest: String,
    action_digests: Vec<String>,
    exact: bool,
    findings: Vec<Finding>,
}

#[derive(Serialize, Deserialize)]
struct Unjudged {
    agent: String,
    event: String,
    time: i64,
}

pub fn write(state: &State, call: &Call) -> Result<()> {
    let redactor = call.in_force.redactor(call.person);
    let spooled =
        |Sighting { event, digest, action_digests, witness, judgement }: &Sighting| Spooled::<Value> {
            event: redactor.event(Event { verdict: judgement.verdict, ..event.clone() }).compact(),
            digest: digest.clone(),
            action_digests: action_digests.clone(),
            exact: witness.exact,
            findings: judgement
                .findings
                .iter()
                .map(|finding| redactor.finding(finding.clone()).into_inner())
                .collect(),
        };
    let entry = Entry {
        version: spool::VERSION,
        call_id: call.id.clone(),
        user: call.person.name.clone(),
        channel: call.channel.name.clone(),
        returned: call.response(),
        dropped: u32::try_from(call.dropped).unwrap_or(u32::MAX),
        sightings: call.sightings.iter().map(spooled).collect(),
        unjudged: None,
    };
    Ok(spool::append(&state.0, &serde_json::to_vec(&entry)?, call.findings().next().is_some())?)
}

/// As the relay does for a call that nobody could judge.
pub fn write_unjudged(state: &State, call_id: &str, channel: &str, returned: Verdict) -> Result<()> {
    let unjudged = Some(Unjudged { agent: String::new(), event: String::new(), time: time::now() });
    let (call_id, channel) = (call_id.to_owned(), channel.to_owned());
    let entry =
        Entry::<Value> { version: spool::VERSION, call_id, channel, returned, unjudged, ..Entry::default() };
    Ok(spool::append(&state.0, &serde_json::to_vec(&entry)?, true)?)
}

/// The spool files that this process can open, with their owners.
fn waiting(state: &State, extension: &str) -> impl Iterator<Item = (std::path::PathBuf, File, User)> {
    let entries = fs::read_dir(state.0.spools()).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(move |path| path.extension().is_some_and(|own| own == extension))
        .filter_map(|path| {
            let file = files::open_unlinked(&path).ok()?;
            let owner = users::owner(&file).ok()?;
            Some((path, file, owner))
        })
}

fn lines(file: &File) -> impl Iterator<Item = Vec<u8>> {
    BufReader::new(file.take(MOST_BYTES)).split(b'\n').map_while(Result::ok).filter(|line| !line.is_empty())
}

/// What waits in this user's own spool, for a developer who asks while no daemon runs.
pub fn own_records(state: &State) -> Vec<Record> {
    let entries = waiting(state, RECORDS).flat_map(|(_, file, _)| lines(&file).collect::<Vec<_>>());
    let sightings = entries
        .filter_map(|line| serde_json::from_slice::<Entry<Event>>(&line).ok())
        .flat_map(|entry| entry.sightings);
    sightings
        .flat_map(|Spooled { event, findings, .. }| {
            std::iter::once(Record::Event(event.into()))
                .chain(findings.into_iter().map(|found| Record::Finding(found.into())))
        })
        .collect()
}

impl Endpoint {
    /// Moves every spool into the store. A file goes only once all of it is stored and flushed.
    pub fn take_in_spools(&self) -> Result<()> {
        let _turn = crate::lock(&self.intake);
        let mut taken = std::collections::HashMap::new();
        for (path, file, owner) in waiting(&self.state, RECORDS).chain(waiting(&self.state, LOSSES)) {
            let count = taken.entry(owner.id).or_insert(0);
            *count += 1;
            // A writer holds its lock for an instant; the next round gets the file.
            if *count <= FILES_PER_USER && file.try_lock().is_ok() && self.take_in(&path, &file, &owner)? {
                self.flush()?;
                fs::remove_file(&path)?;
            }
        }
        Ok(())
    }

    /// Gives whether the file is done with.
    fn take_in(&self, path: &Path, file: &File, owner: &User) -> Result<bool> {
        let (in_force, person) = (self.in_force(), self.person(owner.id));
        let size = file.metadata()?.len();
        let (mut lost, mut done) = (i64::from(size > MOST_BYTES), true);
        if path.extension().is_some_and(|extension| extension == LOSSES) {
            lost = size.min(MOST_BYTES) as i64;
        } else {
            let mut lines = lines(file).peekable();
            while lines.peek().is_some() {
                let mut entries = Vec::new();
                for line in lines.by_ref().take(BATCH) {
                    match serde_json::from_slice::<Entry<Event>>(&line) {
                        // It waits for the newer daemon that will be able to read it.
                        Ok(entry) if entry.version > spool::VERSION => done = false,
                        Ok(entry) if !entry.call_id.is_empty() => {
                            entries.push((self.sender(&entry, owner, &person), entry))
                        }
                        _ => lost += 1,
                    }
                }
                let mut calls: Vec<_> = entries
                    .iter_mut()
                    .map(|(person, entry)| (revive(entry, &in_force, person), entry.returned))
                    .collect();
                self.record_with(|writer| {
                    calls.iter_mut().map(|(call, returned)| store(call, *returned, writer)).sum()
                })?;
                crate::let_hooks_in();
            }
        }
        if lost > 0 && done {
            log::warn!(
                "{lost} calls of {} did not fit in their spool or could not be read from it",
                person.name
            );
            self.write(|writer| {
                writer.tally(
                    &person.name,
                    "",
                    &Tally { losses: lost, last_loss: i64::MAX, ..Tally::default() },
                )
            })?;
        }
        Ok(done)
    }

    /// The daemon spools for every user when its store fails.
    fn sender(&self, entry: &Entry<Event>, owner: &User, person: &Person) -> Person {
        let speaks_for_others =
            self.state.0.machine && owner.id == users::current().id && entry.user != owner.name;
        match speaks_for_others.then(|| users::by_name(&entry.user)).flatten() {
            Some(user) => (*self.person(user.id)).clone(),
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
