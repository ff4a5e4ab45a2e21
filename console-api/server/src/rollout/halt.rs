//! When a rollout stops by itself: devices refuse the bundle, or it blocks far more than was predicted.

use std::collections::BTreeMap;

use hookward_events::time::{self, DAY, HOUR};
use hookward_wire::rollout::RolloutState;

use super::plan::{ActiveRollout, Expectations, Plan};
use super::status::{Uptake, uptake};
use super::trials;
use crate::audit::{self, AuditAction};
use crate::db::{Tx, args};
use crate::problem::Result;
use crate::tallies::{Facet, FacetKind, Standings};

/// The rollout halts if at least one in this many devices refuses the bundle.
const REFUSAL_SHARE: i64 = 20;
/// A rule halts the rollout if, within an hour, it stops at least `LEAST_DENIES` calls and `TIMES_PREDICTED` times
/// its predicted hourly average. People work for only part of the day, so a lower factor would halt on an ordinary
/// morning.
const LEAST_DENIES: i64 = 10;
const TIMES_PREDICTED: f64 = 10.0;
/// The denies must come from this many devices, or from all if fewer run the bundle, so that one busy or lying device
/// cannot halt a rollout.
const LEAST_DEVICES: i64 = 3;

struct Halt {
    reason: String,
    /// The rule that blocks too much, if that is the reason.
    blamed: Option<String>,
}

impl Expectations {
    /// Predicts from each rule's busiest day of the last week, or from the latest trial if that says more.
    pub fn begin(tx: &Tx, now: i64) -> Result<Self> {
        let fleet = Standings::load(tx)?.counted().max(1) as f64;
        let sql = "SELECT rule_id, CAST(MAX(total) AS BIGINT) FROM (
                       SELECT rule_id, SUM(count) AS total FROM finding_days
                       WHERE day >= $1 AND outcome <> 'excepted' GROUP BY rule_id, day) AS days
                   GROUP BY rule_id";
        let monitored: Vec<(String, i64)> = tx.all(sql, args![now / DAY - 7])?;
        let mut predicted: BTreeMap<_, _> =
            monitored.into_iter().map(|(rule, count)| (rule, count as f64 / fleet)).collect();
        let trial = trials::results(tx)?;
        for rule in trial.rules {
            let rate = predicted.entry(rule.rule_id).or_default();
            let device_days = trial.reported.max(1) * i64::from(trial.days.max(1));
            *rate = rate.max(rule.matches as f64 / device_days as f64);
        }
        Ok(Self { since: now, predicted, ..Self::default() })
    }

    pub fn accept(&mut self, tx: &Tx, serial: u64) -> Result<()> {
        self.accepted_refusals = uptake(tx, serial)?.refused;
        self.accepted_rules.extend(self.blamed.take());
        Ok(())
    }

    /// Why the rollout should halt, if it should.
    fn alarm(&self, tx: &Tx, serial: u64, now: i64) -> Result<Option<Halt>> {
        let Uptake { running, refused } = uptake(tx, serial)?;
        let new_refusals = refused - self.accepted_refusals;
        if new_refusals > 0 && new_refusals * REFUSAL_SHARE >= running + refused {
            let reason = format!("{refused} of {} devices refused the bundle.", running + refused);
            return Ok(Some(Halt { reason, blamed: None }));
        }
        // `received_at` decides, but only `at` is indexed. `at` is the device's own time, so its bound allows for a
        // clock that is a day slow.
        let sql = "SELECT f.rule_id, COUNT(*), COUNT(DISTINCT f.device_id) FROM findings f
                   JOIN devices d ON d.id = f.device_id
                   JOIN device_facets x ON x.facet = $1 AND x.name = d.name AND x.device_id = d.id
                   WHERE f.outcome IN ('blocked', 'asked') AND f.at >= $2 AND f.received_at >= $3
                   GROUP BY f.rule_id ORDER BY 2 DESC";
        let from = self.since.max(now - HOUR);
        let denies: Vec<(String, i64, i64)> =
            tx.all(sql, args![Facet::new(FacetKind::Bundle, serial).id(), from - DAY, from])?;
        for (rule, count, devices) in denies {
            let expected = self.predicted.get(&rule).unwrap_or(&0.0) * running as f64 / 24.0;
            let is_surge = count >= LEAST_DENIES && count as f64 > TIMES_PREDICTED * expected;
            let is_widespread = devices >= LEAST_DEVICES.min(running);
            if is_surge && is_widespread && !self.accepted_rules.contains(&rule) {
                let reason = format!(
                    "{rule} stopped {count} calls on {devices} devices within an hour, where {expected:.1} were predicted."
                );
                return Ok(Some(Halt { reason, blamed: Some(rule) }));
            }
        }
        Ok(None)
    }
}

/// Halts the running rollout if it should be halted. The sweep calls this.
pub fn check(tx: &Tx) -> Result<()> {
    let is_running = |active: &ActiveRollout| active.rollout.state == RolloutState::Running;
    let Some(seen) = Plan::load(tx)?.rollout.filter(is_running) else { return Ok(()) };
    let Some(Halt { reason, blamed }) = seen.expected.alarm(tx, seen.rollout.serial, time::now())? else {
        return Ok(());
    };
    Plan::change(tx, |plan| {
        // An operator may have moved on meanwhile. The next sweep looks again.
        let Some(ActiveRollout { rollout, expected }) =
            plan.rollout.as_mut().filter(|active| **active == seen)
        else {
            return Ok(());
        };
        audit::record(tx, audit::CONSOLE, AuditAction::RolloutHalt, &rollout.serial.to_string(), &reason)?;
        rollout.state = RolloutState::Halted;
        rollout.reason = reason;
        rollout.halts += 1;
        expected.blamed = blamed;
        Ok(())
    })
}
