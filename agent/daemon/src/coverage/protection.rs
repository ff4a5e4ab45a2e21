//! Which layers keep protected files from each agent's model, for its row of coverage.

use hookward_adapters::protection::Layer;
use hookward_events::{Coverage, CoverageState, Os, Scope};
use hookward_pipeline::PolicyInForce;
use hookward_policies::Mode;
use hookward_policies::protect::PROTECTED_READ;

use crate::guard::Standing;

pub(crate) fn add_layers(row: &mut Coverage, in_force: &PolicyInForce, guard: Standing) {
    let settings = in_force.policy.settings();
    let Some(vendor) = hookward_adapters::vendor(&row.agent) else { return };
    if settings.protect.is_empty() {
        return;
    }
    let is_hooked = !row.state.is_alarm() && row.state != CoverageState::Unsupported;
    let is_in_vendor_policy =
        is_hooked && row.scope == Some(Scope::Managed) && !in_force.unreadable_paths().is_empty();
    let holds = |layer: &Layer| match layer {
        Layer::Hook | Layer::Masking => is_hooked,
        Layer::Guard => guard.holds,
        Layer::VendorPolicy => is_in_vendor_policy,
        Layer::Sandbox => {
            is_in_vendor_policy && settings.agents.get(vendor.id).is_some_and(|choices| choices.sandbox)
        }
    };
    row.protected_by =
        vendor.protection_layers(Os::HOST).into_iter().filter(holds).map(|layer| layer.to_string()).collect();

    row.gaps.extend(guard.gaps);
    let setup = vendor.setup;
    if guard.holds && setup.in_terminal.is_empty() {
        row.gaps.push("the file guard cannot tell this agent's commands from the developer's own".to_owned());
    } else if guard.holds && setup.programs != setup.in_terminal {
        row.gaps.push("the file guard holds for its command-line program, and not in its editor".to_owned());
    }
    let is_paused = in_force.paused_for(Some(&row.user)).iter().any(|id| id == PROTECTED_READ);
    if settings.mode == Mode::Monitor || is_paused {
        row.protected_by.clear();
        row.gaps
            .push("in monitor mode or during a pause, reads of protected files are only recorded".to_owned());
    }
}
