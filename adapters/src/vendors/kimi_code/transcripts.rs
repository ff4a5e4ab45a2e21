//! Kimi Code's wire logs, one for each agent of a session, and the stream JSON that it prints.

use crate::transcript::chat;
use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[Source::new("{root}/sessions/*/*/agents", 2, |name| name == "wire.jsonl", &WIRE)],
    exports: &[&PRINTED],
    ..Transcripts::NONE
};

static WIRE: Format = Format {
    companion: |path| Some(path.ancestors().nth(3)?.join("state.json")),
    begin,
    is_named_by_path: true,
    ..Format::new(Layout::Lines, recognises, read).ignoring(&[
        "llm.",
        "usage.",
        "token_counting.",
        "context.append_message",
    ])
};
static PRINTED: Format = Format {
    begin: name_after_file,
    is_named_by_path: true,
    ..Format::new(Layout::LinesNamedLast("session_id"), recognises_printed, read_printed)
};

fn recognises(row: &Object) -> bool {
    row.has("protocol_version") || row.name("type") == "turn.prompt"
}

fn begin(path: &Path, summary: &str, reader: &mut Reader) {
    if folder_name(path, 2) != "agents" {
        return name_after_file(path, summary, reader);
    }
    let state = &mut reader.state;
    let summary = Object::parse(summary).unwrap_or_default();
    state.session.set(folder_name(path, 3));
    if folder_name(path, 1) != "main" {
        state.sub_agent.set(folder_name(path, 1));
    }
    state.cwd.set(summary.text("cwd"));
    if summary.has("forkedFrom")
        && let Some(start) = summary.get("createdAt").integer()
    {
        state.inherited = Inherited::Before(start);
    }
}

fn read(row: &Object, reader: &mut Reader) {
    match row.name("type") {
        "profile.bind" | "config.update" => {
            reader.state.cwd.set(row.object("environmentDisclosure").text("cwd"));
            reader.state.cwd.set(row.text("cwd"));
            reader.state.model.set(row.text("modelAlias"));
        }
        // It repeats the calls of a step.
        "agent.message.appended" | "context.append_message" => reader.pass_over(),
        "forked" => reader.state.inherited = Inherited::Nothing,
        "permission.set_mode" => {
            reader.at(row.get("time").source(), row.get("time"));
            reader.mode(&row.text("mode"));
        }
        "turn.prompt" | "turn.steer" => {
            let origin = row.object("origin");
            if origin.name("kind") == "user" || origin.name("name") == "subagent" {
                reader.at(row.get("time").source(), row.get("time"));
                reader.say(PromptUser, &row.get("input").content());
            }
        }
        "context.append_loop_event" => step(&row.object("event"), row.get("time"), reader),
        _ => {}
    }
}

fn step(event: &Object, time: Raw, reader: &mut Reader) {
    match event.name("type") {
        "content.part" => {
            after_last_call(time, reader);
            let part = event.object("part");
            reader.say(MessageReasoning, &part.text("think"));
            reader.say(MessageAssistant, &part.text("text"));
        }
        "tool.call" => {
            reader.when(time);
            reader.call(RecordedCall::new(&event.text("toolCallId"), &event.text("name"), event.get("args")));
        }
        "tool.result" => {
            reader.when(time);
            let result = event.object("result");
            let is_error = result.get("isError").is_true();
            reader.result(&event.text("toolCallId"), |is_command| {
                let code = if is_error && is_command { exit_code(result.get("output")) } else { None };
                Ending::of(is_error, code)
            });
        }
        _ => {}
    }
}

/// The one place that the wire log and the printed stream can both give a reply.
fn after_last_call(time: Raw, reader: &mut Reader) {
    reader.at(&reader.state.last_call.to_string(), time);
}

fn exit_code(output: Raw) -> Option<i64> {
    number_after(output.spelling().rsplit("\\n").next()?, "Command failed with exit code: ")
}

fn recognises_printed(row: &Object) -> bool {
    row.name("role") == "meta" || row.name("role") == "assistant" && row.has("tool_calls")
}

/// The stream does not say whether a result is an error.
fn read_printed(row: &Object, reader: &mut Reader) {
    after_last_call(Raw::default(), reader);
    match row.name("role") {
        "meta" => reader.state.version.set(row.text("version")),
        "assistant" => chat::assistant(row, reader),
        "tool" => reader.result(&row.text("tool_call_id"), |is_command| {
            let code = if is_command { exit_code(row.get("content")) } else { None };
            code.map_or(Ending::Unknown, Ending::Exited)
        }),
        _ => {}
    }
}
