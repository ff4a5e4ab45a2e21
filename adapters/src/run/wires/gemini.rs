//! Google's Gemini API: `POST /v1beta/models/MODEL:METHOD`.

use serde_json::{Value, json};

use super::{Answer, items};
use crate::run::script::{Says, Script};

pub fn answer(path: &str, request: &Value, script: &mut Script) -> Option<Answer> {
    let (model, method) = path.rsplit('/').next()?.split_once(':')?;
    let streamed = match method {
        "countTokens" => return Some(Answer::json(&json!({"totalTokens": 10}))),
        "generateContent" => false,
        "streamGenerateContent" => true,
        _ => return None,
    };
    let results = items(&request["contents"])
        .flat_map(|content| items(&content["parts"]))
        .filter_map(|part| part.get("functionResponse"))
        .map(|function| {
            let response = &function["response"];
            let text = response["output"].as_str().or(response["error"].as_str());
            text.map_or_else(|| response.to_string(), str::to_owned)
        })
        .collect();
    let part = match script.next(request, &request["tools"][0]["functionDeclarations"], results).says {
        Says::Text(text) => json!({"text": text}),
        Says::Call(call) => json!({"functionCall": {"name": call.tool, "args": call.arguments}}),
    };
    let reply = json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15},
        "modelVersion": model,
    });
    Some(if streamed { Answer::stream(&[reply]) } else { Answer::json(&reply) })
}
