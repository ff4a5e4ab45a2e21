//! Where an agent lives, which of its files take our hook, and what would stop it from running that hook.
//!
//! A vendor's `setup.rs` is a table of these types. [`View`] turns the table into the content that each file
//! should have; the installer does the reading and writing.

mod check;
mod exporter;
mod line;
pub mod locks;
mod paths;
mod unreadable;
mod view;
mod want;

use hookward_events::{AgentChoices, Os, Scope};
use serde_json::Value;

pub use check::{Fault, Setting, Switch, Test};
pub use exporter::Exporter;
pub use hookward_events::version::{is_older, version_numbers};
pub(crate) use line::with_short_name;
pub use line::{HOOK_PROGRAM, HookInvocation, Owner, PLUGIN_NAME, Shell, forms};
pub use paths::{Home, PerOs, Root};
pub use view::{Files, NEIGHBOUR_CLAIM, View};
pub(crate) use want::snake_case;
pub use want::{Content, Edit, Want};

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    /// Names of its executables, without an extension.
    pub programs: &'static [&'static str],
    /// Those of them that run in a terminal, so that all that they start is the agent's. An editor also hosts the
    /// developer's own shell.
    pub in_terminal: &'static [&'static str],
    /// Other software has a program of the same name, so only one inside a known package counts.
    pub common_name: bool,
    /// Its npm packages and Python distributions, which give the version.
    pub packages: &'static [&'static str],
    /// Files that prove it installed and give its version: a `package.json`, an `Info.plist`, or the bare number.
    /// `#KEY` after a path names the key that holds the version, where that is not the usual one.
    pub version_files: &'static [&'static str],
    /// Paths that prove it installed.
    pub marks: &'static [&'static str],
    pub root: Root,
    /// The folder of its machine policy, `{managed}`. Empty on a system where it has none.
    pub managed_folder: PerOs,

    pub managed: Placement,
    pub user: Placement,
    /// The agent whose hook lines this one runs outside machine policy, where one file serves both.
    pub runs_lines_of: Option<&'static str>,
    /// Another agent that reads the file in which `managed_only` is set, and whose user-scope hook that stops.
    pub managed_only_stops: Option<&'static str>,
    pub exporter: Option<&'static Exporter>,
    /// Keys of `[agents.ID]` that its parts consult, beside `hooks` and `otlp`.
    pub offers: &'static [&'static str],
    /// Where its machine policy is told of protected files. Linux has the file guard instead, which also reports.
    pub denies_reads_on: &'static [Os],
    /// Where `sandbox = true` has it keep its commands from them.
    pub sandboxes_on: &'static [Os],

    /// What the agent's own JSON reader accepts.
    pub syntax: Syntax,
    /// It skips a managed file that is not root's alone.
    pub checks_owner: bool,
    /// Files that stop the agent from starting when it cannot read them. A last part `*.json` is expanded.
    pub vital_files: &'static [&'static str],
    /// A value of the wrong type in a hook of such a file stops it too.
    pub checks_types: bool,
    /// Its loader is known, so `inspect` says which of others' entries it rejects and nothing is guessed.
    pub inspects_entries: bool,
    pub switches: &'static [Switch],
    /// Finds what a table of switches cannot.
    pub inspect: fn(&View) -> Option<Fault>,
    /// Settings that make it skip approvals or its sandbox, each with what it does.
    pub posture: &'static [(Setting, &'static str)],
}

impl Setup {
    /// An agent with no hook, to be completed by each table.
    pub const BASE: Setup = Setup {
        programs: &[],
        in_terminal: &[],
        common_name: false,
        packages: &[],
        version_files: &[],
        marks: &["{root}"],
        root: Root::at(""),
        managed_folder: PerOs::all(""),
        managed: Placement::NONE,
        user: Placement::NONE,
        runs_lines_of: None,
        managed_only_stops: None,
        exporter: None,
        offers: &[],
        denies_reads_on: &[],
        sandboxes_on: &[],
        syntax: Syntax::LENIENT,
        checks_owner: false,
        vital_files: &[],
        checks_types: false,
        inspects_entries: false,
        switches: &[],
        inspect: |_| None,
        posture: &[],
    };

    pub fn has_machine_policy(&self, os: Os) -> bool {
        !self.managed_folder.on(os).is_empty()
    }

