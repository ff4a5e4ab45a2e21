//! Mistral Vibe's session store, from version 3.
//!
//! A session's history is a list of entries. Now and then Vibe writes a snapshot of it, called a generation,
//! and the changes since go to a journal. Old journals are deleted, so both are read. They give the same ids.

use std::io;
use std::path::PathBuf;

use crate::transcript::Disk;
use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[
        Source::new("{root}/logs/session/unified/*", 1, |name| name == "CURRENT", &SNAPSHOT),
        Source::new("{root}/logs/session/unified/*/journal", 1, is_json_lines, &JOURNAL),
    ],
    ..Transcripts::NONE
};

static SNAPSHOT: Format = Format::new(
    Layout::Parts { folder: "generations", list: snapshot_parts },
    |record| record.has("runtime_state_version"),
    read_snapshot,
);
static JOURNAL: Format = Format {
    companion: state_before_journal,
    begin: begin_journal,
    ..Format::new(Layout::Lines, |row| row.has("recovery_journal_record_version"), read_journal)
};

/// The permission mode of a session in which a call needed no approval.
pub(super) const AUTO_APPROVE: &str = "auto-approve";

const RUNTIME_STATE: &str = "runtime-state.json";

/// `current` names a generation, whose manifest names the files that hold the entries.
fn snapshot_parts(current: &Path, disk: &dyn Disk) -> io::Result<Vec<PathBuf>> {
    let pointer = disk.text(current)?;
    let pointer = Object::parse(&pointer).unwrap_or_default();
    let generation = current.with_file_name("generations").join(file_name(pointer.name("generation"))?);
    let manifest = disk.text(&generation.join("manifest.json"))?;
    let chunks =
        Object::parse(&manifest).unwrap_or_default().object("projection_state").get("chunks").value();
    let mut parts = vec![generation.join(RUNTIME_STATE), generation.join("projection-state.json")];
    for chunk in chunks.as_array().into_iter().flatten() {
        let name = file_name(chunk.as_str().unwrap_or_default())?;
        parts.push(current.with_file_name("chunks").join(format!("{name}.json")));
    }
    Ok(parts)
}

/// Generations and chunks are named in hexadecimal digits, so no name leads out of the session's folder.
fn file_name(name: &str) -> io::Result<&str> {
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(io::Error::other("it does not name the files of a session"));
    }
    Ok(name)
}

fn read_snapshot(record: &Object, reader: &mut Reader) {
    if record.has("runtime_state_version") {
        read_runtime_state(record, reader);
    } else if record.has("projection_state_version") {
        let snapshot = record.object("snapshot");
        // A fork starts with copies that keep their times. Some entries have their time in whole seconds.
        if let Some(start) = snapshot.object("session").get("createdAt").integer() {
            reader.state.inherited = Inherited::Before(start / 1000 * 1000);
        }
        for entry in snapshot.object("history").get("entries").objects() {
            read_entry(&entry, reader);
        }
        reader.pass_over();
    } else {
        read_entry(record, reader);
    }
}

fn read_runtime_state(state: &Object, reader: &mut Reader) {
    reader.state.session.set(state.text("session_id"));
    reader.state.cwd.set(state.object("session_metadata").text("cwd"));
    if state.object("identity").name("kind") == "subagent" {
        reader.state.sub_agent.set(state.text("session_id"));
    }
    reader.pass_over();
}

/// A journal is named for its first record, and a generation for the record before. The first of each is 1.
fn state_before_journal(journal: &Path) -> Option<PathBuf> {
    let first: u64 = journal.file_stem()?.to_str()?.parse().ok()?;
    let generation = format!("{:016}", first.saturating_sub(1).max(1));
    Some(journal.parent()?.with_file_name("generations").join(generation).join(RUNTIME_STATE))
}

fn begin_journal(_: &Path, state: &str, reader: &mut Reader) {
    read_runtime_state(&Object::parse(state).unwrap_or_default(), reader);
}

fn read_journal(row: &Object, reader: &mut Reader) {
    if row.name("type") == "projection_delta" {
        for change in row.object("payload").get("delta").objects() {
            read_entry(&change.object("entry"), reader);
        }
    }
    // The other records repeat the calls, as the model and the hooks saw them.
    if row.has("recovery_journal_record_version") {
        reader.pass_over();
    }
}

fn read_entry(entry: &Object, reader: &mut Reader) {
    reader.state.session.set(entry.text("sessionId"));
    reader.at(entry.name("id"), entry.get("createdAt"));
    // A conversation that was taken over from elsewhere gets new times.
    reader.is_copy = entry.name("id").starts_with("imported-");
    let is_whole = entry.name("generationStatus") == "completed";
    match (entry.name("type"), entry.name("role")) {
        ("effect", _) => effect(entry, reader),
        ("message", "user") => reader.say(PromptUser, &entry.get("content").content()),
        ("message", "assistant") if is_whole => reader.say(MessageAssistant, &entry.get("content").content()),
        ("reasoning", _) if is_whole => reader.say(MessageReasoning, &entry.text("text")),
        ("notice", _) => reader.pass_over(),
        _ => {}
    }
}

/// An effect is a tool call, and in the end its result too.
fn effect(entry: &Object, reader: &mut Reader) {
    reader.pass_over();
    let detail = entry.object("detail");
    let tool = detail.text("toolName");
    if tool == "shell" {
        return reader.user_command(&detail.object("input").text("command"));
    }
    // Of a call that a hook denied, or that had bad arguments, Vibe keeps neither the tool nor the input.
    if !detail.has("input") {
        return;
    }
    let state = entry.object("state");
    if state.name("approvalSource") == "bypass" {
        reader.mode(AUTO_APPROVE);
    }
    let id = entry.text("id");
    let exit_code = state.object("output").object("structured_content").get("returncode").integer();
    let ending = match state.name("status") {
        "completed" => Some(Ending::of(false, exit_code)),
        "failed" | "cancelled" => Some(Ending::Error),
        "skipped" => Some(Ending::NotStarted),
        _ => None,
    };
    reader.call(RecordedCall { is_past_hooks: true, ..RecordedCall::new(&id, &tool, detail.get("input")) });
    if let Some(ending) = ending {
        reader.when(entry.get("updatedAt"));
        reader.result(&id, |_| ending);
    }
}
