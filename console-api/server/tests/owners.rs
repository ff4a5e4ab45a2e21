//! Devices' owners, from their settings or the roster, in findings, searches, exports and alerts.

use reqwest::Method;
use serde_json::json;

use crate::support::receiver::Receiver;
use crate::support::{Console, Device, Reply, Storage, finding, on_both};

on_both!(the_devices_own_word_goes_before_the_rosters_and_both_can_be_searched);

fn the_devices_own_word_goes_before_the_rosters_and_both_can_be_searched(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let mut named = Device::new(&console, "named");
    named.heartbeat.machine.owner = "Émile Roy".into();
    let mut named = named.joined();
    let listed = Device::reporting(&console, "listed");
    listed.upload(&[finding("before-the-roster", json!({"repository": "github.com/acme/shop"}))]);
    let roster = "Serial Number,Name,Owner\nSN-named,named,Someone Else\nSN-listed,listed,Jo Park\nSN-late,late,Ada Li\n";
    Reply::of(console.request(Method::POST, "/api/v1/roster", &console.admin).body(roster)).json();
    Device::reporting(&console, "late");
    assert_eq!(console.column("devices", "owner"), ["Ada Li", "Jo Park", "Émile Roy"]);

    let receiver = Receiver::start(|_| 200);
    receiver.subscribe(&console, "webhook");
    named.upload(&[finding("of-named", json!({}))]);
    assert_eq!(receiver.lines(1)[0]["owner"], "Émile Roy");
    for query in ["q=jo%20p", "owner=PARK", "q=ACME/shop"] {
        assert_eq!(console.column(&format!("findings?{query}"), "id"), ["before-the-roster"], "{query}");
    }
    assert_eq!(console.column("findings?owner=émile&owner=nobody", "owner"), ["Émile Roy"]);
    assert_eq!(console.column("findings?owner=nobody", "id"), [""; 0]);
    assert_eq!(console.column("devices?q=émile", "hostname"), ["named"]);
    assert!(console.get("/api/v1/findings.csv").text.contains("Jo Park,github.com/acme/shop"));

    named.heartbeat.machine.owner.clear();
    named.send_heartbeat().json();
    assert_eq!(named.shown()["owner"], "Someone Else");
}