    /// Whether the operator must say where the agent is, as it has no folder in a home.
    pub fn needs_settings(&self) -> bool {
        self.user.parts.iter().any(|part| part.file.starts_with("{settings}"))
    }

    pub fn placement(&self, scope: Scope) -> &Placement {
        if scope == Scope::Managed { &self.managed } else { &self.user }
    }

    /// The keys that `[agents.ID]` offers for this agent.
    pub fn choices(&self) -> Vec<&'static str> {
        let common = [("hooks", !self.user.parts.is_empty()), ("otlp", self.exporter.is_some())];
        let locks: Vec<_> = Os::ALL.iter().flat_map(|&os| self.locks(os)).collect();
        let of_locks =
            [("locks", !locks.is_empty()), ("organisation", locks.contains(&locks::Lock::Organisation))];
        let own = self.offers.iter().map(|&key| (key, true));
        let all = common.into_iter().chain(own).chain(of_locks);
        all.filter_map(|(key, offered)| offered.then_some(key)).collect()
    }
}

/// How the hook is installed at one scope.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// The first part holds the hook itself: `--settings` stands for its file.
    pub parts: &'static [Part],
    /// The oldest release that runs it; empty if none is known.
    pub oldest: &'static str,
    /// The first release that does not read it; empty if none is known.
    pub dropped_in: &'static str,
    pub gaps: &'static [Gap],
}

impl Placement {
    pub const NONE: Placement = Placement::of(&[]);

    pub const fn of(parts: &'static [Part]) -> Self {
        Self { parts, oldest: "", dropped_in: "", gaps: &[] }
    }

    pub const fn since(self, oldest: &'static str) -> Self {
        Self { oldest, ..self }
    }

    pub const fn until(self, dropped_in: &'static str) -> Self {
        Self { dropped_in, ..self }
    }

    /// Whether the hook itself lies in each home, and machine policy only enables it.
    pub fn is_in_homes(&self) -> bool {
        self.parts.iter().any(|part| part.runs_hook() && part.is_in_home())
    }

    /// Whether a user with this version needs the user-scope hook. A version that is not known may be a new one.
    pub fn may_be_unread_by(&self, version: &str) -> bool {
        let is_too_new = !self.dropped_in.is_empty() && !is_older(version, self.dropped_in);
        is_too_new || (self.is_in_homes() && is_older(version, self.oldest))
    }

    pub const fn with_gaps(self, gaps: &'static [Gap]) -> Self {
        Self { gaps, ..self }
    }
}

/// A known way around the hook.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    pub text: &'static str,
    pub closed: fn(&AgentChoices) -> bool,
}

pub const fn gap(text: &'static str) -> Gap {
    Gap { text, closed: |_| false }
}

/// A user's own hook runs after ours and may change the call.
pub const REWRITE_GAP: Gap = Gap {
    text: "a user's own hook can rewrite a call after it was judged; `managed_only = true` closes this",
    closed: |choices| choices.managed_only,
};

/// For an agent whose permission mode is read from its command line.
pub const UNSEEN_MODE: Gap = gap(
    "approvals that are turned off during a session, or at any time on Windows, are not reported to the hook",
);

pub const SKIPS_APPROVALS: &str = "runs tools without asking";
pub const SKIPS_EDIT_APPROVALS: &str = "edits files without asking";
pub const SKIPS_SANDBOX: &str = "runs commands outside its sandbox";

/// One thing that we put in one file. A file with `hookward` in its path template is ours alone.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub file: &'static str,
    pub holds: Holds,
    pub when: fn(&View) -> bool,
    /// The hook runs without it, so its loss is neither a fault nor tampering.
    pub optional: bool,
}

