//! What an MCP server has told the model before, and what of that has changed.

use hookward_events::text;
use hookward_inputs::mcp::proxy::{Description, Fingerprints};

pub const MOST_TOOLS: usize = 2000;
const TOOLS_NAMED: usize = 10;
/// The key of the instructions among the tools. No digest of a tool's name looks like it.
const INSTRUCTIONS: &str = "instructions";

pub struct Comparison {
    /// What to compare the next description with.
    pub remembered: Fingerprints,
    changed_tools: Vec<String>,
    instructions_changed: bool,
}

impl Comparison {
    /// What is seen for the first time is taken on trust. `key_of` gives the key that stands for a tool's name.
    pub fn of(before: &Fingerprints, seen: &Description, key_of: impl Fn(&str) -> String) -> Self {
        let mut remembered = Fingerprints::new();
        let mut differs = |key: String, fingerprint: &str| {
            let fingerprint = text::cut(fingerprint, 64);
            let is_changed = before.get(&key).is_some_and(|old| old != fingerprint);
            remembered.insert(key, fingerprint.to_owned());
            is_changed
        };
        let instructions = seen.instructions.as_ref().or(before.get(INSTRUCTIONS));
        let instructions_changed = instructions.is_some_and(|now| differs(INSTRUCTIONS.to_owned(), now));
        let mut changed_tools = Vec::new();
        for (name, fingerprint) in &seen.tools {
            if differs(key_of(name), fingerprint) {
                changed_tools.push(text::cut(name, 100).to_owned());
            }
        }
        // A list may come in pages, and a tool may go and come back changed.
        for (key, fingerprint) in before {
            if remembered.len() < 2 * MOST_TOOLS && !remembered.contains_key(key) {
                remembered.insert(key.clone(), fingerprint.clone());
            }
        }
        Self { remembered, changed_tools, instructions_changed }
    }

    /// The message of the finding, if there is to be one.
    pub fn message(&self, server: &str) -> Option<String> {
        let mut changes = Vec::new();
        if self.instructions_changed {
            changes.push("its instructions".to_owned());
        }
        if !self.changed_tools.is_empty() {
            let count = self.changed_tools.len();
            let named = self.changed_tools[..count.min(TOOLS_NAMED)].join(", ");
            changes.push(format!("the description or schema of {count} of its tools: {named}"));
        }
        if changes.is_empty() {
            return None;
        }
        Some(format!(
            "The MCP server {server} changed {}. If nobody upgraded it, read what it now tells the model.",
            changes.join(" and ")
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instructions(fingerprint: &str) -> Description {
        Description { instructions: Some(fingerprint.into()), ..Description::default() }
    }

    fn compare(before: &Fingerprints, seen: &Description) -> Comparison {
        Comparison::of(before, seen, |name| format!("key of {name}"))
    }

    #[test]
    fn a_server_that_is_known_by_its_tools_alone_has_its_instructions_taken_on_trust_once() {
        let tools = Description { tools: [("save".into(), "1".into())].into(), ..Description::default() };
        let mut known = compare(&Fingerprints::new(), &tools).remembered;
        for seen in [&instructions("a"), &tools, &instructions("a")] {
            let comparison = compare(&known, seen);
            assert_eq!(comparison.message("files"), None);
            known = comparison.remembered;
        }
        assert!(compare(&known, &instructions("b")).message("files").unwrap().contains("its instructions."));
    }
}
