//! Where each agent keeps the skills, plugins and hooks that it loads. [`mcp_files`](crate::mcp_files) has its servers.
//!
//! A path is a template as in [`setup`](crate::setup), or starts with `./` for one in a project.

mod accounts;
mod controls;
mod inquiry;

pub use self::accounts::Settings;
pub use self::inquiry::{Findable, Identified, Inquiry, ServerCall, ServerHints, SkillUse};
use crate::Vendor;
use crate::setup::Holds;

type Paths = &'static [&'static str];

pub struct Loads {
    /// Folders of skills. A skill is a folder with a [`SKILL_FILE`].
    skills: &'static [Paths],
    /// The tools by which the model loads a skill. An agent that has none has the model read the skill's file.
    skill_tools: Paths,
    skill_mention: Mention,
    /// The files with hooks, beside those that can take ours.
    hooks: Paths,
    pub plugins: &'static [Plugins],
    /// The servers that come with the agent or its account. A last `*` stands for any ending.
    pub built_in_servers: Paths,
    pub server_option: Option<ServerOption>,
    /// A file, and the table in it whose keys are the projects that the agent has worked in.
    pub projects: Option<(&'static str, &'static str)>,
}

/// How a prompt calls for a skill.
enum Mention {
    /// It starts with `/NAME`.
    Slash,
    /// It has `$NAME` anywhere.
    Dollar,
}

