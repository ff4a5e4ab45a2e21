//! Events as people write them, in test files and for `rules eval`.

use hookward_events::{Event, EventType};
use serde_json::{Map, Value};

use crate::expr::NOT_RECORDED;
use crate::problem::suggest;

/// Keys of numbat's records that mean nothing to a rule.
const IGNORED: [&str; 3] = ["schema_version", "event_id", "evidence"];

/// The event in a JSON object, of which only `event_type` is required. An error names the field.
pub fn event(json: Value) -> Result<Event, String> {
    let Value::Object(mut fields) = json else {
        return Err("an event is an object with an `event_type`".to_owned());
    };
    fields.retain(|_, value| !value.is_null());
    let types = || EventType::ALL.iter().map(|known| known.as_str());
    let Some(Value::String(event_type)) = fields.get_mut("event_type") else {
        return Err("the event has no `event_type`, such as \"command.exec\"".to_owned());
    };
    let known = event_type.trim().parse::<EventType>();
    *event_type = known
        .map_err(|_| format!("unknown event_type `{event_type}`. {}", suggest(event_type, types())))?
        .to_string();
    // numbat keeps a call's arguments as JSON text.
    if let Some(Value::String(text)) = fields.get("tool_input") {
        fields["tool_input"] = Value::Object(serde_json::from_str(text).unwrap_or_default());
    }
    // Every name is in lower case, and people write them otherwise.
    for key in ["source_type", "confidence", "actor", "verdict"] {
        if let Some(Value::String(name)) = fields.get_mut(key) {
            *name = name.trim().to_ascii_lowercase();
        }
    }
    // The arguments can be most of a large event, and are moved so as not to be copied.
    let arguments = fields.get_mut("tool_input").and_then(Value::as_object_mut).map(std::mem::take);
    let read = |json: &Value| <Event as serde::Deserialize>::deserialize(json);
    let json = Value::Object(fields);
    let mut event = read(&json).map_err(|error| {
        let alone = |(key, value): &(&String, &Value)| {
            Value::Object(Map::from_iter([((*key).clone(), (*value).clone())]))
        };
        let culprit = json.as_object().into_iter().flatten().find(|field| read(&alone(field)).is_err());
        format!("`{}`: {error}", culprit.map_or("", |(key, _)| key))
    })?;
    drop(json);
    event.tool_input = arguments.unwrap_or_default();
    for path in [&mut event.file_path, &mut event.project_path, &mut event.cwd] {
        *path = path.replace('\\', "/");
    }
    // As with an agent that names only one of the two.
    if event.project_path.is_empty() {
        event.project_path.clone_from(&event.cwd);
    } else if event.cwd.is_empty() {
        event.cwd.clone_from(&event.project_path);
    }
    if !event.content.is_empty() && event.content_preview.is_empty() && event.content_bytes == 0 {
        let content = std::mem::take(&mut event.content);
        event.set_content(&content);
    }
    Ok(event)
}

/// The keys that an event can have.
pub fn known_keys() -> Vec<String> {
    let own = serde_json::to_value(Event::default()).unwrap_or_default();
    let own = own.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    let never_written = ["tool_input", "mcp_identity", "extension_identity"];
    own.chain(never_written).chain(IGNORED).chain(NOT_RECORDED.iter().copied()).map(str::to_owned).collect()
}
