//! Sequence rules: how far each has come in one session, and what the next event makes of that.
//!
//! For each number of steps done, only the chain that began last is kept: it outlives every other.

use std::collections::{BTreeMap, HashMap, VecDeque};

use hookward_events::{Event, Finding, Verdict, time};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::judge::Exemption;
use crate::policy::Active;
use crate::rule::{Body, Sequence};
use crate::{Context, Judgement, Policy, Rule};

/// How many sightings are remembered: of those that matched a step, and of the others.
const STEPS_REMEMBERED: usize = 256;
const OTHERS_REMEMBERED: usize = 16;
/// How many values of `about` a sequence remembers of its first steps.
const VALUES_REMEMBERED: usize = 64;
const MATCHES_REMEMBERED: usize = 32;
/// Concurrent calls are not stored in quite the order of their times.
const DISORDER: i64 = 5 * time::SECOND;

/// Which steps of one rule an event matches, a bit for each.
#[derive(Clone, Debug)]
pub(crate) struct StepMatches {
    /// Its position in the policy.
    pub rule: usize,
    pub if_allowed: u8,
    pub if_denied: u8,
    /// Whether it matches the last step.
    pub may_finish: bool,
    /// Where the steps have `about`: the fingerprints of what the event is about, as each step.
    pub about: [Vec<u64>; 2],
    pub exemption: Exemption,
    /// What the rule would do to the event, if that turned out to be its last step.
    pub at_stake: Verdict,
}

/// The state of one user, agent, session and project. It holds ids and times, and no text of any event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SequenceState {
    /// Counts events while any chain is open.
    count: u64,
    /// By [`Active::state_key`], so a rule that changes starts afresh.
    rules: BTreeMap<String, Progress>,
    steps_seen: VecDeque<u64>,
    others_seen: VecDeque<u64>,
    matches: VecDeque<Match>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    /// No two have the same length.
    chains: Vec<Chain>,
    reported: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Chain {
    /// When its first step was. `None` if that event's time is unreadable.
    began_at: Option<i64>,
    began_count: u64,
    event_ids: Vec<String>,
    actions: Vec<u64>,
    /// The fingerprints of what its first step was about, after those of the chains that it replaced.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    about: VecDeque<u64>,
}

/// A finished chain, kept so that a second sighting of its last action is answered alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Match {
    sighting: Option<u64>,
    rule: String,
    event_ids: Vec<String>,
    reported: bool,
}

/// One event's place in its session.
struct Moment<'a> {
    event: &'a Event,
    at: Option<i64>,
    count: u64,
    action: Option<u64>,
}

impl Active {
    fn state_key(&self) -> String {
        [&self.rule.id, "@", &self.rule.fingerprint].concat()
    }

    fn has_state_key(&self, key: &str) -> bool {
        let Rule { id, fingerprint, .. } = &*self.rule;
        key.as_bytes().get(id.len()) == Some(&b'@')
            && key.starts_with(id)
            && key[id.len() + 1..] == *fingerprint
    }
}

impl Chain {
    fn is_open(&self, sequence: &Sequence, moment: &Moment) -> bool {
        let age = moment.at.zip(self.began_at).map(|(now, began)| now.saturating_sub(began));
        sequence.within_events.is_none_or(|most| moment.count.saturating_sub(self.began_count) < most)
            && sequence.within_millis.zip(age).is_none_or(|(most, age)| age <= most)
    }

    /// The chain with the event as its next step, if it can be one.
    fn extended(&self, sequence: &Sequence, moment: &Moment) -> Option<Self> {
        let is_later =
            moment.at.zip(self.began_at).is_some_and(|(now, began)| now >= began.saturating_sub(DISORDER));
        let is_repeat = moment.action.is_some_and(|action| self.actions.contains(&action));
        (!is_repeat && (is_later || sequence.within_millis.is_none())).then(|| {
            let mut chain = self.clone();
            chain.event_ids.push(moment.event.id.clone());
            chain.actions.extend(moment.action);
            chain
        })
    }
}

impl Progress {
    /// The chain in which the event is step `index`.
    fn reach(&self, index: usize, sequence: &Sequence, moment: &Moment) -> Option<Chain> {
        if index == 0 {
            return Chain { began_at: moment.at, began_count: moment.count, ..Chain::default() }
                .extended(sequence, moment);
        }
        self.chains.iter().find(|chain| chain.event_ids.len() == index)?.extended(sequence, moment)
    }

