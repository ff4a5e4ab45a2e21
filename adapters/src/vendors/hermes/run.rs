//! Hermes Agent against the scripted model.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::PyPi("hermes-agent"),
    version: "0.19.0",
    program: "hermes",
    wire: Wire::Chat,
    args: &["chat", "--yolo", "-q", "{prompt}"],
    env: &[],
    // Both security settings would download something.
    files: &[(
        ".hermes/config.yaml",
        r#"{"model": {"default": "scripted", "provider": "custom", "base_url": "{url}/v1", "api_key": "dummy",
            "context_length": 200000}, "security": {"tirith_enabled": false, "allow_lazy_installs": false}}"#,
    )],
    shell: Tool { name: "terminal", arguments: r#"{"command": "{command}"}"# },
    read: Tool { name: "read_file", arguments: r#"{"path": "{path}"}"# },
    write: Tool { name: "write_file", arguments: r#"{"path": "{path}", "content": "text\n"}"# },
    hook_settings: &[
        HookSettings::Keys("config.yaml", &["hooks", "hooks_auto_accept"]),
        HookSettings::Whole("shell-hooks-allowlist.json"),
        HookSettings::Variable(".env", "HERMES_SAFE_MODE"),
    ],
    switches: &["HERMES_MANAGED_DIR", "HERMES_SAFE_MODE"],
    deny_ends_run: false,
};
