//! The log of every change that a person or a script makes. It is written in the change's own transaction.

use hookward_events::time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::db::{Conditions, Tx, args};
use crate::list::{List, Page, Paging, Time};
use crate::problem::Result;

/// The actor when someone with access to the database runs `hookward-console` itself.
pub const COMMAND_LINE: &str = "command line";

pub fn record(tx: &Tx, actor: &str, action: &str, target: &str, detail: &str) -> Result<()> {
    let sql = "INSERT INTO audit (at, actor, action, target, detail) VALUES ($1, $2, $3, $4, $5)";
    tx.run(sql, args![time::now(), actor, action, target, detail]).map(drop)
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    pub number: i64,
    pub time: Time,
    pub actor: String,
    pub action: String,
    pub target: String,
    pub detail: String,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Audit {
    /// Such as `token.create` or `bundle.push`.
    pub action: Option<String>,
}

impl List for Audit {
    type Item = AuditEntry;
    const COLUMNS: &[&str] = &["number", "time", "actor", "action", "target", "detail"];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<AuditEntry>> {
        let mut filter = Conditions::default();
        filter.and("seq < ?", args![paging.after()?.unwrap_or(i64::MAX)]);
        if let Some(action) = &self.action {
            filter.and("action = ?", args![action]);
        }
        let sql = format!(
            "SELECT seq, at, actor, action, target, detail FROM audit {filter} ORDER BY seq DESC {}",
            paging.sql()
        );
        Ok(paging.page(tx.all(&sql, filter.args)?, |entry: &AuditEntry| entry.number))
    }
}
