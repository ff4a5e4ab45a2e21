//! OpenCode against the scripted model.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

/// Settings that OpenCode and its forks take from a variable.
pub const SETTINGS: &str = r#"{"model": "local/scripted", "permission": {"bash": "allow", "edit": "allow"},
    "provider": {"local": {"npm": "@ai-sdk/openai-compatible", "models": {"scripted": {"tool_call": true}},
    "options": {"baseURL": "{url}/v1", "apiKey": "dummy"}}}}"#;

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("opencode-ai"),
    version: "1.19.5",
    program: "opencode",
    wire: Wire::Chat,
    args: &["run", "{prompt}"],
    env: &[
        ("OPENCODE_CONFIG_CONTENT", SETTINGS),
        ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
        ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
        ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
        // With any plugin, it would wait up to a minute for the npm registry.
        ("npm_config_offline", "true"),
    ],
    files: &[],
    shell: Tool { name: "bash", arguments: r#"{"command": "{command}", "description": "Scripted step"}"# },
    read: Tool { name: "read", arguments: r#"{"filePath": "{path}"}"# },
    write: Tool { name: "write", arguments: r#"{"filePath": "{path}", "content": "text\n"}"# },
    hook_settings: &[HookSettings::Plugins("plugin"), HookSettings::Plugins("plugins")],
    switches: &["OPENCODE_PURE", "OPENCODE_TEST_MANAGED_CONFIG_DIR"],
    deny_ends_run: false,
};
