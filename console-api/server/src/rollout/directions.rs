//! What each device is told to do, worked out from the plan without a query.

use hookward_events::time::SECOND;
use hookward_wire::device::HeartbeatReply;
use hookward_wire::rollout::{Pause, PausedRule};

use super::plan::Plan;
use super::{Recipient, releases};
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
        // The serial is read first. In the other order, a push between the two reads would show the new bundle
        // without its waves, and every device would be told to run it.
        let published = bundles::published_serial(tx)?;
        Ok(Self { published, plan: Plan::load(tx)? })
    }

    /// The part of a heartbeat's reply that directs the device.
    pub fn reply(&self, recipient: &Recipient, now: i64) -> HeartbeatReply {
        let Plan { rollout, pauses, trial_serial, trial_until, hunts, release } = &self.plan;
        let bundle_serial =
            rollout.as_ref().and_then(|active| active.serial_for(recipient)).unwrap_or(self.published);
        let own: Vec<_> = pauses
            .iter()
            .filter(|pause| pause.device_id.is_empty() || pause.device_id == recipient.device_id)
            .collect();
        let running = |pause: &&Pause| {
            let seconds = u64::try_from((pause.until - now) / SECOND).ok().filter(|seconds| *seconds > 0)?;
            Some(PausedRule { rule_id: pause.rule_id.clone(), user: pause.user.clone(), seconds })
        };
        let own_hunts =
            || hunts.iter().filter(|hunt| hunt.device_id.is_empty() || hunt.device_id == recipient.device_id);
        let last_hunt = own_hunts().next_back().map(|hunt| &hunt.id);
        HeartbeatReply {
            hunts: own_hunts().filter(|hunt| now < hunt.ends_at).map(|hunt| hunt.id.clone()).collect(),
            bundle_serial,
            trial_serial: if now < *trial_until { *trial_serial } else { 0 },
            pauses: own.iter().filter_map(running).collect(),
            // The ticket leaves out what changes with time alone, since a device ends a pause by itself.
            wait_ticket: secret::short_hash(&(bundle_serial, trial_serial, &own, last_hunt), 16),
            releases: releases::offers_for(release, recipient),
            ..HeartbeatReply::default()
        }
    }
}
