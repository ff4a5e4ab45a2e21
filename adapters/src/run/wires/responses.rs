//! OpenAI's Responses API: `POST /v1/responses`, streamed.

use serde_json::{Value, json};

use super::{Answer, items, text_of};
use crate::run::script::{Says, Script, ScriptedCall};

pub fn answer(path: &str, request: &Value, script: &mut Script) -> Option<Answer> {
    path.strip_suffix("/responses")?;
    let input = || items(&request["input"]);
    let results = input()
        .filter(|item| item["type"].as_str().is_some_and(|kind| kind.ends_with("call_output")))
        .map(|item| text_of(&item["output"]))
        .collect();
    // For some models the tools travel in the conversation.
    let offer = input().find(|item| item["type"] == "additional_tools").unwrap_or(request);
    let turn = script.next(request, &offer["tools"], results);
    let call_id = format!("call_{}", turn.id);
    let mut item = match turn.says {
        Says::Text(text) => json!({"type": "message", "role": "assistant",
            "content": [{"type": "output_text", "text": text, "annotations": []}]}),
        Says::Call(ScriptedCall { tool, arguments: Value::String(text) }) => {
            json!({"type": "custom_tool_call", "call_id": call_id, "name": tool, "input": text})
        }
        Says::Call(ScriptedCall { tool, arguments }) => {
            let mut call = json!({"type": "function_call", "call_id": call_id, "name": tool, "arguments": arguments.to_string()});
            // The tools of each MCP server are offered in a namespace of their own.
            if let Some((namespace, name)) = tool.rsplit_once("__") {
                call["namespace"] = json!(namespace);
                call["name"] = json!(name);
            }
            call
        }
    };
    item["id"] = json!(format!("item_{}", turn.id));
    item["status"] = json!("completed");
    let response = |status: &str, output: Value| {
        json!({"id": format!("resp_{}", turn.id), "object": "response", "model": request["model"], "status": status,
            "output": output, "usage": {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}})
    };
    Some(Answer::stream(&[
        json!({"type": "response.created", "response": response("in_progress", json!([]))}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": response("completed", json!([item]))}),
    ]))
}
