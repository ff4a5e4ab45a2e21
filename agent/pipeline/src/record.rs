//! The last step: a judged call becomes what may be kept of it.

use hookward_events::{Answer, Event, Finding, Outcome, Record, Verdict};
use hookward_policies::UNJUDGED;
use hookward_redact::{Prepared, Redacted, Redactor};

use crate::call::{Call, SavedProgress, Sighting};
use crate::channel::{Channel, Witness};
use crate::notice::{Notice, name_finding};

/// A call with its final verdict and no secret.
#[derive(Clone)]
pub struct CallRecord {
    pub id: String,
    /// Empty where nothing proves who sent it.
    pub user: String,
    pub channel: Channel,
    /// What the caller was told to do.
    pub returned: Verdict,
    pub sightings: Vec<SightingRecord>,
    pub dropped: u32,
    pub folder_variables: Vec<(String, String)>,
    bundle_serial: u64,
    redactor: Redactor,
}

#[derive(Clone)]
pub struct SightingRecord {
    pub event: Redacted<Event>,
    pub findings: Vec<Redacted<Finding>>,
    pub digest: String,
    pub action_digests: Vec<String>,
    pub witness: Witness,
    pub progress: Option<SavedProgress>,
}

impl Call<'_> {
    pub fn into_record(mut self) -> CallRecord {
        let returned = self.response();
        if self.is_requestable()
            && let Some(digest) = &self.digest
        {
            let findings = self.sightings.iter_mut().flat_map(|sighting| &mut sighting.judgement.findings);
            for finding in findings.filter(|finding| finding.outcome == Outcome::Blocked) {
                finding.call_digest.clone_from(&digest.whole);
            }
        }
        let redactor = self.in_force.redactor(self.person);
        let mut prepared = Prepared::new(redactor.clone());
        CallRecord {
            id: self.id,
            user: self.person.name.clone(),
            channel: self.channel,
            returned,
            sightings: self.sightings.into_iter().map(|sighting| redact(sighting, &mut prepared)).collect(),
            dropped: self.dropped,
            folder_variables: self.folder_variables,
            bundle_serial: self.in_force.policy.serial(),
            redactor,
        }
    }
}

fn redact(sighting: Sighting, redactor: &mut Prepared) -> SightingRecord {
    let Sighting { event, digest, action_digests, witness, mut judgement, progress } = sighting;
    redactor.prepare(&event);
    for finding in &mut judgement.findings {
        finding.repository.clone_from(&event.repository);
    }
    let event = redactor.event(Event { verdict: judgement.verdict, ..event });
    judgement.fill_in_subject(event.subject());
    let findings = judgement.findings.into_iter().map(|finding| redactor.finding(finding)).collect();
    SightingRecord { event, findings, digest, action_digests, witness, progress }
}

impl CallRecord {
    pub fn is_anonymous(&self) -> bool {
        self.user.is_empty()
    }

    pub fn findings(&self) -> impl Iterator<Item = &Redacted<Finding>> {
        self.sightings.iter().flat_map(|sighting| &sighting.findings)
    }

    pub fn is_unjudged(&self) -> bool {
        self.findings().any(|finding| finding.rule_id == UNJUDGED)
    }

    /// A finding about one of the call's events, for what only its other sightings show.
    pub fn notice(&self, notice: &Notice, event: &Event) -> Redacted<Finding> {
        let mut finding = notice.about(event, self.bundle_serial);
        name_finding(&mut finding, event);
        self.redactor.finding(finding)
    }

    /// The record of what the agent really got. `None` for a call with no event.
    pub fn answer(&self) -> Option<Redacted<Record>> {
        let answer = Answer {
            id: Answer::id_for(&self.id),
            timestamp: self.sightings.first()?.event.timestamp.clone(),
            user: self.user.clone(),
            call_id: self.id.clone(),
            returned: self.returned,
        };
        Some(self.redactor.record(Record::Answer(answer)))
    }

    /// A record that was read back from the store, in the form that the store accepts.
    pub fn redact_again(&self, event: Event) -> Redacted<Event> {
        self.redactor.event(event)
    }

    /// If this call is only a placeholder for one that nobody judged in time, makes its finding one about the real
    /// event, which the daemon has stored after all.
    pub fn replace_placeholder(&mut self, real: Event) {
        let id = placeholder_id(&self.id);
        let Some(sighting) = self.sightings.iter_mut().find(|sighting| sighting.event.id == id) else {
            return;
        };
        for finding in &mut sighting.findings {
            let about = Finding::about(&real);
            *finding = self.redactor.finding(Finding {
                source_agent: about.source_agent,
                session_id: about.session_id,
                project_path: about.project_path,
                repository: about.repository,
                event_ids: about.event_ids,
                event_type: about.event_type,
                subject: about.subject,
                ..Finding::clone(finding)
            });
        }
        sighting.event = self.redactor.event(real);
    }
}

/// Not the id of a real event, which may yet come.
pub(crate) fn placeholder_id(call_id: &str) -> String {
    format!("{call_id}-unjudged")
}
