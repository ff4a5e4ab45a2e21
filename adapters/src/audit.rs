//! The audit files of Microsoft's Agent Governance Toolkit, as its `FileAuditSink` writes them: JSON lines, each
//! with its own hash, the hash before it, and an HMAC of its own hash.

use std::collections::HashMap;

use hmac::{Hmac, KeyInit, Mac};
use hookward_events::{Actor, Confidence, Event, EventType, SourceType, time};
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::sources::UNAUTHENTICATED;
use crate::{into_result, json};

pub const SOURCE: &str = "agent-governance-toolkit";

/// The fields that the hash covers, in its order. No other is imported.
const HASHED: [&str; 14] = [
    "action",
    "agent_did",
    "data",
    "entry_id",
    "event_type",
    "matched_rule",
    "outcome",
    "policy_decision",
    "previous_hash",
    "resource",
    "session_id",
    "target_did",
    "timestamp",
    "trace_id",
];

/// Whether a file that starts so is an audit file.
pub fn is_audit_file(start: &str) -> bool {
    let first = json::read(start.trim_start().lines().next().unwrap_or_default().as_bytes()).value;
    first["agent_did"].is_string() && first["content_hash"].is_string()
}

/// The events of a whole file, or the first line that fails the check, with the cause.
pub fn read(text: &str, key: Option<&[u8]>) -> Result<Vec<Event>, (usize, &'static str)> {
    let mut previous = String::new();
    let mut all = Vec::new();
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let entry = checked(line, &mut previous, key).map_err(|why| (index + 1, why))?;
        for (part, mut event) in events(&entry).into_iter().enumerate() {
            event.id = hex::encode(&Sha256::digest(format!("{previous} {part}"))[..16]);
            if key.is_none() {
                event.tag(UNAUTHENTICATED);
            }
            all.push(event);
        }
    }
    Ok(all)
}

/// The hashed fields of one line. `previous` becomes its hash.
fn checked(line: &str, previous: &mut String, key: Option<&[u8]>) -> Result<Value, &'static str> {
    let fields: HashMap<String, &RawValue> =
        serde_json::from_str(line).map_err(|_| "it is not a whole JSON object")?;
    let raw = |name: &str| fields.get(name).map_or("null", |value| value.get());
    // The sink writes a value in the line just as it does for the hash, so no Python formatting is imitated here.
    let payload = format!("{{{}}}", HASHED.map(|name| format!("\"{name}\": {}", raw(name))).join(", "));
    let hash = hex::encode(Sha256::digest(&payload));
    if raw("content_hash").trim_matches('"') != hash {
        return Err("its content does not match its hash, so it was edited or reformatted");
    }
    if raw("previous_hash").trim_matches('"') != previous.as_str() {
        return Err("it does not follow the record before it, so records were removed, added or moved");
    }
    if let Some(key) = key {
        let signature = hex::decode(raw("signature").trim_matches('"')).unwrap_or_default();
        let mac = Hmac::<Sha256>::new_from_slice(key).map(|mac| mac.chain_update(&hash));
        if !mac.is_ok_and(|mac| mac.verify_slice(&signature).is_ok()) {
            return Err("its signature was not made with this key");
        }
    }
    *previous = hash;
    Ok(json::read(payload.as_bytes()).value)
}

fn events(entry: &Value) -> Vec<Event> {
    let text = |paths: &[&str]| json::text(entry, paths).to_owned();
    let context = Event {
        source_agent: SOURCE.to_owned(),
        source_type: SourceType::Artifact,
        confidence: Confidence::Medium,
        actor: Actor::System,
        timestamp: time::parse(&text(&["timestamp"])).map(time::format).unwrap_or_default(),
        vendor_event: text(&["event_type"]),
        session_id: text(&["session_id", "trace_id", "agent_did"]),
        sub_agent: text(&["agent_did"]),
        ..Event::default()
    };
    let verb = text(&["action"]);
    let outcome = text(&["outcome"]);
    let refused = [&verb, &outcome, &text(&["policy_decision"])]
        .iter()
        .any(|word| ["deny", "denied", "rejected"].contains(&word.as_str()));
    let action = action(entry, &context);
    let permission = |about: &Event| {
        let (event_type, decision) = if refused {
            (EventType::PermissionDenied, "denied")
        } else {
            (EventType::PermissionApproved, "allowed")
        };
        Event {
            event_type,
            actor: Actor::System,
            decision: decision.to_owned(),
            approval_decision: decision.to_owned(),
            approval_reason: text(&["matched_rule", "data.reason"]),
            ..about.clone()
        }
    };
    let failed = ["failure", "error"].contains(&outcome.as_str());
    match context.vendor_event.as_str() {
        "tool_invocation" | "tool_blocked" | "agent_action" if refused => {
            vec![action.clone(), permission(&action)]
        }
        "tool_invocation" if verb == "start" => vec![action],
        "tool_invocation" if verb == "complete" => vec![into_result(action, failed, None)],
        "tool_invocation" | "agent_action" => vec![action.clone(), into_result(action, failed, None)],
        "policy_evaluation" | "policy_decision" | "policy_violation" | "approval_decision" => {
            vec![permission(&action)]
        }
        _ => vec![context],
    }
}

/// `action` is a step of the call in the toolkit's own middleware, and the tool's name in most other callers.
fn action(entry: &Value, context: &Event) -> Event {
    let is_step = ["start", "complete", "allow", "deny"].contains(&json::text(entry, &["action"]));
    let tool =
        json::text(entry, &["data.tool", "data.tool_name", if is_step { "resource" } else { "action" }]);
    let holders = ["data.arguments", "data.args", "data.parameters", "data"];
    let arguments = holders.iter().find_map(|path| json::at(entry, path)?.as_object());
    let mut event = Event {
        event_type: EventType::ToolCall,
        actor: Actor::Assistant,
        tool_name: tool.to_owned(),
        tool_input: arguments.cloned().unwrap_or_default(),
        ..context.clone()
    };
    let resource = json::text(entry, &["resource"]);
    if let Some(command) = event.tool_input.get("command").and_then(Value::as_str) {
        event.event_type = EventType::CommandExec;
        event.command = command.to_owned();
    } else if resource.starts_with("http://") || resource.starts_with("https://") {
        event.event_type = EventType::NetworkIndicator;
        event.url = resource.to_owned();
        event.tag("network");
    } else if resource != tool && resource.contains(['/', '\\']) {
        event.file_path = resource.replace('\\', "/");
    }
    event
}
