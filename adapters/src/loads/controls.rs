//! Which controls each agent's hook can hold it to.

use hookward_events::inventory::Control;

use crate::{Meaning, Vendor, mcp_files};

/// Nothing in these agents' calls tells a server's tool from one of their own.
const NAME_NO_SERVER: [&str; 2] = ["openhands", "junie"];

impl Vendor {
    /// Whether the hook sees what the control is about, in time to stop it.
    pub fn hook_holds(&self, control: Control) -> bool {
        let stops_calls = self.can_stop(Meaning::Call);
        match control {
            Control::McpServer => {
                stops_calls
                    && !NAME_NO_SERVER.contains(&self.id)
                    && mcp_files::clients().any(|id| id == self.id)
            }
            Control::Extension => stops_calls && !super::of(self.id).skills.is_empty(),
            Control::Agent => stops_calls || self.can_stop(Meaning::Prompt),
            Control::PermissionMode => {
                !self.protocol.elevated.is_empty()
                    && self.events.iter().any(|own| own.reports_mode && own.can_block())
            }
        }
    }

    pub fn can_stop(&self, meaning: Meaning) -> bool {
        self.events.iter().any(|event| event.meaning == meaning && event.can_block())
    }
}