/// How the agent's command line can add a server, or replace one.
pub enum ServerOption {
    /// The words after this option are JSON, or name files of it.
    Json(&'static str),
    /// Any word that has this key may change a server's settings.
    Override(&'static str),
}

pub enum Plugins {
    Marketplaces(Marketplaces),
    /// Each folder in this one is a plugin, and is switched on.
    Folders(&'static str),
}

/// Plugins that settings switch on by their id, `NAME@MARKET`.
pub struct Marketplaces {
    pub settings: Paths,
    /// The table of those settings in which each id is `true`, or has `enabled`.
    pub switches: &'static str,
    /// The table of those settings that says where each marketplace is.
    pub markets: &'static str,
    /// Has a plugin at `MARKET/NAME`, or at `MARKET/NAME/VERSION`.
    pub cache: &'static str,
}

pub const SKILL_FILE: &str = "SKILL.md";
/// Each in a plugin's folder.
pub const PLUGIN_MANIFESTS: Paths = &[
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    ".github/plugin/plugin.json",
    ".factory-plugin/plugin.json",
    ".codebuddy-plugin/plugin.json",
    "plugin.json",
    "gemini-extension.json",
    "qwen-extension.json",
];
pub const PLUGIN_ORIGINS: Paths = &[".gemini-extension-install.json", ".qwen-extension-install.json"];
pub const PLUGIN_SERVER_FILES: Paths = &[".mcp.json", "mcp.json"];
pub const PLUGIN_HOOK_FILES: Paths = &["hooks/hooks.json", "hooks.json"];
/// What agents write into a plugin's folder, and is no part of the plugin.
pub const PLUGIN_MARKERS: Paths = &[".in_use", ".orphaned_at"];
/// Each in a marketplace's folder.
pub const MARKET_MANIFESTS: Paths = &[".claude-plugin/marketplace.json", ".github/plugin/marketplace.json"];
/// An agent's own records, where it keeps them: the folder of each plugin, and the origin of each marketplace.
pub const INSTALLED_PLUGINS: &str = "{root}/plugins/installed_plugins.json";
pub const KNOWN_MARKETS: &str = "{root}/plugins/known_marketplaces.json";

/// The variables that agents fill in, in a server's or a hook's command.
pub const PLUGIN_VARIABLES: Paths =
    &["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "DROID_PLUGIN_ROOT", "CODEBUDDY_PLUGIN_ROOT", "extensionPath"];
pub const PROJECT_VARIABLES: Paths =
    &["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "FACTORY_PROJECT_DIR", "workspaceFolder", "workspacePath"];
pub const HOME_VARIABLES: Paths = &["HOME", "userHome"];

const OWN: &str = "{root}/skills";
const SHARED: Paths = &["~/.agents/skills", "./.agents/skills"];
const OF_CLAUDE_CODE: Paths = &["~/.claude/skills", "./.claude/skills"];
const CLAUDE_CODE_SETTINGS: Paths = &[
    "{root}/settings.json",
    "./.claude/settings.json",
    "./.claude/settings.local.json",
    "{managed}/managed-settings.json",
];
const CODEX_SETTINGS: Paths = &["{root}/config.toml", "./.codex/config.toml", "{managed}/config.toml"];

const BASE: Loads = Loads {
    skills: &[],
    skill_tools: &[],
    skill_mention: Mention::Slash,
    hooks: &[],
    plugins: &[],
    built_in_servers: &[],
    server_option: None,
    projects: None,
};

const fn enabled_plugins(settings: Paths, cache: &'static str) -> Plugins {
    let switches = "enabledPlugins";
    Plugins::Marketplaces(Marketplaces { settings, switches, markets: "extraKnownMarketplaces", cache })
}

const CLAUDE_CODE: Loads = Loads {
    skills: &[&[OWN, "./.claude/skills", "{managed}/.claude/skills"]],
    skill_tools: &["Skill"],
    hooks: CLAUDE_CODE_SETTINGS,
    plugins: &[enabled_plugins(CLAUDE_CODE_SETTINGS, "{root}/plugins/cache")],
    built_in_servers: &["ide", "claude-in-chrome", "claude_ai_*"],
    server_option: Some(ServerOption::Json("--mcp-config")),
    projects: Some(("~/.claude.json", "projects")),
    ..BASE
};

const CODEX: Loads = Loads {
    skills: &[&[OWN, "./.codex/skills", "{managed}/skills"], SHARED],
    skill_mention: Mention::Dollar,
    hooks: &["{root}/config.toml", "./.codex/config.toml", "./.codex/hooks.json"],
    plugins: &[Plugins::Marketplaces(Marketplaces {
        settings: CODEX_SETTINGS,
        switches: "plugins",
        markets: "marketplaces",
        cache: "{root}/plugins/cache",
    })],
    built_in_servers: &["codex_apps"],
    server_option: Some(ServerOption::Override("mcp_servers")),
    projects: Some(("{root}/config.toml", "projects")),
    ..BASE
};

const COPILOT: Loads = Loads {
    skills: &[&[OWN, "./.github/skills", "./.claude/skills"], SHARED],
    skill_tools: &["skill"],
    hooks: &["{root}/settings.json", "./.github/hooks/*.json"],
    plugins: &[
        enabled_plugins(
            &["{root}/settings.json", "./.github/copilot/settings.json"],
            "{root}/installed-plugins",
        ),
        Plugins::Folders("{root}/installed-plugins/_direct"),
    ],
    built_in_servers: &["github-mcp-server"],
    server_option: Some(ServerOption::Json("--additional-mcp-config")),
    ..BASE
};

const GEMINI_CLI: Loads = Loads {
    skills: &[&[OWN, "./.gemini/skills"], SHARED],
    skill_tools: &["activate_skill"],
    hooks: &["./.gemini/settings.json"],
    plugins: &[Plugins::Folders("{root}/extensions")],
    ..BASE
};

const QWEN_CODE: Loads = Loads {
    skills: &[&[OWN, "./.qwen/skills"]],
    skill_tools: &["skill"],
    hooks: &["./.qwen/settings.json"],
    plugins: &[Plugins::Folders("{root}/extensions")],
    server_option: Some(ServerOption::Json("--mcp-config")),
    ..BASE
};

const FACTORY: Loads = Loads {
    skills: &[&[OWN, "./.factory/skills"], SHARED],
    skill_tools: &["Skill"],
    hooks: &["./.factory/settings.json"],
    plugins: &[enabled_plugins(
        &["{root}/settings.json", "./.factory/settings.json"],
        "{root}/plugins/cache",
    )],
    ..BASE
};

const CODEBUDDY: Loads = Loads {
    skills: &[&[OWN, "./.codebuddy/skills"]],
    skill_tools: &["Skill"],
    hooks: &["./.codebuddy/settings.json"],
    plugins: &[enabled_plugins(
        &["{root}/settings.json", "./.codebuddy/settings.json"],
        "{root}/plugins/cache",
    )],
    server_option: Some(ServerOption::Json("--mcp-config")),
    ..BASE
};

const CURSOR: Loads = Loads {
    skills: &[&[OWN, "./.cursor/skills"], SHARED, OF_CLAUDE_CODE],
    hooks: &["./.cursor/hooks.json"],
    ..BASE
};

const VSCODE: Loads = Loads {
    skills: &[&["~/.copilot/skills", "./.github/skills"], SHARED, OF_CLAUDE_CODE],
    hooks: &["./.github/hooks/*.json"],
    ..BASE
};

const fn skills(skills: &'static [Paths], skill_tools: Paths) -> Loads {
    Loads { skills, skill_tools, ..BASE }
}

static AGENTS: &[(&str, Loads)] = &[
    ("claude-code", CLAUDE_CODE),
    ("codex", CODEX),
    ("cursor", CURSOR),
    ("copilot", COPILOT),
    ("gemini-cli", GEMINI_CLI),
    ("windsurf", skills(&[&[OWN, "./.windsurf/skills"]], &[])),
    ("qwen-code", QWEN_CODE),
    ("auggie", skills(&[&[OWN, "./.augment/skills"], SHARED, OF_CLAUDE_CODE], &[])),
    ("factory", FACTORY),
    ("hermes", skills(&[&[OWN]], &["skill_view"])),
    ("opencode", skills(&[&[OWN, "./.opencode/skills"], SHARED, OF_CLAUDE_CODE], &["skill"])),
    ("kilo", skills(&[&[OWN, "./.kilo/skills"], SHARED, OF_CLAUDE_CODE], &["skill"])),
    ("grok", skills(&[&[OWN, "./.grok/skills"], OF_CLAUDE_CODE], &[])),
    ("vscode", VSCODE),
    ("openclaw", skills(&[&[OWN, "{root}/workspace/skills"], SHARED], &[])),
    ("pi", skills(&[&[OWN, "./.pi/skills"], SHARED], &[])),
    ("kimi-code", skills(&[&[OWN, "./.kimi-code/skills"], SHARED], &["Skill"])),
    ("cline", skills(&[&[OWN, "./.cline/skills"], SHARED], &[])),
    ("codebuddy", CODEBUDDY),
    ("mistral-vibe", skills(&[&[OWN, "./.vibe/skills"], SHARED], &["skill", "skill.read"])),
];

/// For an agent, or for another client of MCP servers.
pub fn of(client: &str) -> &'static Loads {
    AGENTS.iter().find(|(id, _)| *id == client).map_or(&BASE, |(_, loads)| loads)
}

impl Loads {
    pub fn skill_folders(&self) -> impl Iterator<Item = &'static str> {
        self.skills.iter().copied().flatten().copied()
    }
}

impl Vendor {
    /// The files that may hold hooks, each with the pointer under which they stand. A last part may be `*.json`.
    pub fn hook_files(&self) -> Vec<(String, &'static str)> {
        let mut files = Vec::new();
        for part in self.setup.user.parts.iter().chain(self.setup.managed.parts) {
            let Holds::Hooks { under, .. } = part.holds else { continue };
            match part.file.rsplit_once('/') {
                // The agent reads every file of a folder in which we have one to ourselves.
                Some((folder, name)) if name.contains("hookward") => {
                    files.push((format!("{folder}/*.json"), under));
                }
                _ if self.setup.needs_settings() => {}
                _ => files.push((part.file.to_owned(), under)),
            }
        }
        files.extend(of(self.id).hooks.iter().map(|file| ((*file).to_owned(), "/hooks")));
        files
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_of_an_agent() {
        for (id, _) in AGENTS {
            assert!(crate::vendor(id).is_some(), "{id}");
        }
    }
}
