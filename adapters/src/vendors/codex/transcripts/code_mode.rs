//! Calls that are made inside a script.
//!
//! A rollout with ordinals has an item for each of them that ran to its end, under the id that the hook saw, and
//! those items are the evidence. Other rollouts have only the script. A scan reads the script of both kinds, for
//! the calls that have no item, and counts each call once.

use serde_json::Value;

use super::{output_ending, words};
use crate::transcript::prelude::*;
use crate::transcript::script::{self, ToolCall};

/// Enough for the calls of the last few scripts, whose items may still come.
const CALLS_REMEMBERED: usize = 256;

/// What a scan holds while it waits to see which of a script's calls have items. It is never saved.
#[derive(Default)]
pub(crate) struct Scripts {
    waiting: Vec<Waiting>,
    /// The subjects of the items since the first of the scripts that wait.
    items: Vec<String>,
    /// The subjects of the calls that were taken from scripts.
    taken: Vec<String>,
}

struct Waiting {
    id: String,
    source: String,
}

/// What a call and its item have in common.
pub(super) fn subject(tool: &str, command: &Value) -> String {
    let last_word = command.as_array().and_then(|words| words.last());
    match last_word.unwrap_or(command).as_str() {
        Some(command) if words::is_shell(tool) => command.to_owned(),
        // A script spells a server's name in its own way.
        _ if tool.starts_with("mcp__") => "mcp__".to_owned(),
        _ => tool.to_owned(),
    }
}

fn remove_first(subjects: &mut Vec<String>, subject: &str) -> bool {
    subjects.iter().position(|own| own == subject).map(|index| subjects.remove(index)).is_some()
}

pub(super) fn read_script(row: &Object, id: &str, source: Raw, reader: &mut Reader) {
    if reader.skips_copy() {
        return;
    }
    if row.has("ordinal") {
        reader.call(RecordedCall::new(id, "exec", source).unhooked());
        if reader.is_scanning() {
            reader.scripts.waiting.push(Waiting { id: id.to_owned(), source: source.text().into_owned() });
        }
        return;
    }
    let script = script::read(&source.text());
    reader.unread.scripts += u64::from(script.is_incomplete);
    if let ([only], false) = (&script.calls[..], script.is_incomplete) {
        return take(id, only, reader);
    }
    if script.calls.is_empty() || script.is_incomplete {
        reader.call(RecordedCall::new(id, "exec", source).unhooked());
    }
    for (index, call) in script.calls.iter().enumerate() {
        take(&inner_id(id, index), call, reader);
    }
}

fn inner_id(script: &str, index: usize) -> String {
    format!("{script}.{index}")
}

fn subject_of(call: &ToolCall) -> String {
    subject(&call.tool, call.arguments.get("cmd").unwrap_or(&call.arguments["command"]))
}

fn take(id: &str, call: &ToolCall, reader: &mut Reader) {
    if reader.is_scanning() {
        let taken = &mut reader.scripts.taken;
        taken.push(subject_of(call));
        taken.drain(..taken.len().saturating_sub(CALLS_REMEMBERED));
    }
    let built = RecordedCall::built(id, &call.tool, call.arguments.clone()).unhooked();
    words::read_call(RecordedCall { truncated: !call.is_exact, ..built }, reader);
}

/// Notes the item of a call that the model did not ask for by itself. Gives whether a script has stood for it.
pub(super) fn is_taken(subject: String, reader: &mut Reader) -> bool {
    let scripts = &mut reader.scripts;
    if !scripts.waiting.is_empty() {
        scripts.items.push(subject);
        return false;
    }
    remove_first(&mut scripts.taken, &subject)
}

/// For the output of any call, once that call has its result.
pub(super) fn read_output(id: &str, output: Raw, reader: &mut Reader) {
    if reader.is_open(&inner_id(id, 0)) {
        end_calls(id, output, reader);
    }
    let is_running = super::output_text(output).starts_with("Script running");
    if !is_running && !reader.scripts.waiting.iter().any(|script| reader.is_open(&script.id)) {
        take_waiting(reader);
    }
}

/// A script has one output for all its calls, so it tells only whether something went wrong.
fn end_calls(script: &str, output: Raw, reader: &mut Reader) {
    let ending = if output_ending(output) == Ending::Error { Ending::Error } else { Ending::Unknown };
    for id in (0..).map(|index| inner_id(script, index)) {
        if !reader.is_open(&id) {
            return;
        }
        reader.result(&id, |_| ending);
    }
}

/// Takes from the scripts that wait each call that has no item: one that was refused, or is still running.
pub(super) fn take_waiting(reader: &mut Reader) {
    let waiting = std::mem::take(&mut reader.scripts.waiting);
    let mut items = std::mem::take(&mut reader.scripts.items);
    // Parsing costs more than all the rest of reading, and most scripts have an item for every call.
    let mentions: usize = waiting.iter().map(|script| script.source.matches("tools").count()).sum();
    if !items.is_empty() && items.len() >= mentions {
        return;
    }
    let has_items = !items.is_empty();
    for Waiting { id, source } in waiting {
        let script = script::read(&source);
        reader.unread.scripts += u64::from(script.is_incomplete && !has_items);
        for (index, call) in script.calls.iter().enumerate() {
            // A command with a placeholder matches no item, and is most likely one of them.
            let has_item = remove_first(&mut items, &subject_of(call)) || has_items && !call.is_exact;
            if !has_item {
                take(&inner_id(&id, index), call, reader);
            }
        }
    }
}
