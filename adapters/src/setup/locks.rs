//! What the policy asks of a vendor's own locks, and the ways of saying it that several vendors share.

use hookward_events::inventory::{Control, DIGEST_PIN};
use hookward_events::{Os, Scope};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Edit, Holds, Setup, View};

/// Stands in a list that would otherwise be empty, which some vendors take to mean that there is no list.
pub const NO_SERVER: &str = "hookward-none";

/// Why a lock is not written. Each completes "the lock is not written: ...".
pub const OWN_SETTING: &str = "machine policy has a setting of its own for it";
pub const NOT_SCANNED: &str = "it depends on what this machine's users have set up, which has not been read";
pub const SHARED_NAME: &str = "it goes by a server's name, and one name stands for different servers";
const HIDDEN_WORD: &str =
    "it needs the whole command line of an approved server, and one has a secret or a plugin's folder in it";
const BUILT_IN: &str = "it cannot name a server that comes with the agent";
const PATTERN: &str = "the list has a URL with a pattern that the vendor does not know";
const MIXED_PLUGIN: &str = "it goes by a plugin's id, and that does not tell an approved plugin from another";

/// The edits that set a lock, or why there are none.
pub type LockEdits = Result<Vec<Edit>, &'static str>;
pub type LockRow = (Lock, fn(&View) -> LockEdits);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    Servers,
    Plugins,
    /// The modes that skip approvals.
    Modes,
    Organisation,
}

impl Lock {
    pub fn control(self) -> Option<Control> {
        match self {
            Self::Servers => Some(Control::McpServer),
            Self::Plugins => Some(Control::Extension),
            Self::Modes => Some(Control::PermissionMode),
            Self::Organisation => None,
        }
    }

    pub fn subject(self) -> &'static str {
        match self {
            Self::Servers => "MCP servers",
            Self::Plugins => "plugins",
            Self::Modes => "modes that skip approvals",
            Self::Organisation => "the organisation",
        }
    }
}

/// For one agent. The default locks nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Locks {
    /// The entries of `allowed_mcp_servers`.
    pub servers: Option<Vec<String>>,
    pub plugins: bool,
    pub modes: bool,
    pub organisation: Option<String>,
    /// `None` if no home has been read, as when files are staged for another machine.
    pub installed: Option<InstalledItems>,
}

/// What the machine's users have set up for one agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InstalledItems {
    pub servers: Vec<InstalledServer>,
    pub approved_plugins: Vec<String>,
    pub unapproved_plugins: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InstalledServer {
    pub name: String,
    /// The id of the plugin that it comes with, or empty.
    pub plugin: String,
    /// `None` for a server at a URL.
    pub command: Option<CommandLine>,
    pub is_approved: bool,
}

/// A server's program and arguments, as its settings have them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandLine {
    /// `None` for a word that cannot go in a file that every user reads.
    pub words: Vec<Option<String>>,
    /// How many of the first words decide which server it is.
    pub deciding: usize,
}

impl Locks {
    pub const NONE: Self =
        Self { servers: None, plugins: false, modes: false, organisation: None, installed: None };

    fn asks_for(&self, lock: Lock) -> bool {
        match lock {
            Lock::Servers => self.servers.is_some(),
            Lock::Plugins => self.plugins,
            Lock::Modes => self.modes,
            Lock::Organisation => self.organisation.is_some(),
        }
    }

    fn entries(&self) -> impl Iterator<Item = &str> {
        self.servers.iter().flatten().map(String::as_str)
    }

