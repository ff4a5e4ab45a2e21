//! OpenCode.

pub(super) mod run;

mod setup;
pub(super) mod transcripts;

use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "opencode",
    name: "OpenCode",
    setup: &setup::SETUP,
    transcripts: Some(&transcripts::TRANSCRIPTS),
    run: Some(&run::RECIPE),
    events: EVENTS,
    protocol: &PROTOCOL,
};

pub(super) const EVENTS: &[HookEvent] = &[
    on("session.created", SessionStart),
    on("session.deleted", SessionEnd),
    on("chat.message", Prompt),
    on("tool.execute.before", Call).denies(DecisionDeny),
    on("tool.execute.after", Result).masks_by_plugin(),
    // All that a failed tool gives.
    on("message.part.updated", Failure).when(Is("properties.part.state.status", "error")),
    on("permission.asked", PermissionRequest),
    on("permission.replied", PermissionAnswer),
    on("session.idle", Reply),
];

/// Kilo's tools too, and OpenCode 2's `shell` and `path`.
const TOOLS: &[Tool] = &[
    shell(&["bash", "shell"], &["command"]).in_folder(&["workdir"]),
    shell(&["background_process"], &["command"]).in_folder(&["workdir"]).when(Has("command")),
    read(&["read"], &["filePath", "path"]),
    search(&["grep"], &["path"], &["include"]),
    list(&["glob", "list"], &["path"]),
    // A permission prompt has `filepath`.
    write(&["write", "edit", "multiedit"], &["filePath", "filepath", "path"]),
    patch(&["apply_patch", "patch"], &["patchText"]),
    fetch(&["webfetch"], &["url"]),
    web(&["websearch", "codesearch"], &[]),
    list(&["lsp", "open_plan"], &["filePath", "path"]),
    opaque(&["codebase_search", "semantic_search"], because::SEARCHES),
    harmless(
        &[
            "task",
            "agent_manager",
            "agent_manager_models",
            "board_post",
            "board_read",
            "schedule_wakeup",
            "cancel_wakeup",
        ],
        because::DELEGATES,
    ),
    harmless(&["todowrite", "plan_enter", "plan_exit"], because::PLANS),
    harmless(&["question", "chart"], because::TALKS),
    harmless(&["skill"], because::LOADS),
    harmless(&["kilo_local_recall"], because::RECALLS),
    harmless(&["external_directory", "doom_loop"], "Names a permission prompt about another call."),
    harmless(&["invalid"], "Tells the model that its call was malformed."),
];

pub(super) static PROTOCOL: Protocol = Protocol {
    fields: Fields {
        session: &[
            "input.sessionID",
            "properties.sessionID",
            "properties.part.sessionID",
            "properties.info.id",
        ],
        cwd: &["directory", "properties.info.directory"],
        sub_agent: &["subagent"],
        model: &["output.message.model.modelID", "input.model.modelID"],
        provider: &["output.message.model.providerID", "input.model.providerID"],
        version: &["properties.info.version"],
        prompt: &["output.parts"],
        reply: &["reply"],
        tool: &["input.tool", "properties.part.tool", "properties.permission"],
        input: &["output.args", "input.args", "properties.part.state.input", "properties.metadata"],
        output: &["output", "properties.part.state.error"],
        call_id: &["input.callID", "properties.part.callID", "properties.tool.callID"],
        exit_code: &[Exit::Number("output.metadata.exit"), Exit::Number("output.metadata.exitCode")],
        failed: &[Is("output.status", "error")],
        answer: &["properties.reply"],
        ..Fields::SNAKE_CASE
    },
    tools: &[TOOLS],
    mcp: &[Joined("", "_")],
    // A subagent is a session of its own here.
    tidy: |event| {
        if !event.sub_agent.is_empty()
            && matches!(event.vendor_event.as_str(), "session.created" | "session.deleted")
        {
            event.tag("subagent");
        }
    },
    plugin: Some(&[("hookward.js", include_str!("plugin.js"))]),
    ..Protocol::BASE
};
