//! What holds each agent to the controls of what it loads, for its row of coverage.

use hookward_adapters::setup::locks::Lock;
use hookward_events::inventory::{Control, HeldBy};
use hookward_events::{Coverage, CoverageState, Os};
use hookward_installer::LockState;
use hookward_pipeline::PolicyInForce;
use hookward_policies::Mode;

/// `states` is `None` for an install that is not for the whole machine.
pub(crate) fn add_holders(row: &mut Coverage, in_force: &PolicyInForce, states: Option<&[LockState]>) {
    let policy = &in_force.policy;
    let Some(vendor) = hookward_adapters::vendor(&row.agent) else { return };
    let state_of = |lock: Lock| states?.iter().find(|state| state.agent == vendor.id && state.lock == lock);
    let mut locked = Vec::new();
    let wants_locks = policy.settings().agents.get(vendor.id).is_some_and(|choices| choices.locks);
    for lock in vendor.setup.locks(Os::HOST) {
        let is_due = match lock.control() {
            Some(control) => wants_locks && policy.enforces(control),
            None => {
                policy.settings().mode == Mode::Enforce
                    && policy.settings().organisations.contains_key(vendor.id)
            }
        };
        let obstacle = match state_of(lock) {
            Some(state) => state.obstacle.as_deref(),
            None if !is_due => continue,
            None if !wants_locks => Some("it needs `locks = true`"),
            None if states.is_none() => Some("it needs an install for the whole machine"),
            None => Some("the rule asks, or has an exception or a pause, which no lock can follow"),
        };
        match obstacle {
            Some(why) => {
                row.gaps.push(format!("the agent's own lock on {} is not in force: {why}", lock.subject()))
            }
            None => locked.extend(lock.control()),
        }
    }

    let is_hooked = !row.state.is_alarm() && row.state != CoverageState::Unsupported;
    let paused = in_force.paused_for(Some(&row.user));
    for &control in Control::ALL.iter().filter(|&&control| policy.enforces(control)) {
        let is_paused = paused.iter().any(|id| id == control.as_str());
        let holder = if locked.contains(&control) {
            HeldBy::Vendor
        } else if is_hooked && !is_paused && vendor.hook_holds(control) {
            HeldBy::Hook
        } else {
            HeldBy::Nothing
        };
        row.held_by.insert(control.to_string(), holder);
    }
}
