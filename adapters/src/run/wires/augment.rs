//! Augment's own service, as far as Auggie needs it: `POST /get-models` and `/chat-stream`.

use serde_json::{Value, json};

use super::{Answer, items, text_of};
use crate::run::script::{Says, Script};

const TEXT_NODE: u8 = 0;
const TOOL_USE_NODE: u8 = 5;
const END_TURN: u8 = 1;
const WANTS_TOOL: u8 = 3;

pub fn answer(path: &str, request: &Value, script: &mut Script) -> Option<Answer> {
    if path.ends_with("/get-models") {
        // Auggie runs no hook unless its service sends this flag.
        return Some(Answer::json(&json!({
            "feature_flags": {"enable_hooks": true}, "default_model": "scripted", "languages": [],
            "models": [{"name": "scripted", "suggested_prefix_char_count": 0, "suggested_suffix_char_count": 0}],
        })));
    }
    path.strip_suffix("/chat-stream")?;
    let results = items(&request["chat_history"])
        .flat_map(|exchange| items(&exchange["request_nodes"]))
        .chain(items(&request["nodes"]))
        .filter_map(|node| node["tool_result_node"].get("content"))
        .map(text_of)
        .collect();
    let turn = script.next(request, &request["tool_definitions"], results);
    Some(Answer::json(&match turn.says {
        Says::Text(text) => {
            json!({"text": text, "stop_reason": END_TURN, "nodes": [{"id": 1, "type": TEXT_NODE, "content": text}]})
        }
        Says::Call(call) => {
            let call = json!({"tool_use_id": format!("call_{}", turn.id), "tool_name": call.tool,
                "input_json": call.arguments.to_string()});
            json!({"text": "", "stop_reason": WANTS_TOOL,
                "nodes": [{"id": 1, "type": TOOL_USE_NODE, "content": "", "tool_use": call}]})
        }
    }))
}
