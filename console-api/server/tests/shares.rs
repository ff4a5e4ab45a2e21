//! One device cannot take what the others need.

use hookward_wire::device::{HEARTBEAT, RECORDS, UPLOAD_BYTES};
use serde_json::{Value, json};

use crate::support::{Console, Device, Reply, Storage, event, eventually, on_both, raw};

on_both!(
    a_device_past_its_daily_share_is_told_to_wait_and_still_reports,
    a_devices_coverage_history_is_bounded
);

fn a_device_past_its_daily_share_is_told_to_wait_and_still_reports(storage: Storage) {
    let console = Console::start(&storage, &["--device-mib-per-day", "1", "--heartbeat-seconds", "3"]);
    let busy = Device::reporting(&console, "busy");
    let quiet = Device::reporting(&console, "quiet");
    let batch = |name: &str| -> Vec<Value> {
        (0..500).map(|number| event(&format!("{name}-{number}"), json!({}))).collect()
    };
    assert_eq!(busy.upload(&batch("a")), [500, 0, 0]);
    for _ in 0..3 {
        assert_eq!(busy.upload(&batch("a")), [0, 500, 0], "repeats take no storage");
    }
    assert_eq!(busy.upload(&batch("b")), [500, 0, 0]);

    let refused = Reply::of(busy.post(RECORDS).json(&json!({"records": batch("c")})));
    assert_eq!(refused.refusal(), "429 rate_limited");
    assert!((1..=3).contains(&refused.header("retry-after").parse::<u32>().unwrap()));
    assert_eq!(console.all("events?limit=1000").len(), 1000);
    busy.send_heartbeat().json();
    assert_eq!(quiet.upload(&batch("c")), [500, 0, 0]);
}

fn a_devices_coverage_history_is_bounded(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let mut busy = Device::reporting(&console, "busy");
    let quiet = Device::reporting(&console, "quiet");
    storage.sql(&format!(
        "INSERT INTO coverage_changes (device_id, at, agent, username, state, reason)
         WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 20100)
         SELECT '{}', 9000000000000, 'one', 'dev', 'active', '' FROM numbers",
        busy.id
    ));
    busy.heartbeat.coverage[0].reason = "The newest.".into();
    busy.send_heartbeat().json();
    let reasons = |device: &Device| {
        console.column(&format!("coverage-changes?limit=1000&device_id={}", device.id), "reason")
    };
    let kept = reasons(&busy);
    assert_eq!((kept.len(), kept[0].as_str(), reasons(&quiet).len()), (20_000, "The newest.", 1));
}

#[test]
fn a_devices_unfinished_uploads_hold_no_more_than_its_share() {
    let console = Console::start(&Storage::sqlite(), &[]);
    let slow = Device::reporting(&console, "slow");
    let other = Device::reporting(&console, "other");
    // An upload that arrives beside the probe may be the one that is refused, so each try starts another.
    let mut unfinished = Vec::new();
    eventually("its share is full", || {
        unfinished.push(raw::send(&console, raw::post_head(RECORDS, &slow.credential, UPLOAD_BYTES)));
        Reply::of(slow.post(RECORDS).body("{}")).status == 429
    });
    slow.send_heartbeat().json();
    assert_eq!(other.upload(&[event("e", json!({}))]), [1, 0, 0]);

    let empty_rows = format!(r#"{{"coverage": [{}{{}}]}}"#, "{},".repeat(300_000));
    assert_eq!(Reply::of(other.post(HEARTBEAT).body(empty_rows)).refusal(), "413 too_large");
}
