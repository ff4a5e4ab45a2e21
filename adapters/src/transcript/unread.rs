//! What a transcript holds that may be a call, and could not be read as one.

use serde::{Deserialize, Serialize};

use super::raw::{Object, Raw};

/// Calls lie only a few levels deep in every known format.
const MOST_DEPTH: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unread {
    /// Calls of a shape that is not known, or whose command or path is missing.
    pub calls: u64,
    /// Scripts whose calls are not all known without running them.
    pub scripts: u64,
}

impl std::ops::AddAssign for Unread {
    fn add_assign(&mut self, more: Self) {
        self.calls += more.calls;
        self.scripts += more.scripts;
    }
}

/// How many things in `object`, or `object` itself, look like a tool call.
pub(super) fn count_calls(object: &Object) -> u64 {
    count_in(object, MOST_DEPTH)
}

fn count_in(object: &Object, depth: usize) -> u64 {
    if looks_like_a_call(object) {
        return 1;
    }
    let Some(depth) = depth.checked_sub(1) else { return 0 };
    let inside = |value: Raw| match value.source().as_bytes().first() {
        Some(b'{') => count_in(&value.object(), depth),
        Some(b'[') => value.objects().map(|item| count_in(&item, depth)).sum(),
        _ => 0,
    };
    object.fields().map(|(_, value)| inside(value)).sum()
}

/// In one pass over the fields, since every record that gives no event comes here.
fn looks_like_a_call(object: &Object) -> bool {
    let mut has_tool = false;
    let mut has_arguments = false;
    for (name, value) in object.fields() {
        match name {
            "command" | "cmd" | "command_line" | "commandLine" | "argv" if value.exists() => return true,
            "type" if ["_call", "Call", "tool_use"].iter().any(|end| value.spelling().ends_with(end)) => {
                return true;
            }
            "name" | "tool" | "tool_name" | "toolName" => has_tool |= value.is_string(),
            "input" | "arguments" | "args" | "tool_input" | "params" => has_arguments |= value.exists(),
            _ => {}
        }
    }
    has_tool && has_arguments
}
