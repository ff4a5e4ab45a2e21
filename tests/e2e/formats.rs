//! What an earlier release stored opens, whole. The samples are never made again: a new format gets a new one.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::rig::*;

fn copy_sample(name: &str, to: &Path) {
    let from = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/formats").join(name);
    for entry in walkdir::WalkDir::new(&from).into_iter().flatten().filter(|entry| entry.path().is_file()) {
        let below = entry.path().strip_prefix(&from).unwrap();
        write(
            to.components().chain(below.components()).collect::<std::path::PathBuf>(),
            fs::read(entry.path()).unwrap(),
        );
    }
}

#[test]
fn a_devices_store_spool_and_bundle_open() {
    let device = Device::new();
    copy_sample("device-1", &device.state());
    assert_eq!(device.column(&["events"], "command"), ["ls", "touch forbidden", "touch forbidden"]);
    assert_eq!(device.column(&["findings"], "id"), ["f-39a70f84ed95a2", "f-9cf6486cfb8b41"]);
    assert_eq!(device.json(&["verify"]), [json!({"intact": true, "records": 5})]);
    let status = device.status();
    assert_eq!(
        (&status["bundle_serial"], &status["bundle_verified"]),
        (&json!(1_798_193_768_905_u64), &json!(true))
    );
    assert!(status["device_id"] != "" && device.denies("touch forbidden"));
}

#[test]
fn a_consoles_database_opens() {
    let mut console = Console::new();
    console.stop();
    let data = console.engineer.home().join("data");
    fs::remove_dir_all(&data).unwrap();
    copy_sample("console-1.db", &data.join("console.db"));
    let mut create =
        console.engineer.command(CONSOLE, &["token", "create", "--data", "data", "--role", "admin"]);
    console.admin_token = succeeded(create.output().unwrap()).trim().into();
    console.url = "http://127.0.0.1:0".into();
    console.start_with(&["--findings-days", "36500", "--events-days", "36500"]);
    assert_eq!(column(&console.list("devices"), "hostname"), ["endpoint"]);
    assert_eq!(column(&console.list("findings"), "id"), ["f-39a70f84ed95a2"]);
    assert_eq!(column(&console.list("events"), "command"), ["touch forbidden", "ls"]);
    assert_eq!(column(&console.list("bundles"), "serial"), ["1798193768905"]);
}
