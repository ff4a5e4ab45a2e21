//! The transcript service: it follows transcripts from where they were last read, so that what no hook saw is judged
//! all the same.

mod children;
mod elsewhere;
mod progress;
mod sightings;
mod turn;
mod unread;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use hookward_events::time;
use hookward_pipeline::{Channel, Person};
use hookward_platform::users::User;
use hookward_store::Recorder;
use hookward_transcripts::Sighting;

pub use self::children::{LIST_CHILD, READ_CHILD, serve_list, serve_read};
pub(crate) use self::elsewhere::SessionElsewhere;
pub(crate) use self::sightings::SightingJudge;
use self::turn::{Turn, TurnContext, TurnOutcome};
pub(crate) use self::unread::ReadProblem;
use self::unread::Unread;
use crate::health::{Health, Part};
use crate::policy::PolicyService;
use crate::state::State;
use crate::users::Users;

/// The notes that hold an [`Unread`], by user.
const UNREAD: &str = "unread/";
/// For this long it is a problem that a variable was left out.
const OVERFLOW_LASTS: i64 = time::DAY;

pub(crate) struct TranscriptService {
    pub state: State,
    pub health: Arc<Health>,
    pub policy: Arc<PolicyService>,
    pub users: Arc<Users>,
    pub recorder: Arc<Recorder>,
    pub judge: SightingJudge,
}

/// What came of reading for some users.
#[derive(Default)]
pub(crate) struct Progressed {
    /// Those who have more than there was time for.
    pub behind: Vec<User>,
    /// Whether someone's agents were found to use other folders than before.
    pub has_moved: bool,
}

impl TranscriptService {
    /// Reads what is new for these users.
    pub fn follow(&self, users: &[User]) -> Progressed {
        let _turn = self.state.take_turn("transcripts");
        let mut progressed = Progressed::default();
        for user in users {
            let part = Part::Transcripts { user: &user.name };
            let Some(outcome) = self.health.note(part, self.follow_user(user)) else { continue };
            progressed.has_moved |= outcome.has_moved;
            if outcome.unread.behind_since.is_some() {
                progressed.behind.push(user.clone());
            }
        }
        self.health.note(Part::MovedFolders, self.users.moved.save());
        progressed
    }

    fn follow_user(&self, user: &User) -> Result<TurnOutcome> {
        let in_force = self.policy.in_force();
        let is_reading = in_force.policy.settings().read_transcripts && !in_force.is_missing();
        let agents: Vec<&str> =
            if is_reading { hookward_transcripts::agents().collect() } else { Vec::new() };
        let note = format!("{UNREAD}{}", user.name);
        let before: Unread = self.recorder.read(|store| store.note(&note))?.unwrap_or_default();
        let context = TurnContext {
            layout: &self.state.layout,
            moved: &self.users.moved,
            recorder: &self.recorder,
            judge: &self.judge,
            user,
            person: &self.users.person(user.id),
            since: in_force.kept_since(),
        };
        let outcome = Turn::take(context, &agents, &before)?;
        if outcome.unread != before {
            self.recorder.set_note(note, &outcome.unread)?;
        }
        Ok(outcome)
    }

    /// Stores what a file that a person named shows. Gives how many events were new.
    pub fn import(&self, person: &Person, mut sightings: Vec<Sighting>) -> Result<usize> {
        // An export may come from any machine, so it says nothing of the hooks on this one.
        for sighting in &mut sightings {
            sighting.hooked = false;
        }
        self.judge.take(person, Channel::Import, sightings)
    }

    /// For each user and agent, the latest session from a container, if no hook saw it.
    pub fn unhooked_elsewhere(&self) -> Result<Vec<SessionElsewhere>> {
        Ok(self.recorder.read(|store| {
            let mut unhooked = Vec::new();
            for (_, session) in store.notes::<SessionElsewhere>(elsewhere::NOTES)? {
                if store.is_unhooked(&session.user, &session.agent, &session.session_id)? {
                    unhooked.push(session);
                }
            }
            Ok(unhooked)
        })?)
    }

    /// What could not be read, for each user who has such a thing.
    pub fn problems(&self) -> Result<BTreeMap<String, Vec<ReadProblem>>> {
        let mut noted: BTreeMap<String, Unread> =
            self.recorder.read(|store| store.notes(UNREAD))?.into_iter().collect();
        let mut by_user = BTreeMap::new();
        for user in self.users.all() {
            let mut problems = noted.remove(&user.name).unwrap_or_default().problems;
            if time::now() - self.users.moved.of(&user.name).last_overflow < OVERFLOW_LASTS {
                let sentence = "Agents are started with more moved folders than can be followed.".into();
                problems.push(ReadProblem { agent: String::new(), sentence });
            }
            if !problems.is_empty() {
                by_user.insert(user.name, problems);
            }
        }
        Ok(by_user)
    }
}
