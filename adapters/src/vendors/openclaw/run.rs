//! OpenClaw's embedded agent, without its gateway, against the scripted model.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("openclaw"),
    version: "2026.9.6",
    program: "openclaw",
    wire: Wire::Chat,
    // Without a session of its own, a run would continue the last one.
    args: &["agent", "--local", "--agent", "main", "--session-id", "{run}", "-m", "{prompt}"],
    env: &[],
    files: &[(
        ".openclaw/openclaw.json",
        r#"{"agents": {"defaults": {"model": {"primary": "local/scripted"}, "workspace": "{project}",
            "skipBootstrap": true}}, "models": {"providers": {"local": {"baseUrl": "{url}/v1",
            "api": "openai-completions", "apiKey": "dummy",
            "models": [{"id": "scripted", "name": "scripted", "contextWindow": 200000}]}}}}"#,
    )],
    shell: Tool { name: "exec", arguments: r#"{"command": "{command}"}"# },
    read: Tool { name: "read", arguments: r#"{"path": "{path}"}"# },
    write: Tool { name: "write", arguments: r#"{"path": "{path}", "content": "text\n"}"# },
    hook_settings: &[
        HookSettings::Plugins("extensions"),
        HookSettings::Keys(
            "openclaw.json",
            &["plugins.enabled", "plugins.allow", "plugins.deny", "plugins.entries.hookward"],
        ),
    ],
    switches: &[],
    deny_ends_run: false,
};
