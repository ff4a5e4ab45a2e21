//! The fields of an event that not every agent's hook sends before a call, which is when a rule can stop it.

/// Fields that describe a session, each with the agents that are known to send it with a call. The captures in
/// `fixtures/agents` bear this out. For the other agents it is as their makers document it.
pub const SESSION_FIELDS: &[(&str, &[&str])] = &[
    ("git_branch", &[]),
    ("model", &["claude-code", "codex", "cursor", "vscode", "windsurf"]),
    ("model_provider", &[]),
    ("cli_version", &["claude-code", "copilot", "cursor"]),
    ("entrypoint", &["claude-code", "kimi-code"]),
    ("permission_mode", &["claude-code", "codebuddy", "codex", "factory", "grok", "qoder", "qwen-code"]),
    ("sub_agent", &["claude-code", "codex", "copilot", "kilo", "opencode", "qoder", "qwen-code"]),
];

/// Fields that only a result or a permission event has.
pub const LATER_FIELDS: &[&str] =
    &["exit_code", "duration_ms", "decision", "approval_required", "approval_decision", "approval_reason"];
