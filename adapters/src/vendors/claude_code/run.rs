//! Claude Code against the scripted model.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("@anthropic-ai/claude-code"),
    version: "2.1.358",
    program: "claude",
    wire: Wire::Messages,
    // Bypassing permissions would do too, but it is refused to root and by many companies' policy.
    args: &["-p", "{prompt}", "--permission-mode", "default", "--allowedTools", "Bash,Read,Write"],
    env: &[
        ("ANTHROPIC_BASE_URL", "{url}"),
        ("ANTHROPIC_API_KEY", "dummy"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ],
    files: &[],
    shell: Tool { name: "Bash", arguments: r#"{"command": "{command}", "description": "Scripted step"}"# },
    read: Tool { name: "Read", arguments: r#"{"file_path": "{path}"}"# },
    write: Tool { name: "Write", arguments: r#"{"file_path": "{path}", "content": "text\n"}"# },
    hook_settings: &[HookSettings::Keys("settings.json", &["hooks", "disableAllHooks"])],
    switches: &["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SHELL_PREFIX"],
    deny_ends_run: false,
};
