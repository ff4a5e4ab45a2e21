//! CodeBuddy Code.

mod setup;

use super::claude_code;
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "codebuddy",
    name: "CodeBuddy Code",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("SessionEnd", SessionEnd),
    on("UserPromptSubmit", Prompt).denies(ExitCode),
    on("PreToolUse", Call).denies(NestedDecision),
    on("PostToolUse", Result),
    on("PostToolUseFailure", Failure),
    on("PermissionRequest", PermissionRequest),
    on("PermissionDenied", PermissionDenied),
    on("Stop", Reply),
    on("SubagentStart", SubagentStart),
    on("SubagentStop", SubagentEnd),
];

static PROTOCOL: Protocol =
    Protocol { tools: &[claude_code::TOOLS], elevated: claude_code::ELEVATED, ..Protocol::BASE };
