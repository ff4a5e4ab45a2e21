//! Who may be named as an event's source: the agents, and the programs that reach us only through other inputs.

use hookward_events::{Event, Os, text};
use serde_json::Value;

use crate::{audit, mcp_files, vendor};

/// The tag of a record whose sender nothing proves.
pub const UNAUTHENTICATED: &str = "unauthenticated";
const FRAMEWORKS: [&str; 3] = ["crewai", "opensre", audit::SOURCE];

pub fn is_known(id: &str) -> bool {
    vendor(id).is_some() || FRAMEWORKS.contains(&id) || mcp_files::clients().any(|client| client == id)
}

/// Files the event under `unknown`, and keeps the name that its sender gave as a tag.
pub fn mark_unknown(event: &mut Event, claimed: &str) {
    event.source_agent = "unknown".to_owned();
    if !["", "unknown"].contains(&claimed) {
        event.tag(&format!("claimed:{}", text::cut(claimed, 100)));
    }
}

/// The actions of a `tool.call` that names its MCP server and tool, as a hook would report them.
pub fn mcp_actions(mut call: Event, os: Os) -> Vec<Event> {
    let arguments = Value::Object(std::mem::take(&mut call.tool_input));
    // An MCP call is classified in the same way whoever makes it.
    match crate::VENDORS.first() {
        Some(any) => any.classify(arguments, call, os),
        None => Vec::new(),
    }
}
