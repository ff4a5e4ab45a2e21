//! Rules that the console has turned down to monitoring. The device counts the time, for each rule and bundle,
//! so a console can never have more than the signed policy gives it.

use std::collections::BTreeMap;

use hookward_events::time::SECOND;
use hookward_wire::rollout::PausedRule;
use serde::{Deserialize, Serialize};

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
    /// Empty for everyone.
    user: String,
    until: i64,
}

impl Pauses {
    /// The rules that are paused for `user` now, or with `None` for everyone. A clock that went back ends them.
    pub fn rules_for(&self, bundle_serial: u64, user: Option<&str>, now: i64) -> Vec<String> {
        self.ends_for(bundle_serial, user, now).into_iter().map(|(rule_id, _)| rule_id).collect()
    }

    /// The same rules, each with the time at which its pause ends.
    pub fn ends_for(&self, bundle_serial: u64, user: Option<&str>, now: i64) -> Vec<(String, i64)> {
        let holds = |pause: &&Running| {
            bundle_serial == self.bundle_serial
                && (self.since..pause.until).contains(&now)
                && (pause.user.is_empty() || Some(pause.user.as_str()) == user)
        };
        self.running.iter().filter(holds).map(|pause| (pause.rule_id.clone(), pause.until)).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// Whether the rule is paused for anyone.
    pub fn names(&self, rule_id: &str) -> bool {
        self.running.iter().any(|pause| pause.rule_id == rule_id)
    }

    /// Charges what has run, and grants what is `asked` out of what is left of `allowed`.
    pub fn renewed(self, bundle_serial: u64, allowed: i64, asked: &[&PausedRule], now: i64) -> Self {
        let spent = if bundle_serial == self.bundle_serial { self.spent_by(now) } else { BTreeMap::new() };
        let mut running = Vec::new();
        for PausedRule { rule_id, user, seconds } in asked {
            let wanted = i64::try_from(*seconds).unwrap_or(i64::MAX).saturating_mul(SECOND);
            let granted = wanted.min(allowed - spent.get(rule_id).unwrap_or(&0));
            if granted > 0 {
                let until = now.saturating_add(granted);
                running.push(Running { rule_id: rule_id.clone(), user: user.clone(), until });
            }
        }
        let since = if running.is_empty() { 0 } else { now };
        Self { bundle_serial, spent, since, running }
    }

    /// Pauses of one rule for several users run side by side, so the longest of them is charged.
    fn spent_by(mut self, now: i64) -> BTreeMap<String, i64> {
        let mut longest = BTreeMap::new();
        for Running { rule_id, until, .. } in self.running {
            // If the clock went back, the whole pause is charged.
            let end = if now < self.since { until } else { until.min(now) };
            let used = longest.entry(rule_id).or_insert(0);
            *used = (end - self.since).max(*used);
        }
        for (rule_id, used) in longest {
            *self.spent.entry(rule_id).or_default() += used;
        }
        self.spent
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
        !pauses.rules_for(pauses.bundle_serial, Some(user), now).is_empty()
    }

    #[test]
    fn the_allowance_is_a_total_for_a_rule_and_a_bundle() {
        let first = renewed(Pauses::default(), 1, &["a", "b"], 1000);
        assert!(
            is_paused(&first, "a", 1099) && !is_paused(&first, "a", 1100) && !is_paused(&first, "c", 1000)
        );
        let second = renewed(renewed(first, 1, &[], 1060), 1, &[""], 5000);
        assert!(is_paused(&second, "c", 5039) && !is_paused(&second, "c", 5040));
        assert!(second.rules_for(2, Some("c"), 5000).is_empty());
        let used_up = renewed(second, 1, &[""], 9000);
        assert!(!is_paused(&used_up, "c", 9000) && is_paused(&renewed(used_up, 2, &[""], 9000), "c", 9099));
    }

    #[test]
    fn a_clock_that_goes_back_gains_nothing() {
        let pauses = renewed(Pauses::default(), 1, &[""], 1000);
        assert!(!is_paused(&pauses, "a", 999) && !is_paused(&renewed(pauses, 1, &[""], 500), "a", 500));
    }
}
