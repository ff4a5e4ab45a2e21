//! Grok Build's logs of Agent Client Protocol updates, one for each session and each subagent.

use hookward_events::time;

use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[Source::new("{root}/sessions/*/*", 1, |name| name == "updates.jsonl", &UPDATES)],
    repeats: &["chat_history.jsonl"],
    ..Transcripts::NONE
};

static UPDATES: Format = Format {
    companion: |path| Some(path.with_file_name("summary.json")),
    begin,
    ..Format::new(Layout::Lines, recognises, read)
};

/// A longer input reaches the hook cut short.
const HOOK_INPUT_BYTES: usize = 128 * 1024;

fn recognises(row: &Object) -> bool {
    row.name("method").ends_with("session/update") && row.object("params").has("update")
}

fn begin(_: &Path, summary: &str, reader: &mut Reader) {
    let summary = Object::parse(summary).unwrap_or_default();
    let state = &mut reader.state;
    state.cwd.set(summary.object("info").text("cwd"));
    if summary.name("session_kind").starts_with("subagent") {
        state.sub_agent.set(summary.text("agent_name"));
    }
    // A fork, and a subagent that resumes another, start with copies that keep their times.
    if summary.has("parent_session_id")
        && let Some(start) = time::parse(summary.name("created_at"))
    {
        state.inherited = Inherited::Before(start);
    }
}

fn read(row: &Object, reader: &mut Reader) {
    let params = row.object("params");
    let about = params.object("_meta");
    let update = params.object("update");
    reader.state.session.set(params.text("sessionId"));
    reader.at(about.name("eventId"), about.get("agentTimestampMs"));
    let text = || update.object("content").text("text");
    match update.name("sessionUpdate") {
        "user_message_chunk" => prompt(&update, reader),
        "agent_message_chunk" => reader.say(MessageAssistant, &text()),
        "agent_thought_chunk" => reader.say(MessageReasoning, &text()),
        "tool_call" => call(&update, reader),
        "tool_call_update" => result(&update, reader),
        "hook_execution" | "task_backgrounded" | "task_completed" | "background_tasks" => reader.pass_over(),
        _ => {}
    }
}

fn prompt(update: &Object, reader: &mut Reader) {
    reader.state.model.set(update.object("_meta").text("modelId"));
    let content = update.object("content");
    let text = content.text("text");
    if content.object("_meta").has("bash_command") {
        reader.user_command(&text);
    } else if !text.starts_with("<system-reminder>") {
        reader.say(PromptUser, &text);
    }
}

fn call(update: &Object, reader: &mut Reader) {
    let about = update.object("_meta");
    // A command that the person typed has been read from its prompt.
    if about.get("bash_mode").is_true() {
        return reader.pass_over();
    }
    let id = update.text("toolCallId");
    let input = update.get("rawInput");
    let described = about.object("x.ai/tool");
    let mut tool = if described.has("name") { described.text("name") } else { update.text("title") };
    // The hook is told of the MCP tool that `use_tool` calls.
    if tool == "use_tool" && input.object().has("tool_name") {
        tool = input.object().text("tool_name");
    }
    // Without its name, the call is one from a file, of which the log holds only the path.
    let truncated = input.source().len() > HOOK_INPUT_BYTES || tool == "use_tool";
    reader.call(RecordedCall { truncated, ..RecordedCall::new(&id, &tool, input) });
}

fn result(update: &Object, reader: &mut Reader) {
    let output = update.object("rawOutput");
    let is_denied = || {
        let mut parts = update.get("content").objects();
        parts.any(|part| part.object("content").name("text").starts_with("Hook denied: "))
    };
    let ending = match update.name("status") {
        "completed" => Ending::of(false, output.get("exit_code").integer()),
        // Only a tool that was started has output of its own.
        "failed" if output.has("type") => Ending::Failed,
        "failed" if is_denied() => Ending::Denied,
        "failed" => Ending::Error,
        _ => return reader.pass_over(),
    };
    reader.result(&update.text("toolCallId"), |_| ending);
}
