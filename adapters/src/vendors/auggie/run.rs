//! Auggie against the scripted model, which stands in for Augment's service.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("@augmentcode/auggie"),
    version: "0.36.0",
    program: "auggie",
    wire: Wire::Augment,
    args: &["-p", "{prompt}"],
    env: &[
        ("AUGMENT_SESSION_AUTH", r#"{"accessToken": "dummy", "tenantURL": "{url}/", "scopes": ["email"]}"#),
        ("AUGMENT_DISABLE_AUTO_UPDATE", "1"),
    ],
    files: &[],
    shell: Tool {
        name: "launch-process",
        arguments: r#"{"command": "{command}", "wait": true, "max_wait_seconds": 60, "cwd": "{project}"}"#,
    },
    read: Tool { name: "view", arguments: r#"{"path": "{path}", "type": "file"}"# },
    write: Tool { name: "save-file", arguments: r#"{"path": "{path}", "file_content": "text\n"}"# },
    hook_settings: &[HookSettings::Keys("settings.json", &["hooks"])],
    switches: &[],
    deny_ends_run: false,
};
