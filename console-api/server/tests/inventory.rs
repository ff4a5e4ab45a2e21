//! What agents load, as devices report it and as the console counts it.

use hookward_events::inventory::{Account, Approval, Item, ItemKind};
use hookward_wire::device::Inventory;
use serde_json::json;

use crate::support::{Console, Device, Reply, Storage, on_both};

on_both!(
    an_inventory_is_asked_for_until_it_arrives_and_then_no_more,
    items_are_grouped_by_what_they_are_and_counted_by_device,
    only_what_is_new_to_the_fleet_is_a_finding,
    a_device_that_leaves_the_fleet_takes_its_items_along,
);

fn server(name: &str, target: &str, version: &str, approval: Approval) -> Item {
    Item {
        kind: ItemKind::Mcp,
        agent: "one".into(),
        user: "dev".into(),
        name: name.into(),
        target: target.into(),
        version: version.into(),
        approval,
        ..Item::default()
    }
}

fn report(device: &Device, items: Vec<Item>) {
    device.send_inventory(&Inventory {
        digest: fastrand::u64(..).to_string(),
        items,
        ..Inventory::default()
    });
}

/// Each item as `TARGET VERSION DEVICES/APPROVED/UNAPPROVED`, sorted.
fn counts(console: &Console, query: &str) -> Vec<String> {
    let line = |row: &serde_json::Value| {
        let [target, version] = ["target", "version"].map(|field| row[field].as_str().unwrap());
        format!("{target} {version} {}/{}/{}", row["devices"], row["approved"], row["unapproved"])
    };
    let mut lines: Vec<_> =
        console.all(&format!("inventory/items?{query}limit=1")).iter().map(line).collect();
    lines.sort();
    lines
}

fn an_inventory_is_asked_for_until_it_arrives_and_then_no_more(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let mut device = Device::reporting(&console, "laptop");
    let is_asked = |device: &Device| device.send_heartbeat().json()["wants_inventory"] == true;
    assert!(!is_asked(&device), "a device of the first release has none");
    device.heartbeat.inventory_digest = Inventory::DIGEST_OF_NOTHING.into();
    assert!(!is_asked(&device));

    device.heartbeat.inventory_digest = "first".into();
    assert!(is_asked(&device) && is_asked(&device));
    let items = vec![server("wiki", "npm:wiki", "", Approval::NoList)];
    device.send_inventory(&Inventory { digest: "first".into(), items, ..Inventory::default() });
    // A heartbeat that read the device's report would now fail.
    storage.sql("ALTER TABLE reports RENAME TO elsewhere");
    assert!(!is_asked(&device));
    storage.sql("ALTER TABLE elsewhere RENAME TO reports");

    device.heartbeat.inventory_digest = Inventory::DIGEST_OF_NOTHING.into();
    assert!(is_asked(&device));
}

fn items_are_grouped_by_what_they_are_and_counted_by_device(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let [first, second] = ["first", "second"].map(|name| Device::reporting(&console, name));
    let wiki = |name, version, approval| server(name, "npm:wiki", version, approval);
    report(&first, vec![wiki("wiki", "1", Approval::Approved), wiki("docs", "1", Approval::Approved)]);
    report(
        &second,
        vec![wiki("pages", "1", Approval::Unapproved), server("wiki", "/tmp/a", "", Approval::Unapproved)],
    );
    assert_eq!(counts(&console, ""), ["/tmp/a  1/0/1", "npm:wiki 1 2/1/1"]);
    assert_eq!(counts(&console, "q=NPM:Wi&"), ["npm:wiki 1 2/1/1"]);
    assert_eq!(counts(&console, "approval=approved&sort=newest&"), ["npm:wiki 1 2/1/1"]);
    assert!(counts(&console, "kind=skill&").is_empty() && counts(&console, "q=%25&").is_empty());

    let shared = console.all("inventory/items").remove(0);
    assert_eq!(shared["approve_with"], r#"allowed_mcp_servers = ["npm:wiki"]"#);
    assert!(shared["last_seen"].as_str() >= shared["first_seen"].as_str());
    let holders = console.all(&format!("inventory/devices?item={}&limit=1", shared["id"]));
    let of_first = holders.iter().find(|holder| holder["hostname"] == "first").unwrap();
    assert_eq!((holders.len(), &of_first["names"]), (2, &json!(["docs", "wiki"])));
    let own = format!("device-inventory?device_id={}&limit=1", second.id);
    assert_eq!(console.column(&own, "target"), ["npm:wiki", "/tmp/a"]);

    report(&second, vec![wiki("pages", "1", Approval::Approved), wiki("next", "2", Approval::NoList)]);
    assert_eq!(counts(&console, ""), ["npm:wiki 1 2/2/0", "npm:wiki 2 1/0/0"]);
    assert_eq!(counts(&console, "gone=true&"), ["/tmp/a  0/0/0"]);
}

fn only_what_is_new_to_the_fleet_is_a_finding(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let [first, second] = ["first", "second"].map(|name| Device::reporting(&console, name));
    let raised = || console.column("findings?rule_id=hookward.inventory_new", "subject");
    report(&first, vec![server("wiki", "npm:wiki", "1", Approval::Unapproved)]);
    report(&first, Vec::new());
    report(&second, vec![server("other name", "npm:wiki", "2", Approval::Unapproved)]);
    assert_eq!(raised(), ["npm:wiki"]);

    report(
        &second,
        (0..3000).map(|number| server("a", &format!("npm:{number}"), "", Approval::NoList)).collect(),
    );
    assert_eq!((raised().len(), &second.shown()["inventory"]["left_out"]), (51, &json!(1000)));
    let flood = json!({"items": vec![json!({}); 30_000]});
    assert_eq!(Reply::of(second.post(hookward_wire::device::INVENTORY).json(&flood)).status, 413);
}

fn a_device_that_leaves_the_fleet_takes_its_items_along(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let mut device = Device::reporting(&console, "laptop");
    let accounts = vec![Account { agent: "one".into(), kind: "oauth".into(), ..Account::default() }];
    let items = vec![server("wiki", "npm:wiki", "", Approval::NoList)];
    let inventory = Inventory { digest: "first".into(), items, accounts, ..Inventory::default() };
    device.send_inventory(&inventory);
    assert_eq!((counts(&console, "").len(), console.tallies("account")), (1, vec!["one=1".to_owned()]));

    device.act("retire");
    assert!(counts(&console, "").is_empty() && console.tallies("account").is_empty());
    device.heartbeat.inventory_digest = "first".into();
    assert_eq!(device.send_heartbeat().json()["wants_inventory"], true);
    device.act("revoke");
    assert_eq!(Reply::of(device.post(hookward_wire::device::INVENTORY).json(&inventory)).status, 403);
}
