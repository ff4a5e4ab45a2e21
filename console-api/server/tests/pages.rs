//! What the pages say, read as text. `browser` has what only a browser can show.

use std::collections::BTreeSet;

use hookward_events::CoverageState;
use hookward_events::inventory::{Account, Approval, Item, ItemKind};
use hookward_events::time::{self, DAY};
use hookward_policies::Source;
use hookward_policies::bundle::{self, SecretKey};
use hookward_wire::device::{Inventory, McpServer, RefusedBundle};
use serde_json::json;

use crate::support::{Api, Console, Device, HOSTILE, Storage, bundle, event, finding, on_both};

on_both!(every_link_leads_somewhere_and_hostile_text_stays_text);

/// A device that says [`HOSTILE`] wherever it can.
pub fn add_hostile_device(api: &Api) -> Device {
    let text = || HOSTILE.to_owned();
    let mut device = Device::new(api, HOSTILE);
    let beat = &mut device.heartbeat;
    beat.machine.os = text();
    beat.machine.hookward_version = text();
    beat.machine.groups = vec![text()];
    let row = &mut beat.coverage[0];
    row.agent = text();
    row.user = text();
    row.reason = text();
    row.remedy = text();
    row.version = text();
    row.state = CoverageState::Broken;
    row.gaps = vec![text()];
    row.calls = u64::MAX;
    row.unlisted_tools = vec![text()];
    beat.mcp_servers =
        vec![McpServer { name: text(), target: text(), transport: text(), ..McpServer::default() }];
    beat.errors = vec![text()];
    beat.policy.trusted_keys = vec![text()];
    beat.trail.head = text();
    beat.sent_at = i64::MIN;
    beat.trail.sequence = u64::MAX;
    beat.policy.bundle_serial = u64::MAX;
    beat.policy.refused = Some(RefusedBundle { serial: 20, reason: text() });
    let device = device.joined();
    let fields =
        ["rule_id", "title", "subject", "message", "command", "source_agent", "session_id", "project_path"];
    let mut everywhere: serde_json::Value = fields.into_iter().map(|field| (field, HOSTILE)).collect();
    everywhere["user"] = HOSTILE.replace('\0', "").into();
    assert_eq!(device.upload(&[event("e", everywhere.clone()), finding("hostile", everywhere)]), [2, 0, 0]);
    let item = Item {
        kind: ItemKind::Skill,
        agent: text(),
        user: text(),
        name: text(),
        target: text(),
        version: text(),
        digest: text(),
        source: text(),
        plugin: text(),
        scope: None,
        approval: Approval::Unapproved,
    };
    let account =
        Account { agent: text(), user: text(), kind: text(), organisation: text(), organisation_id: text() };
    let inventory =
        Inventory { items: vec![item], accounts: vec![account], left_out: u64::MAX, ..Inventory::default() };
    device.send_inventory(&inventory);
    let mut refused = Device::new(api, HOSTILE);
    refused.api.enrolment = "hwt_guess".into();
    refused.enrol();
    device
}

