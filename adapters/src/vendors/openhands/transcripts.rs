//! OpenHands' conversations. Each is a folder with its state, and a numbered file for each event.

use std::io;
use std::path::PathBuf;

use hookward_events::time;

use crate::transcript::Disk;
use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[
        Source::new("{root}/conversations/*", 1, is_state, &CONVERSATION),
        Source::new("{root}/conversations/*/subagents/*", 1, is_state, &CONVERSATION),
        Source::new("$OPENHANDS_CONVERSATIONS_DIR", 4, is_state, &CONVERSATION),
        Source::new("$OPENHANDS_PERSISTENCE_DIR", 5, is_state, &CONVERSATION),
    ],
    ..Transcripts::NONE
};

static CONVERSATION: Format = Format {
    begin,
    ..Format::new(Layout::Parts { folder: EVENTS, list: state_and_events }, recognises, read)
};

const EVENTS: &str = "events";

fn is_state(name: &str) -> bool {
    name == "base_state.json"
}

fn recognises(record: &Object) -> bool {
    record.has("workspace") && record.has("execution_status")
}

fn state_and_events(state: &Path, disk: &dyn Disk) -> io::Result<Vec<PathBuf>> {
    let folder = state.with_file_name(EVENTS);
    let numbered = |name: String| {
        let (number, _) = name.strip_prefix("event-")?.strip_suffix(".json")?.split_once('-')?;
        Some((number.parse::<u64>().ok()?, folder.join(&name)))
    };
    let mut events: Vec<_> = disk.names(&folder)?.into_iter().filter_map(numbered).collect();
    events.sort();
    Ok(std::iter::once(state.to_owned()).chain(events.into_iter().map(|(_, path)| path)).collect())
}

/// A subagent runs only the hooks of its own definition, and never the user's.
fn begin(path: &Path, _: &str, reader: &mut Reader) {
    if folder_name(path, 2) == "subagents" {
        reader.state.session.set(with_dashes(folder_name(path, 3)));
        reader.state.sub_agent.set(folder_name(path, 1));
        reader.state.unhooked = true;
    }
}

/// A folder is named for its conversation's UUID, without the dashes.
fn with_dashes(name: &str) -> String {
    let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| name.get(group));
    groups.into_iter().collect::<Option<Vec<_>>>().map_or_else(|| name.to_owned(), |groups| groups.join("-"))
}

fn read(record: &Object, reader: &mut Reader) {
    if recognises(record) {
        return read_state(record, reader);
    }
    reader.at(record.name("id"), Raw::default());
    reader.when_local(time::parse(&format!("{}Z", record.name("timestamp"))));
    let call_id = record.text("tool_call_id");
    match record.name("kind") {
        "MessageEvent" => message(record, reader),
        "ActionEvent" => action(record, reader),
        "ObservationEvent" => reader.result(&call_id, |_| ending(&record.object("observation"))),
        "UserRejectObservation" => reader.result(&call_id, |_| Ending::Denied),
        "AgentErrorEvent" => reader.result(&call_id, |_| Ending::Error),
        // These describe tools and repeat calls.
        "SystemPromptEvent" | "HookExecutionEvent" => reader.pass_over(),
        _ => {}
    }
}

fn read_state(state: &Object, reader: &mut Reader) {
    if reader.state.sub_agent.0.is_empty() {
        reader.state.session.set(state.text("id"));
    }
    reader.state.cwd.set(state.object("workspace").text("working_dir"));
    reader.state.model.set(state.object("agent").object("llm").text("model"));
    reader.pass_over();
}

fn message(event: &Object, reader: &mut Reader) {
    let message = event.object("llm_message");
    let text = message.get("content").content();
    match event.name("source") {
        "user" => reader.say(PromptUser, &text),
        "agent" => {
            reader.say(MessageReasoning, &message.text("reasoning_content"));
            reader.say(MessageAssistant, &text);
        }
        _ => {}
    }
}

fn action(event: &Object, reader: &mut Reader) {
    reader.say(MessageReasoning, &event.text("reasoning_content"));
    reader.say(MessageAssistant, &event.get("thought").content());
    let id = event.text("tool_call_id");
    let tool = event.text("tool_name");
    // The hook is given the arguments as they were checked. A call that failed the check has only the model's.
    if event.has("action") {
        reader.call(RecordedCall::new(&id, &tool, event.get("action")));
    } else {
        reader.call(RecordedCall::new(&id, &tool, event.object("tool_call").get("arguments")).unhooked());
    }
}

fn ending(observation: &Object) -> Ending {
    // The code is -1 while the command still runs, and if its terminal was lost.
    match observation.get("exit_code").integer().filter(|code| *code >= 0) {
        Some(code) => Ending::Exited(code),
        None if observation.get("is_error").is_true() => Ending::Failed,
        None => Ending::Succeeded,
    }
}
