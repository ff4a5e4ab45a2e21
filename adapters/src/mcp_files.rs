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
    ("codex", "{managed}/config.toml", &["mcp_servers"]),
    ("codex", "{managed}/managed_config.toml", &["mcp_servers"]),
    ("gemini-cli", "{managed}/settings.json", USUAL),
    ("qwen-code", "{managed}/settings.json", USUAL),
];

const IN_PROJECTS: &[Row] = &[
    ("claude-code", ".mcp.json", USUAL),
    ("codex", ".codex/config.toml", &["mcp_servers"]),
    ("cursor", ".cursor/mcp.json", USUAL),
    ("copilot", ".mcp.json", USUAL),
    ("copilot", ".github/mcp.json", USUAL),
    ("gemini-cli", ".gemini/settings.json", USUAL),
    ("qwen-code", ".qwen/settings.json", USUAL),
    ("factory", ".factory/mcp.json", USUAL),
    ("opencode", "opencode.json", &["mcp"]),
    ("opencode", "opencode.jsonc", &["mcp"]),
    ("kilo", "kilo.json", &["mcp"]),
    ("codebuddy", ".mcp.json", USUAL),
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

/// The files that may name servers for one user, in `project` too if that is given. A file that several clients read
/// is given for the first of them.
pub fn files(home: Home, project: Option<&str>) -> Vec<McpFile> {
    let mut files: Vec<McpFile> = Vec::new();
    for (scope, &(client, template, tables)) in rows() {
        let path = match scope {
            Scope::Project => project.map(|project| format!("{project}/{template}")),
            _ => locate(client, template, home),
        };
        if let Some(path) = path
            && files.iter().all(|known| known.path != path)
        {
            files.push(McpFile { client, scope, path, tables });
        }
    }
    files
}

/// One client's files as [`loads`](crate::loads) writes paths, each with its tables.
pub fn templates(client: &str) -> Vec<(String, &'static [&'static str])> {
    let template =
        |scope, file: &str| if scope == Scope::Project { format!("./{file}") } else { file.to_owned() };
    let own = rows().filter(|(_, row)| row.0 == client);
    own.map(|(scope, &(_, file, tables))| (template(scope, file), tables)).collect()
}

/// The path that a template stands for, if this system has it.
pub fn locate(client: &str, template: &str, home: Home) -> Option<String> {
    // A client that is no agent has only templates that mean the same for everyone.
    let setup = vendor(client).or(VENDORS.first().copied())?.setup;
    setup.has_path(template, home.os).then(|| setup.locate(template, home))
}

fn rows() -> impl Iterator<Item = (Scope, &'static Row)> {
    let tables = [(Scope::User, IN_HOMES), (Scope::Managed, ON_THE_MACHINE), (Scope::Project, IN_PROJECTS)];
    tables.into_iter().flat_map(|(scope, rows)| rows.iter().map(move |row| (scope, row)))
}
