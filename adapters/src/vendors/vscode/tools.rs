//! The tools of VS Code whose actions no row of keys can describe.

use hookward_events::EventType::{CommandExec, FileRead, NetworkIndicator};
use serde_json::Value;

use crate::json;
use crate::tools::{Action, in_file_url, quoted};

/// The editor's commands that may type into a terminal or start a task, by a word in their id.
const RUNS_TEXT: [&str; 3] = ["terminal", "task", "runcommands"];
/// Where their arguments keep what is run. `runCommands` holds a list of other commands.
const TEXT_KEYS: [&str; 6] =
    ["", "text", "command", "commandLine", "commands.args.text", "commands.args.command"];

/// A task's command is a line for the shell. VS Code adds the arguments, and quotes only those with a space.
pub(super) fn task(arguments: &Value) -> Vec<Action<'static>> {
    let mut line = json::text(arguments, &["task.command"]).to_owned();
    if line.is_empty() {
        return Vec::new();
    }
    for word in arguments["task"]["args"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        line.push(' ');
        line.push_str(&if word.contains(' ') { quoted([word]) } else { word.to_owned() });
    }
    vec![Action::new(CommandExec, line)]
}

/// Any of the editor's commands, with a list of arguments that may be JSON inside strings.
pub(super) fn editor_command(arguments: &Value) -> Vec<Action<'static>> {
    let id = json::text(arguments, &["commandId"]).to_ascii_lowercase();
    let runs_text = RUNS_TEXT.iter().any(|word| id.contains(word));
    let mut given = Vec::new();
    json::each(arguments, "args", &mut given);
    let mut actions = Vec::new();
    for argument in given {
        let inner =
            argument.as_str().and_then(|text| serde_json::from_str(text).ok()).filter(Value::is_object);
        let argument = inner.as_ref().unwrap_or(argument);
        if runs_text {
            let mut texts = Vec::new();
            TEXT_KEYS.iter().for_each(|key| json::each(argument, key, &mut texts));
            let lines = texts.into_iter().filter_map(Value::as_str);
            // A terminal takes a carriage return for the Enter key.
            actions.extend(lines.map(|line| Action::new(CommandExec, line.replace('\r', "\n"))));
        } else {
            actions.extend(argument.as_str().and_then(opened));
        }
    }
    actions
}

/// What a command such as `vscode.open` does with an argument that is a path or a URL.
fn opened(argument: &str) -> Option<Action<'static>> {
    let is_path = argument.starts_with(['/', '~']) || matches!(argument.get(1..3), Some(":/" | ":\\"));
    match in_file_url(argument) {
        Some(path) => Some(Action::new(FileRead, path.to_owned())),
        None if is_path => Some(Action::new(FileRead, argument.to_owned())),
        None => argument.contains("://").then(|| Action::new(NetworkIndicator, argument.to_owned())),
    }
}
