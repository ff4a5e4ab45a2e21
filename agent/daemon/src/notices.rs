//! Findings about the device itself, such as a hook that was removed.

use std::sync::Arc;

use anyhow::{Context, Result};
use hookward_events::{Event, Record, time};
use hookward_pipeline::{Notice, finding_id};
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
        let mut finding = notice.about(&about, in_force.policy.serial());
        finding.id = finding_id(&[&random::hex(16)]);
        finding.event_ids = Vec::new();
        let redactor = in_force.redactor(&self.users.person(users::current().id));
        let record = redactor.record(Record::Finding(finding.into()));
        let stored = self.recorder.record_finding(about.source_agent, record);
        stored.with_context(|| format!("cannot record that {}", notice.message))
    }
}
