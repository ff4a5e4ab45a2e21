//! `forget` succeeds only once the session's text has left every file of Hookward's.

use std::fs::{self, File};

use crate::rig::*;

const FORGET: [&str; 3] = ["forget", "--session", "session"];

#[track_caller]
fn assert_forget_fails_naming(device: &Device, file: &str) {
    let output = device.run(&FORGET);
    let said = text(&output.stderr);
    assert!(
        output.status.code() == Some(1) && said.contains("still on the disk") && said.contains(file),
        "{said}"
    );
}

#[track_caller]
fn assert_forget_leaves_nothing(device: &Device) {
    device.ok(&FORGET);
    assert_eq!(files_holding(&device.state(), "regretted").len(), 0);
}

#[test]
fn forget_fails_while_a_reader_keeps_the_text_in_the_store() {
    let device = Device::with_policy(ENFORCE);
    let _daemon = device.daemon();
    device.denies("echo regretted");
    assert_eq!(device.json(&["events"]).len(), 1);
    let reader = rusqlite::Connection::open(device.state().join("store.db")).unwrap();
    reader.execute_batch("BEGIN").unwrap();
    reader.query_row("SELECT count(*) FROM records", [], |_| Ok(())).unwrap();
    assert_forget_fails_naming(&device, "store.db");

    drop(reader);
    device.ok(&["sync"]);
    assert_eq!(files_holding(&device.state(), "regretted").len(), 0, "the daemon finishes the work");
    assert_forget_leaves_nothing(&device);
}

#[test]
fn forget_fails_while_a_spool_or_a_damaged_store_holds_the_text() {
    let device = Device::with_policy(ENFORCE);
    device.denies("echo regretted");
    let spool = files_holding(&device.state(), "regretted").remove(0);
    let damaged = device.state().join("store.damaged-1.db");
    fs::copy(&spool, &damaged).unwrap();
    let writer = File::open(&spool).unwrap();
    writer.lock().unwrap();
    assert_forget_fails_naming(&device, "spool");

    writer.unlock().unwrap();
    assert_forget_fails_naming(&device, "store.damaged-1.db");
    fs::remove_file(damaged).unwrap();
    assert_forget_leaves_nothing(&device);
}
