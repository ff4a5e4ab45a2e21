//! Calls that the relay stopped waiting for.
//!
//! Such a call may be recorded twice, in either order: by the daemon when it finishes, and from the spool, which has
//! what the agent really got. The event and every finding are kept once, and an [`Answer`] settles their outcomes.

use hookward_events::{Answer, Event, EventType, Finding, Obstacle, Record, SourceType, Verdict, time};
use hookward_policies::{Capability, UNJUDGED};
use hookward_store::{Result, Witness, Writer};

use crate::call::{Added, Call};
use crate::spool::Unjudged;

impl Call<'_> {
    /// Adds an event in place of the call that nobody judged, of which the relay knows only agent and time.
    pub fn add_placeholder(&mut self, line: Unjudged, source_type: SourceType, returned: Verdict) {
        let event = Event {
            id: self.placeholder_id(),
            source_agent: line.agent,
            source_type,
            vendor_event: line.event,
            timestamp: time::format(line.time),
            ..Event::new(EventType::Other)
        };
        let obstacle = if line.own_text {
            Obstacle::own_text("it was too large or too slow to be judged in time")
        } else {
            Obstacle::external("neither the daemon nor the fallback answered")
        };
        self.capability = if returned == Verdict::Deny { Capability::DenyOnly } else { Capability::TooLate };
        self.add_unjudged(event, Witness::default(), &obstacle);
    }

    /// Not that of a real event, which may yet come.
    fn placeholder_id(&self) -> String {
        format!("{}-unjudged", self.id)
    }

    /// Stores what is new of a call, whether or not another record of it came first.
    pub fn record_judged(&mut self, writer: &mut Writer) -> Result<Added> {
        let added = self.record(writer)?;
        let Some(Record::Answer(answer)) = writer.record(&self.person.name, &Answer::id_for(&self.id))?
        else {
            return Ok(added);
        };
        writer.settle_deny(&self.person.name, &self.id, answer.returned == Verdict::Deny)?;
        Ok([added, self.raise_missing(writer)?].into_iter().sum())
    }

    /// Stores a call from a spool, for which the agent was told `returned`.
    pub fn record_spooled(&mut self, returned: Verdict, writer: &mut Writer) -> Result<Added> {
        let Some(first) = self.sightings.first() else { return Ok(Added::default()) };
        let answer = Answer {
            id: Answer::id_for(&self.id),
            timestamp: first.event.timestamp.clone(),
            user: self.person.name.clone(),
            call_id: self.id.clone(),
            returned,
        };
        let stored = writer.record(&self.person.name, &format!("{}-0", self.id))?;
        // If this was not judged in full, the daemon may still be at it, and come to another verdict.
        let may_differ = stored.is_some() || self.findings().any(|finding| finding.rule_id == UNJUDGED);
        let mut added = Added::default();
        if may_differ {
            let answer = self.in_force.redactor(self.person).record(Record::Answer(answer));
            // It is as urgent as a finding, since it can change one.
            added.findings = writer.append(&answer, false)?.into();
        }
        if let Some(Record::Event(real)) = stored {
            self.replace_placeholder(*real);
        }
        Ok([added, self.record_judged(writer)?].into_iter().sum())
    }

    /// Makes the placeholder's finding one about the real event.
    fn replace_placeholder(&mut self, real: Event) {
        let id = self.placeholder_id();
        let Some(sighting) = self.sightings.iter_mut().find(|sighting| sighting.event.id == id) else {
            return;
        };
        for finding in &mut sighting.judgement.findings {
            let Finding { source_agent, session_id, project_path, event_ids, event_type, subject, .. } =
                Finding::about(&real);
            *finding = Finding {
                source_agent,
                session_id,
                project_path,
                event_ids,
                event_type,
                subject,
                ..finding.clone()
            };
        }
        sighting.event = real;
    }
}
