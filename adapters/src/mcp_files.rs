//! Where each client keeps its list of MCP servers, and how it spells one.

use hookward_events::Scope;

use crate::setup::Home;
use crate::{VENDORS, vendor};

/// A client, a file, and the tables in it that hold servers. In a table's path, `*` is every member.
type Row = (&'static str, &'static str, &'static [&'static str]);

const USUAL: &[&str] = &["mcpServers"];
const CLINE: &str = "{apps}/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json";
const CLAUDE_CODE: &[&str] = &["mcpServers", "projects/*/mcpServers"];

const IN_HOMES: &[Row] = &[
    ("claude-code", "~/.claude.json", CLAUDE_CODE),
    // Where `CLAUDE_CONFIG_DIR` is set.
    ("claude-code", "{root}/.claude.json", CLAUDE_CODE),
    ("codex", "{root}/config.toml", &["mcp_servers"]),
    ("cursor", "{root}/mcp.json", USUAL),
    ("copilot", "{root}/mcp-config.json", USUAL),
    ("gemini-cli", "{root}/settings.json", USUAL),
    ("windsurf", "{root}/mcp_config.json", USUAL),
    ("qwen-code", "{root}/settings.json", USUAL),
    ("auggie", "{root}/settings.json", USUAL),
    ("factory", "{root}/mcp.json", USUAL),
    ("hermes", "{root}/config.yaml", &["mcp_servers"]),
    ("opencode", "{root}/opencode.json", &["mcp"]),
    ("opencode", "{root}/opencode.jsonc", &["mcp"]),
    ("kilo", "{root}/kilo.json", &["mcp"]),
    ("kilo", "{root}/kilo.jsonc", &["mcp"]),
    ("grok", "{root}/config.toml", &["mcp_servers"]),
    ("vscode", "{root}/mcp.json", &["servers"]),
    ("vscode", "{root}/settings.json", &["mcp/servers"]),
    ("vscode", "{apps}/Code - Insiders/User/mcp.json", &["servers"]),
    ("openclaw", "{root}/openclaw.json", &["mcp/servers"]),
    ("pi", "{root}/mcp.json", USUAL),
    ("kimi-code", "{root}/mcp.json", USUAL),
    ("cline", "{root}/data/settings/cline_mcp_settings.json", USUAL),
    ("cline", CLINE, USUAL),
    ("amp", "{root}/settings.json", &["amp.mcpServers"]),
    ("kiro", "{root}/settings/mcp.json", USUAL),
    ("goose", "{config}/goose/config.yaml", &["extensions"]),
    ("goose", "{apps}/Block/goose/config/config.yaml", &["extensions"]),
    ("openhands", "{root}/mcp.json", USUAL),
    ("crush", "{root}/crush.json", &["mcp"]),
    ("junie", "{root}/mcp/mcp.json", USUAL),
    ("antigravity", "{root}/mcp_config.json", USUAL),
    ("devin-cli", "{root}/config.json", USUAL),
    ("qoder", "{root}/settings.json", USUAL),
    ("codebuddy", "{root}/.mcp.json", USUAL),
    ("codebuddy", "{root}/mcp.json", USUAL),
    ("mistral-vibe", "{root}/config.toml", &["mcp_servers"]),
    ("trae", "{apps}/Trae/User/mcp.json", USUAL),
    ("zed", "{root}/settings.json", &["context_servers"]),
    ("continue", "{root}/config.yaml", USUAL),
    ("claude-desktop", "{apps}/Claude/claude_desktop_config.json", USUAL),
    ("lm-studio", "~/.lmstudio/mcp.json", USUAL),
    ("lm-studio", "~/.cache/lm-studio/mcp.json", USUAL),
    ("jan", "{data}/Jan/data/mcp_config.json", USUAL),
    ("jan", "{apps}/Jan/data/mcp_config.json", USUAL),
];

const ON_THE_MACHINE: &[Row] = &[
    ("claude-code", "{managed}/managed-mcp.json", USUAL),
    ("gemini-cli", "{managed}/settings.json", USUAL),
    ("qwen-code", "{managed}/settings.json", USUAL),
];

const IN_PROJECTS: &[Row] = &[
    ("claude-code", ".mcp.json", USUAL),
    ("codex", ".codex/config.toml", &["mcp_servers"]),
    ("cursor", ".cursor/mcp.json", USUAL),
    ("gemini-cli", ".gemini/settings.json", USUAL),
    ("qwen-code", ".qwen/settings.json", USUAL),
    ("factory", ".factory/mcp.json", USUAL),
    ("opencode", "opencode.json", &["mcp"]),
    ("vscode", ".vscode/mcp.json", &["servers"]),
    ("kiro", ".kiro/settings/mcp.json", USUAL),
];

/// The keys of a server's program. OpenCode and Kilo give it as a list, with its arguments.
pub const COMMAND_KEYS: [&str; 2] = ["command", "cmd"];
pub const URL_KEYS: [&str; 4] = ["url", "httpUrl", "serverUrl", "uri"];
/// Keys, each with the value by which a client leaves a server out.
pub const SWITCHED_OFF: [(&str, bool); 3] = [("disabled", true), ("enabled", false), ("active", false)];

pub struct McpFile {
    pub client: &'static str,
    pub scope: Scope,
    pub path: String,
    pub tables: &'static [&'static str],
}

/// Every client, some more than once.
pub fn clients() -> impl Iterator<Item = &'static str> {
    IN_HOMES.iter().map(|(client, ..)| *client)
}

/// The files that may name servers for one user, in `project` too if that is given.
pub fn files(home: Home, project: Option<&str>) -> Vec<McpFile> {
    let locate = |scope, &(client, template, tables): &Row| {
        // A client that is no agent has only templates that mean the same for everyone.
        let setup = vendor(client).or(VENDORS.first().copied())?.setup;
        let path = match scope {
            Scope::Project => format!("{}/{template}", project?),
            _ => setup.has_path(template, home.os).then(|| setup.locate(template, home))?,
        };
        Some(McpFile { client, scope, path, tables })
    };
    let mut files: Vec<McpFile> = Vec::new();
    for (scope, rows) in
        [(Scope::User, IN_HOMES), (Scope::Managed, ON_THE_MACHINE), (Scope::Project, IN_PROJECTS)]
    {
        for file in rows.iter().filter_map(|row| locate(scope, row)) {
            if files.iter().all(|known| known.path != file.path) {
                files.push(file);
            }
        }
    }
    files
}
