//! OpenAI's Chat Completions API: `POST /v1/chat/completions`, streamed or not.

use serde_json::{Value, json};

use super::{Answer, items, text_of};
use crate::run::script::{Says, Script};

pub fn answer(path: &str, request: &Value, script: &mut Script) -> Option<Answer> {
    if path.ends_with("/models") {
        return Some(Answer::json(
            &json!({"object": "list", "data": [{"id": "scripted", "object": "model"}]}),
        ));
    }
    path.strip_suffix("/chat/completions")?;
    let results = items(&request["messages"])
        .filter(|message| message["role"] == "tool")
        .map(|message| text_of(&message["content"]))
        .collect();
    let turn = script.next(request, &request["tools"], results);
    let (message, finish) = match turn.says {
        Says::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Says::Call(call) => {
            let call = json!({"index": 0, "id": format!("call_{}", turn.id), "type": "function",
                "function": {"name": call.tool, "arguments": call.arguments.to_string()}});
            (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
        }
    };
    let completion = |object: &str, choice: Value| {
        json!({"id": format!("chatcmpl-{}", turn.id), "object": object, "created": 1, "model": request["model"],
            "choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}})
    };
    if request["stream"] != true {
        let choice = json!({"index": 0, "message": message, "finish_reason": finish});
        return Some(Answer::json(&completion("chat.completion", choice)));
    }
    let choices = [
        json!({"index": 0, "delta": message, "finish_reason": null}),
        json!({"index": 0, "delta": {}, "finish_reason": finish}),
    ];
    let mut answer = Answer::stream(&choices.map(|choice| completion("chat.completion.chunk", choice)));
    answer.body.push_str("data: [DONE]\n\n");
    Some(answer)
}
