//! Findings about the device itself, such as a hook that was removed.

use std::sync::Arc;

use anyhow::{Context, Result};
use hookward_events::{Event, Finding, Record, time};
use hookward_pipeline::{Notice, Person, finding_id};
use hookward_platform::{random, users};
use hookward_store::Recorder;

use crate::policy::PolicyService;
use crate::users::Users;

pub struct Notices {
    pub policy: Arc<PolicyService>,
    pub users: Arc<Users>,
    pub recorder: Arc<Recorder>,
}

impl Notices {
    /// `about` names the user and the agent. It is not stored.
    pub fn raise(&self, notice: &Notice, about: Event) -> Result<()> {
        let in_force = self.policy.in_force();
        let about = Event { timestamp: time::format(time::now()), ..about };
        let finding = Finding { event_ids: Vec::new(), ..notice.about(&about, in_force.policy.serial()) };
        self.record(finding, &self.users.person(users::current().id))
    }

    /// Gives a finding its id, and stores it as that person's records are.
    pub fn record(&self, finding: Finding, person: &Person) -> Result<()> {
        let finding = Finding { id: finding_id(&[&random::hex(16)]), ..finding };
        let agent = finding.source_agent.clone();
        let title = finding.title.clone();
        let record = self.policy.in_force().redactor(person).record(Record::Finding(finding.into()));
        self.recorder
            .record_finding(agent, record)
            .with_context(|| format!("cannot record the finding \"{title}\""))
    }
}
