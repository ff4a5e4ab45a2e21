//! What each device is told to do, worked out from the plan without a query.

use hookward_events::time::SECOND;
use hookward_wire::device::HeartbeatReply;
use hookward_wire::rollout::{Pause, PausedRule};

use super::plan::Plan;
use super::{Asker, releases};
use crate::db::Tx;
use crate::problem::Result;
use crate::{bundles, secret};

#[derive(Default, PartialEq)]
pub struct Directions {
    published: u64,
    plan: Plan,
}

impl Directions {
    pub fn load(tx: &Tx) -> Result<Self> {
        // In this order: seeing a waved bundle published, but not yet its waves, would send it to everyone.
        let published = bundles::published_serial(tx)?;
        Ok(Self { published, plan: Plan::load(tx)? })
    }

    /// The part of a heartbeat's reply that directs the device.
    pub fn reply(&self, asker: &Asker, now: i64) -> HeartbeatReply {
        let Plan { rollout, pauses, trial_serial, trial_until, release } = &self.plan;
        let bundle_serial =
            rollout.as_ref().and_then(|progress| progress.serial_for(asker)).unwrap_or(self.published);
        let own: Vec<_> = pauses
            .iter()
            .filter(|pause| pause.device_id.is_empty() || pause.device_id == asker.device_id)
            .collect();
        let running = |pause: &&Pause| {
            let seconds = u64::try_from((pause.until - now) / SECOND).ok().filter(|seconds| *seconds > 0)?;
            Some(PausedRule { rule_id: pause.rule_id.clone(), user: pause.user.clone(), seconds })
        };
        HeartbeatReply {
            bundle_serial,
            trial_serial: if now < *trial_until { *trial_serial } else { 0 },
            pauses: own.iter().filter_map(running).collect(),
            // Of nothing that time alone changes: the device sees to the end of a pause by itself.
            wait_ticket: secret::short_hash(&(bundle_serial, trial_serial, &own), 16),
            releases: releases::offers_for(release, asker),
            ..HeartbeatReply::default()
        }
    }
}
