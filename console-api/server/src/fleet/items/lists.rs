//! The three lists: the fleet's items, the devices that have one, and one device's.

use std::collections::{BTreeSet, HashMap};

use hookward_events::inventory::{Approval, Item, ItemKind};
use hookward_events::named_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ItemUse, uses_of};
use crate::db::{Conditions, Tx, args, containing};
use crate::list::{List, Page, Paging, Time, Total};
use crate::problem::{Problem, Result};

/// An item was last seen when one of its devices last reported. Of a common item, a hundred of them tell that.
const SELECT_ITEMS: &str = "
    SELECT id, kind, target, version, digest, plugin, name, source, devices, approved, unapproved, first_seen,
           COALESCE((SELECT MAX(last_seen) FROM pulses
                     WHERE pulses.id IN (SELECT device_id FROM item_devices WHERE item = items.id LIMIT 100)),
                    last_changed)
    FROM items";

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ItemView {
    pub id: i64,
    pub kind: ItemKind,
    pub target: String,
    pub version: String,
    pub digest: String,
    /// The plugin that a skill or a hook comes with.
    pub plugin: String,
    /// As the first device had it, like `source`.
    pub name: String,
    pub source: String,
    pub devices: i64,
    /// On how many of them the policy in force approves it, and on how many it does not. The rest have no list.
    pub approved: i64,
    pub unapproved: i64,
    pub first_seen: Time,
    pub last_seen: Time,
    /// The line of `policy.toml` that would approve it. Empty if none can.
    #[serde(default)]
    pub approve_with: String,
}

impl ItemView {
    pub fn item(&self) -> Item {
        Item {
            kind: self.kind,
            target: self.target.clone(),
            version: self.version.clone(),
            digest: self.digest.clone(),
            plugin: self.plugin.clone(),
            ..Item::default()
        }
    }

    fn completed(mut self) -> Self {
        let item = self.item();
        self.approve_with = item.entry().map(|entry| item.approval_line(&entry)).unwrap_or_default();
        self.last_seen = self.last_seen.max(self.first_seen);
        self
    }
}

pub fn find(tx: &Tx, id: i64) -> Result<ItemView> {
    let found = tx.one(&format!("{SELECT_ITEMS} WHERE id = $1"), args![id])?;
    found.map(ItemView::completed).ok_or_else(|| Problem::not_found(format!("item {id}")))
}

