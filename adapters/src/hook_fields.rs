//! Which fields of an event each agent's hook fills in. The manual and `rules check` both go by this.
//!
//! `hook-fields.txt` is derived from the payloads that the tests decode. `HOOKWARD_BLESS=1` rewrites it.

use crate::Vendor;

/// Fields that describe a session. Only some hooks send each with a call, which is when a rule can stop it.
pub const SESSION_FIELDS: &[&str] =
    &["git_branch", "model", "model_provider", "cli_version", "entrypoint", "permission_mode", "sub_agent"];

/// Fields that only a result or a permission event has.
pub const LATER_FIELDS: &[&str] =
    &["exit_code", "duration_ms", "decision", "approval_required", "approval_decision", "approval_reason"];

/// The other fields that depend on what the agent sends.
pub const COMMON_FIELDS: &[&str] = &["session_id", "project_path", "cwd", "tool_call_id", "content"];

#[derive(Debug, Default)]
pub struct HookFields {
    /// Whether the payloads came from the real agent, and not from its maker's documents.
    pub is_captured: bool,
    pub with_a_call: Vec<&'static str>,
    pub in_other_events: Vec<&'static str>,
}

impl Vendor {
    pub fn hook_fields(&self) -> HookFields {
        for line in include_str!("../hook-fields.txt").lines() {
            if let [id, source, with_a_call, in_other_events] =
                line.split('|').map(str::trim).collect::<Vec<_>>()[..]
                && id == self.id
            {
                return HookFields {
                    is_captured: source == "fixture",
                    with_a_call: with_a_call.split_whitespace().collect(),
                    in_other_events: in_other_events.split_whitespace().collect(),
                };
            }
        }
        HookFields::default()
    }
}
