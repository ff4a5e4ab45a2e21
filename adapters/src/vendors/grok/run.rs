//! Grok Build against the scripted model.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

const POLICY_KEYS: &[&str] = &["hooks", "allow_managed_hooks_only", "allowManagedHooksOnly"];

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("@xai-official/grok"),
    version: "1.0.41",
    program: "grok",
    wire: Wire::Chat,
    args: &["--model", "scripted", "--yolo", "-p", "{prompt}"],
    env: &[("GROK_DISABLE_AUTOUPDATER", "1"), ("GROK_TELEMETRY_ENABLED", "0")],
    files: &[(
        ".grok/config.toml",
        r#"{"model": {"scripted": {"model": "scripted", "base_url": "{url}/v1", "api_key": "dummy",
            "context_window": 200000}}}"#,
    )],
    shell: Tool {
        name: "run_terminal_command",
        arguments: r#"{"command": "{command}", "description": "A step"}"#,
    },
    read: Tool { name: "read_file", arguments: r#"{"target_file": "{path}"}"# },
    write: Tool { name: "write", arguments: r#"{"file_path": "{path}", "content": "text\n"}"# },
    hook_settings: &[
        HookSettings::Whole("hooks"),
        HookSettings::Whole("disabled-hooks"),
        HookSettings::Keys("config.toml", &["hooks"]),
        HookSettings::Keys("managed_config.toml", POLICY_KEYS),
        HookSettings::Keys("requirements.toml", POLICY_KEYS),
    ],
    switches: &[],
    deny_ends_run: false,
};
