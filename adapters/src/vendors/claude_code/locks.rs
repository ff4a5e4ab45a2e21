//! Claude Code's own locks.

use super::setup::others_set;
use crate::setup::locks::*;
use crate::setup::prelude::*;

pub(super) const LOCKS: &[LockRow] = &[
    (Lock::Servers, servers),
    (Lock::Plugins, |view| view.locks.switch_plugins_off(|id| format!("/enabledPlugins/{id}"))),
    (Lock::Modes, modes),
    (Lock::Organisation, organisation),
];

fn servers(view: &View) -> LockEdits {
    // The lists of all managed files are joined, so ours would widen another.
    if others_set(view, "allowedMcpServers") {
        return Err(OWN_SETTING);
    }
    view.locks.refuse_built_ins(view.vendor.id)?;
    Ok(vec![
        pin("/allowedMcpServers", view.locks.allowed_mcp_servers()?),
        // A user's own list would otherwise be joined to it too.
        pin("/allowManagedMcpServersOnly", true),
    ])
}

fn modes(_: &View) -> LockEdits {
    Ok(vec![
        pin("/permissions/disableBypassPermissionsMode", "disable"),
        pin("/permissions/disableAutoMode", "disable"),
    ])
}

fn organisation(view: &View) -> LockEdits {
    if others_set(view, "forceLoginOrgUUID") {
        return Err(OWN_SETTING);
    }
    Ok(vec![pin("/forceLoginOrgUUID", json!(view.locks.organisation))])
}
