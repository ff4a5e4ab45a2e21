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
    let locked =
        settings.agents.iter().filter(|(_, choices)| choices.locks && settings.mode == Mode::Enforce);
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

#[cfg(test)]
mod tests {
    use hookward_events::time;
    use hookward_pipeline::Origin;
    use hookward_pipeline::pauses::Pauses;
    use hookward_policies::{Device, Source};
    use hookward_wire::rollout::PausedRule;

    use super::*;

    const ENFORCING: &str = "mode = 'enforce'\nenforce = ['control.*']";
    const LOCKED: &str = "[params]\nallowed_mcp_servers = ['npm:wiki']\n[agents.codex]\nlocks = true\n";

    fn in_force(top: &str, end: &str) -> PolicyInForce {
        let text = format!("{top}\n{LOCKED}{end}");
        let source = Source::of([("policy.toml", text.as_str())]);
        PolicyInForce::new(Policy::from_source(&source, &Device::default()).unwrap(), Origin::Catalog)
    }

    #[test]
    fn a_lock_is_wanted_only_while_the_rule_denies_for_everyone() {
        let exception = "[[exceptions]]\nrule = 'control.mcp_server'\nusers = ['ana']\nreason = 'A trial'\n";
        assert!(!need_scans(&in_force(ENFORCING, exception)));
        assert!(!need_scans(&in_force("enforce = ['control.*']", "")));
        assert!(!need_scans(&in_force("mode = 'enforce'\nask = ['control.*']", "")));

        let enforcing = in_force(ENFORCING, "");
        assert!(need_scans(&enforcing));
        let pause = PausedRule { rule_id: "control.mcp_server".into(), user: "ana".into(), seconds: 60 };
        enforcing.replace_pauses(Pauses::default().renewed(0, time::HOUR, &[&pause], time::now()));
        assert!(!need_scans(&enforcing));
    }
}
