//! OpenCode's database, the per-record files of older versions, and what `opencode export` prints.
//!
//! A call is one row, which is changed in place as the call moves on.

use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[
        Source::new(
            "{data}/opencode",
            1,
            |name| name.starts_with("opencode") && name.ends_with(".db"),
            &DATABASE,
        ),
        Source::new("{data}/opencode/storage/part", 2, is_json, &PART_FILE).history(),
        Source::new("{data}/opencode/project/*/storage/session/part", 3, is_json, &PART_FILE).history(),
    ],
    exports: &[&EXPORT],
    ..Transcripts::NONE
};

const QUERY: &str = "
    SELECT p.rowid, p.id,
           json_object('part', p.id, 'id', s.id, 'parentID', s.parent_id, 'directory', s.directory,
               'version', s.version, 'time', json_object('created', s.time_created),
               'message', CASE WHEN json_valid(m.data) THEN json_remove(m.data, '$.summary', '$.system') END),
           p.data
    FROM part p CROSS JOIN message m ON m.id = p.message_id CROSS JOIN session s ON s.id = p.session_id
    WHERE p.rowid BETWEEN ?1 AND ?2 ORDER BY p.rowid";

pub(in crate::vendors) static DATABASE: Format =
    Format::new(Layout::Table { query: QUERY, context }, |_| true, part);
pub(in crate::vendors) static EXPORT: Format =
    Format::new(Layout::Document, |export| export.has("info") && export.has("messages"), read_export);
static PART_FILE: Format =
    Format::new(Layout::Document, |part| part.has("messageID") && part.has("sessionID"), read_part_file);

fn context(context: &Object, reader: &mut Reader) {
    enter(context, &context.object("message"), context.name("part"), reader);
}

fn enter(session: &Object, message: &Object, part_id: &str, reader: &mut Reader) {
    let state = &mut reader.state;
    state.session.set(session.text("id"));
    // A subagent has a session of its own, and its hooks carry that id.
    state.sub_agent.replace(if session.has("parentID") { message.text("agent") } else { "".into() });
    state.project.replace(session.text("directory"));
    state.cwd.replace(session.text("directory"));
    state.cwd.set(message.object("path").text("cwd"));
    state.version.replace(session.text("version"));
    state.model.replace(message.text("modelID"));
    state.provider.replace(message.text("providerID"));
    // A fork's copies keep their times.
    state.inherited =
        session.object("time").get("created").integer().map_or(Inherited::Nothing, Inherited::Before);
    reader.speech = Some(if message.name("role") == "user" { PromptUser } else { MessageAssistant });
    reader.streaming = message.name("role") != "user" && !message.object("time").has("completed");
    reader.at(part_id, message.object("time").get("created"));
}

fn part(part: &Object, reader: &mut Reader) {
    let speech = match part.name("type") {
        "tool" => return tool(part, reader),
        "text" if !part.get("synthetic").is_true() => reader.speech,
        "reasoning" => Some(MessageReasoning),
        _ => None,
    };
    let Some(speech) = speech else { return };
    reader.unfinished = reader.streaming && !part.object("time").has("end");
    if !reader.unfinished {
        reader.say(speech, &part.text("text"));
    }
}

fn tool(part: &Object, reader: &mut Reader) {
    let id = part.text("callID");
    let state = part.object("state");
    let status = state.name("status");
    let time = state.object("time");
    reader.unfinished = matches!(status, "pending" | "running");
    if status == "pending" || reader.skips_copy() {
        return;
    }
    // A person's `!command` and the calls inside a batch get ids from OpenCode itself, and no hook.
    let is_ulid = id.len() == 26 && id.bytes().all(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
    let hooked = !is_ulid && !id.starts_with("prt_") && !part.object("metadata").has("providerExecuted");
    reader.when(time.get("start"));
    reader.call(RecordedCall { hooked, ..RecordedCall::new(&id, &part.text("tool"), state.get("input")) });
    if !reader.unfinished {
        reader.when(time.get("end"));
        reader.result(&id, |_| {
            Ending::of(status != "completed", state.object("metadata").get("exit").integer())
        });
    }
}

fn read_export(export: &Object, reader: &mut Reader) {
    let session = export.object("info");
    for message in export.get("messages").objects() {
        let info = message.object("info");
        for listed in message.get("parts").objects() {
            enter(&session, &info, listed.name("id"), reader);
            part(&listed, reader);
        }
    }
}

/// Such a file does not say who wrote a text, so only calls and reasoning are read.
fn read_part_file(file: &Object, reader: &mut Reader) {
    reader.state.session.set(file.text("sessionID"));
    reader.at(file.name("id"), file.object("time").get("start"));
    part(file, reader);
}
