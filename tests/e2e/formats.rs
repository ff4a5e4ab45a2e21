//! What an earlier release stored or sends is understood, and what a later one stored is left alone.
//! The samples are never made again: a new format gets a new one.

use std::fs;
use std::io::{BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use hookward_protocol::frame::Frame;
use serde_json::{Value, json};

use crate::proxy::Proxy;
use crate::rig::*;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/formats").join(name)
}

fn copy_sample(name: &str, to: &Path) {
    let from = sample(name);
    for entry in walkdir::WalkDir::new(&from).into_iter().flatten().filter(|entry| entry.path().is_file()) {
        let below = entry.path().strip_prefix(&from).unwrap();
        write(
            to.components().chain(below.components()).collect::<PathBuf>(),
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
fn the_state_of_a_device_with_an_outbox_opens_and_is_still_owed() {
    let device = Device::new();
    copy_sample("device-0.2.0", &device.state());
    assert_eq!(device.column(&["events"], "command"), ["ls", "touch forbidden", "touch forbidden"]);
    assert_eq!(device.json(&["verify"]), [json!({"intact": true, "records": 5})]);
    let status = device.status();
    assert_eq!((&status["bundle_verified"], &status["pending"]), (&json!(true), &json!(2)));
    assert_readable_by_the_first_release(&device);

    // The sample's records stay owed for a year, and the test must outlive that.
    let store = rusqlite::Connection::open(device.state().join("store.db")).unwrap();
    store.execute("UPDATE records SET stored = ?", [hookward_events::time::now()]).unwrap();
    let (console, _, key) = Console::with_device(ENFORCE);
    console.configure(&device, &console.url, &[&key], "");
    device.ok(&["sync"]);
    assert_eq!(column(&console.list("findings"), "subject"), ["touch forbidden"; 2]);
}

#[test]
fn the_console_serves_the_messages_that_are_new_in_0_2_0() {
    let console = Console::new();
    let read = |name: &str| -> Value {
        serde_json::from_slice(&fs::read(sample(&format!("wire-0.2.0/{name}.json"))).unwrap()).unwrap()
    };
    let post = |route: &str, token: &str, body: Value| -> Value {
        let request = http().post(format!("{}/api/v1/device/{route}", console.url)).bearer_auth(token);
        request.json(&body).send().unwrap().error_for_status().unwrap().json().unwrap()
    };
    let enrolled = post("enroll", &console.enroll_token, message("enroll", false));
    for route in ["heartbeat", "directions"] {
        let reply = post(route, enrolled["credential"].as_str().unwrap(), read(route));
        assert_keeps_fields(&reply, &read("heartbeat-reply"), route);
    }
    assert_eq!(console.list("devices")[0]["left_out"], read("heartbeat")["left_out"]);
}

/// Fails unless the store, the state files and the spools all have forms that 0.1.0 reads.
#[track_caller]
pub fn assert_readable_by_the_first_release(device: &Device) {
    let released = tempfile::tempdir().unwrap();
    copy_sample("device-1", released.path());
    let layout = |state: &Path| -> Vec<String> {
        let store = rusqlite::Connection::open(state.join("store.db")).unwrap();
        let sql =
            "SELECT sql FROM sqlite_schema UNION SELECT 'format ' || user_version FROM pragma_user_version";
        store.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().flatten().collect()
    };
    let present = layout(&device.state());
    for part in layout(released.path()) {
        assert!(present.contains(&part), "the store has lost {part}");
    }
    let json = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    for entry in walkdir::WalkDir::new(device.state()).into_iter().flatten() {
        let name = entry.file_name().to_string_lossy();
        let contents = fs::read_to_string(entry.path()).unwrap_or_default();
        if name.ends_with(".jsonl") {
            let lines = contents.lines().filter(|line| !line.is_empty());
            lines.for_each(|line| assert_eq!(json(line)["version"], 1, "{name}"));
        } else if name.ends_with(".json") && !name.starts_with("bundle") {
            assert_eq!(json(&contents)["format"], 1, "{name}");
        }
    }
}

/// The release refuses a record or a spool line with a word that it does not know, so a new word must wait until an
/// update is past probation, and for a console that knows it.
#[test]
fn records_use_no_word_that_the_first_release_lacks() {
    let read = |path: PathBuf| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    let released = read(sample("record-1.schema.json"));
    let present = read(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/schemas/record.json"));
    let kinds = released["$defs"].as_object().unwrap().iter().filter(|(_, kind)| kind["enum"].is_array());
    assert_eq!(kinds.clone().count(), 7);
    for (name, kind) in kinds {
        assert_eq!(present["$defs"][name]["enum"], kind["enum"], "{name}");
    }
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

/// A message as it was released, or as the next release might send it: with fields that nobody knows yet.
fn message(name: &str, is_later: bool) -> Value {
    fn add_fields(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(add_fields),
            Value::Object(fields) => {
                fields.values_mut().for_each(add_fields);
                fields.insert("added_later".into(), json!({"any": ["shape"]}));
            }
            _ => {}
        }
    }
    let mut message: Value =
        serde_json::from_slice(&fs::read(sample(&format!("wire-1/{name}.json"))).unwrap()).unwrap();
    if is_later {
        add_fields(&mut message);
        message["version"] = 2.into();
    }
    message
}

/// Fails unless `now` has every field of `released`, with a value of the same kind.
#[track_caller]
fn assert_keeps_fields(now: &Value, released: &Value, at: &str) {
    match released {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, value)| assert_keeps_fields(&now[name], value, &format!("{at}.{name}"))),
        Value::Array(items) if items.first().is_some_and(Value::is_object) => {
            assert_keeps_fields(&now[0], &items[0], at)
        }
        Value::Null => {}
        _ => assert_eq!(std::mem::discriminant(now), std::mem::discriminant(released), "{at}"),
    }
}

#[test]
fn the_console_serves_a_device_of_the_release_before_and_after() {
    for is_later in [false, true] {
        let console = Console::new();
        let post = |name: &str, token: &str| {
            let request = http().post(format!("{}/api/v1/device/{name}", console.url)).bearer_auth(token);
            let reply = request.json(&message(name, is_later)).send().unwrap().error_for_status().unwrap();
            let reply: Value = reply.json().unwrap();
            assert_keeps_fields(&reply, &message(&format!("{name}-reply"), false), name);
            reply
        };
        let enrolled = post("enroll", &console.enroll_token);
        let credential = enrolled["credential"].as_str().unwrap();
        post("heartbeat", credential);
        assert_eq!(post("records", credential)["stored"], 2);
        let device = console.list("devices").remove(0);
        assert_eq!(
            (&device["hostname"], &device["coverage"][0]["state"]),
            (&json!("endpoint"), &json!("active"))
        );
        assert_eq!(column(&console.list("findings"), "subject"), ["touch forbidden"]);
    }
}

#[test]
fn a_device_reports_to_a_console_of_the_release_before_and_after() {
    for is_later in [false, true] {
        let device = Device::with_policy(ENFORCE);
        let console = Proxy::to("http://127.0.0.1:0");
        let names = ["enroll", "heartbeat", "records"];
        let replies = names.map(|name| message(&format!("{name}-reply"), is_later).to_string());
        console.substitute(&[0, 1, 2].map(|at| (names[at], replies[at].as_bytes())));
        write(
            device.state().join("hookward.toml"),
            format!("console_url = {:?}\nenroll_token = 'any'", console.url),
        );
        fs::create_dir(device.home().join(".claude")).unwrap();
        device.ok(&["hook", "install", "--agent", "claude-code"]);
        assert!(device.denies("touch forbidden"));
        device.ok(&["sync"]);

        let status = device.status();
        assert_eq!(
            (&status["device_id"], &status["errors"]),
            (&message("enroll-reply", false)["device_id"], &json!([]))
        );
        let sent = console.all_that_was_sent();
        let sent: Vec<Value> =
            serde_json::Deserializer::from_str(&sent).into_iter().map(Result::unwrap).collect();
        assert_eq!(sent.len(), names.len());
        sent.iter()
            .zip(names)
            .for_each(|(sent, name)| assert_keeps_fields(sent, &message(name, false), name));
    }
}

#[test]
fn the_hook_and_the_daemon_each_understand_the_released_other() {
    let device = Device::with_policy(ENFORCE);
    let daemon = device.daemon();
    let socket = device.state().join("socket");
    let mut stream = UnixStream::connect(&socket).unwrap();
    stream.write_all(&fs::read(sample("wire-1/call.frame")).unwrap()).unwrap();
    let reply = Frame::read_trusted(&mut BufReader::new(stream)).unwrap();
    assert!(reply.text("stdout").contains("off limits") && reply.bytes("exit_code") == [0]);

    drop(daemon);
    fs::remove_file(&socket).unwrap();
    let listener = UnixListener::bind(&socket).unwrap();
    let released_daemon = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let call = Frame::read_trusted(&mut stream).unwrap();
        stream.write_all(&fs::read(sample("wire-1/reply.frame")).unwrap()).unwrap();
        ["op", "agent", "event", "payload"].map(|field| call.text(field).into_owned())
    });
    assert!(device.call("{}").unwrap().contains("off limits"));
    assert_eq!(released_daemon.join().unwrap(), ["hook", "claude-code", "PreToolUse", "{}"]);
}

#[test]
fn what_a_later_release_stored_on_a_device_is_refused_and_left_alone_while_rules_hold() {
    let (console, device, _) = Console::with_device(ENFORCE);
    device.ok(&["sync"]);
    let at = |name| device.state().join(name);
    rusqlite::Connection::open(at("store.db")).unwrap().pragma_update(None, "user_version", 2).unwrap();
    for name in ["identity.json", "settings.json"] {
        write(at(name), r#"{"format": 2, "value": "of another shape"}"#);
    }
    write(at("spool/later.jsonl"), "{\"version\": 2, \"sightings\": \"of another shape\"}\n");
    let files = || {
        ["store.db", "identity.json", "settings.json", "spool/later.jsonl"]
            .map(|name| fs::read(at(name)).unwrap())
    };
    let before = files();

    let _daemon = device.daemon();
    assert!(device.denies("touch forbidden") && !device.denies("ls"));
    for command in ["events", "sync"] {
        let output = device.run(&[command]);
        assert!(
            output.status.code() == Some(1) && text(&output.stderr).contains("Upgrade Hookward"),
            "{output:?}"
        );
    }
    assert!(files() == before && console.list("devices").len() == 1);
}
