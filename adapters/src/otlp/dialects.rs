//! Each agent's names for its records.

use self::Means::*;
use super::record::Record;
use crate::{Vendor, vendor};

#[derive(Clone, Copy)]
pub(super) enum Means {
    Start,
    End,
    Prompt,
    Reply,
    /// The agent's permission flow decided on a call.
    Decision,
    /// A call, with its arguments, after it ran or was refused.
    Call,
    ModeChange,
    SubagentStart,
    SubagentEnd,
    /// Either of the two, by its `status`.
    Subagent,
}

pub(super) struct Dialect {
    agent: &'static str,
    /// A part of its `service.name`.
    service: &'static str,
    /// What its records' names start with, where they are not bare.
    prefix: &'static str,
    names: &'static [(&'static str, Means)],
    /// Whether `service.version` is the agent's. Gemini CLI gives Node's.
    pub states_version: bool,
    /// Tools that only run other tools, each of which has a record of its own.
    pub wrappers: &'static [&'static str],
}

const CLAUDE: &[(&str, Means)] = &[
    ("user_prompt", Prompt),
    ("assistant_response", Reply),
    ("tool_decision", Decision),
    ("tool_result", Call),
    ("permission_mode_changed", ModeChange),
];

const CODEX: &[(&str, Means)] = &[
    ("conversation_starts", Start),
    ("user_prompt", Prompt),
    ("tool_decision", Decision),
    ("tool_result", Call),
];

/// `file_operation` is left out, since it repeats a `tool_call` without the path.
const GEMINI: &[(&str, Means)] = &[
    ("config", Start),
    ("session.end", End),
    ("user_prompt", Prompt),
    ("api_response", Reply),
    ("tool_call", Call),
    ("plan.approval_mode_switch", ModeChange),
    ("approval_mode_switch", ModeChange),
    ("agent.start", SubagentStart),
    ("agent.finish", SubagentEnd),
    ("subagent_execution", Subagent),
];

/// From the plugin `@devtheops/opencode-plugin-otel`. OpenCode's own export has only lines for debugging.
const OPENCODE: &[(&str, Means)] = &[
    ("session.created", Start),
    ("session.deleted", End),
    ("user_prompt", Prompt),
    ("tool_decision", Decision),
    ("tool_result", Call),
];

const fn dialect(
    agent: &'static str,
    service: &'static str,
    prefix: &'static str,
    names: &'static [(&'static str, Means)],
) -> Dialect {
    Dialect { agent, service, prefix, names, states_version: true, wrappers: &[] }
}

/// Cowork comes first, since its service is named after Claude too.
static DIALECTS: &[Dialect] = &[
    dialect("claude-cowork", "cowork", "claude_code.", CLAUDE),
    dialect("claude-code", "claude", "claude_code.", CLAUDE),
    Dialect { wrappers: &["exec"], ..dialect("codex", "codex", "codex.", CODEX) },
    Dialect { states_version: false, ..dialect("gemini-cli", "gemini", "gemini_cli.", GEMINI) },
    dialect("qwen-code", "qwen", "qwen-code.", GEMINI),
    dialect("opencode", "opencode", "opencode.", OPENCODE),
];

impl Dialect {
    /// By the record's name if that has a prefix, else by its service.
    pub fn of(record: &Record) -> Option<(&'static Self, &'static Vendor)> {
        let service = record.label(&["service.name"]).to_ascii_lowercase();
        let by_name = |own: &&Self| record.name().starts_with(own.prefix);
        let by_service = |own: &&Self| service.contains(own.service);
        let found = (DIALECTS.iter().filter(by_name).find(by_service))
            .or_else(|| DIALECTS.iter().rfind(by_name))
            .or_else(|| DIALECTS.iter().find(by_service))?;
        Some((found, vendor(found.agent)?))
    }

    pub fn meaning(&self, name: &str) -> Option<Means> {
        let bare = name.strip_prefix(self.prefix).unwrap_or(name);
        self.names.iter().find(|(own, _)| *own == bare).map(|(_, means)| *means)
    }
}
