//! What agents load: MCP servers, skills, plugins and others' hooks. `docs/inventory.md` describes each field.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Scope, named_enum};

/// The lists of `[params]` that approve servers, skills and plugins, and agents.
pub const ALLOWED_MCP_SERVERS: &str = "allowed_mcp_servers";
pub const ALLOWED_EXTENSIONS: &str = "allowed_extensions";
pub const ALLOWED_AGENTS: &str = "allowed_agents";

/// The identity of a server whose settings do not say for certain what it is. No list can hold this.
pub const UNIDENTIFIED: &str = "unidentified";
/// Stands between a target and its digest, in an entry that pins one.
pub const DIGEST_PIN: &str = "@sha256:";

named_enum! {
    /// The rules of the catalog that govern what runs. A vendor's own lock can stand behind each but `control.agent`.
    pub enum Control {
        McpServer = "control.mcp_server",
        Extension = "control.extension",
        Agent = "control.agent",
        PermissionMode = "tamper.permission_mode",
    }
}

named_enum! {
    /// What stops an agent from going against a [`Control`].
    pub enum HeldBy {
        /// The agent's own machine policy, and the hook behind it.
        Vendor = "vendor",
        Hook = "hook",
        Nothing = "none",
    }
}

named_enum! {
    #[derive(Default)]
    pub enum ItemKind {
        #[default]
        Mcp = "mcp",
        Skill = "skill",
        Plugin = "plugin",
        Hook = "hook",
    }
}

impl ItemKind {
    /// The list that approves an item of this kind. A hook is approved only along with its plugin.
    pub fn list(self) -> &'static str {
        if self == Self::Mcp { ALLOWED_MCP_SERVERS } else { ALLOWED_EXTENSIONS }
    }

    pub fn noun(self) -> &'static str {
        if self == Self::Mcp { "MCP server" } else { self.as_str() }
    }
}

named_enum! {
    /// Of several, the greater counts.
    #[derive(Default)]
    pub enum Approval {
        /// The policy has no list for it.
        #[default]
        NoList = "no_list",
        Approved = "approved",
        Unapproved = "unapproved",
    }
}

/// The names under which a list can approve something. The first has no pin and no secret. The others may hold a
/// URL's path, so they are never stored or sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    /// For [`ALLOWED_MCP_SERVERS`]. Empty for what is no server.
    pub server: Vec<String>,
    /// For [`ALLOWED_EXTENSIONS`]. What comes with a plugin has the plugin's.
    pub extension: Vec<String>,
}

/// One thing that one user's agent loads.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Item {
    pub kind: ItemKind,
    pub agent: String,
    pub user: String,
    /// The user's name for a server, a skill's or plugin's own name, or a hook's event.
    pub name: String,
    /// What it is, such as `npm:NAME`, `docker:IMAGE`, a URL's origin, a program, or `skill:NAME`.
    pub target: String,
    pub version: String,
    /// Of its content, as `sha256:HEX`. Empty if that is not on the device, or is past a limit.
    pub digest: String,
    /// The repository or folder that it came from, or else the settings that name it.
    pub source: String,
    /// The plugin that it comes with, as `NAME@MARKET`.
    pub plugin: String,
    pub scope: Option<Scope>,
    pub approval: Approval,
}

/// How one user's agent is signed in, as far as its settings say.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Account {
    pub agent: String,
    pub user: String,
    /// Such as `oauth`, `api-key` or `bedrock`, or the vendor's own word.
    pub kind: String,
    pub organisation: String,
    pub organisation_id: String,
}

impl Item {
    /// The entry that would approve it in any version. `None` if no entry can, or if a list would read the target as a
    /// pattern that approves more.
    pub fn entry(&self) -> Option<String> {
        let entry = match self.kind {
            _ if self.is_approved_with_its_plugin() => format!("plugin:{}", self.plugin),
            ItemKind::Hook => return None,
            _ if self.target.starts_with(UNIDENTIFIED) => return None,
            _ => self.target.clone(),
        };
        is_literal(&entry).then_some(entry)
    }

    /// The entries that would approve only this content, and only this version.
    pub fn pinned_entries(&self) -> Vec<String> {
        let Some(entry) = self.entry().filter(|_| !self.is_approved_with_its_plugin()) else {
            return Vec::new();
        };
        let mut pinned = Vec::new();
        if !self.digest.is_empty() {
            pinned.push(format!("{entry}@{}", self.digest));
        }
        if !self.version.is_empty() && self.version != "latest" {
            let separator = if entry.starts_with("docker:") { ':' } else { '@' };
            pinned.push(format!("{entry}{separator}{}", self.version));
        }
        pinned.retain(|entry| is_literal(entry));
        pinned
    }

    /// A plugin's server needs an entry of its own too.
    pub fn is_approved_with_its_plugin(&self) -> bool {
        !self.plugin.is_empty() && self.kind != ItemKind::Mcp
    }

    /// The line of `policy.toml` that would hold `entry`.
    pub fn approval_line(&self, entry: &str) -> String {
        format!("{} = [\"{entry}\"]", self.kind.list())
    }
}

/// Whether the text means only itself, both as a glob and between TOML's quotes.
fn is_literal(entry: &str) -> bool {
    !entry.is_empty()
        && entry.chars().all(|letter| letter.is_alphanumeric() || " @/:._-+~()".contains(letter))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(kind: ItemKind, target: &str) -> Item {
        Item { kind, target: target.into(), ..Item::default() }
    }

    #[test]
    fn an_offered_entry_approves_no_more_than_its_item() {
        let image =
            Item { version: "1.2".into(), digest: "sha256:ab".into(), ..item(ItemKind::Mcp, "docker:a/b") };
        assert_eq!(image.pinned_entries(), ["docker:a/b@sha256:ab", "docker:a/b:1.2"]);
        assert_eq!(image.approval_line(&image.entry().unwrap()), r#"allowed_mcp_servers = ["docker:a/b"]"#);

        let of_plugin = Item { plugin: "kit@acme".into(), ..item(ItemKind::Hook, "/bin/lint") };
        assert_eq!(of_plugin.entry().as_deref(), Some("plugin:kit@acme"));
        for target in
            ["skill:*", "skill:a\", \"skill:b", "skill:{a,b}", "unidentified: sh", "https://[redacted].a"]
        {
            assert_eq!(item(ItemKind::Skill, target).entry(), None, "{target}");
        }
    }
}
