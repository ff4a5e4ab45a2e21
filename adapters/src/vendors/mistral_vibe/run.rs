//! Mistral Vibe against the scripted model.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::PyPi("mistral-vibe"),
    version: "3.0.3",
    program: "vibe",
    wire: Wire::Chat,
    args: &["--auto-approve", "-p", "{prompt}"],
    // It would take the user's key from the system's keyring, which another home folder does not hide.
    env: &[("VIBE_TEST_DISABLE_KEYRING", "1"), ("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")],
    files: &[(
        ".vibe/config.toml",
        r#"{"active_model": "scripted", "enable_telemetry": false, "enable_connectors": false,
            "enable_update_checks": false, "enable_auto_update": false,
            "providers": [{"name": "scripted", "api_base": "{url}/v1"}],
            "models": [{"name": "scripted", "provider": "scripted", "alias": "scripted",
                "max_context_length": 200000}]}"#,
    )],
    shell: Tool { name: "bash", arguments: r#"{"command": "{command}"}"# },
    read: Tool { name: "read_file", arguments: r#"{"path": "{path}"}"# },
    write: Tool { name: "write_file", arguments: r#"{"path": "{path}", "content": "text\n"}"# },
    hook_settings: &[HookSettings::Whole("hooks.toml")],
    switches: &[],
    deny_ends_run: false,
};
