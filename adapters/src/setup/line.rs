//! The line that calls our hook, quoted for whatever starts it, and how to know that line again.

use hookward_events::{Os, Scope};
use serde_json::Value;

use crate::reply::Form;
use crate::{HookEvent, Meaning};

/// The name of the program that agents call, without an extension.
pub const HOOK_PROGRAM: &str = "hookward-hook";
/// The name of our plugin, in agents that list plugins by name.
pub const PLUGIN_NAME: &str = "hookward";

/// What reads a hook's line on Windows. Elsewhere it is always a POSIX shell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Posix,
    PowerShell,
    /// `cmd /c`, or a shell that is not known: the line suits all three.
    Any,
    /// A host that passes quotes on as part of the word, so the line has none.
    Unquoted,
}

/// One call of our hook.
#[derive(Clone, Copy, Debug)]
pub struct HookInvocation<'a> {
    pub os: Os,
    /// Absolute, with forward slashes.
    pub program: &'a str,
    pub agent: &'a str,
    pub event: &'a HookEvent,
    pub scope: Scope,
    /// What the agent takes as "no opinion".
    pub neutral: &'a str,
    /// The agent's version; empty if it is not known.
    pub version: &'a str,
}

impl HookInvocation<'_> {
    /// The program's path as its system writes it, for a host that starts it with no shell.
    pub fn native_program(&self) -> String {
        native(self.program, self.os)
    }

    pub fn is_about_a_tool(&self) -> bool {
        matches!(self.event.meaning, Meaning::Call | Meaning::Result | Meaning::Failure)
    }

    pub fn arguments(&self) -> [&str; 4] {
        [self.agent, self.event.name, "--scope", self.scope.as_str()]
    }

    pub fn line(&self, on_windows: Shell) -> String {
        let arguments = self.arguments().join(" ");
        match self.shell(on_windows) {
            Shell::Posix => format!("{} {arguments}", posix(self.program)),
            // Without the `exit`, PowerShell turns every failing code into 1, and a deny by exit code is lost.
            Shell::PowerShell => {
                format!("& {} {arguments}; exit $LASTEXITCODE", powershell(&self.native_program()))
            }
            // A line that starts with a quote is a string to PowerShell, and loses its quotes to `cmd /c`.
            // Quotes inside the path mean the same to them and to Bash.
            Shell::Any => {
                let quote = |part: &str| if is_plain(part) { part.to_owned() } else { format!("\"{part}\"") };
                let program = self.program.split('/').map(quote).collect::<Vec<_>>().join("/");
                // PowerShell needs the `exit` and Bash can do with it. To `cmd` it is more arguments, which we ignore.
                let keeps_code =
                    if self.event.deny == Some(Form::ExitCode) { " ; exit $LASTEXITCODE" } else { "" };
                format!("{program} {arguments}{keeps_code}")
            }
            Shell::Unquoted => format!("{} {arguments}", unquoted(self.program)),
        }
    }

    /// A line that gives no opinion when the program is missing, for a host that takes a failed hook as a deny.
    pub fn guarded_line(&self, on_windows: Shell) -> String {
        let line = self.line(on_windows);
        let neutral = self.neutral.trim();
        match self.shell(on_windows) {
            Shell::Posix if neutral.is_empty() => format!("[ ! -x {} ] || exec {line}", posix(self.program)),
            Shell::Posix => {
                format!("[ ! -x {} ] || exec {line}; echo {}", posix(self.program), posix(neutral))
            }
            Shell::PowerShell => {
                let program = powershell(&self.native_program());
                let otherwise = if neutral.is_empty() { "exit 0".to_owned() } else { powershell(neutral) };
                format!("if (Test-Path -LiteralPath {program}) {{ {line} }} else {{ {otherwise} }}")
            }
            // The three shells share no conditional, and none can print JSON without quotes.
            Shell::Any | Shell::Unquoted => line,
        }
    }

    fn shell(&self, on_windows: Shell) -> Shell {
        if self.os == Os::Windows { on_windows } else { Shell::Posix }
    }
}

pub(super) fn native(path: &str, os: Os) -> String {
    if os == Os::Windows { path.replace('/', "\\") } else { path.to_owned() }
}

/// `program` with the short name that Windows gives to `Program Files`.
pub(crate) fn with_short_name(program: &str) -> String {
    program.replacen(":/Program Files/", ":/PROGRA~1/", 1)
}

/// A short name suits `cmd` and a host that only splits at spaces. Elsewhere in the path, `cmd`'s escape must do.
fn unquoted(program: &str) -> String {
    let mut word = String::new();
    for letter in native(&with_short_name(program), Os::Windows).chars() {
        if " &()^,;=".contains(letter) {
            word.push('^');
        }
        word.push(letter);
    }
    word
}

fn is_plain(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-:+".contains(&byte))
}

