//! How a vendor talks to a hook: where its payload keeps things, and what its tools are called.

use hookward_events::{Event, Os};
use serde_json::Value;

use crate::plugin::Plugin;
use crate::tools::{McpName, Resolver, Tool};
use crate::{HookCall, HookEvent, Vendor, json};

/// The words that a vendor's tables are written in.
pub(crate) mod prelude {
    pub(crate) use super::Sign::*;
    pub(crate) use super::{Dispatcher, ExitCode as Exit, Fields, Protocol};
    pub(crate) use crate::hook_event::Meaning::*;
    pub(crate) use crate::hook_event::on;
    pub(crate) use crate::output::{Repeated, Replacement};
    pub(crate) use crate::reply::Form::*;
    pub(crate) use crate::tools::McpName::*;
    pub(crate) use crate::tools::{
        Tool, because, code, commands, computed, delete, fetch, fetch_from_text, harmless, list, opaque,
        patch, patching_shell, read, search, shell, upload, web, write,
    };
    pub(crate) use crate::{HookEvent, Vendor};
}

/// Paths into JSON, as [`json::at`] takes them. In [`Fields`] the first with a value counts, and `$NAME` is a
/// variable of `hook-env.txt`.
pub(crate) type Keys = &'static [&'static str];

/// Names and ids are cut to this length, since each event of a call has a copy of them.
pub(crate) const LABEL_BYTES: usize = 4096;

pub(crate) struct Protocol {
    pub fields: Fields,
    pub tools: &'static [&'static [Tool]],
    /// How it spells MCP tools, besides `mcp__SERVER__TOOL`.
    pub mcp: &'static [McpName],
    /// Leaves only the tool's own arguments, for an agent that wraps those of an MCP call.
    pub unwrap_mcp: fn(&mut Event, &mut Value),
    pub dispatcher: Option<Dispatcher>,
    /// For an agent that opens a path other than the one that the hook is given.
    pub resolver: Option<Resolver>,
    /// What to print for "no opinion".
    pub neutral: &'static str,
    /// Events that we understand and do not hook, since they repeat others.
    pub unhooked: &'static [HookEvent],
    /// Permission modes with fewer approvals than the default.
    pub elevated: Keys,
    /// The permission mode that the agent was started in, for one whose payloads name none.
    pub launch_mode: fn(&HookCall) -> Option<&'static str>,
    /// Permission modes in which nobody may be there to answer a question.
    pub unattended: Keys,
    /// Other agents that load this one's hook files.
    pub guests: &'static [&'static Vendor],
    /// Whether a call through another agent's entry comes from this one.
    pub is_caller: fn(&HookCall, &Value) -> bool,
    /// Corrects what `fields` cannot express.
    pub tidy: fn(&mut Event),
    /// What an action was before the agent garbled its payload, where it may have. Both are judged.
    pub ungarbled: fn(&Event, Os) -> Option<Event>,
    pub plugin: Option<Plugin>,
}

/// A tool that only calls another, and the arguments that say which.
#[derive(Clone, Copy)]
pub(crate) struct Dispatcher {
    pub tool: &'static str,
    /// Empty where it calls the agent's own tools, and not those of MCP servers.
    pub server: Keys,
    pub name: Keys,
    pub arguments: Keys,
}

impl Protocol {
    /// The family that most vendors belong to: snake_case keys as Claude Code has them, and silence for no opinion.
    pub const BASE: Self = Self {
        fields: Fields::SNAKE_CASE,
        tools: &[],
        mcp: &[],
        unwrap_mcp: |_, _| {},
        dispatcher: None,
        resolver: None,
        neutral: "",
        unhooked: &[],
        elevated: &[],
        launch_mode: |_| None,
        unattended: &[],
        guests: &[],
        is_caller: |_, _| false,
        tidy: |_| {},
        ungarbled: |_, _| None,
        plugin: None,
    };
}

