//! Rollouts from before September 2025: a header, and then the model's items with no wrapper and no times.
//! The first versions kept the same in one document.

use crate::transcript::blocks;
use crate::transcript::prelude::*;

pub(super) static DOCUMENT: Format =
    Format::new(Layout::Document, |all| all.object("session").has("id") && all.has("items"), read_document);

pub(super) fn recognises(row: &Object) -> bool {
    let is_header = is_header(row) && (row.has("git") || !row.get("instructions").source().is_empty());
    let is_call = matches!(row.name("type"), "function_call" | "local_shell_call") && row.has("call_id");
    is_header || is_call || row.name("record_type") == "state"
}

fn is_header(row: &Object) -> bool {
    !row.has("type") && row.has("id") && row.has("timestamp")
}

fn read_document(all: &Object, reader: &mut Reader) {
    read(&all.object("session"), reader);
    for (index, item) in all.get("items").objects().enumerate() {
        reader.at(&index.to_string(), Raw::default());
        read(&item, reader);
    }
}

pub(super) fn read(row: &Object, reader: &mut Reader) {
    // Those versions had no hooks.
    if is_header(row) && !reader.state.opened {
        reader.state.unhooked = true;
        reader.state.started.set(row.name("timestamp"));
        reader.when(row.get("timestamp"));
        return super::header(row, row, reader);
    }
    reader.when_millis(hookward_events::time::parse(&reader.state.started.0));
    reader.when(row.get("timestamp"));
    if row.name("role") == "user" {
        environment(&row.get("content").content(), reader);
    }
    super::response(row, row, reader);
}

/// The working folder and the mode are recorded only in a message that tells the model of them.
fn environment(message: &str, reader: &mut Reader) {
    let Some(context) = blocks::within(message, "environment_context") else { return };
    let stated = |tag: &str, label: &str| {
        let labelled = || context.lines().find_map(|line| line.trim().strip_prefix(label));
        blocks::within(context, tag).or_else(labelled).unwrap_or_default()
    };
    let folder = stated("cwd", "Current working directory: ");
    reader.state.cwd.set(folder);
    if reader.state.project.0.is_empty() {
        reader.state.project.set(folder);
    }
    reader.mode(super::mode(
        stated("sandbox_mode", "Sandbox mode: "),
        stated("approval_policy", "Approval policy: "),
    ));
}
