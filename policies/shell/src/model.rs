//! What rules see of an action: `shell_commands` and `effects`. `docs/commands.md` describes each field.

use std::collections::{BTreeMap, HashSet};

use hookward_events::named_enum;
use serde::Serialize;

use crate::environment::Environment;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Analysis {
    pub commands: Vec<Command>,
    pub effects: Effects,
    /// The repository that the call is made in, written as a push's remote is. Empty if it was not looked up.
    pub repository: String,
    pub branch: String,
    /// Why the action was not analysed in full: it cannot be parsed, or it is past a limit.
    pub problem: Option<String>,
    /// Whether the problem is only that the text is not valid in any shell.
    pub is_only_invalid: bool,
    /// Whether the call's own text used up the look-ups before each of its paths was asked about.
    #[serde(skip)]
    pub has_too_many_paths: bool,
}

/// What an action would touch. Paths use `/`, and the home folder is `~`.
#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
pub struct Effects {
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    pub deletes: Vec<String>,
    pub uploads: Vec<String>,
    pub hosts: Vec<String>,
    /// The folders that are read recursively, as by `grep -r`.
    pub searches: Vec<String>,
    /// The files in those folders that the command would read.
    pub searched_files: Vec<String>,
    /// Where commits would be pushed, as `HOST/PATH` without scheme, credentials, port or `.git`, or as a local path.
    pub push_remotes: Vec<String>,
    /// The remote branches that a push would move or delete, without `refs/heads/`.
    pub push_branches: Vec<String>,
    /// Those of them that it would force or delete, with a lease too.
    pub forced_branches: Vec<String>,
    /// The Kubernetes contexts, Terraform workspaces, cloud profiles and database hosts that are acted on.
    pub contexts: Vec<String>,
    /// The packages that would be installed or run, as `npm:left-pad`.
    pub packages: Vec<String>,
    /// The work that would be lost and exists nowhere else, a phrase each.
    pub lost_work: Vec<String>,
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
            searches: vec![],
            searched_files: vec![],
            push_remotes: vec![],
            push_branches: vec![],
            forced_branches: vec![],
            contexts: vec![],
            packages: vec![],
            lost_work: vec![],
            complete: true,
        }
    }
}

impl Effects {
    /// Each list, under the name that rules know it by.
    pub fn lists(&self) -> [(&'static str, &Vec<String>); 13] {
        [
            ("reads", &self.reads),
            ("writes", &self.writes),
            ("deletes", &self.deletes),
            ("uploads", &self.uploads),
            ("hosts", &self.hosts),
            ("searches", &self.searches),
            ("searched_files", &self.searched_files),
            ("push_remotes", &self.push_remotes),
            ("push_branches", &self.push_branches),
            ("forced_branches", &self.forced_branches),
            ("contexts", &self.contexts),
            ("packages", &self.packages),
            ("lost_work", &self.lost_work),
        ]
    }

    fn lists_mut(&mut self) -> [&mut Vec<String>; 13] {
        [
            &mut self.reads,
            &mut self.writes,
            &mut self.deletes,
            &mut self.uploads,
            &mut self.hosts,
            &mut self.searches,
            &mut self.searched_files,
            &mut self.push_remotes,
            &mut self.push_branches,
            &mut self.forced_branches,
            &mut self.contexts,
            &mut self.packages,
            &mut self.lost_work,
        ]
    }

    pub(crate) fn add(&mut self, other: &Effects) {
        for (own, (_, more)) in self.lists_mut().into_iter().zip(other.lists()) {
            own.extend_from_slice(more);
        }
        self.complete &= other.complete;
    }

    /// Adds the effects that were stored with an event, which have what its look-ups found.
    pub fn add_stored(&mut self, stored: &BTreeMap<String, Vec<String>>) {
        let names = self.lists().map(|(name, _)| name);
        for (name, own) in names.into_iter().zip(self.lists_mut()) {
            own.extend(stored.get(name).into_iter().flatten().cloned());
        }
        self.drop_repeats();
    }

    pub(crate) fn drop_repeats(&mut self) {
        for list in self.lists_mut() {
            drop_repeats(list);
        }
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
    /// The folder that it runs in, after `cd`, `git -C` and the like, written as the paths of effects are. It is empty
    /// if it is not known.
    pub folder: String,
    #[serde(skip)]
    pub environment: Environment,
    /// Where a look-up found this command. `None` if it is in the call's own text.
    pub found: Option<Found>,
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

/// How a call leads to a command that is not in its text.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Found {
    /// The command in the call's own text that leads to it, such as `npm run config`.
    pub by: String,
    /// The name of the file that holds it, such as `package.json`.
    pub file: String,
}
