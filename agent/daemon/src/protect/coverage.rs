//! Which layers keep protected files from each agent's model, for its row of coverage.

use hookward_adapters::protection::Layer;
use hookward_events::{Coverage, CoverageState, Os, Scope};
use hookward_installer::Site;
use hookward_policies::{Mode, Policy};

use crate::guard::Standing;

/// In monitor mode these are the layers that watch.
pub(crate) fn add_layers(row: &mut Coverage, policy: &Policy, site: Option<&Site>, guard: Standing) {
    let settings = policy.settings();
    let Some(vendor) = hookward_adapters::vendor(&row.agent) else { return };
    if settings.protect.is_empty() {
        return;
    }
    let is_hooked = !row.state.is_alarm() && row.state != CoverageState::Unsupported;
    let is_in_vendor_policy =
        is_hooked && row.scope == Some(Scope::Managed) && site.is_some_and(|site| !site.unreadable.is_empty());
    let holds = |layer: &Layer| match layer {
        Layer::Hook => is_hooked,
        Layer::Guard => guard.holds,
        Layer::Masking => is_hooked && policy.masks_output(),
        Layer::VendorPolicy => is_in_vendor_policy,
        Layer::Sandbox => is_in_vendor_policy && settings.agents.get(vendor.id).is_some_and(|choices| choices.sandbox),
    };
    row.protected_by = vendor.protection_layers(Os::HOST).into_iter().filter(holds).map(|layer| layer.to_string()).collect();

    row.gaps.extend(guard.gaps);
    let setup = vendor.setup;
    if guard.holds && setup.in_terminal.is_empty() {
        row.gaps.push("the file guard cannot tell this agent's commands from the developer's own".to_owned());
    } else if guard.holds && setup.has_editor() {
        row.gaps.push("the file guard holds for its command-line program, and not in its editor".to_owned());
    }
    if settings.mode == Mode::Monitor {
        row.gaps.push("in monitor mode, reads of protected files are only recorded".to_owned());
    }
}
