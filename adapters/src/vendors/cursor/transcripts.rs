//! Cursor's agent transcripts. Known only second-hand: ids, times, folders and results are all optional.

use crate::transcript::blocks;
use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[Source::new("{root}/projects/*/agent-transcripts", 4, is_json_lines, &CONVERSATION)],
    ..Transcripts::NONE
};

static CONVERSATION: Format =
    Format { begin, is_named_by_path: true, ..Format::new(Layout::Lines, recognises, read) };

fn begin(path: &Path, companion: &str, reader: &mut Reader) {
    name_after_file(path, companion, reader);
    if folder_name(path, 1) == "subagents" {
        reader.state.sub_agent = std::mem::take(&mut reader.state.session);
        reader.state.session.set(folder_name(path, 2));
    }
    // No run has shown that these calls are spelled as the hooks' are.
    reader.state.unhooked = true;
}

fn recognises(row: &Object) -> bool {
    matches!(role(row), "user" | "assistant")
        && content(row).exists()
        && !row.any(&["sessionId", "session_id", "tool_calls"]).exists()
}

fn role<'a>(row: &Object<'a>) -> &'a str {
    row.any(&["role", "type"]).spelling()
}

fn content<'a>(row: &Object<'a>) -> Raw<'a> {
    if row.has("message") { row.object("message").get("content") } else { row.get("content") }
}

fn read(row: &Object, reader: &mut Reader) {
    reader.state.cwd.set(row.text("cwd"));
    reader.when(row.get("timestamp"));
    match role(row) {
        "assistant" => blocks::assistant(content(row), reader),
        "user" => {
            let text = blocks::user(content(row), reader, |block, _| {
                if block.get("is_error").is_true() { Ending::Error } else { Ending::Unknown }
            });
            reader.say(PromptUser, blocks::within(&text, "user_query").unwrap_or(&text));
        }
        _ => {}
    }
}
