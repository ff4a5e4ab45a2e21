//! Where each agent's payload has a tool's output, and the reply that replaces it.

use hookward_adapters::VENDORS;
use serde_json::{Value, json};

use crate::support::decode_bytes;

/// The reply once "raw" in the output has become "new". `None` if the agent would not obey one.
fn reply(agent: &str, event: &str, payload: &Value) -> Option<Value> {
    let mut output =
        decode_bytes(agent, event, payload.to_string().as_bytes()).output.expect("it is a result");
    let text = output.value.to_string();
    assert!(text.contains("raw"), "{agent} {event}: {text}");
    output.value = serde_json::from_str(&text.replace("raw", "new")).expect("it is still JSON");
    output.into_reply().map(|reply| serde_json::from_str(&reply.stdout).expect("the reply is JSON"))
}

#[test]
fn ten_agents_can_mask() {
    let mut able: Vec<_> =
        VENDORS.iter().filter(|vendor| vendor.can_mask()).map(|vendor| vendor.id).collect();
    able.sort_unstable();
    assert_eq!(
        able.join(" "),
        "claude-code codex copilot gemini-cli hermes kilo openclaw opencode pi qwen-code"
    );
}

#[test]
fn an_mcp_result_goes_back_in_the_form_that_the_agent_takes() {
    let parts = |text| json!([{"type": "text", "text": text}]);
    let result = |response| json!({"tool_name": "mcp__demo__log", "tool_response": response});
    assert_eq!(
        reply("claude-code", "PostToolUse", &result(parts("raw"))).unwrap()["hookSpecificOutput"]["updatedToolOutput"],
        parts("new")
    );
    assert_eq!(
        reply("codex", "PostToolUse", &result(json!({"content": parts("raw")}))),
        Some(json!({"decision": "block", "reason": "new"}))
    );
    assert_eq!(
        reply("qwen-code", "PostToolUse", &result(json!({"llmContent": parts("raw")}))),
        Some(json!({"continue": false, "stopReason": "new"}))
    );
}

#[test]
fn a_reply_that_would_be_ignored_is_not_counted_on() {
    for (agent, event, payload) in [
        ("codex", "PostToolUse", json!({"tool_response": {"content": "raw", "isError": true}})),
        ("copilot", "postToolUseFailure", json!({"error": "raw"})),
        // A plugin of an earlier release, and another agent that has loaded this one's hooks.
        ("pi", "tool_result", json!({"event": {"content": "raw"}})),
        ("claude-code", "PostToolUse", json!({"cursor_version": "1.0.0", "tool_output": "raw"})),
    ] {
        assert_eq!(reply(agent, event, &payload), None, "{agent}");
    }
}
