//! Copilot CLI's event logs. A subagent's rows are in its parent's file.

use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[Source::new("{root}/session-state", 2, |name| name == "events.jsonl", &EVENTS)],
    ..Transcripts::NONE
};

static EVENTS: Format = Format {
    begin: |path, _, reader| reader.state.session.set(folder_name(path, 1)),
    ..Format::new(Layout::Lines, recognises, read).ignoring(&[
        "hook.",
        "session.usage_record",
        "assistant.turn_",
        "system.message",
    ])
};

fn recognises(row: &Object) -> bool {
    row.has("data") && matches!(row.name("type"), "session.start" | "user.message" | "tool.execution_start")
}

fn read(row: &Object, reader: &mut Reader) {
    let read_data: fn(&Object, &mut Reader) = match row.name("type") {
        "session.start" => start,
        "session.shutdown" => |_, reader| reader.session_end(),
        "session.context_changed" => context,
        "session.model_change" => |data, reader| reader.state.model.set(data.text("newModel")),
        "session.permissions_changed" => |data, reader| {
            reader.mode(if data.get("allowAllPermissions").is_true() { "allow-all" } else { "default" });
        },
        "user.message" => |data, reader| reader.say(PromptUser, &data.text("content")),
        "assistant.message" => |data, reader| {
            reader.state.model.set(data.text("model"));
            reader.say(MessageReasoning, &data.text("reasoningText"));
            reader.say(MessageAssistant, &data.text("content"));
            reader.pass_over();
        },
        // The row names an MCP server, but the hook does not, and the two must be read alike to be matched.
        "tool.execution_start" => |data, reader| {
            reader.call(RecordedCall::new(
                &data.text("toolCallId"),
                &data.text("toolName"),
                data.get("arguments"),
            ));
        },
        "tool.execution_complete" => |data, reader| reader.result(&data.text("toolCallId"), |_| ending(data)),
        // These repeat a call that has its own row.
        kind if ["permission.", "external_tool.", "tool.user_requested"]
            .iter()
            .any(|start| kind.starts_with(start)) =>
        {
            return reader.pass_over();
        }
        _ => return,
    };
    reader.state.sub_agent.replace(row.text("agentId"));
    // A subagent's hook names only its direct parent, which may be another subagent.
    reader.state.unhooked = row.has("agentId");
    reader.at(row.name("id"), row.get("timestamp"));
    read_data(&row.object("data"), reader);
}

fn start(data: &Object, reader: &mut Reader) {
    reader.state.session.set(data.text("sessionId"));
    reader.state.version.set(data.text("copilotVersion"));
    reader.state.model.set(data.text("selectedModel"));
    reader.state.project.set(data.object("context").text("cwd"));
    context(&data.object("context"), reader);
    reader.session_start();
}

fn context(context: &Object, reader: &mut Reader) {
    reader.state.cwd.set(context.text("cwd"));
    reader.state.branch.set(context.text("branch"));
}

fn ending(data: &Object) -> Ending {
    if matches!(data.object("error").name("code"), "denied" | "rejected") {
        Ending::Denied
    } else if data.get("isUserRequested").is_true() {
        Ending::Unknown
    } else {
        Ending::of(!data.get("success").is_true(), data.object("shellExecution").get("exitCode").integer())
    }
}
