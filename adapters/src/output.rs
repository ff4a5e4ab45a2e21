//! A tool's output in a hook call, and the replies that put something else in its place.

use hookward_events::Scope;
use serde_json::{Value, json};

use crate::protocol::{Keys, Sign};
use crate::reply::ascii_json;
use crate::{HookCall, HookEvent, Meaning, Reply, Vendor, json};

/// Our plugin for Hermes sets this variable, which the agent's command hooks inherit.
const PLUGIN_MASKS: &str = "HOOKWARD_PLUGIN_MASKS";
/// A plugin says that it will obey. One from an earlier release may still be loaded.
pub(crate) const PLUGIN_CANNOT: Sign = Sign::Not(&Sign::Flag("replaceable", true));

/// The replies that take the place of a tool's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Replacement {
    /// `updatedToolOutput`, which is ignored unless it has the shape of that tool's own output.
    UpdatedToolOutput,
    ModifiedResult,
    /// A refusal with this word as its `decision`. The model gets the reason as the result.
    Decision(&'static str),
    /// `"continue": false`. The model gets the reason as the result, and the turn goes on.
    StopReason,
    /// What our own plugins read.
    Plugin,
}

/// When another hook call reports the same output, and can replace it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Repeated {
    Never,
    ToManagedHooks,
    WhenOurPluginSays,
}

/// What a tool returned, before the model has seen it.
#[derive(Debug)]
pub struct Output {
    pub value: Value,
    /// Whether the call exists only so that the output can be replaced. Another call reports the result.
    pub is_extra_call: bool,
    replacement: Option<Replacement>,
    repeated: Repeated,
    is_from_mcp: bool,
}

impl Output {
    /// Moves the output out of `payload`. `None` unless the event reports a result.
    pub(crate) fn take(call: &HookCall, hook: &HookEvent, keys: Keys, payload: &mut Value) -> Option<Self> {
        if !matches!(hook.meaning, Meaning::Result | Meaning::Failure) {
            return None;
        }
        let is_ruled_out = hook.cannot_replace.is_some_and(|sign| sign.shows_in(payload, 0));
        let replacement = if is_ruled_out { None } else { hook.replacement };
        let plugin_masks = call.variable(PLUGIN_MASKS).is_some() || payload["repeated"] == true;
        let repeated = match hook.repeated {
            Repeated::WhenOurPluginSays if !plugin_masks => Repeated::Never,
            repeated => repeated,
        };
        let is_from_mcp = json::text(payload, &["tool_name"]).starts_with("mcp__");
        let value = match replacement {
            Some(_) => json::take(payload, keys).unwrap_or_default(),
            None => keys.iter().filter_map(|key| json::take(payload, &[key])).collect(),
        };
        Some(Self { value, is_extra_call: hook.is_extra_call, replacement, repeated, is_from_mcp })
    }

    pub fn can_be_replaced(&self) -> bool {
        self.replacement.is_some()
    }

    /// Whether a hook in this scope hears of the same output again, in a call that can replace it.
    pub fn is_repeated(&self, scope: Scope) -> bool {
        match self.repeated {
            Repeated::Never => false,
            Repeated::ToManagedHooks => scope == Scope::Managed,
            Repeated::WhenOurPluginSays => true,
        }
    }

    /// The reply that gives the model `value` as it is now.
    pub fn into_reply(self) -> Option<Reply> {
        let body = match (self.replacement?, self.value) {
            (Replacement::Plugin, value) => json!({"decision": "mask", "output": value}),
            // A failure arrives as bare text, which only an MCP tool takes back.
            (Replacement::UpdatedToolOutput, value) if self.is_from_mcp || !value.is_string() => {
                updated_tool_output(value)
            }
            (replacement, value) => replacement.with_text(&as_text(&value)),
        };
        Some(on_stdout(&body))
    }

    /// Whether it goes back to a plugin of ours, which has no other way to tell the model something.
    pub fn can_carry_note(&self) -> bool {
        self.replacement == Some(Replacement::Plugin)
    }

    /// The reply that gives the model the output, and then `note`.
    pub fn with_note(mut self, note: &str) -> Option<Reply> {
        // Each host keeps the text in its own place: under one of these keys, or as the output itself.
        let place =
            ["/content", "/output", ""].into_iter().find(|place| self.value.pointer(place).is_some())?;
        match self.value.pointer_mut(place)? {
            Value::Array(parts) => parts.push(json!({"type": "text", "text": note})),
            Value::String(text) => *text = format!("{text}\n\n{note}"),
            _ => return None,
        }
        self.into_reply()
    }

    /// The reply that gives the model `reason` and none of the output.
    pub fn withheld(&self, reason: &str) -> Option<Reply> {
        let body = match self.replacement? {
            Replacement::UpdatedToolOutput if self.is_from_mcp => updated_tool_output(reason.into()),
            replacement => replacement.with_text(reason),
        };
        Some(on_stdout(&body))
    }
}

impl Replacement {
    fn with_text(self, text: &str) -> Value {
        match self {
            // This fits the shell, read and search tools at once, since each ignores the others' fields.
            Self::UpdatedToolOutput => updated_tool_output(json!({
                "stdout": text, "stderr": "", "interrupted": false,
                "type": "text",
                "file": {"filePath": "", "content": text, "numLines": 1, "startLine": 1, "totalLines": 1},
                "mode": "content", "content": text, "numFiles": 0, "filenames": [],
            })),
            Self::ModifiedResult => {
                json!({"modifiedResult": {"resultType": "success", "textResultForLlm": text}})
            }
            Self::Decision(word) => json!({"decision": word, "reason": text}),
            Self::StopReason => json!({"continue": false, "stopReason": text}),
            Self::Plugin => json!({"decision": "withhold", "reason": text}),
        }
    }
}

fn updated_tool_output(output: Value) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": output}})
}

fn on_stdout(body: &Value) -> Reply {
    Reply { stdout: ascii_json(body), ..Reply::default() }
}

/// For an agent that takes only text back: the text parts of the output, or else all of it as JSON.
fn as_text(output: &Value) -> String {
    match json::content(output.get("content").unwrap_or(output)) {
        text if text.is_empty() => output.to_string(),
        text => text.into_owned(),
    }
}

impl Vendor {
    /// Whether a secret in a tool's output can be kept from this agent's model.
    pub fn can_mask(&self) -> bool {
        self.known_events().any(|event| event.replacement.is_some())
    }

    /// For each event whose output can be replaced, the reply that withholds it when its payload is not at hand.
    pub fn withholding_replies(&self, reason: &str) -> Vec<(&'static str, Reply)> {
        let reply = |event: &HookEvent| Some((event.name, on_stdout(&event.replacement?.with_text(reason))));
        self.known_events().filter_map(reply).collect()
    }
}
