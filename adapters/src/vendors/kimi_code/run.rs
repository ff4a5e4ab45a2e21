//! Kimi Code against the scripted model. With `-p` it never asks for permission.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("@moonshot-ai/kimi-code"),
    version: "2.1.0",
    program: "kimi",
    wire: Wire::Chat,
    args: &["-p", "{prompt}"],
    env: &[
        ("KIMI_MODEL_NAME", "scripted"),
        ("KIMI_MODEL_PROVIDER_TYPE", "openai"),
        ("KIMI_MODEL_API_KEY", "dummy"),
        ("KIMI_MODEL_BASE_URL", "{url}/v1"),
        ("KIMI_DISABLE_TELEMETRY", "1"),
        ("KIMI_CODE_NO_AUTO_UPDATE", "1"),
    ],
    files: &[],
    shell: Tool { name: "Bash", arguments: r#"{"command": "{command}"}"# },
    read: Tool { name: "Read", arguments: r#"{"path": "{path}"}"# },
    write: Tool { name: "Write", arguments: r#"{"path": "{path}", "content": "text\n"}"# },
    hook_settings: &[HookSettings::Keys("config.toml", &["hooks"])],
    switches: &[],
    deny_ends_run: false,
};
