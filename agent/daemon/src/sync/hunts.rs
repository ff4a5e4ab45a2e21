//! Answering hunts from this device's own store.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hookward_client::Failure;
use hookward_events::text::count;
use hookward_events::{HuntQuery, Record, time};
use hookward_pipeline::Home;
use hookward_platform::users;
use hookward_policies::bundle::{Refused, SignedHunt};
use hookward_policies::{Capability, HuntMatcher};
use hookward_redact::Remains;
use hookward_store::{Filter, Kind, PAGE, Recorder};
use hookward_wire::VERSION;
use hookward_wire::hunt::{AnswerRoom, HuntAnswer, HuntOrder, MOST_OPEN_HUNTS};

use super::api::ConsoleApi;
use super::inbox::Inbox;
use super::link::ConsoleLink;
use crate::health::Part;
use crate::lock;
use crate::users::home_of;

/// The note with the console's epoch, and the ids of its hunts that are answered.
const ANSWERED: &str = "hunts answered";
/// A search goes from the newest record back, and ends after this long.
const TIME_TO_SEARCH: Duration = Duration::from_secs(60);

pub struct Hunter {
    pub link: Arc<ConsoleLink>,
    pub inbox: Arc<Mutex<Inbox>>,
    pub recorder: Arc<Recorder>,
}

impl Hunter {
    /// Answers each hunt that the directions name, unless it has been answered.
    pub fn run(&self, console: &dyn ConsoleApi) -> Result<()> {
        let answered = self.answer_new(console).context("cannot answer the console's hunt");
        match &answered {
            Ok(()) => self.link.health.set_error(Part::Hunt, None),
            Err(error) => self.link.note_failure(Part::Hunt, error),
        }
        answered
    }

    fn answer_new(&self, console: &dyn ConsoleApi) -> Result<()> {
        let mut offered = lock(&self.inbox).hunts(console.url());
        if offered.is_empty() {
            return Ok(());
        }
        offered.truncate(MOST_OPEN_HUNTS);
        let _turn = self.link.state.take_turn("hunt");
        let epoch = lock(&self.inbox).epoch(console.url()).unwrap_or_default();
        let noted: Option<(String, Vec<String>)> = self.recorder.read(|store| store.note(ANSWERED))?;
        // A console that was restored has lost the answers.
        let mut answered = noted.filter(|(own, _)| *own == epoch).map(|(_, ids)| ids).unwrap_or_default();
        answered.retain(|id| offered.contains(id));
        // The id goes into an address.
        offered.retain(|id| {
            !answered.contains(id) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        });
        for id in offered {
            self.answer(console, &id)?;
            answered.push(id);
            self.recorder.set_note(ANSWERED, &(&epoch, &answered))?;
        }
        Ok(())
    }

    fn answer(&self, console: &dyn ConsoleApi, id: &str) -> Result<()> {
        let credential = self.link.credential(console)?;
        let order = console.hunt(&credential, id)?;
        let mut answer = match self.accept(order) {
            Ok((query, matcher)) => {
                log::info!("answering hunt {id}");
                self.search(&query, &matcher)?
            }
            Err(refusal) => HuntAnswer { refusal, ..HuntAnswer::default() },
        };
        answer.version = VERSION;
        loop {
            match console.answer_hunt(&credential, id, &answer) {
                // A proxy may have a lower limit than the console.
                Err(error) if Failure::of(&error) == Failure::TooLarge && !answer.events.is_empty() => {
                    answer.events.truncate(answer.events.len() / 2);
                }
                sent => return sent,
            }
        }
    }

    /// Fails with the reason for a refusal.
    fn accept(&self, order: HuntOrder) -> Result<(HuntQuery, HuntMatcher), String> {
        let in_force = self.link.policy.in_force();
        let console_may_hunt = in_force.bundle().is_some() && in_force.policy.settings().console_may_hunt;
        let query = match order.query {
            Some(query) if console_may_hunt => query,
            Some(_) => {
                return Err("No key has signed it, and this device's policy lacks `console_may_hunt`".into());
            }
            None => {
                let trust = self.link.policy.settings().trust().map_err(|error| error.to_string())?;
                SignedHunt::accept(order.signed.as_bytes(), &trust, time::now()).map_err(in_words)?.query
            }
        };
        if query.fetches_a_session() && query.device_id != self.link.policy.facts().device_id {
            return Err("It asks for a session of another device".into());
        }
        let matcher = HuntMatcher::new(&query)?;
        Ok((query, matcher))
    }

    fn search(&self, query: &HuntQuery, matcher: &HuntMatcher) -> Result<HuntAnswer> {
        let mut filter = Filter {
            kind: Some(Kind::Event),
            session_id: query.fetches_a_session().then(|| query.session_id.clone()),
            since: query.since,
            until: query.until,
            newest_first: true,
            ..Filter::default()
        };
        let mut found = Matches::within(AnswerRoom::of(query));
        let mut homes = HashMap::<String, Home>::new();
        let start = Instant::now();
        loop {
            let page = self.recorder.read(|store| store.records(&filter, PAGE))?;
            let Some(last) = page.last() else { return Ok(found.into_answer()) };
            filter.before = Some(last.sequence);
            for stored in page {
                let Record::Event(event) = stored.record else { continue };
                if start.elapsed() > TIME_TO_SEARCH {
                    found.gaps.push(format!("time ran out at the records of {}", event.timestamp));
                    return Ok(found.into_answer());
                }
                let look_up = || users::by_name(&event.user).map(|user| home_of(&self.link.state, &user));
                let home = homes.entry(event.user.clone()).or_insert_with(|| look_up().unwrap_or_default());
                match matcher.matches(&event, &home.context(Capability::TooLate)) {
                    Some(true) => found.add(event.compact()),
                    Some(false) => found.hashed += usize::from(Remains::of(&event) == Remains::Hashed),
                    None => found.failed += 1,
                }
            }
        }
    }
}

fn in_words(refusal: Refused) -> String {
    match refusal {
        Refused::UnknownSigner(signers) => {
            format!("It is signed by no key in `trusted_keys`, but by {signers}")
        }
        Refused::Expired => "It has expired, by this device's clock".to_owned(),
        _ => "It is not a hunt as `hookward hunt --key` signs it".to_owned(),
    }
}

/// What a search has found so far.
struct Matches {
    answer: HuntAnswer,
    room: AnswerRoom,
    /// How many events could not be searched, for each of two causes.
    hashed: usize,
    failed: usize,
    gaps: Vec<String>,
}

impl Matches {
    fn within(room: AnswerRoom) -> Self {
        Self { answer: HuntAnswer::default(), room, hashed: 0, failed: 0, gaps: Vec::new() }
    }

    fn add(&mut self, event: serde_json::Value) {
        self.answer.matches = self.answer.matches.saturating_add(1);
        if self.room.events == 0 {
            return;
        }
        match self.room.bytes.checked_sub(event.to_string().len() + 1) {
            Some(bytes) => {
                self.room = AnswerRoom { events: self.room.events - 1, bytes };
                self.answer.events.push(event);
            }
            None => self.room.events = 0,
        }
    }

    fn into_answer(mut self) -> HuntAnswer {
        if self.hashed > 0 {
            self.gaps.push(format!("only digests are kept of {}", count(self.hashed, "event")));
        }
        if self.failed > 0 {
            self.gaps.push(format!("the expression failed on {}", count(self.failed, "event")));
        }
        HuntAnswer { gap: self.gaps.join("; "), ..self.answer }
    }
}