fn posix(word: &str) -> String {
    if is_plain(word) { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

fn powershell(word: &str) -> String {
    format!("'{}'", word.replace('\'', "''"))
}

/// Tells our entries from everyone else's, wherever the program that they name lives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub agent: String,
    /// `None` stands for any.
    pub scope: Option<Scope>,
}

impl Owner {
    pub fn owns(&self, entry: &Value) -> bool {
        if let Value::String(plugin) = entry {
            return plugin == PLUGIN_NAME
                || (plugin.starts_with("file://") && plugin.ends_with("/hookward.js"));
        }
        let text = strings(entry).join(" ");
        let for_us = text.match_indices(HOOK_PROGRAM).any(|(start, name)| {
            let before = &text[..start];
            let after = &text[start + name.len()..];
            let after = after.trim_start_matches(".exe").trim_start_matches(['"', '\'']);
            before.ends_with(['/', '\\'])
                && after.strip_prefix(' ').and_then(|rest| rest.split(' ').next()) == Some(&self.agent)
        });
        for_us && self.scope.is_none_or(|scope| text.contains(&format!("--scope {scope}")))
    }
}

/// The strings in an entry, those in lists last, so that `args` follows its program however the keys are sorted.
fn strings(entry: &Value) -> Vec<&str> {
    match entry {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => {
            let mut values: Vec<&Value> = fields.values().collect();
            let names_program =
                |value: &Value| value.as_str().is_some_and(|text| text.contains(HOOK_PROGRAM));
            values.sort_by_key(|value| (value.is_array(), names_program(value)));
            values.into_iter().flat_map(strings).collect()
        }
        _ => Vec::new(),
    }
}

/// The entries that several vendors share. None has a matcher, so that a tool never seen before is hooked too.
pub mod forms {
    use serde_json::{Value, json};

    use super::{HookInvocation, Shell};

    /// The longest that an agent waits for us.
    pub const TIMEOUT_SECONDS: u64 = 10;
    pub const TIMEOUT_MILLISECONDS: u64 = TIMEOUT_SECONDS * 1000;

    /// A matcher group with one shell command.
    pub fn group_of(line: String, timeout: u64) -> Value {
        json!({"hooks": [{"type": "command", "command": line, "timeout": timeout}]})
    }

    /// A matcher group for a host whose Windows shell is `cmd` or is not known.
    pub fn group(call: &HookInvocation) -> Value {
        group_of(call.line(Shell::Any), TIMEOUT_SECONDS)
    }

    /// A matcher group for a host that uses a POSIX shell on Windows too.
    pub fn posix_group(call: &HookInvocation) -> Value {
        group_of(call.line(Shell::Posix), TIMEOUT_SECONDS)
    }

    /// The guarded entry that both Copilot CLI and VS Code read.
    pub fn guarded_shells(call: &HookInvocation) -> Value {
        let shell = if call.os == hookward_events::Os::Windows { "powershell" } else { "bash" };
        json!({"type": "command", shell: call.guarded_line(Shell::PowerShell), "timeoutSec": TIMEOUT_SECONDS})
    }

    /// The group of Gemini CLI and its forks, which has a name and counts in milliseconds.
    pub fn named_group(line: String) -> Value {
        json!({"hooks": [{"type": "command", "name": "hookward", "command": line, "timeout": TIMEOUT_MILLISECONDS}]})
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const WINDOWS: HookInvocation = HookInvocation {
        os: Os::Windows,
        program: "C:/Program Files/Hookward/hookward-hook.exe",
        agent: "tool",
        event: &crate::hook_event::on("Stop", Meaning::Reply),
        scope: Scope::Managed,
        neutral: "{}",
        version: "",
    };

    #[test]
    fn each_windows_shell_gets_its_own_quoting() {
        let tail = "tool Stop --scope managed";
        assert_eq!(
            WINDOWS.line(Shell::Posix),
            format!("'C:/Program Files/Hookward/hookward-hook.exe' {tail}")
        );
        assert_eq!(
            WINDOWS.line(Shell::PowerShell),
            format!(r"& 'C:\Program Files\Hookward\hookward-hook.exe' {tail}; exit $LASTEXITCODE")
        );
        assert_eq!(
            WINDOWS.line(Shell::Any),
            format!("C:/\"Program Files\"/Hookward/hookward-hook.exe {tail}")
        );
    }

    #[test]
    fn every_form_of_our_line_is_known_again() {
        let owner = Owner { agent: "tool".into(), scope: Some(Scope::Managed) };
        for shell in [Shell::Posix, Shell::PowerShell, Shell::Any, Shell::Unquoted] {
            assert!(owner.owns(&json!({"command": WINDOWS.line(shell)})));
            assert!(owner.owns(&json!({"command": WINDOWS.guarded_line(shell)})));
        }
        assert!(
            owner.owns(
                &json!({"args": WINDOWS.arguments(), "command": WINDOWS.native_program(), "type": "x"})
            )
        );
    }

    #[test]
    fn lines_that_only_resemble_ours_are_not_ours() {
        let owner = Owner { agent: "tool".into(), scope: Some(Scope::User) };
        for line in [
            "/opt/not-hookward-hook tool Stop --scope user",
            "/opt/hookward-hook.sh tool Stop --scope user",
            "/usr/bin/hookward-hook other Stop --scope user",
            "/usr/bin/hookward-hook tool Stop --scope managed",
        ] {
            assert!(!owner.owns(&json!({"command": line})), "{line}");
        }
    }
}
