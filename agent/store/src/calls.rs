//! Storing a call: matching each event with its other sightings, and appending it with its findings.
//!
//! A call that the relay stopped waiting for may be recorded twice, in either order: by the daemon when it finishes, and
//! from the spool, which has what the agent really got. The event and every finding are kept once, and an [`Answer`]
//! settles their outcomes.

use std::ops::AddAssign;

use hookward_events::tool_name::UNLISTED;
use hookward_events::{Answer, Event, EventType, Finding, Record, Verdict, proof, time};
use hookward_pipeline::sequences::Novelty;
use hookward_pipeline::{CallRecord, Channel, Notice, SightingRecord};
use hookward_redact::Redacted;

use crate::sightings::{Placed, Seen, Session};
use crate::{Result, Tally, Writer};

const CALL_REWRITTEN: Notice = Notice {
    rule_id: "hookward.call_rewritten",
    title: "A call was changed after it was judged",
    message: "The hook saw this call with other arguments. Look for another hook or a plugin that rewrites calls.",
};
const DENY_IGNORED: Notice = Notice {
    rule_id: "hookward.deny_ignored",
    title: "A denied call ran all the same",
    message: "The agent's transcript shows that it ran a call that Hookward denied.",
};

/// How many records were added.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Added {
    pub events: usize,
    pub findings: usize,
}

impl AddAssign for Added {
    fn add_assign(&mut self, more: Self) {
        self.events += more.events;
        self.findings += more.findings;
    }
}

/// What came of storing one call.
#[derive(Default)]
pub(crate) struct Recorded {
    pub added: Added,
    /// One item for each sighting.
    pub novelty: Vec<Novelty>,
}

