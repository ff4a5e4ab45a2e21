//! CodeBuddy Code against the scripted model.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::InWheel { name: "codebuddy-agent-sdk", version: "0.3.274" },
    version: "2.163.0",
    program: "codebuddy",
    wire: Wire::Chat,
    args: &["--model", "scripted", "-y", "-p", "{prompt}"],
    env: &[("CODEBUDDY_API_KEY", "dummy"), ("DISABLE_TELEMETRY", "1"), ("DISABLE_AUTOUPDATER", "1")],
    files: &[(
        ".codebuddy/models.json",
        r#"{"models": [{"id": "scripted", "vendor": "OpenAI", "url": "{url}/v1/chat/completions",
            "apiKey": "dummy", "supportsToolCall": true}]}"#,
    )],
    shell: Tool { name: "Bash", arguments: r#"{"command": "{command}"}"# },
    read: Tool { name: "Read", arguments: r#"{"file_path": "{path}"}"# },
    write: Tool { name: "Write", arguments: r#"{"file_path": "{path}", "content": "text\n"}"# },
    hook_settings: &[HookSettings::Keys("settings.json", &["hooks", "disableAllHooks"])],
    switches: &[],
    deny_ends_run: false,
};
