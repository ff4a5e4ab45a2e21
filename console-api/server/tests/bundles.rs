//! Pushing a bundle, and devices getting it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookward_wire::device::RefusedBundle;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Console, Device, Reply, Storage, bundle, on_both};

on_both!(
    a_push_reaches_devices_byte_for_byte_through_any_replica,
    a_bundle_that_is_not_intact_changes_nothing,
    a_refusal_by_devices_shows_on_the_console,
);

fn a_push_reaches_devices_byte_for_byte_through_any_replica(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let other_replica = Console::start(&storage, &["--heartbeat-seconds", "7"]);
    let device = Device::reporting(&other_replica, "laptop");
    assert_eq!(device.send_heartbeat().json()["bundle_serial"], 0);
    let file = format!(" {}\r\n", bundle(20, ""));
    console.push(&bundle(10, "")).json();
    for _ in 0..2 {
        assert_eq!(console.push(&file).json()["serial"], 20);
    }
    let reply = device.send_heartbeat().json();
    assert_eq!([&reply["bundle_serial"], &reply["interval_seconds"]], [20, 7]);
    let download = |serial| {
        Reply::of(other_replica.request(
            Method::GET,
            &format!("/api/v1/device/bundles/{serial}"),
            &device.credential,
        ))
    };
    assert_eq!(download(20).text, file);
    // The last is more than a column can hold.
    for unknown in [21, u64::MAX] {
        assert_eq!(download(unknown).refusal(), "404 not_found");
    }
    assert_eq!(console.get("/api/v1/policy").json()["previous_serial"], 10);
}

fn a_bundle_that_is_not_intact_changes_nothing(storage: Storage) {
    let console = Console::start(&storage, &[]);
    console.push(&bundle(10, "")).json();
    let good: Value = serde_json::from_str(&bundle(20, "mode = \"enforce\"")).unwrap();
    let mut unsigned = good.clone();
    let mut tampered = good.clone();
    unsigned["signatures"] = json!([]);
    let payload = String::from_utf8(STANDARD.decode(good["payload"].as_str().unwrap()).unwrap()).unwrap();
    tampered["payload"] = STANDARD.encode(payload.replace("enforce", "monitor")).into();
    for (file, cause) in
        [(unsigned, "not signed"), (tampered, "changed after"), (json!("text"), "not a bundle")]
    {
        let reply = console.push(&file.to_string());
        assert_eq!(reply.refusal(), "400 invalid");
        assert!(reply.text.contains(cause), "{}", reply.text);
    }
    assert_eq!(console.push(&bundle(10, "help = \"other\"")).refusal(), "409 serial_taken");
    assert_eq!(console.column("bundles", "serial"), ["10"]);
}

fn a_refusal_by_devices_shows_on_the_console(storage: Storage) {
    let console = Console::start(&storage, &[]);
    console.push(&bundle(10, "")).json();
    Device::reporting(&console, "content");
    for name in ["wary-1", "wary-2"] {
        let mut device = Device::new(&console, name);
        device.heartbeat.policy.trusted_keys = vec!["pinned".into()];
        device.heartbeat.policy.refused =
            Some(RefusedBundle { serial: 10, reason: "signed by a stranger".into() });
        assert_eq!(device.joined().shown()["refused"]["reason"], "signed by a stranger");
    }
    let groups = console.get("/api/v1/policy").json()["devices"].take();
    assert_eq!(groups.as_array().unwrap().len(), 2);
    assert_eq!(
        groups[0],
        json!({"count": 2, "hostname": "wary-1", "hookward_version": "", "trusted_keys": ["pinned"], "min_serial": 0,
               "bundle_serial": 1, "verified": true, "refusal": "signed by a stranger"})
    );
    for page in ["/", "/policy"] {
        assert!(console.get(page).text.contains("signed by a stranger"), "{page}");
    }
}
