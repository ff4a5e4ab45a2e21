//! What an approval is bound to: keyed digests of a raw call, so that only the same call in the same place has them.

use std::collections::BTreeMap;

use hookward_events::{DigestKey, Event};
use hookward_shell::Effects;
use serde_json::Value;

/// Arguments of agents' own tools that do not change what a call does. A model words them anew at each try.
const REMARKS: [&str; 8] = [
    "description",
    "explanation",
    "justification",
    "max_output_tokens",
    "run_in_background",
    "timeout",
    "timeout_ms",
    "yield_time_ms",
];
/// These change as the developer works, and the call is still the same.
const PASSING_EFFECTS: [&str; 2] = ["searched_files", "lost_work"];

#[derive(Clone, Default)]
pub(crate) struct CallDigest {
    /// Of every action, its folder, what it would touch, and the files that were looked into.
    pub whole: String,
    /// Of an MCP call's server, tool and arguments alone, which the proxy sees as the hook does. Otherwise empty.
    pub mcp_call: String,
}

impl CallDigest {
    pub fn add_event(&mut self, key: &DigestKey, event: &Event, effects: &Effects) {
        let Event { command, file_path, url, mcp_server, mcp_tool, cwd, content, diff_sha256, .. } = event;
        let arguments = arguments_that_matter(event);
        if self.whole.is_empty() && !mcp_tool.is_empty() {
            self.mcp_call = key.digest(&[mcp_server, mcp_tool, &arguments]);
        }
        // Where nothing else says what is done, the tool's name does.
        let tool = if event.subject() == event.tool_name { event.tool_name.as_str() } else { "" };
        let mut parts = vec![self.whole.as_str(), event.event_type.as_str(), tool];
        let texts = [command, file_path, url, mcp_server, mcp_tool, cwd, content, diff_sha256, &arguments];
        parts.extend(texts.map(String::as_str));
        parts.extend(event.mcp_identity.iter().chain(&event.extension_identity).map(String::as_str));
        for (name, items) in effects.lists().into_iter().filter(|(name, _)| !PASSING_EFFECTS.contains(name)) {
            parts.push(name);
            parts.extend(items.iter().map(String::as_str));
        }
        self.whole = key.digest(&parts);
    }

    pub fn add_files(&mut self, key: &DigestKey, texts_by_path: BTreeMap<&str, &str>) {
        let mut parts = vec![self.whole.as_str()];
        parts.extend(texts_by_path.into_iter().flat_map(|(path, text)| [path, text]));
        self.whole = key.digest(&parts);
    }
}

/// As JSON. An agent may report one call by two events, of which one repeats the command among its arguments.
fn arguments_that_matter(event: &Event) -> String {
    let own_fields = [&event.command, &event.file_path, &event.url, &event.cwd];
    let matters = |(name, value): &(&String, &Value)| {
        let is_known = value.as_str().is_some_and(|text| own_fields.iter().any(|own| *own == text));
        !event.mcp_tool.is_empty() || !(is_known || REMARKS.contains(&name.as_str()))
    };
    let arguments: BTreeMap<_, _> = event.tool_input.iter().filter(matters).collect();
    serde_json::to_string(&arguments).unwrap_or_default()
}