/// Where a payload keeps each thing.
pub(crate) struct Fields {
    pub session: Keys,
    pub cwd: Keys,
    /// The project and the working folder stand in for each other where one is missing.
    pub project: Keys,
    pub sub_agent: Keys,
    pub model: Keys,
    pub provider: Keys,
    pub version: Keys,
    pub entrypoint: Keys,
    pub mode: Keys,
    pub prompt: Keys,
    pub reply: Keys,
    pub tool: Keys,
    pub input: Keys,
    /// What the tool returned. A reply replaces the first of these that has a value.
    pub output: Keys,
    pub call_id: Keys,
    /// Starts an ending of the call id that the agent's transcript leaves out.
    pub call_id_suffix: Option<&'static str>,
    pub mcp_server: Keys,
    pub mcp_tool: Keys,
    pub duration: Keys,
    pub exit_code: &'static [ExitCode],
    /// Any of these marks a result as a failure.
    pub failed: &'static [Sign],
    /// The user's answer to a permission prompt.
    pub answer: Keys,
    /// Why the agent asked for a permission or refused it.
    pub reason: Keys,
}

impl Fields {
    pub const SNAKE_CASE: Self = Self {
        session: &["session_id"],
        cwd: &["cwd"],
        project: &["workspace_roots.0"],
        sub_agent: &["agent_type", "agent_id"],
        model: &["model"],
        provider: &[],
        version: &[],
        entrypoint: &[],
        mode: &["permission_mode"],
        prompt: &["prompt"],
        reply: &["last_assistant_message"],
        tool: &["tool_name"],
        input: &["tool_input"],
        output: &[
            "tool_response",
            "tool_output",
            "tool_result",
            "toolResult",
            "result_json",
            "output",
            "tool_error",
            "error",
            "error_message",
        ],
        call_id: &["tool_call_id", "tool_use_id"],
        call_id_suffix: None,
        mcp_server: &[],
        mcp_tool: &[],
        duration: &["duration_ms"],
        exit_code: &[],
        failed: &[],
        answer: &["decision"],
        reason: &["reason"],
    };
}

/// Something to see in a payload, or in a call's arguments.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sign {
    /// The path holds something other than null or an empty string.
    Has(&'static str),
    Is(&'static str, &'static str),
    Flag(&'static str, bool),
    Starts(&'static str, &'static str),
    Not(&'static Sign),
    Any(&'static [Sign]),
}

impl Sign {
    /// `action` counts the actions of the call, for a vendor that reports on each.
    pub fn shows_in(self, payload: &Value, action: usize) -> bool {
        let at = |path| json::at_item(payload, path, action);
        match self {
            Self::Has(path) => at(path).is_some_and(|value| value != ""),
            Self::Is(path, text) => at(path).is_some_and(|value| value == text),
            Self::Flag(path, flag) => at(path).is_some_and(|value| value == flag),
            Self::Starts(path, start) => {
                at(path).and_then(Value::as_str).is_some_and(|text| text.starts_with(start))
            }
            Self::Not(sign) => !sign.shows_in(payload, action),
            Self::Any(signs) => signs.iter().any(|sign| sign.shows_in(payload, action)),
        }
    }
}

/// Where a result has a command's exit code. In text it counts only at the end that the agent writes itself,
/// because the command's output lies beside it.
#[derive(Clone, Copy)]
pub(crate) enum ExitCode {
    Number(&'static str),
    /// The text at this path starts with these words and the code.
    Leading(&'static str, &'static str),
    /// The text at this path has the code after the last of these words, and then those.
    Last(&'static str, &'static str, &'static str),
}

impl ExitCode {
    pub fn find(self, payload: &Value, action: usize) -> Option<i64> {
        let at = |path| json::at_item(payload, path, action);
        let (from_code, after) = match self {
            Self::Number(path) => return at(path)?.as_i64(),
            Self::Leading(path, before) => (at(path)?.as_str()?.strip_prefix(before)?, ""),
            Self::Last(path, before, after) => {
                let text = at(path)?.as_str()?;
                let start = memchr::memmem::rfind(text.as_bytes(), before.as_bytes())? + before.len();
                (text.get(start..)?.trim_start(), after)
            }
        };
        let rest = from_code.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
        if !rest.starts_with(after) {
            return None;
        }
        from_code.strip_suffix(rest)?.parse().ok()
    }
}
