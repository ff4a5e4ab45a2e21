//! Applying the limits on the age and the number of records.

use anyhow::Result;
use hookward_store::Limits;

use crate::endpoint::Endpoint;
use crate::sync::HEARTBEAT;

const RECORDS_PER_USER: i64 = 2_000_000;

impl Endpoint {
    /// Call it after a heartbeat was tried, which says whether the device's clock is ahead.
    pub fn apply_retention(&self) {
        self.report("retention", self.trim_store());
        if let Err(cause) = self.purge_erased_text() {
            log::debug!("erased text stays on the disk until the next try: {cause:#}");
        }
    }

    fn trim_store(&self) -> Result<()> {
        let in_force = self.in_force();
        let has_console = !self.settings().console_url.is_empty();
        // Nothing expires without a policy to say when, or with broken settings that may name a console.
        let keep_since =
            if in_force.is_missing() || (!has_console && crate::settings::check(&self.state).is_err()) {
                0
            } else if has_console && !self.has_error(HEARTBEAT) {
                // By the console's clock if ours is ahead of it, so that a wrong clock deletes nothing.
                in_force.kept_since() + self.health().clock_skew_ms.min(0)
            } else {
                in_force.kept_since()
            };
        while self.write(|writer| {
            writer.trim(&Limits { keep_since, records_per_user: RECORDS_PER_USER, owed: self.owed() })
        })? {
            crate::let_hooks_in();
        }
        Ok(())
    }
}
