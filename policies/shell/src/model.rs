//! What rules see of an action: `shell_commands` and `effects`. `docs/commands.md` describes each field.

use std::collections::HashSet;

use hookward_events::named_enum;
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Analysis {
    pub commands: Vec<Command>,
    pub effects: Effects,
    /// Why the action was not analysed in full: it cannot be parsed, or it is past a limit.
    pub problem: Option<String>,
    /// Whether the problem is only that the text is not valid in any shell.
    pub is_only_invalid: bool,
}

/// What an action would touch. Paths use `/`, and the home folder is `~`.
#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
pub struct Effects {
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    pub deletes: Vec<String>,
    pub uploads: Vec<String>,
    pub hosts: Vec<String>,
    pub complete: bool,
}

impl Default for Effects {
    fn default() -> Self {
        Self {
            reads: vec![],
            writes: vec![],
            deletes: vec![],
            uploads: vec![],
            hosts: vec![],
            complete: true,
        }
    }
}

impl Effects {
    pub(crate) fn add(&mut self, other: &Effects) {
        self.reads.extend_from_slice(&other.reads);
        self.writes.extend_from_slice(&other.writes);
        self.deletes.extend_from_slice(&other.deletes);
        self.uploads.extend_from_slice(&other.uploads);
        self.hosts.extend_from_slice(&other.hosts);
        self.complete &= other.complete;
    }

    pub(crate) fn drop_repeats(&mut self) {
        [&mut self.reads, &mut self.writes, &mut self.deletes, &mut self.uploads, &mut self.hosts]
            .into_iter()
            .for_each(drop_repeats);
    }
}

/// Keeps the first of equal items.
pub(crate) fn drop_repeats(list: &mut Vec<String>) {
    if list.len() > 1 {
        let mut seen = HashSet::with_capacity(list.len());
        let mut is_first = list.iter().map(|item| seen.insert(item.as_str())).collect::<Vec<_>>().into_iter();
        list.retain(|_| is_first.next().unwrap_or(true));
    }
}

named_enum! {
    #[derive(Default)]
    pub enum Dialect {
        #[default]
        Posix = "posix",
        Powershell = "powershell",
        Cmd = "cmd",
    }
}

named_enum! {
    #[derive(Default)]
    pub enum Preview {
        #[default]
        Normal = "normal",
        Preview = "preview",
        Uncertain = "uncertain",
    }
}

named_enum! {
    #[derive(Default)]
    pub enum Quote {
        #[default]
        None = "none",
        Single = "single",
        Double = "double",
        Mixed = "mixed",
    }
}

named_enum! {
    pub enum RedirectOp {
        Read = "read",
        Write = "write",
        Append = "append",
        ReadWrite = "read_write",
        HereDoc = "here_doc",
        Duplicate = "duplicate",
        Close = "close",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Command {
    pub name: String,
    pub executable: String,
    pub argv: Vec<String>,
    pub arguments: Vec<Argument>,
    pub assignments: Vec<Assignment>,
    pub redirects: Vec<Redirect>,
    pub wrappers: Vec<Wrapper>,
    pub statement_id: i64,
    pub pipeline_id: i64,
    pub parent_statement_id: i64,
    pub dialect: Dialect,
    pub preview: Preview,
    pub function_call: bool,
    pub recursive: bool,

    /// `name`, with PowerShell's aliases and version suffixes resolved: `remove-item`, `python`.
    pub program: String,
    pub words: Vec<String>,
    pub subcommand: String,
    pub flags: Vec<String>,
    /// Each flag that has a value, as `NAME=VALUE`.
    pub options: Vec<String>,
    pub operands: Vec<String>,
    /// What kind of program or call this is: `shell`, `network`, `recursive`, `remote` and others.
    pub traits: Vec<String>,
    /// The programs whose output reaches this one, by a pipe, a substitution or a variable.
    pub fed_by: Vec<String>,
    /// The kinds of data that reach it in those ways: `download`, `decoded`, `environment` and others.
    pub receives: Vec<String>,
    /// The kinds of data that it runs as code.
    pub runs: Vec<String>,
    /// The inline program of an interpreter, or the statements given to a database client.
    pub code: String,
    pub effects: Effects,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Argument {
    pub value: String,
    pub source: String,
    pub quote: Quote,
    pub expands: bool,
    pub subcommands: Vec<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize)]
pub struct Assignment {
    pub name: String,
    pub value: String,
    pub append: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Redirect {
    /// -1 stands for both outputs.
    pub fd: i64,
    pub op: RedirectOp,
    pub target: String,
    pub target_source: String,
    pub target_quote: Quote,
    pub target_expands: bool,
    pub subcommands: Vec<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Wrapper {
    pub name: String,
    pub executable: String,
    pub argv: Vec<String>,
}
