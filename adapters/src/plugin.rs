//! The plugins for agents that have no command hooks. Each is a real file beside its vendor's module, and
//! calls `hookward-hook` through the shared code in `plugin/`.

use hookward_events::Scope;
use serde_json::Value;

use crate::Vendor;
use crate::protocol::{Fields, Protocol, Sign};

const RELAY_JS: &str = include_str!("plugin/relay.js");
/// How a plugin names the shared code in the repository. An installed plugin is one file.
const RELAY_IMPORT_END: &str = " from \"../../plugin/relay.js\";";

/// A plugin's files: each one's path within the agent's folder for plugins, and its source.
pub(crate) type Plugin = &'static [(&'static str, &'static str)];

/// A run that was cut off ends with a tool's output instead.
pub(crate) const ENDS_WITH_A_REPLY: Sign = Sign::Is("event.messages.-1.role", "assistant");

impl Protocol {
    /// The family of our plugins that pass a callback's two arguments on as `event` and `context`.
    pub const CALLBACKS: Self = Self {
        fields: Fields {
            session: &["context.sessionId", "context.sessionKey"],
            cwd: &["context.cwd", "context.workspaceDir"],
            model: &["context.modelId"],
            provider: &["context.modelProviderId"],
            reply: &["event.messages.-1.content"],
            tool: &["event.toolName"],
            input: &["event.input"],
            output: &["event.content", "event.result", "event.output", "event.error"],
            call_id: &["event.toolCallId"],
            ..Fields::SNAKE_CASE
        },
        ..Self::BASE
    };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PluginFile {
    /// Relative to the agent's folder for plugins, with `/`.
    pub path: &'static str,
    pub text: String,
}

impl Vendor {
    /// The files that make the agent call `program`, the absolute path of `hookward-hook`. None where the
    /// agent has command hooks.
    pub fn plugin_files(&self, program: &str, scope: Scope) -> Vec<PluginFile> {
        let render = |&(path, source): &(&'static str, &str)| {
            let whole = match source.lines().find(|line| line.ends_with(RELAY_IMPORT_END)) {
                Some(import) => source.replace(import, &RELAY_JS.replace("\nexport ", "\n")),
                None => source.to_owned(),
            };
            // A JSON string is a string in JavaScript and in Python too. The path goes in last, so that
            // nothing in it is taken for a placeholder.
            let values =
                [("\"@AGENT@\"", self.id), ("\"@SCOPE@\"", scope.as_str()), ("\"@PROGRAM@\"", program)];
            // The same bytes, whichever line ends the sources were checked out with.
            let text = values.iter().fold(whole.replace("\r\n", "\n"), |text, (placeholder, value)| {
                text.replace(placeholder, &Value::from(*value).to_string())
            });
            PluginFile { path, text }
        };
        self.protocol.plugin.unwrap_or_default().iter().map(render).collect()
    }
}
