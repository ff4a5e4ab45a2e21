//! Cline CLI against the scripted model.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("cline"),
    version: "3.0.76",
    program: "cline",
    wire: Wire::Chat,
    args: &["--act", "--auto-approve", "true", "{prompt}"],
    env: &[
        ("CLINE_NO_AUTO_UPDATE", "1"),
        ("CLINE_TELEMETRY_DISABLED", "1"),
        // It must neither join the user's background hub nor leave one behind.
        ("CLINE_SESSION_BACKEND_MODE", "local"),
    ],
    files: &[(
        ".cline/data/settings/providers.json",
        r#"{"version": 1, "lastUsedProvider": "openai-compatible", "providers": {"openai-compatible": {
            "settings": {"provider": "openai-compatible", "apiKey": "dummy", "model": "scripted", "baseUrl": "{url}/v1"},
            "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}}}"#,
    )],
    shell: Tool { name: "run_commands", arguments: r#"{"commands": ["{command}"]}"# },
    read: Tool { name: "read_files", arguments: r#"{"files": [{"path": "{path}"}]}"# },
    write: Tool { name: "editor", arguments: r#"{"path": "{path}", "new_text": "text\n"}"# },
    hook_settings: &[HookSettings::Whole("hooks")],
    switches: &[],
    deny_ends_run: true,
};
