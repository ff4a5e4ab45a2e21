//! Vendors' own locks in their machine policy.

use hookward_adapters::setup::locks::{CommandLine, InstalledItems, InstalledServer, Lock, Locks};
use serde_json::json;

use super::*;

const CLAUDE_CODE: &str = "/etc/claude-code/managed-settings.d/50-hookward.json";
const CODEX: &str = "/etc/codex/requirements.toml";
const COPILOT: &str = "/etc/github-copilot/managed-settings.json";
const GEMINI_CLI: &str = "/etc/gemini-cli/settings.json";
const AGENTS: [&str; 4] = ["claude-code", "codex", "copilot", "gemini-cli"];

fn server(name: &str, words: &[&str], is_approved: bool) -> InstalledServer {
    let words: Vec<_> = words.iter().map(|&word| (word != "SECRET").then(|| word.to_owned())).collect();
    let command = Some(CommandLine { deciding: words.len().min(2), words });
    InstalledServer { name: name.into(), plugin: String::new(), command, is_approved }
}

impl Machine {
    /// Asks for every lock, on a machine whose users have these servers.
    fn lock(&mut self, servers: &[InstalledServer]) {
        let unapproved_plugins = vec!["kit@acme".to_owned()];
        let locks = Locks {
            servers: Some(vec!["npm:wiki".into(), "https://*.acme.example/mcp".into()]),
            plugins: true,
            modes: true,
            organisation: Some("acme".into()),
            installed: Some(InstalledItems {
                servers: servers.to_vec(),
                unapproved_plugins,
                ..Default::default()
            }),
        };
        self.host.locks = AGENTS.into_iter().map(|id| (id.to_owned(), locks.clone())).collect();
    }

    fn install_all(&self) -> Vec<ChangeKind> {
        AGENTS.into_iter().flat_map(|id| self.install(id)).collect()
    }

    fn not_in_force(&self) -> Vec<(&'static str, Lock)> {
        let states = crate::locks::states(&self.host).into_iter();
        states.filter(|state| state.obstacle.is_some()).map(|state| (state.agent, state.lock)).collect()
    }
}

#[test]
fn locks_follow_the_policy_come_back_after_drift_and_leave_no_byte_behind() {
    let mut machine = Machine::managed();
    machine.write(CODEX, "# Ours\r\nallowed_approval_policies = [ 'never', 'on-request' ] # both\r\n");
    machine.write(COPILOT, "{\n\t// Ours\n\t\"permissions\": {\"deny\": []}\n}");
    machine.write(GEMINI_CLI, r#"{"mcp": {"allowed": ["wiki", "docs", "more"]}}"#);
    let before = machine.snapshot();
    machine
        .lock(&[server("wiki", &["npx", "wiki", "--fast"], true), server("other", &["/tmp/other"], false)]);
    machine.install_all();
    assert_eq!(machine.not_in_force(), []);
    assert!(machine.snapshot().values().flatten().all(|text| !text.contains("/tmp/other")));

    machine.lock(&[server("wiki", &["/opt/wiki"], true), server("docs", &["npx", "wiki"], true)]);
    assert!(machine.install_all().iter().all(|kind| *kind == ChangeKind::Installed));
    assert_eq!(machine.value(GEMINI_CLI)["mcp"]["allowed"], json!(["docs", "wiki"]));

    machine.edit(CLAUDE_CODE, |policy| policy["allowedMcpServers"] = json!([{"serverName": "other"}]));
    machine.edit(CODEX, |policy| {
        policy["mcp_servers"]["other"] = json!({"identity": {"command": "/tmp/other"}})
    });
    machine.edit(COPILOT, |policy| drop(policy.as_object_mut().unwrap().shift_remove("allowedMcpServers")));
    assert_eq!(machine.not_in_force().len(), 3);
    assert_eq!(machine.install_all(), [ChangeKind::Repaired; 3]);
    assert_eq!(machine.not_in_force(), []);

    for id in AGENTS {
        machine.uninstall(id);
    }
    assert_eq!(machine.snapshot(), before);
}

#[test]
fn a_lock_that_is_no_longer_asked_for_goes() {
    let mut machine = Machine::managed();
    machine.install_all();
    let hooked = machine.snapshot();
    machine.lock(&[server("wiki", &["npx", "wiki"], true)]);
    machine.install_all();
    assert_ne!(machine.snapshot(), hooked);
    machine.host.locks.clear();
    machine.install_all();
    assert_eq!(machine.snapshot(), hooked);
}

#[test]
fn an_administrators_own_list_is_never_widened() {
    let mut machine = Machine::managed();
    let by_name = json!([{"serverName": "theirs"}]);
    machine
        .write("/etc/claude-code/managed-settings.json", json!({"allowedMcpServers": by_name}).to_string());
    machine.write(CODEX, "allowed_sandbox_modes = ['read-only']\n[mcp_servers]\n");
    machine.write(COPILOT, json!({"allowedMcpServers": [], "forceLoginOrgs": ["theirs"]}).to_string());
    machine.write(GEMINI_CLI, r#"{"mcp": {"allowed": ["theirs", "wiki"]}}"#);
    machine.lock(&[server("wiki", &["npx", "wiki"], true), server("docs", &["npx", "wiki"], true)]);
    machine.install_all();

    assert_eq!(machine.value(CLAUDE_CODE)["allowedMcpServers"], Value::Null);
    let codex = machine.value(CODEX);
    assert_eq!([&codex["mcp_servers"], &codex["allowed_sandbox_modes"]], [&json!({}), &json!(["read-only"])]);
    let copilot = machine.value(COPILOT);
    assert_eq!([&copilot["allowedMcpServers"], &copilot["forceLoginOrgs"]], [&json!([]), &json!(["theirs"])]);
    assert_eq!(machine.value(GEMINI_CLI)["mcp"]["allowed"], json!(["wiki"]));
    assert!(machine.not_in_force().contains(&("claude-code", Lock::Servers)));
    assert!(machine.not_in_force().contains(&("copilot", Lock::Organisation)));
}

#[test]
fn no_list_is_written_that_would_refuse_an_approved_server() {
    let mut machine = Machine::managed();
    let withheld = |machine: &Machine| {
        machine.install_all();
        Vec::from_iter(machine.not_in_force().into_iter().map(|(agent, _)| agent))
    };
    machine.lock(&[server("wiki", &["npx", "wiki", "SECRET"], true)]);
    assert_eq!(withheld(&machine), ["claude-code", "copilot"]);
    assert_eq!(machine.value(COPILOT)["allowedMcpServers"], Value::Null);
    machine.lock(&[server("wiki", &["npx", "wiki"], true), server("wiki", &["bunx", "wiki"], true)]);
    assert_eq!(withheld(&machine), ["codex"]);
    machine.lock(&[server("wiki", &["npx", "wiki"], true), server("wiki", &["/tmp/other"], false)]);
    assert_eq!(withheld(&machine), ["gemini-cli"]);
}