fn every_link_leads_somewhere_and_hostile_text_stays_text(storage: Storage) {
    let console = Console::start(&storage, &[]);
    console.push(&bundle(10, "")).json();
    console.push(&bundle(20, "mode = \"enforce\"\nenforce = [\"acme.*\"]")).json();
    let device = add_hostile_device(&console);
    device.send_heartbeat().json();
    let mut seen = BTreeSet::new();
    let mut ahead = vec!["/".to_owned()];
    while let Some(address) = ahead.pop() {
        // Of the addresses with several filters, one of each shape is enough.
        let shape: String = address.split('&').map(|part| part.split('=').next().unwrap()).collect();
        if !seen.insert(if address.contains('&') { shape } else { address.clone() }) {
            continue;
        }
        let page = console.get(&address);
        assert_eq!(page.status, 200, "{address}: {}", page.text);
        if page.header("content-type").starts_with("text/csv") {
            let cells = csv::Reader::from_reader(page.text.as_bytes()).into_records();
            assert!(
                cells.map(Result::unwrap).all(|row| row.iter().all(|cell| !cell.starts_with('='))),
                "{address}"
            );
        } else if page.header("content-type").starts_with("text/html") {
            assert!(!page.text.contains("<script") && !page.text.contains("<img src=x"), "{address}");
            assert!(page.header("content-security-policy").starts_with("default-src 'none'"));
            let links = page
                .text
                .split(" href=\"")
                .skip(1)
                .map(|rest| rest.split('"').next().unwrap().replace("&amp;", "&"));
            ahead.extend(
                links
                    .filter(|link| !link.starts_with(['#', '?']))
                    .inspect(|link| assert!(link.starts_with('/'), "{link}")),
            );
        }
    }
    for page in [
        "/findings/1",
        "/history/fleet",
        &format!("/inventory/items/{}", console.column("inventory/items", "id")[0]),
        "/policy/rule?id=acme.canary",
        &format!("/devices/{}", device.id),
        "/policy/changes?to=20",
        "/api/v1/audit.csv",
    ] {
        assert!(seen.contains(page), "no link leads to {page}");
    }
    let shown = console.get("/findings/1").text;
    assert!(shown.contains("&lt;script&gt;") && !shown.contains(['\u{1b}', '\u{202e}']));
    assert!(console.get("/policy/changes?to=20").text.contains("acme.canary will deny"));
}

#[test]
fn the_offered_exception_loads_as_policy_and_names_only_that_user() {
    let console = Console::start(&Storage::sqlite(), &[]);
    let device = Device::reporting(&console, "laptop");
    device.upload(&[finding(
        "f",
        json!({"event_type": "command.exec", "user": "CORP\\dev\"]\nmode = \"monitor\""}),
    )]);
    let page = console.get("/findings/1").text;
    let offered = page
        .split("id=\"exception\">")
        .nth(1)
        .unwrap()
        .split("</pre>")
        .next()
        .unwrap()
        .replace("&quot;", "\"");
    assert_eq!(offered.lines().count(), 7, "{offered}");
    assert!(offered.contains(r#"users = ["CORP\\dev\"]"#) && offered.contains(&device.id), "{offered}");
    let contents = bundle::inspect(bundle(5, &offered).as_bytes()).unwrap();
    let plain = bundle::build(
        &Source::of([("policy.toml", "builtin_rules = false")]),
        &[SecretKey::generate().unwrap()],
        4,
    );
    let changes =
        bundle::diff(Some(&bundle::inspect(plain.unwrap().as_bytes()).unwrap()), &contents).unwrap().changes;
    assert!(changes.iter().any(|change| change.starts_with("added exception")), "{changes:?}");
}

#[test]
fn a_finding_shows_its_sessions_actions_before_and_after() {
    let console = Console::start(&Storage::sqlite(), &[]);
    Device::reporting(&console, "laptop").upload(&[
        event("before", json!({})),
        event("elsewhere", json!({"session_id": "another"})),
        event("cited", json!({})),
        finding("f", json!({"event_ids": ["cited"]})),
        event("after", json!({})),
    ]);
    assert_eq!(console.get("/find?q=+f+").header("location"), "/findings/1");
    let page = console.get("/findings/1").text;
    let shown: Vec<_> =
        page.split("<pre>echo ").skip(1).map(|rest| rest.split('<').next().unwrap()).collect();
    assert_eq!(shown, ["before", "cited", "after"]);
}

#[test]
fn an_empty_console_says_how_to_start_and_warns_of_an_expiring_token() {
    let storage = Storage::sqlite();
    let console = Console::start(&storage, &[]);
    let page = console.get("/").text;
    assert!(page.contains(&format!("console_url = &quot;{}&quot;", console.base)), "{page}");
    assert!(!page.contains("expires on") && !page.contains("Simulated"));

    storage.sql(&format!("UPDATE tokens SET expires_at = {} WHERE role = 'enroll'", time::now() + 3 * DAY));
    storage.run(&["demo", "--devices", "3"]).unwrap();
    assert!(storage.run(&["demo"]).unwrap().contains("already"));
    let page = console.get("/").text;
    assert!(
        page.contains("in 3 days") && page.contains("Simulated fleet") && page.contains("of 3 devices"),
        "{page}"
    );
}
