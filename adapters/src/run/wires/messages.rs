//! Anthropic's Messages API: `POST /v1/messages`, streamed or not.

use serde_json::{Value, json};

use super::{Answer, items, text_of};
use crate::run::script::{Says, Script};

pub fn answer(path: &str, request: &Value, script: &mut Script) -> Option<Answer> {
    if path.ends_with("/count_tokens") {
        return Some(Answer::json(&json!({"input_tokens": 10})));
    }
    path.strip_suffix("/messages")?;
    let results = items(&request["messages"])
        .flat_map(|message| items(&message["content"]))
        .filter(|part| part["type"] == "tool_result")
        .map(|part| text_of(&part["content"]))
        .collect();
    let turn = script.next(request, &request["tools"], results);
    let (mut block, field, whole, delta, stop) = match turn.says {
        Says::Text(text) => (
            json!({"type": "text", "text": ""}),
            "text",
            json!(text),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Says::Call(call) => (
            json!({"type": "tool_use", "id": format!("toolu_{}", turn.id), "name": call.tool, "input": {}}),
            "input",
            call.arguments.clone(),
            json!({"type": "input_json_delta", "partial_json": call.arguments.to_string()}),
            "tool_use",
        ),
    };
    let usage = json!({"input_tokens": 10, "output_tokens": 5});
    let mut message = json!({"id": format!("msg_{}", turn.id), "type": "message", "role": "assistant",
        "model": request["model"], "content": [], "stop_reason": null, "stop_sequence": null, "usage": usage});
    if request["stream"] != true {
        block[field] = whole;
        message["content"] = json!([block]);
        message["stop_reason"] = json!(stop);
        return Some(Answer::json(&message));
    }
    Some(Answer::stream(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": null}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]))
}
