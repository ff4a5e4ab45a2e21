//! The OpenAPI document: it is the committed one, and the server keeps to it.

use std::process::Command;

use crate::support::{Console, Device, Storage, bundle};

const COMMITTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../openapi.json");

#[test]
fn the_committed_document_is_the_one_that_is_served() {
    let served = Console::start(&Storage::sqlite(), &[]).get("/api/v1/openapi.json").text;
    if std::env::var_os("HOOKWARD_BLESS").is_some() {
        std::fs::write(COMMITTED, &served).unwrap();
    }
    assert!(
        std::fs::read_to_string(COMMITTED).unwrap() == served,
        "The API has changed. Run this test with HOOKWARD_BLESS=1, and read the change to console-api/openapi.json."
    );
}

#[test]
#[ignore = "needs PostgreSQL and schemathesis: run tests/full"]
fn schemathesis_finds_no_fault() {
    let storage = Storage::postgres();
    storage.run(&["demo", "--devices", "20"]).unwrap();
    let console = Console::start(&storage, &[]);
    console.push(&bundle(1, "")).json();
    let device = Device::reporting(&console, "laptop");
    // Revoking is left out only because it could end the token that the run itself uses, and an output's
    // test because it would send to an address that was made up.
    for (token, routes) in [
        (&console.enrolment, ["--include-path", "/api/v1/device/enroll"]),
        (&device.credential, ["--include-path-regex", "^/api/v1/device/(heartbeat|records|bundles)"]),
        (&console.admin, ["--exclude-path-regex", "^/api/v1/(device/|tokens/.*/revoke|outputs/.*/test)"]),
    ] {
        let output = Command::new(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../target/tools/schemathesis/bin/schemathesis"
        ))
        .args([
            "run",
            COMMITTED,
            "--url",
            &console.base,
            "--header",
            &format!("Authorization: Bearer {token}"),
        ])
        .args(["--max-examples", "10", "--seed", "1", "--phases", "coverage,fuzzing", "--no-color"])
        // No schema can say that a bundle must be signed, or a cursor be one that a page gave.
        .args(["--checks", "all", "--exclude-checks", "positive_data_acceptance"])
        .args(routes)
        .current_dir(storage.folder.path())
        .env("NO_PROXY", "127.0.0.1")
        .output()
        .expect("no schemathesis: run tests/setup/schemathesis");
        assert!(
            output.status.success(),
            "{}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
