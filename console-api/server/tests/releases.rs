//! Offering a release: storage in parts, waves, and replacement.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookward_policies::bundle::{Envelope, PayloadType, SecretKey};
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Console, Device, Reply, Storage, on_both};

on_both!(a_release_is_offered_in_its_wave_and_served_in_parts_until_another_replaces_it,);

fn release(version: &str, system: &str, archive: &[u8]) -> Value {
    let manifest = json!({"format": 1, "version": version, "system": system, "archive_bytes": archive.len(),
        "archive_sha256": hex::encode(Sha256::digest(archive))});
    let keys = [SecretKey::generate().unwrap()];
    let manifest = Envelope::seal(PayloadType::Release, manifest.to_string().as_bytes(), &keys).unwrap();
    json!({"manifest": manifest, "archive": STANDARD.encode(archive)})
}

fn a_release_is_offered_in_its_wave_and_served_in_parts_until_another_replaces_it(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let device = Device::reporting(&console, "laptop");
    let archive = Vec::from_iter((0..=250_u8).cycle().take(1_000_000));
    let linux = release("2.0.0", "linux-x86_64", &archive);
    console.post("/api/v1/release", json!({"release": linux, "waves": [{"group": "canaries"}]})).json();
    // Another system joins the waves, and does not open them to everyone.
    console.post("/api/v1/release", json!({"release": release("2.0.0", "macos-aarch64", b"x")})).json();
    assert_eq!(device.send_heartbeat().json()["releases"], Value::Null);

    let advance = || console.post("/api/v1/release/advance", json!({"version": "2.0.0", "passed": 0}));
    advance().json();
    assert_eq!(advance().refusal(), "409 rollout_conflict");
    let offers = device.send_heartbeat().json()["releases"].take();
    assert_eq!([&offers[0]["system"], &offers[1]["system"]], ["linux-x86_64", "macos-aarch64"]);
    let part = |number: u32| {
        let path = format!("/api/v1/device/releases/{}/{number}", offers[0]["id"].as_str().unwrap());
        Reply::of(console.request(Method::GET, &path, &device.credential))
    };
    assert_eq!(linux["manifest"], part(0).text);
    assert!([1, 2].map(|number| STANDARD.decode(part(number).text).unwrap()).concat() == archive);

    console.post("/api/v1/release", json!({"release": release("2.0.1", "linux-x86_64", b"y")})).json();
    assert_eq!(part(1).refusal(), "404 not_found");
    assert_eq!(device.send_heartbeat().json()["releases"].as_array().unwrap().len(), 1);

    let stale = console.post("/api/v1/release/withdraw", json!({"version": "2.0.0"}));
    assert_eq!(stale.refusal(), "409 rollout_conflict");
    console.post("/api/v1/release/advance", Value::Null).json();
    Reply::of(console.request(Method::POST, "/api/v1/release/withdraw", &console.admin)).json();
    assert_eq!(device.send_heartbeat().json()["releases"], Value::Null);
}
