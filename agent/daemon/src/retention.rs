//! Applying the limits on the age and the number of records.

use std::sync::Arc;

use anyhow::Result;
use hookward_store::{Limits, Recorder};

use crate::health::{Health, Part};
use crate::policy::PolicyService;
use crate::settings;
use crate::state::State;

const RECORDS_PER_USER: i64 = 2_000_000;

pub struct Retention {
    pub state: State,
    pub health: Arc<Health>,
    pub policy: Arc<PolicyService>,
    pub recorder: Arc<Recorder>,
}

impl Retention {
    /// Call it after a heartbeat was tried, which says whether the device's clock is ahead.
    pub fn apply(&self) {
        self.health.note(Part::Retention, self.trim_store());
        if let Err(cause) = self.recorder.purge_erased_text() {
            log::debug!("erased text stays on the disk until the next try: {cause}");
        }
    }

    fn trim_store(&self) -> Result<()> {
        let keep_since = self.keep_since();
        loop {
            let limits = Limits { keep_since, records_per_user: RECORDS_PER_USER, owed: self.policy.owed() };
            let has_more = self.recorder.write(move |writer| writer.trim(&limits))?;
            if !has_more {
                return Ok(());
            }
        }
    }

    fn keep_since(&self) -> i64 {
        let in_force = self.policy.in_force();
        let has_console = !self.policy.settings().console_url.is_empty();
        // Nothing expires without a policy to say when, or with broken settings that may name a console.
        if in_force.is_missing() || (!has_console && settings::check(&self.state).is_err()) {
            return 0;
        }
        if has_console && !self.health.has_error(Part::Heartbeat) {
            // The console's clock counts if ours is ahead of it, so that a wrong clock deletes nothing.
            return in_force.kept_since() + self.health.report().clock_skew_ms.min(0);
        }
        in_force.kept_since()
    }
}
