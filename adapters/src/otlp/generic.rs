//! Records from any other exporter, by OpenTelemetry's conventions.

use hookward_events::{Actor, Event, EventType, Os};
use serde_json::Value;

use super::mapping::{self, ARGUMENTS};
use super::record::Record;
use crate::tools::with_slashes;
use crate::{json, sources};

pub(super) fn events(record: &Record, os: Os) -> Vec<Event> {
    let mut context = Event { sub_agent: record.label(&["gen_ai.agent.name"]), ..mapping::context(record) };
    sources::mark_unknown(&mut context, &record.label(&["service.name"]));
    // Without a name of its own, a record is named by its body, which may be anything.
    if record.body.as_str() == Some(record.name()) {
        context.vendor_event.clear();
    }
    match action(record, &context, os) {
        Some(action) => {
            let ran = record.value(&["process.exit.code", "duration_ms", "success"]).is_some();
            mapping::with_outcome(record, vec![action], ran)
        }
        None => {
            let permission = mapping::permission(record, std::slice::from_ref(&context));
            // `decision` alone is too common a word to mean a permission.
            let permission = if record.value(&["decision"]).is_some() { None } else { permission };
            turns(record, &context).chain(permission).collect()
        }
    }
}

fn action(record: &Record, context: &Event, os: Os) -> Option<Event> {
    let arguments = record.value(ARGUMENTS).map(parsed).unwrap_or_default();
    let mut event = Event { actor: Actor::Assistant, ..context.clone() };
    let command = record.text(&["process.command_line", "process.command", "command"]);
    let command = if command.is_empty() { json::text(&arguments, &["command", "cmd"]) } else { command };
    let path = record.text(&["file.path", "code.filepath"]);
    let url = record.text(&["url.full", "http.url", "url"]);
    // Logging libraries put `code.filepath` on every line, so a path alone is no action.
    let on_file = match record.text(&["file.operation"]).to_ascii_lowercase().as_str() {
        "read" | "open" | "view" => Some(EventType::FileRead),
        "write" | "edit" | "create" | "update" | "append" => Some(EventType::FileWrite),
        "delete" | "remove" | "unlink" => Some(EventType::FileDelete),
        _ => None,
    };
    if !command.is_empty() {
        event.event_type = EventType::CommandExec;
        event.command = command.to_owned();
    } else if let Some(event_type) = on_file
        && !path.is_empty()
    {
        event.event_type = event_type;
        event.file_path = with_slashes(path, os);
        event.diff_sha256 = record.label(&["diff.sha256"]);
        event.diff_bytes = record.number(&["diff.bytes"]).map_or(0, i64::unsigned_abs);
    } else if !url.is_empty() {
        event.event_type = EventType::NetworkIndicator;
        event.url = url.to_owned();
        event.tag("network");
    } else if !event.tool_name.is_empty() || record.text(&["gen_ai.operation.name"]) == "execute_tool" {
        event.event_type = EventType::ToolCall;
        event.file_path = with_slashes(record.text(&["file.path"]), os);
    } else {
        return None;
    }
    if let Value::Object(arguments) = arguments {
        event.tool_input = arguments;
    }
    Some(event)
}

/// Structured attributes may arrive as JSON text.
fn parsed(value: &Value) -> Value {
    match value.as_str().filter(|text| text.starts_with(['[', '{'])) {
        Some(text) => json::read(text.as_bytes()).value,
        None => value.clone(),
    }
}

/// The newest prompt and the reply of a model's turn.
fn turns(record: &Record, context: &Event) -> impl Iterator<Item = Event> {
    let own_event = (record.name() == "gen_ai.user.message").then_some(&record.body);
    let sides = [
        (
            EventType::PromptUser,
            "user",
            record.value(&["gen_ai.input.messages", "gen_ai.prompt"]).or(own_event),
        ),
        (EventType::MessageAssistant, "assistant", record.value(&["gen_ai.output.messages"])),
    ];
    let turn = |(event_type, role, messages): (EventType, &str, Option<&Value>)| {
        let messages = parsed(messages?);
        let last = json::at(&messages, "-1").unwrap_or(&messages);
        let mut texts = Vec::new();
        for path in ["", "content", "parts.content"] {
            json::each(last, path, &mut texts);
        }
        let words = texts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n");
        let is_theirs = last["role"].as_str().is_none_or(|own| own == role);
        (is_theirs && !words.is_empty()).then(|| mapping::spoken(event_type, &words, context.clone()))
    };
    sides.into_iter().filter_map(turn).collect::<Vec<_>>().into_iter()
}
