//! Rules that the console has turned down to monitoring. The device counts the time, for each rule and bundle,
//! so a console can never have more than the signed policy gives it.

use std::collections::BTreeMap;

use anyhow::Result;
use hookward_events::time::{self, SECOND};
use hookward_policies::UNJUDGED;
use hookward_wire::rollout::PausedRule;
use serde::{Deserialize, Serialize};

use crate::endpoint::Endpoint;
use crate::lock;
use crate::state::{PUBLIC, Saved};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pauses {
    bundle_serial: u64,
    /// By rule: the milliseconds used before `since`.
    spent: BTreeMap<String, i64>,
    since: i64,
    running: Vec<Running>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Running {
    rule_id: String,
    user: String,
    until: i64,
}

impl Saved for Pauses {
    const FILE: &str = "pauses.json";
    const MODE: u32 = PUBLIC;
}

impl Pauses {
    /// The rules that are paused for `user` now. A clock that went back ends them.
    pub fn rules_for(&self, bundle_serial: u64, user: &str, now: i64) -> Vec<String> {
        let holds = |pause: &&Running| {
            bundle_serial == self.bundle_serial
                && (self.since..pause.until).contains(&now)
                && ["", user].contains(&&*pause.user)
        };
        self.running.iter().filter(holds).map(|pause| pause.rule_id.clone()).collect()
    }

    /// Charges what has run, and grants what is `asked` out of what is left of `allowed`.
    fn renewed(self, bundle_serial: u64, allowed: i64, asked: &[&PausedRule], now: i64) -> Self {
        let Self { mut spent, since, running, .. } =
            if bundle_serial == self.bundle_serial { self } else { Self::default() };
        let mut used = BTreeMap::new();
        for Running { rule_id, until, .. } in running {
            let longest = used.entry(rule_id).or_insert(0);
            *longest = (if now < since { until } else { until.min(now) } - since).max(*longest);
        }
        used.into_iter().for_each(|(rule_id, time)| *spent.entry(rule_id).or_default() += time);
        let grant = |PausedRule { rule_id, user, seconds }: &PausedRule| {
            let wanted = i64::try_from(*seconds).unwrap_or(i64::MAX).saturating_mul(SECOND);
            let granted = wanted.min(allowed - spent.get(rule_id).unwrap_or(&0));
            (granted > 0).then(|| Running {
                rule_id: rule_id.clone(),
                user: user.clone(),
                until: now.saturating_add(granted),
            })
        };
        let running: Vec<_> = asked.iter().copied().filter_map(grant).collect();
        Self { bundle_serial, spent, since: if running.is_empty() { 0 } else { now }, running }
    }
}

impl Endpoint {
    pub fn pause_rules(&self, asked: &[PausedRule]) -> Result<()> {
        let in_force = self.in_force();
        let policy = &in_force.policy;
        let renew = || {
            let saved: Pauses = self.state.load()?.unwrap_or_default();
            if asked.is_empty() && saved.running.is_empty() {
                return Ok(saved);
            }
            let asked: Vec<_> = asked.iter().filter(|pause| policy.can_pause(&pause.rule_id)).collect();
            let allowed = if in_force.bundle().is_some() { policy.settings().console_may_pause } else { 0 };
            let pauses = saved.renewed(policy.serial(), allowed, &asked, time::now());
            self.state.save(&pauses).map(|()| pauses)
        };
        let renewed = renew();
        // Nothing is paused that could not be accounted for.
        let pauses = renewed.as_ref().cloned().unwrap_or_default();
        let before = std::mem::replace(&mut *lock(&in_force.pauses), pauses.clone());
        // The relay's ready replies follow a pause of this one.
        if before.running.iter().chain(&pauses.running).any(|pause| pause.rule_id == UNJUDGED) {
            self.save_policy();
        }
        renewed.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renewed(pauses: Pauses, serial: u64, users: &[&str], now: i64) -> Pauses {
        let ask =
            |user: &&str| PausedRule { rule_id: "rule".into(), user: (*user).into(), seconds: u64::MAX };
        let asked: Vec<_> = users.iter().map(ask).collect();
        pauses.renewed(serial, 100, &Vec::from_iter(&asked), now)
    }

    fn is_paused(pauses: &Pauses, user: &str, now: i64) -> bool {
        !pauses.rules_for(pauses.bundle_serial, user, now).is_empty()
    }

    #[test]
    fn the_allowance_is_a_total_for_a_rule_and_a_bundle() {
        let first = renewed(Pauses::default(), 1, &["a", "b"], 1000);
        assert!(
            is_paused(&first, "a", 1099) && !is_paused(&first, "a", 1100) && !is_paused(&first, "c", 1000)
        );
        let second = renewed(renewed(first, 1, &[], 1060), 1, &[""], 5000);
        assert!(is_paused(&second, "c", 5039) && !is_paused(&second, "c", 5040));
        assert!(second.rules_for(2, "c", 5000).is_empty());
        let used_up = renewed(second, 1, &[""], 9000);
        assert!(!is_paused(&used_up, "c", 9000) && is_paused(&renewed(used_up, 2, &[""], 9000), "c", 9099));
    }

    #[test]
    fn a_clock_that_goes_back_gains_nothing() {
        let pauses = renewed(Pauses::default(), 1, &[""], 1000);
        assert!(!is_paused(&pauses, "a", 999) && !is_paused(&renewed(pauses, 1, &[""], 500), "a", 500));
    }
}
