//! What the name of a tool says that it does. This is all there is to go by for a tool that no table lists.

use crate::Event;

/// The tag of every event of a call whose tool is not in its agent's table.
pub const UNLISTED: &str = "unlisted_tool";
/// The tag of a command that may be no command line at all, so that a syntax error in it stops nothing.
pub const GUESSED: &str = "guessed";

/// The arguments in which a `tool.call` holds a command line, in lower case and without `_` or `-`.
pub const COMMAND_ARGUMENTS: &[&str] = &["command", "cmd", "commandline"];

/// What a tool does to the paths that it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    List,
    Upload,
    Delete,
    Move,
    Copy,
    Write,
    Read,
}

/// The first row with a word of the name counts.
const VERBS: &[(Verb, &[&str])] = &[
    (Verb::List, &["list", "ls", "glob", "tree", "info", "stat", "exists"]),
    (Verb::Upload, &["upload", "attach", "send", "share"]),
    (Verb::Delete, &["delete", "remove", "rm", "unlink", "trash"]),
    (Verb::Move, &["move", "rename"]),
    (Verb::Copy, &["copy"]),
    (
        Verb::Write,
        &["write", "edit", "create", "append", "save", "replace", "update", "patch", "insert", "download"],
    ),
    (Verb::Read, &["read", "view", "open", "get", "cat", "grep", "search", "load", "head", "tail"]),
];
const RUNS_COMMANDS: &[&str] =
    &["bash", "cmd", "command", "exec", "execute", "powershell", "process", "run", "shell", "terminal"];

/// The name of a tool or an argument as lower-case words, so that `readFile`, `read_file` and `Read-File` are alike.
#[derive(Clone, Debug, Default)]
pub struct Words(String);

impl Words {
    pub fn new(name: &str) -> Self {
        let mut words = String::new();
        let mut after_lower = false;
        for letter in name.chars() {
            if after_lower && letter.is_ascii_uppercase() {
                words.push('_');
            }
            after_lower = letter.is_ascii_lowercase();
            words.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { '_' });
        }
        Self(words)
    }

    /// The tool's own name, without its MCP server's.
    pub fn of_tool(event: &Event) -> Self {
        if event.mcp_tool.is_empty() {
            Self::new(event.tool_name.rsplit("__").next().unwrap_or_default())
        } else {
            Self::new(&event.mcp_tool)
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('_').filter(|word| !word.is_empty())
    }

    pub fn has_any(&self, wanted: &[&str]) -> bool {
        self.iter().any(|word| wanted.contains(&word))
    }

    pub fn ends_with_any(&self, wanted: &[&str]) -> bool {
        self.iter().next_back().is_some_and(|word| wanted.contains(&word))
    }

    /// Whether the words, written together, are one of `wanted`.
    pub fn is_any(&self, wanted: &[&str]) -> bool {
        wanted.iter().any(|name| self.iter().flat_map(str::bytes).eq(name.bytes()))
    }

    pub fn verb(&self) -> Option<Verb> {
        VERBS.iter().find(|(_, words)| self.has_any(words)).map(|(verb, _)| *verb)
    }

    pub fn runs_commands(&self) -> bool {
        self.has_any(RUNS_COMMANDS)
    }
}
