//! GitHub Copilot CLI against the scripted model: offline, with a provider of our own.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("@github/copilot"),
    version: "1.0.102",
    program: "copilot",
    wire: Wire::Chat,
    args: &["-p", "{prompt}", "--allow-all-tools"],
    env: &[
        ("COPILOT_OFFLINE", "true"),
        ("COPILOT_AUTO_UPDATE", "false"),
        ("COPILOT_MODEL", "scripted"),
        ("COPILOT_PROVIDER_BASE_URL", "{url}/v1"),
        ("COPILOT_PROVIDER_API_KEY", "dummy"),
    ],
    files: &[],
    shell: Tool { name: "bash", arguments: r#"{"command": "{command}", "description": "Scripted step"}"# },
    read: Tool { name: "view", arguments: r#"{"path": "{path}"}"# },
    write: Tool { name: "create", arguments: r#"{"path": "{path}", "file_text": "text\n"}"# },
    hook_settings: &[
        HookSettings::Whole("hooks"),
        HookSettings::Keys("settings.json", &["hooks", "disableAllHooks"]),
    ],
    switches: &["BASH_ENV"],
    deny_ends_run: false,
};
