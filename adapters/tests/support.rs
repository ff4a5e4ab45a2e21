//! What the tests of this program share.

use std::path::{Path, PathBuf};

use hookward_adapters::{Decoded, HookCall, Reply, decode};
use hookward_events::{Event, Os};
use serde_json::{Value, json};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub fn decode_bytes(agent: &str, event: &str, payload: &[u8]) -> Decoded {
    decode(&HookCall { agent, event, payload, env: &[], os: Os::Linux })
}

pub fn decode_json(agent: &str, event: &str, payload: &Value) -> Decoded {
    decode_bytes(agent, event, payload.to_string().as_bytes())
}

/// A tool call in the form that most agents share.
pub fn tool_call(agent: &str, tool: &str, input: Value) -> Decoded {
    decode_json(agent, "PreToolUse", &json!({"tool_name": tool, "tool_input": input}))
}

/// An event's type and what it is about, as in `command.exec make`.
pub fn gist(event: &Event) -> String {
    let mcp = if event.mcp_tool.is_empty() {
        String::new()
    } else {
        format!("{}/{}", event.mcp_server, event.mcp_tool)
    };
    let parts = [
        event.event_type.as_str(),
        &event.command,
        &event.file_path,
        &event.url,
        &mcp,
        &event.content_preview,
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

pub fn gists(decoded: &Decoded) -> Vec<String> {
    decoded.events.iter().map(gist).collect()
}

pub fn printed(reply: &Reply) -> Value {
    serde_json::from_str(&reply.stdout).unwrap_or_else(|_| panic!("not JSON: {reply:?}"))
}
