//! Auggie's sessions: one document, whose exchanges are lists of numbered kinds of node.

use crate::transcript::prelude::*;

pub(super) static TRANSCRIPTS: Transcripts =
    Transcripts { sources: &[Source::new("{root}/sessions", 1, is_json, &SESSION)], ..Transcripts::NONE };

static SESSION: Format = Format::new(Layout::Document, |document| document.has("chatHistory"), read);

fn read(document: &Object, reader: &mut Reader) {
    reader.state.session.set(document.text("sessionId"));
    reader.state.model.set(document.object("agentState").text("modelId"));
    reader.state.unhooked = document.has("parentConversationId");
    for turn in document.get("chatHistory").objects() {
        let exchange = turn.object("exchange");
        reader.at(exchange.name("request_id"), turn.get("finishedAt"));
        for node in exchange.get("request_nodes").objects() {
            let editor = node.object("ide_state_node");
            let folder = editor.get("workspace_folders").objects().next().unwrap_or_default();
            reader.state.project.set(folder.text("folder_root"));
            reader.state.cwd.set(editor.object("current_terminal").text("current_working_directory"));
            let result = node.object("tool_result_node");
            reader.result(&result.text("tool_use_id"), |is_command| ending(&result, is_command));
        }
        reader.say(PromptUser, &exchange.text("request_message"));
        reader.say(MessageAssistant, &exchange.text("response_text"));
        for node in exchange.get("response_nodes").objects() {
            reader.when(node.get("timestamp_ms"));
            reader.say(MessageReasoning, &node.object("thinking").text("summary"));
            let call = node.object("tool_use");
            // A call that is still streaming has a node of its own, with no arguments.
            if !call.name("input_json").is_empty() && !call.get("is_partial").is_true() {
                reader.call(RecordedCall::new(
                    &call.text("tool_use_id"),
                    &call.text("tool_name"),
                    call.get("input_json"),
                ));
            }
        }
    }
}

fn ending(result: &Object, is_command: bool) -> Ending {
    let text = result.name("content");
    let is_error = result.get("is_error").is_true();
    if is_error && text.ends_with("hook returned blocking error") {
        return Ending::Denied;
    }
    let head = text.split_once("</return-code>").map_or("", |(head, _)| head);
    Ending::of(is_error, if is_command { number_after(head, "<return-code>\\n") } else { None })
}