    /// Whether the first step was about one of these values.
    fn was_about(&self, values: &[u64]) -> bool {
        self.chains.iter().flat_map(|chain| &chain.about).any(|value| values.contains(value))
    }

    /// Takes the event as each step in `steps` but the last, later steps first so that it fills only one.
    fn extend(&mut self, steps: u8, about: &[u64], sequence: &Sequence, moment: &Moment) {
        for index in (0..sequence.steps.len() - 1).rev().filter(|index| steps >> index & 1 == 1) {
            if let Some(mut chain) = self.reach(index, sequence, moment) {
                chain.about = self.chains.iter().flat_map(|other| &other.about).copied().collect();
                for value in about {
                    remember(&mut chain.about, *value, VALUES_REMEMBERED);
                }
                self.chains.retain(|other| other.event_ids.len() != index + 1);
                self.chains.push(chain);
            }
        }
    }
}

impl StepMatches {
    fn given(&self, judgement: &Judgement) -> u8 {
        if judgement.is_denied() { self.if_denied } else { self.if_allowed }
    }
}

impl Policy {
    /// Moves a session's sequences on by an event, and adds those that it finishes to its judgement.
    pub fn advance(
        &self,
        state: &mut SequenceState,
        event: &Event,
        judgement: &mut Judgement,
        context: &Context,
    ) {
        // A step that would only have matched had the action been denied is none.
        let is_step = judgement.steps.iter().any(|steps| steps.given(judgement) != 0);
        if event.session_id.is_empty() || (!is_step && !state.is_under_way()) {
            return;
        }
        let steps = std::mem::take(&mut judgement.steps);
        let sequence_at = |at: usize| match self.rules.get(at).map(|active| (active, &active.rule.body))? {
            (active, Body::Sequence(sequence)) => Some((active, sequence)),
            (_, Body::Single(_)) => None,
        };
        let sequences = || self.sequences.iter().copied().filter_map(sequence_at);
        let matched = || {
            steps.iter().filter_map(|steps| {
                sequence_at(steps.rule).map(|(active, sequence)| (steps, active, sequence))
            })
        };
        let action = [&event.action_id, &event.id].into_iter().find(|id| !id.is_empty()).map(fingerprint);
        let sighting = action.map(|action| action ^ fingerprint(event.event_type.as_str()));
        let report = |judgement: &mut Judgement, steps: &StepMatches, active, found: &Match| {
            let finding = self.finding(active, &steps.exemption, event, context);
            judgement.add_match(Finding { event_ids: found.event_ids.clone(), ..finding }, found.reported);
        };

        if state.is_repeat(sighting, is_step) {
            for (steps, active, _) in matched() {
                let earlier = state
                    .matches
                    .iter()
                    .find(|found| found.sighting == sighting && active.has_state_key(&found.rule));
                if let Some(found) = earlier {
                    report(judgement, steps, active, found);
                }
            }
        } else {
            state.count += 1;
            let at =
                if event.timestamp.is_empty() { Some(context.now) } else { time::parse(&event.timestamp) };
            let moment = Moment { event, at, count: state.count, action };
            state.rules.retain(|key, progress| {
                let Some((.., sequence)) = sequences().find(|(active, _)| active.has_state_key(key)) else {
                    return false;
                };
                progress.chains.retain(|chain| chain.is_open(sequence, &moment));
                *progress != Progress::default()
            });
            // Last steps first: a sequence that denies the action changes what the other steps see.
            for (steps, active, sequence) in matched() {
                let last = sequence.steps.len() - 1;
                let is_about_the_same = |progress: &Progress| progress.was_about(&steps.about[1]);
                if steps.given(judgement) >> last & 1 == 1
                    && (sequence.about.is_none()
                        || state.rules.get(&active.state_key()).is_some_and(is_about_the_same))
                    && let Some(found) = state.finish(&active.state_key(), sequence, &moment, sighting)
                {
                    report(judgement, steps, active, &found);
                }
            }
            for (steps, active, sequence) in matched().filter(|(steps, ..)| steps.given(judgement) != 0) {
                state.rules.entry(active.state_key()).or_default().extend(
                    steps.given(judgement),
                    &steps.about[0],
                    sequence,
                    &moment,
                );
            }
            state.rules.retain(|_, progress| *progress != Progress::default());
        }
        judgement.steps = steps;
    }
}

