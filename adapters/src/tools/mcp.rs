//! Finding the MCP server and tool in a tool's name.

/// One way in which a vendor spells an MCP tool.
#[derive(Clone, Copy)]
pub(crate) enum McpName {
    /// This prefix, the server, this separator, the tool.
    Joined(&'static str, &'static str),
    /// The server, this separator and the tool, where it is servers whose names tend to hold the separator.
    JoinedAtLast(&'static str),
    /// This prefix and the tool.
    WithoutServer(&'static str),
}

impl McpName {
    /// Whether the agent's own tools, such as `web_fetch`, are spelled in this way too.
    pub(super) fn fits_any_tool(self) -> bool {
        matches!(self, Self::Joined("", "_"))
    }
}

pub(super) struct McpTool<'a> {
    pub server: &'a str,
    pub tool: &'a str,
    /// False where the name could be read another way, or lacks the server.
    pub certain: bool,
}

/// Every vendor's names are tried against the commonest spelling too.
pub(super) fn parse<'a>(spellings: &[McpName], name: &'a str) -> Option<McpTool<'a>> {
    std::iter::once(&McpName::Joined("mcp__", "__")).chain(spellings).find_map(|spelling| {
        let (server, tool, separator) = match *spelling {
            McpName::WithoutServer(prefix) => {
                return name.strip_prefix(prefix).map(|tool| McpTool { server: "", tool, certain: false });
            }
            McpName::Joined(prefix, separator) => name
                .strip_prefix(prefix)?
                .split_once(separator)
                .map(|(server, tool)| (server, tool, separator))?,
            McpName::JoinedAtLast(separator) => {
                name.rsplit_once(separator).map(|(server, tool)| (server, tool, separator))?
            }
        };
        let certain = !server.contains(separator) && !tool.contains(separator);
        (!server.is_empty() && !tool.is_empty()).then_some(McpTool { server, tool, certain })
    })
}
