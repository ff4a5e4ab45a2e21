//! Qwen Code against the scripted model.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("@qwen-code/qwen-code"),
    version: "0.24.4",
    program: "qwen",
    wire: Wire::Chat,
    args: &["--auth-type", "openai", "--approval-mode", "yolo", "-p", "{prompt}"],
    env: &[("OPENAI_API_KEY", "dummy"), ("OPENAI_BASE_URL", "{url}/v1"), ("OPENAI_MODEL", "scripted")],
    // Its memory agent would replay the script.
    files: &[(
        ".qwen/settings.json",
        r#"{"memory": {"enableManagedAutoMemory": false}, "privacy": {"usageStatisticsEnabled": false}}"#,
    )],
    shell: Tool { name: "run_shell_command", arguments: r#"{"command": "{command}"}"# },
    read: Tool { name: "read_file", arguments: r#"{"file_path": "{path}"}"# },
    write: Tool { name: "write_file", arguments: r#"{"file_path": "{path}", "content": "text\n"}"# },
    hook_settings: &[
        HookSettings::Keys("settings.json", &["hooks", "disableAllHooks"]),
        HookSettings::Variable(".env", "QWEN_CODE_SAFE_MODE"),
    ],
    switches: &["QWEN_CODE_SAFE_MODE", "QWEN_CODE_SYSTEM_SETTINGS_PATH"],
    deny_ends_run: false,
};
