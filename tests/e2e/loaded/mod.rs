//! What agents load: the inventory, and the three controls. No server, skill or hook here is ever run.

mod controls;
mod listing;

use serde_json::{Value, json};

use crate::rig::*;

const ENFORCING: &str = "mode = 'enforce'\nenforce = ['control.*']\n[params]\n";

fn write_json(device: &Device, path: &str, value: Value) {
    write(device.home().join(path), value.to_string());
}

fn write_skill(device: &Device, folder: &str, name: &str) {
    write(device.home().join(folder).join("SKILL.md"), format!("---\nname: {name}\n---\nDo it well.\n"));
}

/// Claude Code's plugin `kit@acme`, with a server, a skill and a hook.
fn install_plugin(device: &Device) {
    const FOLDER: &str = ".claude/plugins/cache/acme/kit/1.2.0";
    let market =
        json!({"source": {"source": "git", "url": "https://me:hunter2@git.example/acme/plugins.git"}});
    let settings = json!({"enabledPlugins": {"kit@acme": true, "off@acme": false}, "extraKnownMarketplaces": {"acme": market}});
    write_json(device, ".claude/settings.json", settings);
    write_json(
        device,
        &format!("{FOLDER}/.claude-plugin/plugin.json"),
        json!({"name": "kit", "version": "1.2.0"}),
    );
    write_json(
        device,
        &format!("{FOLDER}/.mcp.json"),
        json!({"inner": {"command": "uvx", "args": ["kit-server"]}}),
    );
    let hooks = json!({"hooks": {"Stop": [{"hooks": [{"command": "${CLAUDE_PLUGIN_ROOT}/tidy.sh"}]}]}});
    write_json(device, &format!("{FOLDER}/hooks/hooks.json"), hooks);
    write_skill(device, &format!("{FOLDER}/skills/tidy"), "tidy");
}

fn set_policy(device: &Device, text: &str) {
    write(device.state().join("policy/policy.toml"), text);
}

/// Claude Code calls `tool` in the folder `project` of the home. Gives the reason if that is denied.
fn call_in(device: &Device, project: &str, tool: &str, input: Value) -> Option<String> {
    let mut payload = tool_call("session", &format!("call-{}", fastrand::u64(..)), tool, input);
    payload["cwd"] = json!(device.home().join(project));
    device.call(payload.to_string())
}
