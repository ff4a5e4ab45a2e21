//! Pi against the scripted model.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("@earendil-works/pi-coding-agent"),
    version: "1.10.0",
    program: "pi",
    wire: Wire::Chat,
    args: &["--model", "local/scripted", "-p", "{prompt}"],
    env: &[("PI_OFFLINE", "1")],
    files: &[(
        ".pi/agent/models.json",
        r#"{"providers": {"local": {"baseUrl": "{url}/v1", "api": "openai-completions", "apiKey": "dummy",
            "models": [{"id": "scripted"}]}}}"#,
    )],
    shell: Tool { name: "bash", arguments: r#"{"command": "{command}"}"# },
    read: Tool { name: "read", arguments: r#"{"path": "{path}"}"# },
    write: Tool { name: "write", arguments: r#"{"path": "{path}", "content": "text\n"}"# },
    hook_settings: &[
        HookSettings::Plugins("extensions"),
        HookSettings::Keys("settings.json", &["extensions"]),
    ],
    switches: &[],
    deny_ends_run: false,
};
