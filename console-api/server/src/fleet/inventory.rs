//! The fleet counted by agent, version, MCP server and more.

use hookward_events::named_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::db::{Conditions, Tx, args, stored_by_name};
use crate::list::{List, Page, Paging};
use crate::problem::Result;

named_enum! {
    pub enum InventoryKind {
        Agent = "agent",
        AgentVersion = "agent_version",
        AgentState = "agent_state",
        McpServer = "mcp_server",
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
    /// An agent's version or state, an MCP server's transport, a tool's agent, or the reason for a refusal.
    pub detail: String,
    pub devices: i64,
    /// Lists those devices, as a filter of `/api/v1/devices`.
    pub facet: i64,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Inventory {
    /// What is counted; `agent_version` if not given.
    pub kind: Option<InventoryKind>,
}

impl List for Inventory {
    type Item = InventoryRow;
    const COLUMNS: &[&str] = &["name", "detail", "devices"];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<InventoryRow>> {
        let mut filter = Conditions::default();
        filter.and("kind = ? AND count > 0", args![self.kind.unwrap_or(InventoryKind::AgentVersion)]);
        if let Some((count, facet)) = paging.after::<(i64, i64)>()? {
            filter.and("(count, facet) < (?, ?)", args![count, facet]);
        }
        let sql = format!(
            "SELECT name, detail, count, facet FROM tallies {filter} ORDER BY count DESC, facet DESC {}",
            paging.sql()
        );
        let rows = tx.all(&sql, filter.args)?;
        Ok(paging.page(rows, |row: &InventoryRow| (row.devices, row.facet)))
    }
}

stored_by_name!(InventoryKind);
