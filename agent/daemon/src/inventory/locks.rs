//! What vendors' own locks are to say. A lock is asked for only while it would say just what our rule says.

use std::collections::BTreeMap;

use hookward_adapters::setup::locks::{InstalledItems, InstalledServer, Locks};
use hookward_events::inventory::{ALLOWED_EXTENSIONS, ALLOWED_MCP_SERVERS, Approval, Control, ItemKind};
use hookward_inputs::inventory::Found;
use hookward_pipeline::{Home, PolicyInForce};
use hookward_policies::{Capability, Mode, Policy};

/// By agent, and with nothing known of what users have installed.
pub fn wanted(in_force: &PolicyInForce) -> BTreeMap<String, Locks> {
    let policy = &in_force.policy;
    let settings = policy.settings();
    let locks_of = |agent: &String| Locks {
        servers: in_force.may_lock(Control::McpServer).then(|| policy.entries(ALLOWED_MCP_SERVERS).to_vec()),
        plugins: in_force.may_lock(Control::Extension),
        modes: in_force.may_lock(Control::PermissionMode),
        organisation: settings.organisations.get(agent).cloned(),
        installed: None,
    };
    let locked = settings.agents.iter().filter(|(_, choices)| choices.locks && settings.mode == Mode::Enforce);
    locked.map(|(agent, _)| (agent.clone(), locks_of(agent))).collect()
}

pub(super) fn need_scans(in_force: &PolicyInForce) -> bool {
    wanted(in_force).values().any(|locks| locks.servers.is_some() || locks.plugins)
}

/// One agent's servers and plugins, in all homes.
pub(super) fn installed(agent: &str, homes: &[(&Home, &[Found])], policy: &Policy) -> InstalledItems {
    let mut installed = InstalledItems::default();
    for (home, found) in homes {
        let context = home.context(Capability::TooLate);
        let is_approved = |list, names| policy.approval(list, names, &context) == Approval::Approved;
        for Found { item, identity, command, .. } in found.iter().filter(|found| found.item.agent == agent) {
            match item.kind {
                ItemKind::Mcp => installed.servers.push(InstalledServer {
                    name: item.name.clone(),
                    plugin: item.plugin.clone(),
                    command: command.clone(),
                    is_approved: is_approved(ALLOWED_MCP_SERVERS, &identity.server),
                }),
                ItemKind::Plugin => {
                    let ids = match is_approved(ALLOWED_EXTENSIONS, &identity.extension) {
                        true => &mut installed.approved_plugins,
                        false => &mut installed.unapproved_plugins,
                    };
                    ids.push(item.target.trim_start_matches("plugin:").to_owned());
                }
                ItemKind::Skill | ItemKind::Hook => {}
            }
        }
    }
    installed.unapproved_plugins.sort();
    installed.unapproved_plugins.dedup();
    installed
}
