//! What a vendor's tools do, as tables. Hooks and transcripts both classify calls by them, so that one call
//! gives the same actions, and the same digests, from either.

mod actions;
mod classify;
mod mcp;
mod patch;
mod paths;
mod shape;
mod spellings;

pub(crate) use actions::{Action, quoted};
pub(crate) use classify::Classified;
pub use classify::into_result;
pub(crate) use mcp::McpName;
pub(crate) use paths::with_slashes;
use serde_json::Value;
pub(crate) use shape::commands_by_shape;
pub(crate) use shape::keys::ARGUMENTS;
pub(crate) use spellings::{Resolver, as_gemini_does, as_pi_does, decoded, in_file_url};

use crate::protocol::{Keys, Sign};

/// One row of a table. Every row with a tool's name counts, and so does every key that the call holds: a
/// harmless value under one key must not hide another.
#[derive(Clone, Copy)]
pub(crate) struct Tool {
    names: Keys,
    kind: Kind,
    /// Where the arguments hold the command, path or URL. An array on the way stands for each item.
    keys: Keys,
    folder: Keys,
    when: Option<Sign>,
}

#[derive(Clone, Copy)]
enum Kind {
    /// One command line, or one list of words.
    Shell,
    /// As `Shell`, for an agent that applies a line that is only `apply_patch <<'EOF' …` itself.
    PatchingShell,
    /// A list of commands, each a line or a program with `args`.
    Commands,
    /// A program, which counts as given to an interpreter after these words.
    Code(&'static str),
    Read,
    /// Reads a file in order to send it away, if it names one.
    Upload,
    /// Reads or lists under a path that it can do without, narrowed by the file patterns at these keys.
    Search(Keys),
    Write,
    Delete,
    Patch,
    Fetch,
    /// Fetches the URLs that a sentence names.
    FetchFromText,
    /// Goes to the web, to no URL of its own or to one that it can do without.
    Web,
    /// Whatever this function finds in the arguments.
    Computed(fn(&Value) -> Vec<Action<'static>>),
    /// Nothing that we classify. Listing it keeps its arguments from being judged by their shape, and its name from
    /// being reported as new or taken for an MCP tool's.
    Plain(Unjudged),
}

/// Why a listed tool gives only a `tool.call`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unjudged {
    /// It changes nothing outside the agent, or only through calls that are judged. The text says why.
    Harmless(&'static str),
    /// It acts, on nothing that a command, a path or a URL stands for. The text says how.
    Opaque(&'static str),
}

/// Reasons that hold for the tools of many agents.
pub(crate) mod because {
    pub const DELEGATES: &str =
        "Starts, steers or waits for another turn or agent, which acts through tools.";
    pub const PLANS: &str = "Keeps the session's plan, goal or list of tasks.";
    pub const TALKS: &str = "Asks or tells the user something.";
    pub const LOADS: &str = "Gives the model instructions, or the description of a tool.";
    pub const WATCHES: &str = "Lists, reads or stops what an earlier call started.";
    pub const RECALLS: &str = "Reads or keeps the agent's own notes and history.";
    pub const ORCHESTRATES: &str = "Runs a script that reaches the machine only through other tools.";
    pub const SEARCHES: &str = "Searches the whole project, and names no file.";
    pub const BROWSES: &str = "Acts on the page that the browser has open.";
    pub const MAKES_WORKTREES: &str = "Makes, enters or removes a Git worktree of the project.";
}

const fn row(kind: Kind, names: Keys, keys: Keys) -> Tool {
    Tool { names, kind, keys, folder: &[], when: None }
}

macro_rules! rows {
    ($($name:ident => $kind:ident,)+) => {
        $(pub(crate) const fn $name(names: Keys, keys: Keys) -> Tool {
            row(Kind::$kind, names, keys)
        })+
    };
}

rows! {
    shell => Shell,
    patching_shell => PatchingShell,
    commands => Commands,
    read => Read,
    upload => Upload,
    write => Write,
    delete => Delete,
    patch => Patch,
    fetch => Fetch,
    fetch_from_text => FetchFromText,
    web => Web,
}

pub(crate) const fn search(names: Keys, keys: Keys, patterns: Keys) -> Tool {
    row(Kind::Search(patterns), names, keys)
}

pub(crate) const fn code(names: Keys, keys: Keys, interpreter: &'static str) -> Tool {
    row(Kind::Code(interpreter), names, keys)
}

pub(crate) const fn computed(names: Keys, actions: fn(&Value) -> Vec<Action<'static>>) -> Tool {
    row(Kind::Computed(actions), names, &[])
}

pub(crate) const fn list(names: Keys, keys: Keys) -> Tool {
    search(names, keys, &[])
}

pub(crate) const fn harmless(names: Keys, reason: &'static str) -> Tool {
    row(Kind::Plain(Unjudged::Harmless(reason)), names, &[])
}

pub(crate) const fn opaque(names: Keys, reason: &'static str) -> Tool {
    row(Kind::Plain(Unjudged::Opaque(reason)), names, &[])
}

impl crate::Vendor {
    /// Whether the agent's table classifies the tool, or says why it need not.
    pub fn lists_tool(&self, name: &str) -> bool {
        self.rows_named(name).next().is_some() || self.protocol.dispatcher.is_some_and(|own| own.tool == name)
    }

    /// The listed tools that give only a `tool.call`, in groups with one reason each.
    pub fn unjudged_tools(&self) -> impl Iterator<Item = (&'static [&'static str], Unjudged)> {
        self.protocol.tools.iter().copied().flatten().filter_map(|row| match row.kind {
            Kind::Plain(why) => Some((row.names, why)),
            _ => None,
        })
    }

    fn rows_named(&self, name: &str) -> impl Iterator<Item = &'static Tool> {
        self.protocol.tools.iter().copied().flatten().filter(move |row| row.is_named(name))
    }
}

impl Tool {
    /// The arguments that name the folder that the command runs in.
    pub(crate) const fn in_folder(self, folder: Keys) -> Self {
        Self { folder, ..self }
    }

    /// The row counts only where the arguments show `sign`.
    pub(crate) const fn when(self, sign: Sign) -> Self {
        Self { when: Some(sign), ..self }
    }

    fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}