named_enum! {
    /// By the number of devices, or by when it was first seen.
    pub enum ItemOrder {
        Most = "most",
        Fewest = "fewest",
        Newest = "newest",
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct ItemFilter {
    pub kind: Option<ItemKind>,
    /// Only what has this approval on some device.
    pub approval: Option<Approval>,
    /// Part of a target, version, digest, name, source or plugin.
    pub q: Option<String>,
    /// With `true`, only what no device has any more.
    pub gone: Option<bool>,
    /// `most` if not given.
    pub sort: Option<ItemOrder>,
}

impl ItemFilter {
    fn conditions(&self) -> Conditions {
        let mut filter = Conditions::default();
        filter.and(if self.gone == Some(true) { "devices = 0" } else { "devices > 0" }, args![]);
        if let Some(kind) = self.kind {
            filter.and("kind = ?", args![kind]);
        }
        if let Some(approval) = self.approval {
            let condition = match approval {
                Approval::Approved => "approved > 0",
                Approval::Unapproved => "unapproved > 0",
                Approval::NoList => "approved + unapproved < devices",
            };
            filter.and(condition, args![]);
        }
        if let Some(q) = &self.q {
            filter.and(r"search LIKE ? ESCAPE '\'", args![containing(q)]);
        }
        filter
    }
}

impl List for ItemFilter {
    type Item = ItemView;
    const COLUMNS: &[&str] = &[
        "kind",
        "target",
        "version",
        "digest",
        "plugin",
        "name",
        "source",
        "devices",
        "approved",
        "unapproved",
        "first_seen",
        "last_seen",
        "approve_with",
    ];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<ItemView>> {
        let sort = self.sort.unwrap_or(ItemOrder::Most);
        let (after, order) = match sort {
            ItemOrder::Most => ("(devices, id) < (?, ?)", "devices DESC, id DESC"),
            ItemOrder::Fewest => ("(devices, id) > (?, ?)", "devices, id"),
            ItemOrder::Newest => ("(first_seen, id) < (?, ?)", "first_seen DESC, id DESC"),
        };
        let mut filter = self.conditions();
        if let Some((key, id)) = paging.after::<(i64, i64)>()? {
            filter.and(after, args![key, id]);
        }
        let rows =
            tx.all(&format!("{SELECT_ITEMS} {filter} ORDER BY {order} {}", paging.sql()), filter.args)?;
        let key =
            |row: &ItemView| (if sort == ItemOrder::Newest { row.first_seen.0 } else { row.devices }, row.id);
        Ok(paging.page(rows, key).map(ItemView::completed))
    }

    fn total(&self, tx: &Tx) -> Result<Total> {
        const MOST_COUNTED: i64 = 10_000;
        let filter = self.conditions();
        let sql = format!("SELECT COUNT(*) FROM (SELECT 1 FROM items {filter} LIMIT {MOST_COUNTED}) counted");
        let count = tx.one(&sql, filter.args)?.unwrap_or(0);
        Ok(if count < MOST_COUNTED { Total::Exactly(count) } else { Total::AtLeast(count) })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ItemHolder {
    pub device_id: String,
    pub hostname: String,
    /// When the device first reported the item.
    pub first_seen: Time,
    pub last_seen: Time,
    #[serde(default)]
    pub approval: Approval,
    #[serde(default)]
    pub users: BTreeSet<String>,
    #[serde(default)]
    pub agents: BTreeSet<String>,
    /// What its users call it.
    #[serde(default)]
    pub names: BTreeSet<String>,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct ItemHolders {
    /// An item's `id`.
    pub item: i64,
}

impl List for ItemHolders {
    type Item = ItemHolder;
    const COLUMNS: &[&str] =
        &["device_id", "hostname", "approval", "users", "agents", "names", "first_seen", "last_seen"];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<ItemHolder>> {
        let sql = format!(
            "SELECT device_id, d.name, since, last_seen
             FROM item_devices JOIN devices d ON d.id = device_id JOIN pulses p ON p.id = device_id
             WHERE item = $1 AND device_id > $2 ORDER BY device_id {}",
            paging.sql()
        );
        let rows = tx.all(&sql, args![self.item, paging.after::<String>()?.unwrap_or_default()])?;
        let mut page = paging.page(rows, |row: &ItemHolder| row.device_id.clone());
        let mut uses = uses_of(tx, page.items.iter().map(|holder| &holder.device_id))?;
        for holder in &mut page.items {
            for used in
                uses.remove(&holder.device_id).into_iter().flatten().filter(|own| own.item == self.item)
            {
                holder.approval = holder.approval.max(used.approval);
                holder.users.insert(used.user);
                holder.agents.insert(used.agent);
                holder.names.insert(used.name);
            }
        }
        Ok(page)
    }

    fn total(&self, tx: &Tx) -> Result<Total> {
        Ok(Total::Exactly(tx.one("SELECT devices FROM items WHERE id = $1", args![self.item])?.unwrap_or(0)))
    }
}

#[derive(Serialize, JsonSchema)]
pub struct DeviceItem {
    /// The item's id in the fleet.
    pub id: i64,
    #[serde(flatten)]
    pub item: Item,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct DeviceItems {
    pub device_id: String,
}

impl List for DeviceItems {
    type Item = DeviceItem;
    const COLUMNS: &[&str] = &[
        "kind", "agent", "user", "name", "target", "version", "digest", "source", "plugin", "scope",
        "approval",
    ];

    /// What is not approved comes first.
    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<DeviceItem>> {
        let mut uses = uses_of(tx, [&self.device_id])?.remove(&self.device_id).unwrap_or_default();
        uses.sort_by_key(|used| used.approval != Approval::Unapproved);
        let start = paging.after::<usize>()?.unwrap_or(0);
        let numbered: Vec<_> = uses.into_iter().enumerate().skip(start).collect();
        let page = paging.page(numbered, |(index, _)| index + 1);

        let ids: Vec<_> = page.items.iter().map(|(_, used)| args![used.item]).collect();
        let sql =
            "SELECT id, kind, target, version, digest, plugin FROM items WHERE id IN (SELECT id FROM batch)";
        let mut known = HashMap::new();
        for (id, kind, target, version, digest, plugin) in
            tx.batch::<(i64, _, _, _, _, _)>("id", &ids, sql)?
        {
            known.insert(id, Item { kind, target, version, digest, plugin, ..Item::default() });
        }
        Ok(page.map(|(_, ItemUse { item: id, agent, user, name, source, scope, approval })| {
            let item = Item {
                agent,
                user,
                name,
                source,
                scope,
                approval,
                ..known.get(&id).cloned().unwrap_or_default()
            };
            DeviceItem { id, item }
        }))
    }
}
