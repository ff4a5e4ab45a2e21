//! What several commands need to know of this device.

use anyhow::Result;
use hookward_daemon::settings::Facts;
use hookward_daemon::state::State;
use hookward_daemon::{policy, repair};
use hookward_events::Scope;
use hookward_installer::Site;
use hookward_policies::Policy;
use hookward_protocol::layout::Layout;

pub fn policy_in_force() -> Result<Policy> {
    Ok(policy::files::current(&State::find())?.policy)
}

/// For the whole machine, or else for this user alone. Nothing is written.
pub fn site(scope: Scope) -> Result<Site> {
    let state = if scope == Scope::Managed { State::of_machine() } else { State::find() };
    let site = repair::site(&state, &policy::files::current(&state)?, &Facts::read(&state))?;
    if scope == Scope::Managed {
        return Ok(site);
    }
    Ok(Site { managed: false, state: Layout::own().state, ..site })
}
