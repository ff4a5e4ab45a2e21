//! Trae IDE.

mod setup;

use super::claude_code;
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "trae",
    name: "Trae IDE",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("SessionStart", SessionStart),
    on("UserPromptSubmit", Prompt).denies(DecisionBlock),
    on("PreToolUse", Call).denies(NestedDecision),
    on("PostToolUse", Result),
    on("Stop", Reply),
];

static PROTOCOL: Protocol = Protocol {
    tools: &[&[shell(&["RunCommand"], &["command"]).in_folder(&["cwd"])], claude_code::TOOLS],
    is_caller: |call, payload| {
        let is_named = call.variable("TRAE_PROJECT_DIR").is_some() && !claude_code::may_have_sent(payload);
        is_named || Any(&[Has("llm_tool_name"), Has("workspace_roots")]).shows_in(payload, 0)
    },
    ..Protocol::BASE
};
