//! Factory Droid against the scripted model, as a custom model, which needs no login.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("droid"),
    version: "0.215.0",
    program: "droid",
    wire: Wire::Chat,
    args: &["exec", "-m", "custom:scripted", "--skip-permissions-unsafe", "{prompt}"],
    env: &[("FACTORY_DROID_AUTO_UPDATE_ENABLED", "false")],
    files: &[(
        ".factory/settings.json",
        r#"{"cloudSessionSync": false, "customModels": [{"id": "custom:scripted", "model": "scripted",
            "displayName": "scripted", "apiKey": "dummy", "baseUrl": "{url}/v1",
            "provider": "generic-chat-completion-api"}]}"#,
    )],
    shell: Tool {
        name: "Execute",
        arguments: r#"{"command": "{command}", "summary": "Scripted step", "riskLevel": "low",
            "riskLevelReason": "A test"}"#,
    },
    read: Tool { name: "Read", arguments: r#"{"file_path": "{path}"}"# },
    write: Tool { name: "Create", arguments: r#"{"file_path": "{path}", "content": "text\n"}"# },
    hook_settings: &[
        HookSettings::Whole("hooks.json"),
        HookSettings::Whole("hooks/hooks.json"),
        HookSettings::Keys("settings.json", &["hooks", "hooksDisabled"]),
    ],
    switches: &[],
    deny_ends_run: false,
};
