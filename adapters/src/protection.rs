//! What each agent offers towards keeping a protected file from its model.

use hookward_events::{Os, named_enum};
use serde_json::json;

use crate::reply::ascii_json;
use crate::{Meaning, Reply, Vendor};

named_enum! {
    pub enum Layer {
        /// A call that would print or send the file is denied.
        Hook = "hook",
        /// The open is refused.
        Guard = "guard",
        /// The file's secret values are masked in a tool's output.
        Masking = "masking",
        /// The agent's own machine policy keeps its file tools from the file.
        VendorPolicy = "vendor-policy",
        /// The agent's own sandbox keeps its commands from the file.
        Sandbox = "sandbox",
    }
}

/// The agents that add `additionalContext` to a tool's result, and whether it goes inside `hookSpecificOutput`.
const TAKE_NOTES: [(&str, Nesting); 7] = [
    ("claude-code", Nesting::Nested),
    ("codebuddy", Nesting::Nested),
    ("codex", Nesting::Nested),
    ("copilot", Nesting::Flat),
    ("factory", Nesting::Nested),
    ("gemini-cli", Nesting::Nested),
    ("qwen-code", Nesting::Nested),
];

enum Nesting {
    Nested,
    Flat,
}

impl Vendor {
    /// The layers that can hold for this agent in a machine install.
    pub fn protection_layers(&self, os: Os) -> Vec<Layer> {
        let offers = |layer: &Layer| match layer {
            Layer::Hook => self.events.iter().any(|event| event.can_block()),
            Layer::Guard => os == Os::Linux && !self.setup.in_terminal.is_empty(),
            Layer::Masking => self.can_mask(),
            Layer::VendorPolicy => self.setup.denies_reads_on.contains(&os),
            Layer::Sandbox => self.setup.sandboxes_on.contains(&os),
        };
        Layer::ALL.iter().copied().filter(offers).collect()
    }

    pub fn takes_notes(&self) -> bool {
        TAKE_NOTES.iter().any(|(id, _)| *id == self.id)
    }

    /// The reply to a tool's result that leaves it as it is, and tells the model `note` too.
    pub fn note_reply(&self, event: &str, note: &str) -> Option<Reply> {
        let (_, nesting) = TAKE_NOTES.iter().find(|(id, _)| *id == self.id)?;
        let hook = self.events.iter().find(|own| own.name.eq_ignore_ascii_case(event))?;
        if !matches!(hook.meaning, Meaning::Result | Meaning::Failure) {
            return None;
        }
        let body = match nesting {
            Nesting::Nested => {
                json!({"hookSpecificOutput": {"hookEventName": hook.name, "additionalContext": note}})
            }
            Nesting::Flat => json!({"additionalContext": note}),
        };
        Some(Reply { stdout: ascii_json(&body), ..Reply::default() })
    }
}
