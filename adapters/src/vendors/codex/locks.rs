//! Codex's own locks.

use super::setup::REQUIREMENTS;
use crate::setup::locks::*;
use crate::setup::prelude::*;

const HIDDEN_PROGRAM: &str =
    "the path of an approved server's program has a secret or a plugin's folder in it";

pub(super) const IN_REQUIREMENTS: &[LockRow] =
    &[(Lock::Servers, servers), (Lock::Modes, modes), (Lock::Organisation, organisation)];
pub(super) const IN_MANAGED_CONFIG: &[LockRow] =
    &[(Lock::Plugins, |view| view.locks.switch_plugins_off(|id| format!("/plugins/{id}/enabled")))];

/// Codex starts a server only if its name is listed, and it matches the identity given there.
fn servers(view: &View) -> LockEdits {
    let requirements = view.document(REQUIREMENTS);
    let is_theirs = |table: &Value| table.is_object() && table[NO_SERVER].is_null();
    if is_theirs(&requirements["mcp_servers"]) || is_theirs(&requirements["plugins"]) {
        return Err(OWN_SETTING);
    }
    view.locks.refuse_built_ins(view.vendor.id)?;
    let mut own = json!({NO_SERVER: {"identity": {"command": "/dev/null"}}});
    let mut of_plugins = json!({NO_SERVER: {"mcp_servers": own.clone()}});
    for server in view.locks.installed_servers()?.iter().filter(|server| server.is_approved) {
        let identity = match &server.command {
            Some(command) => json!({"command": command_matcher(command)?}),
            None => json!({"url": {"match": "regex", "expression": url_expression(&view.locks.urls()?)}}),
        };
        let table =
            if server.plugin.is_empty() { &mut own } else { &mut of_plugins[&server.plugin]["mcp_servers"] };
        let listed = &mut table[&server.name]["identity"];
        if !listed.is_null() && *listed != identity {
            return Err(SHARED_NAME);
        }
        *listed = identity;
    }
    Ok(vec![limit("/mcp_servers", own), limit("/plugins", of_plugins)])
}

fn command_matcher(command: &CommandLine) -> Result<Value, &'static str> {
    let Some((Some(program), arguments)) = command.words.split_first() else { return Err(HIDDEN_PROGRAM) };
    if command.deciding <= 1 {
        return Ok(json!(program));
    }
    let matcher = |(index, word): (usize, &Option<String>)| match word {
        Some(word) if index + 1 < command.deciding => json!({"match": "exact", "value": word}),
        _ => json!({"match": "prefix", "value": ""}),
    };
    Ok(json!({"executable": program, "args": Value::from_iter(arguments.iter().enumerate().map(matcher))}))
}

/// It is made of the policy's entries, since a user's own URL may have a key in its path.
fn url_expression(entries: &[&str]) -> String {
    let escaped = |text: &str, wildcard: &str| -> String {
        let letter = |c: char| match c {
            '*' => wildcard.to_owned(),
            '.' | '+' | '(' | ')' | '|' | '^' | '$' | '?' | ']' | '}' => format!("\\{c}"),
            _ => c.to_string(),
        };
        text.chars().map(letter).collect()
    };
    let alternative = |entry: &&str| {
        let (origin, path) =
            entry.split_at(entry.match_indices('/').nth(2).map_or(entry.len(), |(at, _)| at));
        let path = if path.is_empty() { "(/[^?#]*)?".to_owned() } else { escaped(path, "[^?#]*") + "/?" };
        format!("(?i:{})(:80|:443)?{path}", escaped(origin, r"[\w.-]*"))
    };
    format!("^({})([?#].*)?$", entries.iter().map(alternative).collect::<Vec<_>>().join("|"))
}

fn modes(_: &View) -> LockEdits {
    Ok(vec![
        limit("/allowed_approval_policies", json!(["on-request", "untrusted"])),
        limit("/allowed_sandbox_modes", json!(["read-only", "workspace-write"])),
    ])
}

fn organisation(view: &View) -> LockEdits {
    Ok(vec![
        limit("/allowed_chatgpt_workspaces", json!([view.locks.organisation])),
        // An API key belongs to no workspace.
        limit("/allowed_login_methods", json!(["chatgpt"])),
    ])
}
