//! The model APIs that agents speak, each as far as a scripted run needs it.

mod augment;
mod chat;
mod gemini;
mod messages;
mod responses;

use serde_json::Value;

use super::Script;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    /// Anthropic's Messages.
    Messages,
    /// OpenAI's Responses.
    Responses,
    /// OpenAI's Chat Completions.
    Chat,
    Gemini,
    /// Augment's own service.
    Augment,
}

/// The body of an HTTP reply with status 200.
#[derive(Debug)]
pub struct Answer {
    pub content_type: &'static str,
    pub body: String,
}

impl Wire {
    /// The reply to a request for `path`, or `None` if this API has no such route.
    pub fn answer(self, path: &str, request: &Value, script: &mut Script) -> Option<Answer> {
        match self {
            Self::Messages => messages::answer(path, request, script),
            Self::Responses => responses::answer(path, request, script),
            Self::Chat => chat::answer(path, request, script),
            Self::Gemini => gemini::answer(path, request, script),
            Self::Augment => augment::answer(path, request, script),
        }
    }
}

impl Answer {
    /// With a line end, which lets it pass for a stream of JSON lines too.
    fn json(body: &Value) -> Self {
        Self { content_type: "application/json", body: format!("{body}\n") }
    }

    /// Server-sent events, each named by its `type` if it has one.
    fn stream(events: &[Value]) -> Self {
        let event = |data: &Value| match data["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {data}\n\n"),
            None => format!("data: {data}\n\n"),
        };
        Self { content_type: "text/event-stream", body: events.iter().map(event).collect() }
    }
}

/// The items of an array; none for anything else.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The text of a string, or of a list of parts.
fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        parts => items(parts).filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::run::script::PROMPT;
    use crate::run::script::tests::script;

    /// For each API, its route and a request that reports one call's result.
    fn requests() -> [(Wire, &'static str, Value); 5] {
        let tools = json!([{}]);
        let parts = json!([{"text": "done"}]);
        let response = json!({"functionResponse": {"response": {"output": "done"}}});
        [
            (
                Wire::Messages,
                "/v1/messages",
                json!({"tools": tools, "messages": [{"content": [{"type": "tool_result", "content": parts}]}]}),
            ),
            (
                Wire::Responses,
                "/v1/responses",
                json!({"tools": tools, "input": [{"type": "function_call_output", "output": "done"}]}),
            ),
            (
                Wire::Chat,
                "/v1/chat/completions",
                json!({"tools": tools, "messages": [{"role": "tool", "content": "done"}]}),
            ),
            (
                Wire::Gemini,
                "/v1beta/models/m:generateContent",
                json!({"tools": [{"functionDeclarations": tools}], "contents": [{"parts": [response]}]}),
            ),
            (
                Wire::Augment,
                "/chat-stream",
                json!({"tool_definitions": tools, "nodes": [{"tool_result_node": {"content": "done"}}]}),
            ),
        ]
    }

    #[test]
    fn a_result_is_heard_and_answered_with_the_next_call() {
        for (wire, path, mut request) in requests() {
            request["system"] = json!(PROMPT);
            for stream in [false, true] {
                request["stream"] = json!(stream);
                let mut script = script();
                let body = wire.answer(path, &request, &mut script).unwrap().body;
                assert!(body.contains("second") && body.contains("word"), "{wire:?}: {body}");
                assert_eq!(script.results(), ["done"]);
            }
        }
    }

    #[test]
    fn other_routes_and_shapeless_requests_are_no_step() {
        for (wire, path, _) in requests() {
            let mut script = script();
            assert!(wire.answer("/other", &Value::Null, &mut script).is_none());
            assert!(wire.answer(path, &json!([PROMPT]), &mut script).is_some());
            assert_eq!(script.asked(), 0);
        }
    }
}
