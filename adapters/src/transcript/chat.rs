//! Messages in the form of OpenAI's chat completions.

use super::prelude::*;

/// Reads a message with `content` and `tool_calls`.
pub(crate) fn assistant(message: &Object, reader: &mut Reader) {
    reader.say(MessageReasoning, &message.text("reasoning_content"));
    reader.say(MessageAssistant, &message.get("content").content());
    for call in message.get("tool_calls").objects() {
        let function = call.object("function");
        reader.call(RecordedCall::new(&call.text("id"), &function.text("name"), function.get("arguments")));
    }
}
