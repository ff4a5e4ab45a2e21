//! The way by which a sighting came, and what that source knows of it.

use std::fmt;

use hookward_events::{Scope, SourceType};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// Each entry in a vendor's files is a channel of its own, since an agent may run several for one call.
    Hook {
        agent: &'static str,
        scope: Scope,
    },
    Api,
    McpProxy,
    Telemetry,
    Transcript,
    /// A file that a person named. It may be from any machine.
    Import,
}

impl Channel {
    /// From the words of a hook line.
    pub fn hook(agent: &str, scope: &str) -> Self {
        Self::Hook {
            agent: hookward_adapters::vendor(agent).map_or("unknown", |vendor| vendor.id),
            scope: scope.parse().unwrap_or(Scope::User),
        }
    }

    /// From its name in a spool, which only hooks, the API and the MCP proxy write to.
    pub fn in_spool(name: &str) -> Self {
        let mut parts = name.split(':');
        match parts.next() {
            Some("api") => Self::Api,
            Some("mcp") => Self::McpProxy,
            _ => Self::hook(parts.next().unwrap_or_default(), parts.next().unwrap_or_default()),
        }
    }

    pub fn is_hook(self) -> bool {
        matches!(self, Self::Hook { .. })
    }

    pub fn source_type(self) -> SourceType {
        match self {
            Self::Hook { .. } => SourceType::Hook,
            Self::Api => SourceType::Api,
            Self::McpProxy => SourceType::Mcp,
            Self::Telemetry => SourceType::Otel,
            Self::Transcript | Self::Import => SourceType::Artifact,
        }
    }
}

/// One word, as spools and the store have it.
impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hook { agent, scope } => write!(f, "hook:{agent}:{scope}"),
            Self::Api | Self::McpProxy | Self::Telemetry => f.write_str(self.source_type().as_str()),
            Self::Transcript => f.write_str("transcript"),
            Self::Import => f.write_str("import"),
        }
    }
}

/// What a source other than a hook knows of a call.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Witness {
    /// Whether the call really ran, if that is known.
    pub ran: Option<bool>,
    /// Whether the vendor runs a hook before such a call.
    pub hookable: bool,
    /// Whether the arguments are known to be whole.
    pub exact: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_channel_comes_back_from_its_name_in_a_spool() {
        for name in ["hook:codex:managed", "hook:unknown:user", "api", "mcp"] {
            assert_eq!(Channel::in_spool(name).to_string(), name);
        }
    }
}
