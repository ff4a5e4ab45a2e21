//! Which of a server's messages may carry a secret to the model.

use serde_json::Value;

/// A result with none of these is a greeting or a list of what the server offers.
const CONTENT: [&str; 5] = ["content", "contents", "messages", "structuredContent", "toolResult"];

/// What the client gets for one of the server's messages.
#[derive(Debug, PartialEq)]
pub enum Screened {
    Unchanged,
    /// The whole line, with masks.
    Masked(String),
    /// With the reason.
    Withheld(String),
}

/// Errors, logs and the server's own requests count too, since clients show them to the model.
pub(super) fn may_hold_output(message: &Value) -> bool {
    match message {
        Value::Array(batch) => batch.iter().any(may_hold_output),
        _ if message["result"].is_object() => CONTENT.iter().any(|key| !message["result"][key].is_null()),
        _ => message["error"].is_object() || message["params"].is_object(),
    }
}
