//! Filters, paging and CSV, checked against the unfiltered lists.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Console, Device, Reply, Storage, event, on_both};

on_both!(
    each_filter_gives_exactly_the_items_that_match,
    a_device_that_has_several_of_a_filters_values_is_listed_and_counted_once,
    a_search_goes_on_past_its_window_and_misses_nothing,
    the_roster_follows_the_fleet,
);

type Matches = fn(&Value) -> bool;

fn has(list: &Value, field: &str, value: &str) -> bool {
    list.as_array().unwrap().iter().any(|item| item[field] == value)
}

fn each_filter_gives_exactly_the_items_that_match(storage: Storage) {
    storage.run(&["demo", "--devices", "120", "--findings", "250"]).unwrap();
    let console = Console::start(&storage, &[]);
    console.post("/api/v1/findings/9/triage", json!({"status": "resolved"})).json();
    let devices: &[(&str, Matches)] = &[
        ("limit=7", |_| true),
        ("q=PAYMENTS-00", |d| d["hostname"].as_str().unwrap().contains("payments-00")),
        ("standing=monitoring", |d| d["standing"] == "monitoring"),
        ("os=macos&group=web&limit=3", |d| d["os"] == "macos" && d["groups"][0] == "web"),
        ("agent=cursor&q=-data-", |d| has(&d["coverage"], "agent", "cursor") && d["groups"][0] == "data"),
        ("state=idle", |d| has(&d["coverage"], "state", "idle") && d["standing"] != "offline"),
        ("os=linux&os=windows&group=web&group=data&limit=5", |d| {
            d["os"] != "macos" && (d["groups"][0] == "web" || d["groups"][0] == "data")
        }),
        ("agent=codex&agent=cursor", |d| {
            has(&d["coverage"], "agent", "codex") || has(&d["coverage"], "agent", "cursor")
        }),
        ("q=demo0000007", |d| d["id"] == "demo0000007"),
    ];
    let findings: &[(&str, Matches)] = &[
        ("limit=33", |_| true),
        ("severity=high&outcome=blocked&limit=9", |f| f["severity"] == "high" && f["outcome"] == "blocked"),
        ("rule_id=demo.force_push&agent=cursor", |f| {
            f["rule_id"] == "demo.force_push" && f["source_agent"] == "cursor"
        }),
        ("severity=low&severity=critical&limit=7", |f| f["severity"] == "low" || f["severity"] == "critical"),
        ("status=resolved&status=open", |_| true),
        ("user=SER11", |f| f["user"].as_str().unwrap().starts_with("user11")),
        ("status=resolved", |f| f["number"] == 9),
        ("status=open", |f| f["number"] != 9),
        ("q=AWS/cred", |f| f["subject"] == "cat ~/.aws/credentials"),
        ("outcome=monitored&verdict=deny", |f| f["outcome"] == "monitored" && f["verdict"] == "deny"),
    ];
    let events: &[(&str, Matches)] = &[
        ("event_type=file.read", |e| e["event_type"] == "file.read"),
        ("user=USER7&q=make", |e| e["user"] == "user7" && e["command"] == "make deploy"),
    ];
    for (list, count, filters) in
        [("devices", 120, devices), ("findings", 250, findings), ("events", 1000, events)]
    {
        let all = console.all(&format!("{list}?limit=1000"));
        assert_eq!(all.len(), count);
        for (query, matches) in filters {
            let expected: Vec<_> =
                all.iter().filter(|item| matches(item)).map(|item| item["id"].as_str().unwrap()).collect();
            assert!(!expected.is_empty(), "{list}?{query} tests nothing");
            assert_eq!(console.column(&format!("{list}?{query}"), "id"), expected, "{list}?{query}");
            let csv = console.get(&format!("/api/v1/{list}.csv?{query}")).text;
            let rows =
                csv::Reader::from_reader(csv.as_bytes()).into_records().map(|row| row.unwrap()[0].to_owned());
            assert_eq!(rows.collect::<Vec<_>>(), expected, "{list}.csv?{query}");
            let total = console.get(&format!("/{list}?{query}")).text.replace(',', "");
            assert!(
                total.contains(&format!("class=\"total\">{} ", expected.len())),
                "the total of {list}?{query}"
            );
        }
    }
    let times = console.column("findings", "timestamp");
    assert_eq!(
        console.column(&format!("findings?since={}&until={}", times[20], times[10]), "timestamp"),
        times[11..=20]
    );
    assert!(console.all("devices?q=%25").is_empty());
}