impl Writer<'_> {
    /// Stores a call from any channel. Records that are already stored are passed over.
    pub(crate) fn record_call(&mut self, call: &mut CallRecord) -> Result<Recorded> {
        self.join_hooked_sessions(call)?;
        let mut recorded = Recorded::default();
        let mut actions = Vec::new();
        for sighting in &call.sightings {
            let Some(placed) = self.record_sighting(call, sighting, &mut recorded.added)? else {
                recorded.novelty.push(Novelty::Known);
                continue;
            };
            let action_id = placed.action_id.clone();
            recorded.novelty.push(if placed.repeat { Novelty::Known } else { Novelty::New { action_id } });
            if sighting.event.event_type.is_action() {
                actions.push(placed);
            }
        }
        if call.channel.is_hook() && call.returned == Verdict::Deny {
            for placed in &actions {
                self.set_denied(placed)?;
            }
        }
        if recorded.added.events > 0 {
            self.count_call(call, recorded.added, &actions)?;
        }
        Ok(recorded)
    }

    /// Stores a call that the daemon has judged, whether or not a spooled record of it came first.
    pub(crate) fn record_judged(&mut self, call: &mut CallRecord) -> Result<Recorded> {
        let mut recorded = self.record_call(call)?;
        if let Some(Record::Answer(answer)) = self.record(&call.user, &Answer::id_for(&call.id))? {
            self.settle_deny(&call.user, &call.id, answer.returned == Verdict::Deny)?;
            recorded.added.findings += self.raise_missing(call)?;
        }
        Ok(recorded)
    }

    /// Stores a call from a spool, whether or not the daemon's own record of it came first.
    pub(crate) fn record_spooled(&mut self, call: &mut CallRecord) -> Result<Recorded> {
        let stored = self.record(&call.user, &format!("{}-0", call.id))?;
        // If this was not judged in full, the daemon may still be at it, and come to another verdict.
        let may_differ = stored.is_some() || call.is_unjudged();
        let mut has_new_answer = false;
        if may_differ && let Some(answer) = call.answer() {
            has_new_answer = self.append(&answer, false)?;
        }
        if let Some(Record::Event(real)) = stored {
            call.replace_placeholder(*real);
        }
        let mut recorded = self.record_judged(call)?;
        // An answer is as urgent as a finding, since it can change one.
        recorded.added.findings += usize::from(has_new_answer);
        Ok(recorded)
    }

    /// `None` if the sighting is stored already, or its session was forgotten.
    fn record_sighting(
        &mut self,
        call: &CallRecord,
        sighting: &SightingRecord,
        added: &mut Added,
    ) -> Result<Option<Placed>> {
        let SightingRecord { event, digest, action_digests, witness, .. } = sighting;
        let Some(session) = self.session(event, call.channel)? else { return Ok(None) };
        if let Some(progress) = &sighting.progress {
            self.save_progress(&session, progress)?;
        }
        if self.holds(&event.user, &event.id)? {
            return Ok(None);
        }
        let placed = self.place(&session, &Seen { event, digest, action_digests, witness: *witness })?;
        // A transcript also holds the tools that a model made up, and that no agent has.
        if call.channel.is_hook() && names_an_unlisted_tool(event) {
            let time = time::parse(&event.timestamp).unwrap_or_default();
            self.note_unlisted_tool(&event.user, &event.source_agent, &event.tool_name, time)?;
        }
        added.events +=
            usize::from(self.append(&event.clone().into_record(&placed.action_id), placed.repeat)?);

        let mut findings = sighting.findings.clone();
        if placed.rewritten {
            findings.push(call.notice(&CALL_REWRITTEN, event));
        }
        if placed.deny_ignored {
            findings.push(call.notice(&DENY_IGNORED, event));
        }
        added.findings += self.raise_all(&session, findings, &placed.action_id)?;
        Ok(Some(placed))
    }

    /// Gives how many were added.
    fn raise_all(
        &mut self,
        session: &Session,
        findings: Vec<Redacted<Finding>>,
        action_id: &str,
    ) -> Result<usize> {
        let mut added = 0;
        for finding in findings {
            added += usize::from(self.raise(session, &finding.into_record(action_id))?);
        }
        Ok(added)
    }

    /// For a call that is already stored: adds the findings that this judging gave and that one did not.
    fn raise_missing(&mut self, call: &CallRecord) -> Result<usize> {
        let mut added = 0;
        for sighting in &call.sightings {
            let Some(Record::Event(stored)) = self.record(&call.user, &sighting.event.id)? else { continue };
            let stored = call.redact_again(*stored);
            let Some(session) = self.session(&stored, call.channel)? else { continue };
            let findings = self.raise_all(&session, sighting.findings.clone(), &stored.action_id)?;
            let tally = Tally { records: findings as i64, ..Tally::default() };
            self.tally(&call.user, &sighting.event.source_agent, &tally)?;
            added += findings;
        }
        Ok(added)
    }

    /// An MCP server is not told the session. If the agent's hook has just seen this call, it joins that session, where
    /// the two become one action.
    fn join_hooked_sessions(&self, call: &mut CallRecord) -> Result<()> {
        if call.channel != Channel::McpProxy {
            return Ok(());
        }
        for sighting in &mut call.sightings {
            let agent = Some(sighting.event.source_agent.as_str()).filter(|agent| *agent != "unknown");
            let at = time::parse(&sighting.event.timestamp).unwrap_or_default();
            let Some((agent, session_id)) = self.hooked_session(&sighting.digest, agent, call.channel, at)?
            else {
                continue;
            };
            sighting.event.move_to_session(&agent, &session_id);
            for finding in &mut sighting.findings {
                finding.move_to_session(&agent, &session_id);
            }
            // The hook's own record of this call has saved that session's progress.
            sighting.progress = None;
        }
        Ok(())
    }

    fn count_call(&self, call: &CallRecord, added: Added, actions: &[Placed]) -> Result<()> {
        let Some(first) = call.sightings.first().map(|sighting| &sighting.event) else { return Ok(()) };
        let mut tally = Tally {
            records: (added.events + added.findings) as i64,
            losses: call.dropped.into(),
            ..Tally::default()
        };
        let shows_use = !proof::is_proof_folder(&first.cwd) && !call.is_anonymous();
        if shows_use {
            tally.last_use = time::parse(&first.timestamp).unwrap_or_default();
        }
        if shows_use && call.channel.is_hook() {
            let has_new_action = actions.iter().any(|placed| !placed.repeat);
            tally.last_hook = tally.last_use;
            tally.calls = i64::from(has_new_action);
            tally.denies = i64::from(has_new_action && call.returned == Verdict::Deny);
            tally.errors = i64::from(call.is_unjudged());
            // Its transcript will show calls that we hold no readable record of.
            if call.dropped > 0 || (call.is_unjudged() && !first.event_type.is_action()) {
                tally.last_loss = self.now;
            }
        }
        self.tally(&first.user, &first.source_agent, &tally)
    }
}

fn names_an_unlisted_tool(event: &Event) -> bool {
    event.event_type == EventType::ToolCall && event.has_tag(UNLISTED) && !event.tool_name.is_empty()
}
