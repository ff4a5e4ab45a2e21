//! Agent Zero.

mod setup;

use crate::protocol::Sign;
use crate::protocol::prelude::*;

#[rustfmt::skip]
pub(super) static VENDOR: Vendor = Vendor {
    id: "agent-zero",
    name: "Agent Zero",
    setup: &setup::SETUP,
    transcripts: None,
    run: None,
    events: EVENTS,
    protocol: &PROTOCOL,
};

const EVENTS: &[HookEvent] = &[
    on("monologue_start", Prompt),
    on("tool_execute_before", Call).denies(DecisionDeny),
    on("tool_execute_after", Result),
];

const RUNS_NO_SHELL: Sign =
    Any(&[Is("runtime", "python"), Is("runtime", "nodejs"), Is("runtime", "output"), Is("runtime", "reset")]);
/// The plugin adds `method` to the arguments. Later releases have `action` there themselves.
const WRITES: Sign = Any(&[
    Is("method", "write"),
    Is("method", "patch"),
    Is("action", "write"),
    Is("action", "patch"),
    Has("content"),
]);

const TOOLS: &[Tool] = &[
    shell(&["code_execution_tool"], &["code"]).when(Not(&RUNS_NO_SHELL)),
    code(&["code_execution_tool"], &["code"], "python3 -c").when(Is("runtime", "python")),
    code(&["code_execution_tool"], &["code"], "node -e").when(Is("runtime", "nodejs")),
    // What is typed into a running terminal.
    shell(&["input"], &["keyboard"]).when(Has("keyboard")),
    read(&["text_editor"], &["path"]).when(Not(&WRITES)),
    write(&["text_editor"], &["path"]).when(WRITES),
    web(&["search_engine"], &[]),
    fetch(&["document_query"], &["document"]).when(Starts("document", "http")),
    list(&["document_query"], &["document"]).when(Not(&Starts("document", "http"))),
];

const PLUGIN: &str = include_str!("plugin.py");

static PROTOCOL: Protocol = Protocol {
    tools: &[TOOLS],
    mcp: &[Joined("", ".")],
    plugin: Some(&[
        ("monologue_start/_05_hookward.py", PLUGIN),
        ("tool_execute_before/_05_hookward.py", PLUGIN),
        ("tool_execute_after/_05_hookward.py", PLUGIN),
    ]),
    ..Protocol::BASE
};
