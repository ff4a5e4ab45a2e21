//! Windsurf's transcripts, which it writes anew after each reply. Known only second-hand.

use serde_json::json;

use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts = Transcripts {
    sources: &[Source::new("~/.windsurf/transcripts", 1, is_json_lines, &STEPS)],
    ..Transcripts::NONE
};

static STEPS: Format = Format {
    begin: name_after_file,
    is_named_by_path: true,
    ..Format::new(Layout::Lines, |row| row.has("status") && row.has(row.name("type")), read)
};

/// Steps are given the names and arguments that the hooks have for them.
fn read(row: &Object, reader: &mut Reader) {
    let kind = row.name("type");
    let step = row.object(kind);
    let (tool, arguments) = match kind {
        "user_input" => return reader.say(PromptUser, &step.text("user_response")),
        "planner_response" => {
            reader.say(MessageReasoning, &step.text("thinking"));
            return reader.say(MessageAssistant, &step.text("response"));
        }
        "run_command" => {
            ("run_command", json!({"command_line": step.any(&["command", "command_line"]).text()}))
        }
        "code_action" => (
            "write_code",
            json!({"file_path": step.text("path"), "edits": [{"new_string": step.text("new_content")}]}),
        ),
        "mcp_tool" => ("mcp_tool_use", step.get("arguments").value()),
        _ => return,
    };
    let mcp_tool = if kind == "mcp_tool" { step.name("tool_name") } else { "" };
    reader.call(RecordedCall {
        mcp_tool,
        truncated: true,
        ..RecordedCall::built("", tool, arguments).unhooked()
    });
}
