//! Qwen Code's chats and its subagents'.

use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[
        Source::new("{root}/projects/*/chats", 2, is_json_lines, &CHAT),
        Source::new("{root}/projects/*/subagents", 2, is_json_lines, &CHAT),
    ],
    ..Transcripts::NONE
};

static CHAT: Format = Format::new(Layout::Lines, recognises, read).ignoring(&["system"]);

fn recognises(row: &Object) -> bool {
    row.has("sessionId") && row.object("message").has("parts")
}

fn read(row: &Object, reader: &mut Reader) {
    let kind = row.name("type");
    reader.is_copy = row.has("forkedFrom");
    if !matches!(kind, "user" | "assistant" | "tool_result") || reader.skips_copy() {
        return;
    }
    let state = &mut reader.state;
    state.session.set(row.text("sessionId"));
    state.sub_agent.replace(row.text("agentId"));
    state.cwd.set(row.text("cwd"));
    state.branch.set(row.text("gitBranch"));
    state.version.set(row.text("version"));
    state.model.set(row.text("model"));
    reader.at(row.name("uuid"), row.get("timestamp"));
    let parts = row.object("message").get("parts");
    match kind {
        "assistant" => {
            for part in parts.objects() {
                let speech = if part.get("thought").is_true() { MessageReasoning } else { MessageAssistant };
                reader.say(speech, &part.text("text"));
                let call = part.object("functionCall");
                reader.call(RecordedCall::new(&call.text("id"), &call.text("name"), call.get("args")));
            }
        }
        "user" if !row.has("subtype") || row.name("provenance") == "real_user" => {
            reader.say(PromptUser, &parts.content());
        }
        "tool_result" => {
            for answer in parts.objects().map(|part| part.object("functionResponse")) {
                reader.result(&answer.text("id"), |_| {
                    ending(&row.object("toolCallResult"), &answer.object("response"))
                });
            }
        }
        _ => {}
    }
}

/// A subagent's rows have only the response to go by.
fn ending(result: &Object, response: &Object) -> Ending {
    match (result.name("errorType"), result.any(&["executionStatus", "status"]).spelling()) {
        ("execution_denied", _) => Ending::Denied,
        (_, "not_started") => Ending::NotStarted,
        (_, "cancelled") => Ending::Error,
        _ => Ending::of(!response.has("output"), result.object("resultDisplay").get("exitCode").integer()),
    }
}