fn a_device_that_has_several_of_a_filters_values_is_listed_and_counted_once(storage: Storage) {
    storage.run(&["demo", "--devices", "900", "--findings", "1"]).unwrap();
    let console = Console::start(&storage, &[]);
    let all = console.all("devices?limit=1000");
    let runs = |device: &Value, agent| has(&device["coverage"], "agent", agent);
    let with_both = all.iter().filter(|device| runs(device, "claude-code") && runs(device, "cursor"));
    assert!(with_both.count() > 0);
    let with_either = all.iter().filter(|device| runs(device, "claude-code") || runs(device, "cursor"));
    let expected: Vec<_> = with_either.map(|device| device["id"].as_str().unwrap()).collect();
    assert!(expected.len() > 400, "each value's {} devices are counted in one step", expected.len());

    let list = "devices?agent=claude-code&agent=cursor";
    assert_eq!(console.column(list, "id"), expected);
    assert!(console.get(&format!("/{list}")).text.contains(&format!("class=\"total\">{} ", expected.len())));
}

fn a_search_goes_on_past_its_window_and_misses_nothing(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let device = Device::reporting(&console, "laptop");
    // All at one instant, with matches on each side of the window's edge.
    let needles = [0, 497, 498, 499, 500, 501, 10_499];
    let one = |number: usize| {
        let command = if needles.contains(&number) { "needle" } else { "hay" };
        event(&number.to_string(), json!({"command": command, "timestamp": "2026-01-01T00:00:00Z"}))
    };
    for first in (0..10_500).step_by(500) {
        device.upload(&(first..first + 500).map(one).collect::<Vec<_>>());
    }
    let expected: Vec<_> = needles.iter().rev().map(usize::to_string).collect();
    assert_eq!(console.column("events?q=needle", "id"), expected);
    assert!(console.get("/events?q=needle").text.contains("Search further back"));
    assert_eq!(console.get("/api/v1/events.csv").text.lines().count(), 10_501);
}

#[test]
fn a_wrong_filter_is_refused_by_name() {
    let console = Console::start(&Storage::sqlite(), &[]);
    for (address, cause) in [
        ("findings?severity=dire", "severity"),
        ("findings.csv?since=yesterday", "2027-01-31"),
        ("devices?cursor=nonsense", "cursor"),
        ("devices?limit=0", "from 1 to 1000"),
        ("audit?who=me", "no filter `who`"),
        ("devices.csv?stnding=offline", "no filter `stnding`"),
        ("timeline", "device_id"),
        ("events?since=", "since"),
    ] {
        let reply = console.get(&format!("/api/v1/{address}"));
        assert_eq!(reply.refusal(), "400 invalid");
        assert!(reply.text.contains(cause), "{}", reply.text);
    }
}

fn the_roster_follows_the_fleet(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let upload = |file| Reply::of(console.request(Method::POST, "/api/v1/roster", &console.admin).body(file));
    let early = Device::reporting(&console, "early");
    let summary =
        upload("Device name,Serial number\nearly,sn-early\nlate,SN-LATE\nÉva,SN-NEVER\nvm,\n").json();
    assert_eq!([&summary["machines"], &summary["missing"], &summary["without_serial"]], [3, 2, 1]);
    Device::reporting(&console, "late");
    assert_eq!(console.column("roster?q=éVA", "name"), ["Éva"]);
    early.act("revoke");
    assert_eq!(upload("Device name\nx\n").refusal(), "400 invalid");
    assert_eq!(console.column("roster?limit=1", "name"), ["early", "Éva"]);
    assert_eq!(console.column("roster", "standing"), ["revoked", "null"]);
    assert_eq!(console.column("roster?show=enrolled&q=LATE", "standing"), ["protected"]);
}

#[test]
fn a_rosters_columns_can_be_named_and_a_refused_file_leaves_the_last() {
    let console = Console::start(&Storage::sqlite(), &[]);
    let upload = |query: &str, file: &'static str| {
        let request =
            console.request(reqwest::Method::POST, &format!("/api/v1/roster{query}"), &console.admin);
        crate::support::Reply::of(request.body(file))
    };
    let file = "Benutzer;Seriennummer\nJo;A1\n";
    assert!(upload("", file).text.contains("`serial_column`"));
    upload("?serial_column=Seriennummer&owner_column=benutzer", file).json();
    assert!(
        upload("", "name,serial\r\na,B1\r\n\"b,B2\r\nc,B3\r\n").text.contains("Line 3 has a stray quote")
    );
    assert_eq!(console.column("roster", "owner"), ["Jo"]);
}
