//! What describes one AI agent.

use crate::HookEvent;
use crate::protocol::Protocol;

/// One AI agent. Its module under `vendors/` fills this in.
pub struct Vendor {
    /// The name in commands, hook lines, events and `policy.toml`.
    pub id: &'static str,
    /// The name that its maker gives it.
    pub name: &'static str,
    /// Where it lives, and where its hook goes.
    pub setup: &'static crate::setup::Setup,
    /// Where it keeps its sessions, if we can read them.
    pub transcripts: Option<&'static crate::transcript::Transcripts>,
    /// How to run it against a scripted model, where that needs no account.
    pub run: Option<&'static crate::run::Recipe>,
    /// The events that we hook. None where the vendor offers no hook.
    pub events: &'static [HookEvent],
    pub(crate) protocol: &'static Protocol,
}

impl Vendor {
    pub fn has_hooks(&self) -> bool {
        !self.events.is_empty()
    }
}