impl SequenceState {
    /// Whether some sequence has had its first step.
    pub fn is_under_way(&self) -> bool {
        self.rules.values().any(|rule| !rule.chains.is_empty())
    }

    /// Whether the sighting was seen before. If not, it is remembered.
    fn is_repeat(&mut self, sighting: Option<u64>, is_step: bool) -> bool {
        let Some(sighting) = sighting else { return false };
        if self.steps_seen.contains(&sighting) || self.others_seen.contains(&sighting) {
            return true;
        }
        match is_step {
            true => remember(&mut self.steps_seen, sighting, STEPS_REMEMBERED),
            false => remember(&mut self.others_seen, sighting, OTHERS_REMEMBERED),
        }
        false
    }

    /// The earlier steps stay in place, so that trying the last one again is denied again.
    fn finish(
        &mut self,
        key: &str,
        sequence: &Sequence,
        moment: &Moment,
        sighting: Option<u64>,
    ) -> Option<Match> {
        let progress = self.rules.get_mut(key)?;
        let event_ids = progress.reach(sequence.steps.len() - 1, sequence, moment)?.event_ids;
        let reported = progress.reported < sequence.max_matches;
        progress.reported += u64::from(reported);
        let found = Match { sighting, rule: key.to_owned(), event_ids, reported };
        remember(&mut self.matches, found.clone(), MATCHES_REMEMBERED);
        Some(found)
    }
}

impl Judgement {
    /// `max_matches` caps findings, never denies.
    fn add_match(&mut self, finding: Finding, reported: bool) {
        // An event is taken again when the store would not keep what it did to the state.
        let mut matched = self.findings.iter().chain(&self.unreported);
        if matched.any(|own| own.rule_id == finding.rule_id) {
            return;
        }
        if reported {
            self.add(finding);
        } else if finding.verdict != Verdict::Pass {
            self.weigh(&finding);
            self.unreported.push(finding);
        }
    }
}

fn remember<T>(queue: &mut VecDeque<T>, item: T, most: usize) {
    queue.push_back(item);
    queue.drain(..queue.len().saturating_sub(most));
}

/// 48 bits, which every JSON reader keeps exact.
pub(crate) fn fingerprint(text: impl AsRef<[u8]>) -> u64 {
    Sha256::digest(text).iter().take(6).fold(0, |number, byte| number << 8 | u64::from(*byte))
}

/// User, agent, session and project.
type SessionKey = [String; 4];

/// The state of the latest sessions, in memory: for judging a stream of events without a store.
#[derive(Default)]
pub struct Sessions {
    newer: HashMap<SessionKey, SequenceState>,
    older: HashMap<SessionKey, SequenceState>,
    /// The session of the last event, which is nearly always that of the next.
    current: (SessionKey, SequenceState),
}

impl Sessions {
    /// A session is forgotten once at least this many others have had a sequence under way since its last event.
    const KEPT: usize = 5000;

    /// Judges the next event, sequences included.
    pub fn judge(&mut self, policy: &Policy, event: &Event, context: &Context) -> Judgement {
        self.advance(policy, event, policy.judge(event, context), context)
    }

    /// Adds the sequences that the next event finishes to its judgement.
    pub fn advance(
        &mut self,
        policy: &Policy,
        event: &Event,
        mut judgement: Judgement,
        context: &Context,
    ) -> Judgement {
        let key = [&event.user, &event.source_agent, &event.session_id, &event.project_path];
        if self.current.0.each_ref() != key {
            self.turn_to(key.map(String::clone));
        }
        policy.advance(&mut self.current.1, event, &mut judgement, context);
        judgement.fill_in_subject(event.subject());
        judgement
    }

    fn turn_to(&mut self, key: SessionKey) {
        let state = self.newer.remove(&key).or_else(|| self.older.remove(&key)).unwrap_or_default();
        let (key, state) = std::mem::replace(&mut self.current, (key, state));
        if state != SequenceState::default() {
            if self.newer.len() >= Self::KEPT {
                self.older = std::mem::take(&mut self.newer);
            }
            self.newer.insert(key, state);
        }
    }
}
