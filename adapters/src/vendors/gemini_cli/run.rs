//! Gemini CLI against the scripted model, in a folder that it trusts.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("@google/gemini-cli"),
    version: "0.72.0",
    program: "gemini",
    wire: Wire::Gemini,
    // A named model avoids the routing request that would come first.
    args: &["-m", "gemini-2.5-flash", "--yolo", "-p", "{prompt}"],
    env: &[
        ("GEMINI_API_KEY", "dummy"),
        ("GOOGLE_GEMINI_BASE_URL", "{url}"),
        ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
        // It would start a second Node, only to give it more memory.
        ("GEMINI_CLI_NO_RELAUNCH", "true"),
    ],
    files: &[(
        ".gemini/settings.json",
        r#"{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}}"#,
    )],
    shell: Tool { name: "run_shell_command", arguments: r#"{"command": "{command}"}"# },
    read: Tool { name: "read_file", arguments: r#"{"file_path": "{path}"}"# },
    write: Tool { name: "write_file", arguments: r#"{"file_path": "{path}", "content": "text\n"}"# },
    hook_settings: &[
        HookSettings::Keys("settings.json", &["hooks", "hooksConfig"]),
        HookSettings::Plugins("extensions"),
    ],
    switches: &["GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"],
    deny_ends_run: false,
};
