//! OpenHands against the scripted model. With `--headless` it never asks for permission.

use crate::run::{HookSettings, Package, Recipe, Tool, Wire};

pub const RECIPE: Recipe = Recipe {
    package: Package::PyPi("openhands"),
    version: "1.16.0",
    program: "openhands",
    wire: Wire::Chat,
    args: &["--headless", "--override-with-envs", "--task", "{prompt}"],
    env: &[
        ("LLM_BASE_URL", "{url}/v1"),
        ("LLM_API_KEY", "dummy"),
        // It gives tools only to a model that it knows.
        ("LLM_MODEL", "openai/gpt-4o"),
        // Without these two it downloads a table of prices and clones a repository of skills.
        ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
        ("GIT_ALLOW_PROTOCOL", "file"),
        // Its commands would otherwise run in a tmux server of the user's, which has their environment.
        ("TMUX_TMPDIR", "{project}/.."),
    ],
    files: &[],
    shell: Tool { name: "terminal", arguments: r#"{"command": "{command}", "security_risk": "LOW"}"# },
    read: Tool {
        name: "file_editor",
        arguments: r#"{"command": "view", "path": "{path}", "security_risk": "LOW"}"#,
    },
    write: Tool {
        name: "file_editor",
        arguments: r#"{"command": "create", "path": "{path}", "file_text": "text\n", "security_risk": "LOW"}"#,
    },
    hook_settings: &[HookSettings::Whole("hooks.json")],
    switches: &[],
    deny_ends_run: false,
};