    pub fn installed_servers(&self) -> Result<&[InstalledServer], &'static str> {
        match &self.installed {
            Some(installed) => Ok(&installed.servers),
            None if self.entries().next().is_none() => Ok(&[]),
            None => Err(NOT_SCANNED),
        }
    }

    /// The entries that are URLs. In each, only `*` is special.
    pub fn urls(&self) -> Result<Vec<&str>, &'static str> {
        let urls: Vec<&str> = self.entries().filter(|entry| entry.contains("://")).collect();
        if urls.iter().any(|url| url.contains(['{', '[', '\\'])) { Err(PATTERN) } else { Ok(urls) }
    }

    /// For a vendor whose lock would stop the servers that come with the agent.
    pub fn refuse_built_ins(&self, agent: &str) -> Result<(), &'static str> {
        let is_of_agent = |entry: &str| {
            entry.strip_prefix("builtin:").is_some_and(|rest| rest.starts_with(agent) || rest.contains('*'))
        };
        if self.entries().any(is_of_agent) { Err(BUILT_IN) } else { Ok(()) }
    }

    /// The list as `allowedMcpServers` has it. A command must be given whole, so each approved one that a user has
    /// is there, beside the usual commands for each entry.
    pub fn allowed_mcp_servers(&self) -> Result<Value, &'static str> {
        let mut commands: Vec<Vec<String>> = self.entries().flat_map(usual_commands).collect();
        let has_only_urls = self.entries().all(|entry| entry.contains("://"));
        let installed =
            if has_only_urls && self.installed.is_none() { &[] } else { self.installed_servers()? };
        for command in
            installed.iter().filter(|server| server.is_approved).filter_map(|own| own.command.as_ref())
        {
            commands.push(command.words.iter().cloned().collect::<Option<_>>().ok_or(HIDDEN_WORD)?);
        }
        commands.sort();
        commands.dedup();
        let urls = self.urls()?.into_iter().flat_map(url_spellings).map(|url| json!({"serverUrl": url}));
        Ok(urls.chain(commands.into_iter().map(|words| json!({"serverCommand": words}))).collect())
    }

    /// No vendor has a list of allowed plugins, so each other one that a user has is switched off. `at` gives the
    /// pointer of a plugin's switch.
    pub fn switch_plugins_off(&self, at: fn(&str) -> String) -> LockEdits {
        let installed = self.installed.as_ref().ok_or(NOT_SCANNED)?;
        let switch_off = |id: &String| {
            let is_plain_id =
                id.contains('@') && id.chars().all(|c| c.is_ascii_alphanumeric() || "@._-".contains(c));
            if is_plain_id && !installed.approved_plugins.contains(id) {
                Ok(Edit::Pin { at: at(id), value: false.into() })
            } else {
                Err(MIXED_PLUGIN)
            }
        };
        installed.unapproved_plugins.iter().map(switch_off).collect()
    }
}

/// The commands by which people start what an entry names, when it takes no argument.
fn usual_commands(entry: &str) -> Vec<Vec<String>> {
    let command = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect();
    if entry.contains(['*', '?', '[', '{']) || entry.contains("://") {
        return Vec::new();
    }
    match entry.split_once(':') {
        Some(("npm", package)) => vec![command(&["npx", "-y", package]), command(&["npx", package])],
        Some(("pypi", package)) => vec![command(&["uvx", package])],
        Some(("docker", image)) => vec![command(&["docker", "run", "-i", "--rm", image])],
        _ if entry.starts_with('/') && !entry.contains(DIGEST_PIN) => vec![command(&[entry])],
        _ => Vec::new(),
    }
}

/// Our entry covers a URL with any query or a last slash, and without a path it covers every path.
fn url_spellings(entry: &str) -> Vec<String> {
    let has_path = entry.matches('/').count() > 2;
    let endings: &[&str] = match entry.ends_with('*') {
        true if has_path => &[""],
        _ if has_path => &["", "/", "?*", "/?*"],
        _ => &["", "/*"],
    };
    endings.iter().map(|ending| format!("{entry}{ending}")).collect()
}

pub fn pin(at: &str, value: impl Into<Value>) -> Edit {
    Edit::Pin { at: at.to_owned(), value: value.into() }
}

pub fn limit(at: &str, value: impl Into<Value>) -> Edit {
    Edit::Limit { at: at.to_owned(), value: value.into() }
}

impl Setup {
    /// The locks that its machine policy has on that system.
    pub fn locks(&self, os: Os) -> Vec<Lock> {
        let mut locks = Vec::new();
        for part in self.managed.parts.iter().filter(|part| self.has_path(part.file, os)) {
            if let Holds::Locks { rows, systems } = part.holds
                && systems.contains(&os)
            {
                locks.extend(rows.iter().map(|(lock, _)| *lock));
            }
        }
        locks
    }
}

impl View<'_> {
    /// Each lock of these rows that the policy asks for.
    pub(super) fn asked_locks(&self, rows: &[LockRow], systems: &[Os]) -> Vec<(Lock, LockEdits)> {
        if self.scope != Scope::Managed || !systems.contains(&self.home.os) {
            return Vec::new();
        }
        let asked = rows.iter().filter(|(lock, _)| self.locks.asks_for(*lock));
        asked.map(|(lock, edits)| (*lock, edits(self))).collect()
    }

    /// Each lock that the policy asks for and the vendor has, with its file.
    pub fn wanted_locks(&self) -> Vec<(Lock, String, LockEdits)> {
        let mut wanted = Vec::new();
        for part in
            self.setup().managed.parts.iter().filter(|part| self.setup().has_path(part.file, self.home.os))
        {
            if let Holds::Locks { rows, systems } = part.holds {
                let asked = self.asked_locks(rows, systems).into_iter();
                wanted.extend(asked.map(|(lock, edits)| (lock, self.path(part.file), edits)));
            }
        }
        wanted
    }
}
