//! The one shape that every input is brought to. `docs/events.md` describes each field.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Verdict, named_enum, text};

named_enum! {
    #[derive(Default)]
    pub enum EventType {
        SessionStart = "session.start",
        SessionEnd = "session.end",
        PromptUser = "prompt.user",
        MessageAssistant = "message.assistant",
        MessageReasoning = "message.reasoning",
        CommandExec = "command.exec",
        CommandResult = "command.result",
        FileRead = "file.read",
        FileWrite = "file.write",
        FileDelete = "file.delete",
        NetworkIndicator = "network.indicator",
        ToolCall = "tool.call",
        ToolResult = "tool.result",
        PermissionRequested = "permission.requested",
        PermissionApproved = "permission.approved",
        PermissionDenied = "permission.denied",
        ConfigAgent = "config.agent",
        ConfigMcp = "config.mcp",
        #[default]
        Other = "other",
    }
}

impl EventType {
    /// Whether the agent sets out to do something, as opposed to reporting on it.
    pub fn is_action(self) -> bool {
        use EventType::*;
        matches!(self, CommandExec | FileRead | FileWrite | FileDelete | NetworkIndicator | ToolCall)
    }

    pub fn is_result(self) -> bool {
        matches!(self, EventType::CommandResult | EventType::ToolResult)
    }
}

named_enum! {
    #[derive(Default)]
    pub enum SourceType {
        #[default]
        Unknown = "",
        Hook = "hook",
        /// A transcript or another file that the agent wrote.
        Artifact = "artifact",
        Otel = "otel",
        Mcp = "mcp",
        Api = "api",
    }
}

named_enum! {
    #[derive(Default)]
    pub enum Confidence {
        #[default]
        Unknown = "",
        Low = "low",
        Medium = "medium",
        High = "high",
    }
}

named_enum! {
    #[derive(Default)]
    pub enum Actor {
        #[default]
        Unknown = "",
        User = "user",
        Assistant = "assistant",
        System = "system",
        Tool = "tool",
    }
}

/// One sighting of something that an agent did. What is not known is empty, never guessed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Event {
    pub id: String,
    pub event_type: EventType,
    pub source_agent: String,
    pub source_type: SourceType,
    pub timestamp: String,
    pub confidence: Confidence,
    pub actor: Actor,
    pub tags: Vec<String>,
    /// The vendor's own name for the event.
    pub vendor_event: String,

    pub session_id: String,
    pub sub_agent: String,
    pub project_path: String,
    pub git_branch: String,
    pub model: String,
    pub model_provider: String,
    pub cli_version: String,
    pub entrypoint: String,
    pub user: String,
    pub cwd: String,
    pub permission_mode: String,

    pub tool_name: String,
    pub tool_call_id: String,
    pub command: String,
    pub file_path: String,
    pub url: String,
    pub mcp_server: String,
    pub mcp_tool: String,
    /// What the call's MCP server is, and the skill or plugin that it uses, as an [`Identity`](crate::inventory::Identity)
    /// has them. They are for rules only, and only on a call's first event.
    #[serde(skip_serializing)]
    pub mcp_identity: Vec<String>,
    #[serde(skip_serializing)]
    pub extension_identity: Vec<String>,
    pub diff_sha256: String,
    pub diff_bytes: u64,
    pub exit_code: Option<i64>,
    pub duration_ms: Option<u64>,
    /// The call's arguments, for rules only: they hold file bodies, so they are never written out.
    #[serde(skip_serializing)]
    pub tool_input: Map<String, Value>,

    pub decision: String,
    pub approval_required: Option<bool>,
    pub approval_decision: String,
    pub approval_reason: String,

    pub content: String,
    pub content_bytes: u64,
    pub content_truncated: bool,
    pub content_preview: String,
    pub content_preview_truncated: bool,

    // What the pipeline adds. Rules do not see these.
    /// Shared by the events and findings that came of one hook call.
    pub call_id: String,
    /// Shared by every sighting of one action, and by its permission and result events.
    pub action_id: String,
    /// What the policy asked for, whatever the mode.
    pub verdict: Verdict,
    /// What the action would touch, by the names that rules use: `reads`, `hosts` and the others that are not empty.
    pub effects: BTreeMap<String, Vec<String>>,
    /// As `HOST/PATH`, where it was looked up.
    pub repository: String,
}

impl Event {
    pub const PREVIEW_CHARS: usize = 200;

    pub fn new(event_type: EventType) -> Self {
        Self { event_type, ..Self::default() }
    }

    /// Sets a prompt's or a reply's text, with its size and preview.
    pub fn set_content(&mut self, content: &str) {
        let preview = text::first_chars(content, Self::PREVIEW_CHARS);
        self.content_preview_truncated = preview.len() < content.len();
        self.content_preview = preview.to_owned();
        self.content_bytes = content.len() as u64;
        self.content = content.to_owned();
    }

    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }

    /// Whether it says that its session runs with fewer approvals. Several events of one session do, and a rule
    /// raises one finding for all of them.
    pub fn reports_elevated_mode(&self) -> bool {
        self.has_tag("permission_mode_elevated") && !self.session_id.is_empty()
    }

    pub fn tag(&mut self, tag: &str) {
        if !self.has_tag(tag) {
            self.tags.push(tag.to_owned());
        }
    }

    /// What the event is about, for a list: its command, path, URL, tool or text.
    pub fn subject(&self) -> &str {
        [
            &self.command,
            &self.file_path,
            &self.url,
            &self.tool_name,
            &self.content_preview,
            &self.vendor_event,
        ]
        .into_iter()
        .find(|text| !text.is_empty())
        .map_or("", String::as_str)
    }
}

/// Serializes `value` without its empty fields, which every reader here fills in again.
pub(crate) fn compact(value: &impl Serialize) -> Value {
    let mut json = serde_json::to_value(value).unwrap_or_default();
    if let Value::Object(fields) = &mut json {
        fields.retain(|key, value| match value {
            Value::Null => false,
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            // For the optional fields, zero and false are answers.
            Value::Bool(flag) => *flag || key == "approval_required",
            Value::Number(n) => n.as_u64() != Some(0) || key == "exit_code" || key == "duration_ms",
            Value::Object(fields) => !fields.is_empty(),
        });
    }
    json
}

impl Event {
    /// The event without its empty fields.
    pub fn compact(&self) -> Value {
        compact(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compact_form_keeps_a_zero_exit_code_and_reads_back_equal() {
        let event = Event {
            exit_code: Some(0),
            approval_required: Some(false),
            ..Event::new(EventType::CommandResult)
        };
        let json = event.compact();
        assert_eq!(
            json,
            serde_json::json!({"event_type": "command.result", "exit_code": 0, "approval_required": false,
                               "verdict": "pass"})
        );
        assert_eq!(serde_json::from_value::<Event>(json).unwrap(), event);
    }

    #[test]
    fn tool_input_is_read_and_never_written() {
        let event: Event =
            serde_json::from_str(r#"{"tool_input": {"content": "body"}, "later": 1}"#).unwrap();
        assert_eq!(event.tool_input["content"], "body");
        assert!(!serde_json::to_string(&event).unwrap().contains("body"));
    }
}
