//! Replacing a device's items, and noticing those that are new to the fleet.

use std::collections::{BTreeMap, HashMap};

use hookward_events::inventory::{Approval, Item, ItemKind};
use hookward_events::{Finding, Severity, time};
use hookward_wire::device::Inventory;

use super::{ItemUse, uses_of};
use crate::db::{Args, AsJson, Tx, args};
use crate::devices::{Credential, Device, InventorySummary};
use crate::fleet::changes::LockedDevices;
use crate::problem::Result;
use crate::{own_findings, secret};

/// For one inventory. The items past this are still listed as new.
const MOST_FINDINGS: usize = 50;

/// Stores a batch of inventories, and gives one result for each.
pub fn receive(tx: &Tx, inventories: Vec<(Credential, Inventory)>) -> Result<Vec<Result<()>>> {
    let mut devices =
        LockedDevices::lock(tx, inventories.iter().map(|(credential, _)| &credential.device_id))?;
    let take = |(credential, inventory): (Credential, Inventory)| {
        let mut device = devices.holder_of(&credential)?.clone();
        let Inventory { digest, items, accounts, left_out, problems, .. } = inventory;
        device.state.inventory = Some(InventorySummary { digest, accounts, left_out, problems });
        if device.digest == Device::DIGEST_WHILE_INVENTORY_IS_AWAITED {
            device.digest = device.state.report.digest();
        }
        devices.replace_items(&device.id, items);
        devices.put(device);
        Ok(())
    };
    let results = inventories.into_iter().map(take).collect();
    devices.save(tx, time::now())?;
    Ok(results)
}

/// A server is the same whichever plugin brings it.
fn plugin_of(item: &Item) -> &str {
    if item.kind == ItemKind::Mcp { "" } else { &item.plugin }
}

/// The same for every version and content.
fn family_of(item: &Item) -> i64 {
    secret::short_number(&[item.kind.as_str(), &item.target, plugin_of(item)])
}

fn id_of(item: &Item) -> i64 {
    secret::short_number(&[item.kind.as_str(), &item.target, plugin_of(item), &item.version, &item.digest])
}

/// A device counts once for an item, and as unapproved if the item is so for any of its users.
fn approvals(uses: &[ItemUse]) -> BTreeMap<i64, Approval> {
    let mut approvals = BTreeMap::new();
    for used in uses {
        let approval = approvals.entry(used.item).or_insert(used.approval);
        *approval = used.approval.max(*approval);
    }
    approvals
}

/// The change to one item's counts of devices.
#[derive(Default)]
struct CountChange<'a> {
    /// A device that has gained the item, and the item as it has it. One that devices only lose has its row already.
    gained: Option<(&'a String, &'a Item)>,
    devices: i64,
    approved: i64,
    unapproved: i64,
}

impl CountChange<'_> {
    fn add(&mut self, approval: Approval, devices: i64) {
        self.devices += devices;
        match approval {
            Approval::Approved => self.approved += devices,
            Approval::Unapproved => self.unapproved += devices,
            Approval::NoList => {}
        }
    }
}

/// The devices must be locked. Gives the findings about new items, each with its device.
pub fn replace(tx: &Tx, by_device: BTreeMap<String, Vec<Item>>, now: i64) -> Result<Vec<(String, Finding)>> {
    if by_device.is_empty() {
        return Ok(Vec::new());
    }
    let stored = uses_of(tx, by_device.keys())?;
    let mut changes: BTreeMap<i64, CountChange> = BTreeMap::new();
    let mut gained = Vec::new();
    let mut lost = Vec::new();
    let mut inventories = Vec::new();
    for (device_id, items) in &by_device {
        let uses: Vec<ItemUse> = items.iter().map(use_of).collect();
        let before = stored.get(device_id).map(|uses| approvals(uses)).unwrap_or_default();
        let after = approvals(&uses);
        for (&id, &approval) in before.iter().filter(|(id, approval)| after.get(id) != Some(approval)) {
            changes.entry(id).or_default().add(approval, -1);
            lost.extend((!after.contains_key(&id)).then(|| args![id, device_id]));
        }
        for (&id, &approval) in after.iter().filter(|(id, approval)| before.get(id) != Some(approval)) {
            changes.entry(id).or_default().add(approval, 1);
            gained.extend((!before.contains_key(&id)).then(|| args![id, device_id, now]));
        }
        for (used, item) in uses.iter().zip(items).filter(|(used, _)| !before.contains_key(&used.item)) {
            changes.entry(used.item).or_default().gained.get_or_insert((device_id, item));
        }
        inventories.push(args![device_id, AsJson(&uses)]);
    }
    let overwrite = "ON CONFLICT (device_id) DO UPDATE SET uses = excluded.uses";
    tx.upsert("inventories", "device_id, uses", &inventories, overwrite)?;
    let delete = "DELETE FROM item_devices WHERE (item, device_id) IN (SELECT item, device_id FROM batch)";
    tx.run_batch("item, device_id", &lost, delete)?;
    tx.insert("item_devices", "item, device_id, since", &gained)?;
    let findings = note_families(tx, &changes, now)?;
    save_counts(tx, &changes, now)?;
    Ok(findings)
}

