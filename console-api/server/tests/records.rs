//! Uploads: once each, bounded, and settled by answers.

use hookward_events::time::{self, DAY};
use hookward_wire::device::{HEARTBEAT, RECORDS, UPLOAD_BYTES, UPLOAD_RECORDS};
use serde_json::{Value, json};

use crate::support::{Console, Device, Reply, Storage, event, eventually, finding, on_both};

on_both!(
    repeats_are_dropped_by_device_user_and_id,
    a_bad_record_holds_up_no_other,
    an_answer_settles_its_call_whichever_comes_first,
    a_wrong_clock_neither_pins_nor_loses_a_record,
    retention_deletes_what_is_old_and_keeps_the_counts_true,
);

fn repeats_are_dropped_by_device_user_and_id(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let one = Device::reporting(&console, "one");
    let other = Device::reporting(&console, "other");
    let claim = finding("f", json!({"device_id": other.id}));
    let records = [claim.clone(), claim, finding("f", json!({"user": "root"})), event("f", json!({}))];
    assert_eq!(one.upload(&records), [3, 1, 0]);
    assert_eq!(one.upload(&records), [0, 4, 0]);
    assert!(console.all(&format!("findings?device_id={}", other.id)).is_empty());
    assert_eq!(other.upload(&records[..1]), [1, 0, 0]);

    let rule = console.all("rules").remove(0);
    assert_eq!([&rule["matches"], &rule["blocked"], &rule["devices"]], [3, 3, 2]);
    let shown = console.all("findings?user=root").remove(0);
    for field in
        ["id", "rule_id", "severity", "verdict", "outcome", "source_agent", "session_id", "timestamp"]
    {
        assert_eq!(shown[field], records[2][field]);
    }
    assert_eq!([&shown["device_id"], &console.all("events")[0]["device_id"]], [&one.id; 2]);
}

