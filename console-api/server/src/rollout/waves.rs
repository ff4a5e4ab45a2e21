//! A push that reaches the fleet a wave at a time, and can be taken back without a key.

use hookward_events::time;
use hookward_wire::operator::Push;
use hookward_wire::rollout::{Rollout, RolloutState, Steer, Step, Wave};

use super::plan::{ActiveRollout, Expectations, Plan, check_shown, conflict};
use super::weakening::PolicyBefore;
use crate::audit::{self, AuditAction};
use crate::bundles;
use crate::db::Tx;
use crate::problem::{Problem, Result};

pub const MOST_WAVES: usize = 20;

/// Publishes a bundle and gives its serial. A push to everyone ends any rollout, so that a fix is never held up.
pub fn push(tx: &Tx, actor: &str, push: Push) -> Result<u64> {
    Plan::change(tx, |plan| {
        let base_serial = bundles::published_serial(tx)?;
        let serial = bundles::store(tx, actor, &push.bundle)?;
        if serial == base_serial {
            return Ok(serial);
        }
        check_shown("the published bundle", push.replaces, base_serial)?;
        let policy_before = PolicyBefore::load(tx)?;
        let was_open = plan.rollout.take().is_some_and(|active| active.rollout.is_open());
        bundles::publish(tx, actor, serial)?;
        policy_before.report(tx, actor, "pushed")?;
        let mut waves: Vec<Wave> =
            push.waves.into_iter().take_while(|wave| *wave != Wave::Percent(100)).collect();
        if waves.is_empty() {
            return Ok(serial);
        }
        if was_open {
            return Err(conflict("Another rollout is under way. Advance it to its end, or abort it."));
        }
        let is_sound = |wave: &Wave| match wave {
            Wave::Group(name) => (1..=128).contains(&name.len()) && !name.contains(char::is_control),
            Wave::Percent(percent) => (1..100).contains(percent),
        };
        if waves.len() > MOST_WAVES || !waves.iter().all(is_sound) {
            return Err(Problem::invalid(format!(
                "Give up to {MOST_WAVES} waves, each a group or a percentage."
            )));
        }
        let rollback_serial = bundles::store(tx, actor, &push.rollback)?;
        if base_serial == 0
            || rollback_serial <= serial
            || bundles::contents(tx, rollback_serial)?.source != bundles::contents(tx, base_serial)?.source
        {
            return Err(conflict(
                "Waves need the published bundle's contents, signed again under a higher serial. Push again.",
            ));
        }
        waves.push(Wave::Percent(100));
        let state = RolloutState::Running;
        let reason = String::new();
        let rollout =
            Rollout { serial, base_serial, rollback_serial, waves, reached: 1, state, reason, halts: 0 };
        audit::record(tx, actor, AuditAction::RolloutStart, &serial.to_string(), &reach(&rollout))?;
        plan.rollout = Some(ActiveRollout { rollout, expected: Expectations::begin(tx, time::now())? });
        Ok(serial)
    })
}

fn reach(rollout: &Rollout) -> String {
    let waves: Vec<_> = rollout.waves.iter().take(rollout.reached).map(Wave::to_string).collect();
    format!("to {}", waves.join(", "))
}

pub fn steer(tx: &Tx, actor: &str, steer: Steer) -> Result<()> {
    let step = steer.step;
    Plan::change(tx, |plan| {
        let Some(ActiveRollout { rollout, expected }) = &mut plan.rollout else {
            return Err(conflict(
                "The last push went to everyone at once. `hookward bundle rollback` takes it back.",
            ));
        };
        check_shown("the bundle of the rollout", steer.serial, rollout.serial)?;
        if step != Step::Abort {
            check_shown("the rollout's wave", steer.reached, rollout.reached)?;
            check_shown("the number of the rollout's halts", steer.halts, rollout.halts)?;
        }
        match (step, rollout.state) {
            (Step::Advance, RolloutState::Running) => {
                rollout.reached += 1;
                if rollout.reached >= rollout.waves.len() {
                    rollout.state = RolloutState::Complete;
                }
            }
            (Step::Resume, RolloutState::Halted) => {
                expected.accept(tx, rollout.serial)?;
                rollout.state = RolloutState::Running;
                rollout.reason = String::new();
            }
            (Step::Abort, RolloutState::Running | RolloutState::Halted | RolloutState::Complete) => {
                let policy_before = PolicyBefore::load(tx)?;
                bundles::publish(tx, actor, rollout.rollback_serial)?;
                policy_before.report(tx, actor, "aborted a rollout, which published")?;
                rollout.state = RolloutState::Aborted;
            }
            (Step::Advance, RolloutState::Halted) => {
                return Err(conflict(format!(
                    "The rollout has halted: {} Resume it first, or abort it.",
                    rollout.reason
                )));
            }
            (step, state) => {
                return Err(conflict(format!("The rollout is {state}, so there is nothing to {step}.")));
            }
        }
        let audited = match step {
            Step::Advance => AuditAction::RolloutAdvance,
            Step::Resume => AuditAction::RolloutResume,
            Step::Abort => AuditAction::RolloutAbort,
        };
        audit::record(tx, actor, audited, &rollout.serial.to_string(), &reach(rollout))
    })
}
