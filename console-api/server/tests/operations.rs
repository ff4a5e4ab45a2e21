//! Backup, restore, the move to PostgreSQL, migrations and metrics.

use serde_json::json;

use crate::support::{Api, Console, Device, Storage, bundle, event, finding, on_both};

on_both!(
    a_restore_brings_all_back_and_has_devices_send_the_rest,
    a_newer_database_is_left_alone,
    programs_that_start_together_make_one_database,
);

fn everything(api: &Api) -> Vec<String> {
    ["devices", "findings", "events", "rules", "bundles", "history", "inventory"]
        .map(|list| api.get(&format!("/api/v1/{list}")).text)
        .into()
}

/// A console with a little of everything, and its device.
fn in_use(storage: &Storage) -> (Console, Device) {
    let console = Console::start(storage, &[]);
    let device = Device::reporting(&console, "laptop");
    device.upload(&[finding("kept", json!({})), event("kept", json!({}))]);
    console.push(&bundle(10, "")).json();
    (console, device)
}

/// The device goes on with its old credential, learns of the new epoch, and sends everything again.
fn carries_on(console: &Console, device: Device, old_epoch: &serde_json::Value) {
    let device = Device { api: Api { base: console.base.clone(), ..device.api }, ..device };
    let reply = device.send_heartbeat().json();
    assert_ne!(reply["epoch"], *old_epoch);
    assert_eq!(reply["bundle_serial"], 10);
    assert_eq!(device.upload(&[finding("kept", json!({})), finding("lost", json!({}))]), [1, 1, 0]);
    assert_eq!(device.api.column("rules", "matches"), ["2"]);
}

fn a_restore_brings_all_back_and_has_devices_send_the_rest(storage: Storage) {
    let (console, device) = in_use(&storage);
    let epoch = device.send_heartbeat().json()["epoch"].take();
    let file = storage.path("backup.db");
    let before = everything(&console);
    storage.run(&["backup", "--out", &file]).unwrap();
    assert!(storage.run(&["backup", "--out", &file]).unwrap_err().contains("exists"));
    device.upload(&[finding("lost", json!({}))]);
    let mut later = Device::reporting(&console, "later");
    drop(console);

    assert!(storage.run(&["restore", "--from", &file]).unwrap_err().contains("--replace"));
    for other in ["", "no database"] {
        std::fs::write(storage.path("other"), other).unwrap();
        assert!(storage.run(&["restore", "--replace", "--from", &storage.path("other")]).is_err());
    }
    storage.another().run(&["restore", "--from", &file]).unwrap();
    storage.run(&["restore", "--from", &file, "--replace"]).unwrap();
    let console = Console::start(&storage, &[]);
    assert_eq!(everything(&console), before);
    carries_on(&console, device, &epoch);

    later.api.base = console.base.clone();
    assert_eq!(later.send_heartbeat().refusal(), "401 unknown_device");
    assert_eq!(later.clone().joined().id, later.id);
}

#[test]
#[ignore = "needs PostgreSQL: run tests/full"]
fn a_console_moves_from_sqlite_to_postgres_with_its_devices_and_tokens() {
    let sqlite = Storage::sqlite();
    let (console, device) = in_use(&sqlite);
    let epoch = device.send_heartbeat().json()["epoch"].take();
    let before = everything(&console);
    drop(console);
    let postgres = Storage { url: Storage::postgres().url, ..sqlite };
    postgres.run(&["move"]).unwrap();
    let console = Console::start(&postgres, &[]);
    assert_eq!(everything(&console), before);
    carries_on(&console, device, &epoch);
}

fn a_newer_database_is_left_alone(storage: Storage) {
    storage.token("admin");
    storage.sql("INSERT INTO migrations VALUES ('from the future', 0)");
    assert!(
        storage.run(&["serve", "--listen", "127.0.0.1:0"]).unwrap_err().contains("a newer hookward-console")
    );
}

fn programs_that_start_together_make_one_database(storage: Storage) {
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| storage.token("viewer"));
        }
    });
    assert_eq!(storage.run(&["token", "list"]).unwrap().lines().count(), 6);
}

#[test]
fn a_mistyped_folder_is_not_backed_up_as_an_empty_console() {
    let storage = Storage::sqlite();
    assert!(
        storage.run(&["backup", "--out", &storage.path("backup.db")]).unwrap_err().contains("console.db")
    );
    assert_eq!(std::fs::read_dir(storage.folder.path()).unwrap().count(), 0);
}

#[test]
fn a_new_epoch_can_be_asked_for_and_the_metrics_count_what_happened() {
    let storage = Storage::sqlite();
    let (console, device) = in_use(&storage);
    let epoch = device.send_heartbeat().json()["epoch"].take();
    storage.run(&["new-epoch"]).unwrap();
    assert_ne!(device.send_heartbeat().json()["epoch"], epoch);
    let metrics = console.get("/metrics").text;
    for line in [
        r#"hookward_devices{standing="protected"} 1"#,
        r#"hookward_published_bundle_serial 10"#,
        r#"hookward_records_total{result="stored"} 2"#,
        r#"hookward_http_requests_total{method="POST",route="/api/v1/device/heartbeat",status="2xx"} 3"#,
        r#"hookward_http_request_duration_seconds_bucket{method="POST",route="/api/v1/device/heartbeat",le="+Inf"} 3"#,
    ] {
        assert!(metrics.lines().any(|given| given == line), "{line} is not in:\n{metrics}");
    }
}
