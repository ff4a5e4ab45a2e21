//! The fleet counted by agent, version, MCP server and more.

use hookward_events::named_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::db::{Conditions, Tx, args, containing_ascii, stored_by_name};
use crate::list::{List, Page, Paging};
use crate::problem::Result;

named_enum! {
    pub enum InventoryKind {
        Agent = "agent",
        AgentVersion = "agent_version",
        AgentState = "agent_state",
        McpServer = "mcp_server",
        McpTarget = "mcp_target",
        Account = "account",
        UnlistedTool = "unlisted_tool",
        HookwardVersion = "hookward_version",
        Os = "os",
        Group = "group",
        Standing = "standing",
        Problem = "problem",
        Bundle = "bundle",
        Refusal = "refusal",
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct InventoryRow {
    pub name: String,
    /// An agent's version, state or account, an MCP server's transport, a tool's agent, or the reason for a refusal.
    pub detail: String,
    pub devices: i64,
    /// Lists those devices, as a filter of `/api/v1/devices`.
    pub facet: i64,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Inventory {
    /// What is counted; `agent_version` if not given.
    pub kind: Option<InventoryKind>,
    /// Part of a name or detail.
    pub q: Option<String>,
    /// `most` if not given.
    pub sort: Option<InventoryOrder>,
}

named_enum! {
    /// By the number of devices, or by name.
    pub enum InventoryOrder {
        Most = "most",
        Fewest = "fewest",
        Name = "name",
    }
}

impl List for Inventory {
    type Item = InventoryRow;
    const COLUMNS: &[&str] = &["name", "detail", "devices"];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<InventoryRow>> {
        let mut filter = Conditions::default();
        filter.and("kind = ? AND count > 0", args![self.kind.unwrap_or(InventoryKind::AgentVersion)]);
        if let Some(q) = &self.q {
            filter.and(r"LOWER(name || ' ' || detail) LIKE ? ESCAPE '\'", args![containing_ascii(q)]);
        }
        let sort = self.sort.unwrap_or(InventoryOrder::Most);
        if let Some((count, facet, name, detail)) = paging.after::<(i64, i64, String, String)>()? {
            match sort {
                InventoryOrder::Most => filter.and("(count, facet) < (?, ?)", args![count, facet]),
                InventoryOrder::Fewest => filter.and("(count, facet) > (?, ?)", args![count, facet]),
                InventoryOrder::Name => filter.and("(name, detail) > (?, ?)", args![name, detail]),
            };
        }
        let order = match sort {
            InventoryOrder::Most => "count DESC, facet DESC",
            InventoryOrder::Fewest => "count, facet",
            InventoryOrder::Name => "name, detail",
        };
        let sql = format!(
            "SELECT name, detail, count, facet FROM tallies {filter} ORDER BY {order} {}",
            paging.sql()
        );
        let rows = tx.all(&sql, filter.args)?;
        Ok(paging
            .page(rows, |row: &InventoryRow| (row.devices, row.facet, row.name.clone(), row.detail.clone())))
    }
}

stored_by_name!(InventoryKind);
