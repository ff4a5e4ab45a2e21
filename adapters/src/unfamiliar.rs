//! Finds a tool call in a payload that does not keep it where the agent's table says, as after a vendor's redesign.

use hookward_events::text;
use hookward_events::tool_name::Words;
use serde_json::Value;

use crate::json;
use crate::protocol::LABEL_BYTES;
use crate::tools::ARGUMENTS;

const TOOL_NAMES: &[&str] = &["toolname", "tool", "functionname", "name"];
pub(crate) const SESSIONS: &[&str] = &["sessionid", "conversationid", "threadid"];
pub(crate) const FOLDERS: &[&str] = &["cwd", "workingdirectory", "workingdir"];
pub(crate) const PROMPTS: &[&str] = &["prompt", "userprompt", "prompttext", "usermessage", "message", "text"];
/// Words in the names of fields that describe the session. Their paths are nothing that the call touches.
const ABOUT_THE_SESSION: &[&str] =
    &["transcript", "workspace", "project", "session", "scratchpad", "directory", "artifact", "conversation"];

pub(crate) struct GuessedCall {
    /// Empty if the payload names no tool, or several.
    pub tool: String,
    pub arguments: Value,
}

/// The payload's only call. If it has none or several, all of it counts as the arguments of one.
pub(crate) fn call_in(payload: &Value) -> GuessedCall {
    if let Some(text) = payload.as_str().filter(|text| json::is_an_object(text)) {
        return call_in(&json::read(text.as_bytes()).value);
    }
    let mut calls = Vec::new();
    find_calls(payload, &mut calls);
    if let [(holder, arguments)] = calls[..]
        && let Some(tool) = own_text(holder, TOOL_NAMES)
    {
        return GuessedCall { tool: text::cut(tool, LABEL_BYTES).to_owned(), arguments: arguments.clone() };
    }
    let mut rest = payload.clone();
    if let Value::Object(fields) = &mut rest {
        fields.retain(|key, _| !Words::new(key).has_any(ABOUT_THE_SESSION));
    }
    let tool = if calls.len() <= 1 { text_in(payload, &["toolname", "tool"]) } else { "" };
    GuessedCall { tool: text::cut(tool, LABEL_BYTES).to_owned(), arguments: rest }
}

/// Adds each object that holds a call's arguments, with those arguments.
fn find_calls<'a>(value: &'a Value, calls: &mut Vec<(&'a Value, &'a Value)>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| find_calls(item, calls)),
        Value::Object(fields) => {
            for (key, inner) in fields {
                let is_an_object = inner.is_object() || inner.as_str().is_some_and(json::is_an_object);
                if is_an_object && Words::new(key).is_any(ARGUMENTS) {
                    calls.push((value, inner));
                } else {
                    find_calls(inner, calls);
                }
            }
        }
        _ => {}
    }
}

/// The text under one of `names`, at any depth outside a call's arguments. Empty if there is none.
pub(crate) fn text_in<'a>(value: &'a Value, names: &[&str]) -> &'a str {
    if let Some(text) = own_text(value, names) {
        return text;
    }
    let items = value.as_array().into_iter().flatten();
    let fields = value.as_object().into_iter().flatten();
    let outside = fields.filter(|(key, _)| !Words::new(key).is_any(ARGUMENTS)).map(|(_, inner)| inner);
    items.chain(outside).map(|inner| text_in(inner, names)).find(|text| !text.is_empty()).unwrap_or("")
}

fn own_text<'a>(object: &'a Value, names: &[&str]) -> Option<&'a str> {
    let fields = object.as_object()?;
    names.iter().find_map(|name| {
        let mut named = fields.iter().filter(|(key, _)| Words::new(key).is_any(&[name]));
        named.find_map(|(_, value)| value.as_str().filter(|text| !text.is_empty()))
    })
}