fn a_bad_record_holds_up_no_other(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let device = Device::reporting(&console, "laptop");
    let bad = [
        json!(7),
        json!({"kind": "later_kind", "id": "a"}),
        finding("", json!({})),
        finding(&"x".repeat(129), json!({})),
        finding("console-0123", json!({})),
        finding("b", json!({"severity": "apocalyptic"})),
        event("c", json!({"command": "x".repeat(1024 * 1024)})),
    ];
    let mut texts: Vec<_> = bad.iter().map(Value::to_string).collect();
    texts.push(format!("{}{}", "[".repeat(50_000), "]".repeat(50_000)));
    texts.push(r#"{"kind": "event", "id": "d", "command": "\ud800"}"#.to_owned());
    // Too long for an index entry, however it is compressed.
    let long: String = std::iter::repeat_with(fastrand::alphanumeric).take(20_000).collect();
    let odd = json!({"rule_id": long, "session_id": long, "call_id": long, "subject": "a\u{0}b", "timestamp": "soon", "later_field": 1});
    texts.push(finding("odd", odd).to_string());
    let reply = Reply::of(device.post(RECORDS).body(format!(r#"{{"records": [{}]}}"#, texts.join(","))));
    assert_eq!(reply.json(), json!({"version": 1, "stored": 1, "repeated": 0, "rejected": 9}));
    assert_eq!(console.column("findings", "subject"), ["a\u{0}b"]);
    assert!(console.get("/metrics").text.contains("hookward_records_total{result=\"rejected\"} 9\n"));
}

#[test]
fn what_is_past_a_limit_gets_a_clear_refusal_and_stores_nothing() {
    let console = Console::start(&Storage::sqlite(), &[]);
    let device = Device::reporting(&console, "laptop");
    let many: Vec<_> = (0..=UPLOAD_RECORDS).map(|number| event(&number.to_string(), json!({}))).collect();
    assert_eq!(Reply::of(device.post(RECORDS).json(&json!({"records": many}))).refusal(), "413 too_large");
    // Without a declared length, the body is counted as it comes.
    let endless = reqwest::blocking::Body::new(std::io::Cursor::new(vec![b' '; UPLOAD_BYTES + 1]));
    assert_eq!(Reply::of(device.post(RECORDS).body(endless)).refusal(), "413 too_large");
    for route in [RECORDS, HEARTBEAT] {
        assert_eq!(Reply::of(device.post(route).body("<html>")).refusal(), "400 invalid");
    }
    assert!(console.all("events").is_empty());

    let heavy = format!("{}{{}}", " ".repeat(UPLOAD_BYTES - 2));
    let refused = (0..40)
        .map(|_| Reply::of(device.post(RECORDS).body(heavy.clone())))
        .find(|reply| reply.status != 200)
        .unwrap();
    assert_eq!(refused.refusal(), "429 rate_limited");
    assert!(refused.header("retry-after").parse::<u32>().is_ok());
    Device::reporting(&console, "bystander");
}

fn an_answer_settles_its_call_whichever_comes_first(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let device = Device::reporting(&console, "laptop");
    let other = Device::reporting(&console, "other");
    let answer = |call: &str, user, returned| json!({"kind": "answer", "id": format!("answer-{call}"), "user": user, "call_id": format!("call-{call}"), "returned": returned});
    let found = |id| finding(id, json!({}));
    device.upload(&[found("late"), found("kept"), found("others"), answer("early", "dev", "pass")]);
    device.upload(&[
        answer("late", "dev", "pass"),
        answer("kept", "dev", "deny"),
        answer("others", "root", "pass"),
    ]);
    device.upload(&[found("early"), found("together"), answer("together", "dev", "ask")]);
    other.upload(&[answer("kept", "dev", "pass")]);
    for (id, outcome) in [
        ("late", "after_the_fact"),
        ("early", "after_the_fact"),
        ("together", "asked"),
        ("kept", "blocked"),
        ("others", "blocked"),
    ] {
        assert_eq!(console.column(&format!("findings?id={id}"), "outcome"), [outcome], "{id}");
    }
    let rule = console.all("rules").remove(0);
    assert_eq!([&rule["blocked"], &rule["asked"], &rule["after_the_fact"]], [2, 1, 2]);
}

fn a_wrong_clock_neither_pins_nor_loses_a_record(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let device = Device::reporting(&console, "laptop");
    let ahead = "2099-01-01T00:00:00.000Z";
    let behind = "1970-01-02T00:00:00.000Z";
    device.upload(&[
        event("ahead", json!({"timestamp": ahead})),
        event("behind", json!({"timestamp": behind})),
    ]);
    device.upload(&[event("now", json!({}))]);
    assert_eq!(console.column("events", "id"), ["now", "ahead", "behind"]);
    assert_eq!(console.all("events")[1]["timestamp"], ahead);
    assert_eq!(
        console.column(&format!("timeline?device_id={}&session_id=session&limit=2", device.id), "id"),
        ["ahead", "behind", "now"]
    );
}

fn retention_deletes_what_is_old_and_keeps_the_counts_true(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let gone = Device::reporting(&console, "gone");
    let stays = Device::reporting(&console, "stays");
    for device in [&gone, &stays] {
        device.upload(&[finding("old", json!({})), event("old", json!({}))]);
    }
    let old = time::now() - 11 * DAY;
    storage.sql(&format!("UPDATE findings SET received_at = {old}; UPDATE events SET received_at = {old}"));
    stays.upload(&[finding("new", json!({})), event("new", json!({"timestamp": "1970-01-02T00:00:00Z"}))]);

    let console = Console::start(&storage, &["--findings-days", "10", "--events-days", "10"]);
    eventually("the old findings are gone", || console.column("findings", "id") == ["new"]);
    assert_eq!(console.column("events", "id"), ["new"]);
    let rule = console.all("rules").remove(0);
    assert_eq!([&rule["matches"], &rule["devices"]], [1, 1]);
}

on_both!(uploads_that_share_a_batch_are_each_counted_by_themselves);

fn uploads_that_share_a_batch_are_each_counted_by_themselves(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let devices = ["a", "b", "c"].map(|name| Device::reporting(&console, name));
    let records = [event("e", json!({})), finding("f", json!({})), json!("junk")];
    // This one is written at once, and those that follow wait for the next batch together.
    devices[0].upload(&records[..1]);
    let mut counts: Vec<_> = std::thread::scope(|scope| {
        let senders = [0, 1, 2, 2].map(|place| &devices[place]);
        let uploads = senders.map(|device| scope.spawn(|| device.upload(&records)));
        uploads.map(|upload| upload.join().unwrap()).into()
    });
    counts[2..].sort_unstable();
    assert_eq!(counts, [[1, 1, 1], [2, 0, 1], [0, 2, 1], [2, 0, 1]]);
}
