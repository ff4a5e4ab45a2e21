//! Commands that Codex records as a list of words, which is how it starts a program with no shell in between.

use hookward_events::Os;
use serde_json::{Value, json};

use crate::transcript::prelude::*;

const SHELL_TOOLS: &[&str] = &["shell", "shell_command", "exec_command", "local_shell", "container.exec"];

pub(super) fn is_shell(tool: &str) -> bool {
    SHELL_TOOLS.contains(&tool)
}

/// Reads a call of any tool. A shell tool's list of words becomes a line in the shell of the session's system.
pub(super) fn read_call(mut call: RecordedCall, reader: &mut Reader) {
    if !is_shell(call.tool) {
        return reader.call(call);
    }
    if call.tool == "container.exec" {
        call.tool = "shell";
    }
    if let Some(parsed) = call.arguments.as_str().and_then(|text| serde_json::from_str(text).ok()) {
        call.arguments = Value::Object(parsed);
    }
    if reader.state.cwd.0.is_empty() {
        reader.state.cwd.set(call.arguments["workdir"].as_str().unwrap_or_default());
    }
    let key = if call.arguments["command"].is_array() { "command" } else { "cmd" };
    let words: Vec<&str> =
        call.arguments[key].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    match words[..] {
        [] => {}
        ["apply_patch" | "applypatch", patch] => {
            call = RecordedCall { tool: "apply_patch", arguments: json!({"input": patch}), ..call };
        }
        _ if reader.os() == Os::Windows => {
            let script = powershell_script(&words);
            // A hook is given only the script, whichever shell runs it.
            call.truncated |= script.is_none();
            call.arguments[key] = script.unwrap_or_else(|| quoted_for_powershell(&words)).into();
        }
        _ => call.truncated |= powershell_script(&words).is_some(),
    }
    reader.call(call);
}

/// The script of `pwsh -Command SCRIPT`, where no other flag changes what runs.
fn powershell_script(words: &[&str]) -> Option<String> {
    let (program, mut rest) = words.split_first()?;
    let program = program.rsplit(['/', '\\']).next()?.to_ascii_lowercase();
    if !matches!(program.trim_end_matches(".exe"), "pwsh" | "powershell") {
        return None;
    }
    loop {
        let (flag, after) = rest.split_first()?;
        rest = match &*flag.to_ascii_lowercase() {
            "-command" | "-c" => return Some(after.join(" ")),
            "-nologo" | "-noprofile" | "-noninteractive" => after,
            "-executionpolicy" => after.get(1..)?,
            _ => return None,
        };
    }
}

fn quoted_for_powershell(words: &[&str]) -> String {
    let quote = |word: &&str| {
        if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || r"_-./\=:".contains(c)) {
            return (*word).to_owned();
        }
        // PowerShell takes curly quotes for straight ones.
        let doubled =
            word.chars().flat_map(|c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 }));
        format!("'{}'", doubled.collect::<String>())
    };
    let line = words.iter().map(quote).collect::<Vec<_>>().join(" ");
    // A quoted first word would be a string to print, and not a program.
    if line.starts_with('\'') { format!("& {line}") } else { line }
}
