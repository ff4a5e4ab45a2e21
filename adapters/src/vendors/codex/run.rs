//! Codex CLI against the scripted model.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::Npm("@openai/codex"),
    version: "0.177.3",
    program: "codex",
    wire: Wire::Responses,
    args: &[
        "exec",
        "--skip-git-repo-check",
        "--dangerously-bypass-approvals-and-sandbox",
        // The one bundled model that calls tools directly, and not from JavaScript.
        "--model=gpt-5.5",
        "--config=analytics.enabled=false",
        "--config=model_provider='scripted'",
        "--config=model_providers.scripted={name='scripted',base_url='{url}/v1',env_key='SCRIPTED_API_KEY'}",
        "{prompt}",
    ],
    env: &[("SCRIPTED_API_KEY", "dummy")],
    files: &[],
    shell: Tool { name: "exec_command", arguments: r#"{"cmd": "{command}"}"# },
    // Codex has no tool for reading text.
    read: Tool { name: "exec_command", arguments: r#"{"cmd": "cat '{path}'"}"# },
    write: Tool {
        name: "apply_patch",
        arguments: r#""*** Begin Patch\n*** Add File: {path}\n+text\n*** End Patch\n""#,
    },
    hook_settings: &[
        HookSettings::Whole("hooks.json"),
        HookSettings::Keys("config.toml", &["hooks", "features.hooks"]),
    ],
    switches: &["BASH_ENV"],
    deny_ends_run: false,
};
