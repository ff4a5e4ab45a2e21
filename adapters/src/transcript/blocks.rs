//! Messages made of typed blocks (`text`, `thinking`, `tool_use`, `tool_result`), which many agents share.

use super::prelude::*;

/// Reads what the model wrote.
pub(crate) fn assistant(content: Raw, reader: &mut Reader) {
    reader.say(MessageAssistant, &content.text());
    for block in content.objects() {
        match block.name("type") {
            "text" => reader.say(MessageAssistant, &block.text("text")),
            "thinking" => reader.say(MessageReasoning, &block.text("thinking")),
            _ => call(&block, reader),
        }
    }
}

/// Reads only the calls of a message.
pub(crate) fn calls(content: Raw, reader: &mut Reader) {
    for block in content.objects().filter(|block| !matches!(block.name("type"), "text" | "thinking")) {
        call(&block, reader);
    }
}

fn call(block: &Object, reader: &mut Reader) {
    let kind = block.name("type");
    let tool = block.text("name");
    if tool.is_empty() || !matches!(kind, "tool_use" | "toolCall" | "server_tool_use" | "mcp_tool_use") {
        return reader.count_unknown_calls(block);
    }
    let id = block.text("id");
    let call = RecordedCall::new(&id, &tool, block.any(&["input", "arguments"]));
    reader.call(RecordedCall { hooked: matches!(kind, "tool_use" | "toolCall"), ..call });
}

/// Reads the tool results of a message in the user's role, and gives the text of one that has none.
pub(crate) fn user(content: Raw, reader: &mut Reader, ending: impl Fn(&Object, bool) -> Ending) -> String {
    let mut texts = vec![content.text()];
    let mut has_results = false;
    for block in content.objects() {
        match block.name("type") {
            "tool_result" => {
                has_results = true;
                reader.result(&block.text("tool_use_id"), |is_command| ending(&block, is_command));
            }
            "text" => texts.push(block.text("text")),
            _ => {}
        }
    }
    texts.retain(|text| !has_results && !text.is_empty() && !text.starts_with("<system-reminder>"));
    texts.join("\n")
}

/// What stands between the first `<tag …>` and its end, if `text` has one.
pub(crate) fn within<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, inside) = text.split_once(&format!("<{tag}"))?.1.split_once('>')?;
    Some(inside.rsplit_once(&format!("</{tag}>"))?.0.trim())
}
