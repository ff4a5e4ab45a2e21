//! What the fleet's agents load. An item is one version and content of a server, skill, plugin or hook, whatever
//! users have named it. Its counts change in the transaction that changes a device, so no page counts the fleet.

mod lists;
mod store;

use std::collections::HashMap;

use hookward_events::Scope;
use hookward_events::inventory::Approval;
use serde::{Deserialize, Serialize};

pub use self::lists::{DeviceItems, ItemFilter, ItemHolders, ItemOrder, ItemView, find};
pub use self::store::{receive, replace};
use crate::db::{AsJson, Tx, args};
use crate::problem::Result;

/// One user's use of an item in one agent. A fleet has millions of these, so the stored names are short.
#[derive(Serialize, Deserialize)]
struct ItemUse {
    #[serde(rename = "i")]
    item: i64,
    #[serde(rename = "a")]
    agent: String,
    #[serde(rename = "u")]
    user: String,
    #[serde(rename = "n")]
    name: String,
    #[serde(rename = "f")]
    source: String,
    #[serde(rename = "s")]
    scope: Option<Scope>,
    #[serde(rename = "p")]
    approval: Approval,
}

/// By device. One that has no item may be missing.
fn uses_of<'a>(
    tx: &Tx,
    device_ids: impl IntoIterator<Item = &'a String>,
) -> Result<HashMap<String, Vec<ItemUse>>> {
    let ids: Vec<_> = device_ids.into_iter().map(|id| args![id]).collect();
    let sql = "SELECT device_id, uses FROM inventories WHERE device_id IN (SELECT id FROM batch)";
    let rows: Vec<(String, AsJson<Vec<ItemUse>>)> = tx.batch("id", &ids, sql)?;
    Ok(rows.into_iter().map(|(id, AsJson(uses))| (id, uses)).collect())
}