fn use_of(item: &Item) -> ItemUse {
    ItemUse {
        item: id_of(item),
        agent: item.agent.clone(),
        user: item.user.clone(),
        name: item.name.clone(),
        source: item.source.clone(),
        scope: item.scope,
        approval: item.approval,
    }
}

/// The rows are written in the order of their keys, so that two replicas cannot deadlock.
fn save_counts(tx: &Tx, changes: &BTreeMap<i64, CountChange>, now: i64) -> Result<()> {
    let unknown = Item::default();
    let row = |(id, change): (&i64, &CountChange)| -> Args {
        let item = change.gained.map_or(&unknown, |(_, item)| item);
        let Item { kind, target, version, digest, name, source, plugin, .. } = item;
        let search =
            [target, version, digest, name, source, plugin].map(String::as_str).join(" ").to_lowercase();
        let mut row =
            args![id, family_of(item), kind, target, plugin_of(item), version, digest, name, source, search];
        row.extend(args![now, now, change.devices, change.approved, change.unapproved]);
        row
    };
    let columns = "id, family, kind, target, plugin, version, digest, name, source, search, first_seen, last_changed, \
                   devices, approved, unapproved";
    let add = "ON CONFLICT (id) DO UPDATE SET last_changed = excluded.last_changed,
               devices = items.devices + excluded.devices, approved = items.approved + excluded.approved,
               unapproved = items.unapproved + excluded.unapproved";
    tx.upsert("items", columns, &changes.iter().map(row).collect::<Vec<_>>(), add)
}

fn note_families(tx: &Tx, changes: &BTreeMap<i64, CountChange>, now: i64) -> Result<Vec<(String, Finding)>> {
    let gained = changes.values().filter_map(|change| change.gained);
    let families: BTreeMap<i64, _> =
        gained.map(|(device_id, item)| (family_of(item), (device_id, item))).collect();
    let rows: Vec<Args> = families.keys().map(|family| args![family, now]).collect();
    let new: Vec<i64> = tx.insert_new("item_families", "id, first_seen", &rows, "id")?;
    let mut new: Vec<_> = new.iter().filter_map(|family| families.get(family)).collect();
    new.sort_by_key(|(_, item)| std::cmp::Reverse(item.approval == Approval::Unapproved));
    let mut raised: HashMap<&String, usize> = HashMap::new();
    let mut findings = Vec::new();
    for &(device_id, item) in new {
        let count = raised.entry(device_id).or_default();
        // The finding about its plugin stands for it.
        if *count < MOST_FINDINGS && !item.is_approved_with_its_plugin() {
            *count += 1;
            findings.push((device_id.clone(), new_to_fleet(item, now)));
        }
    }
    Ok(findings)
}

fn new_to_fleet(item: &Item, now: i64) -> Finding {
    let (severity, standing) = match item.approval {
        Approval::Approved => (Severity::Info, "The policy approves it."),
        Approval::NoList => (Severity::Low, "The policy has no list for it."),
        Approval::Unapproved => (Severity::Medium, "The policy does not approve it."),
    };
    let message = format!("No device had the {} {} before. {standing}", item.kind.noun(), item.target);
    let title = "Something that agents load is new to the fleet";
    Finding {
        user: item.user.clone(),
        source_agent: item.agent.clone(),
        subject: item.target.clone(),
        ..own_findings::new("hookward.inventory_new", title, severity, message, now)
    }
}