/// Places inside a document are JSON pointers, and values are JSON text, whatever the file's format.
#[derive(Clone, Copy, Debug)]
pub enum Holds {
    /// One entry for each event.
    Hooks { under: &'static str, lists: Lists, entry: fn(&HookInvocation) -> Value },
    /// The user's approval of each of our lines, in one list.
    Consent { list: &'static str, entry: fn(&HookInvocation) -> Value },
    /// A value that we keep in force, remembering the one that it replaced.
    Pin(&'static str, &'static str),
    /// The same, for a value that depends on the policy.
    ComputedPin(&'static str, fn(&View) -> Value),
    /// A value that any file with hooks needs. One that is there is left alone.
    Header(&'static str, &'static str),
    /// The URL of a plugin file, in a list.
    PluginUrl { list: &'static str, plugin: &'static str },
    /// The name of our plugin, in a list.
    PluginName { list: &'static str },
    /// A whole file.
    Text(&'static str),
    /// The part's path is a folder, which takes the vendor's plugin.
    Plugin,
    /// The part's path is a folder, which takes one script for each event, named after it.
    Scripts,
    /// The settings of [`Setup::exporter`], when the policy asks for them.
    Exporter,
    /// The vendor's own locks that this file can hold on those systems, when the policy asks for them.
    Locks { rows: &'static [locks::LockRow], systems: &'static [Os] },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lists {
    ByEvent,
    BySnakeCaseEvent,
    /// A single list, whose entries name their event.
    One,
}

impl Part {
    pub const fn new(file: &'static str, holds: Holds) -> Self {
        Self { file, holds, when: |_| true, optional: false }
    }

    /// The usual layout: a list for each event, under the key `hooks`.
    pub const fn hooks(file: &'static str, entry: fn(&HookInvocation) -> Value) -> Self {
        Self::hooks_under(file, "/hooks", Lists::ByEvent, entry)
    }

    pub const fn hooks_under(
        file: &'static str,
        under: &'static str,
        lists: Lists,
        entry: fn(&HookInvocation) -> Value,
    ) -> Self {
        Self::new(file, Holds::Hooks { under, lists, entry })
    }

    pub const fn pin(file: &'static str, at: &'static str, value: &'static str) -> Self {
        Self::new(file, Holds::Pin(at, value))
    }

    pub const fn computed_pin(file: &'static str, at: &'static str, value: fn(&View) -> Value) -> Self {
        Self::new(file, Holds::ComputedPin(at, value))
    }

    pub const fn header(file: &'static str, at: &'static str, value: &'static str) -> Self {
        Self::new(file, Holds::Header(at, value))
    }

    pub const fn plugin(folder: &'static str) -> Self {
        Self::new(folder, Holds::Plugin)
    }

    /// A plugin in the managed folder is loaded only if the config lists it.
    pub const fn plugin_url(file: &'static str) -> Self {
        Self::new(file, Holds::PluginUrl { list: "/plugin", plugin: "{managed}/hookward.js" })
    }

    pub const fn locks(file: &'static str, rows: &'static [locks::LockRow]) -> Self {
        Self::new(file, Holds::Locks { rows, systems: Os::ALL })
    }

    pub const fn exporter(file: &'static str) -> Self {
        Self::new(file, Holds::Exporter)
    }

    /// Machine policy has no exporter while any user has their own. The other users then get ours in `file`.
    pub const fn exporter_in_homes(file: &'static str) -> Self {
        Self::exporter(file).when(exporter::is_left_to_homes).optional()
    }

    pub const fn when(self, when: fn(&View) -> bool) -> Self {
        Self { when, ..self }
    }

    pub const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub fn is_in_home(&self) -> bool {
        paths::is_in_home(self.file)
    }

    /// Whether this part is the hook itself, rather than a setting around it.
    fn runs_hook(&self) -> bool {
        matches!(self.holds, Holds::Hooks { .. } | Holds::Plugin | Holds::Scripts)
    }
}

/// What a JSON reader accepts beyond plain JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Syntax {
    pub comments: bool,
    pub trailing_commas: bool,
    /// The rest of JSON5.
    pub loose: bool,
    pub byte_order_mark: bool,
}

impl Syntax {
    /// Also stands for a reader of which nothing is known, so that no alarm rests on a guess.
    pub const LENIENT: Syntax =
        Syntax { comments: true, trailing_commas: true, loose: true, byte_order_mark: true };
    pub const STRICT: Syntax =
        Syntax { comments: false, trailing_commas: false, loose: false, byte_order_mark: false };
}

/// What a vendor's table needs.
pub(crate) mod prelude {
    pub use hookward_events::{Os, Scope};
    pub use serde_json::{Value, json};

    pub use super::forms::*;
    pub use super::unreadable::{fixed_paths, read_rules};
    pub use super::*;
}
