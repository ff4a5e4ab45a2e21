//! Outputs: what receivers get, and what happens while they do not take it.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use hookward_events::CoverageState;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::receiver::Receiver;
use crate::support::{
    Api, Console, Device, HOSTILE, PEERS, Reply, Storage, event, eventually, finding, on_both,
};

on_both!(
    two_replicas_send_each_new_record_once,
    records_outlast_a_failing_receiver_and_a_restart,
    a_refused_record_holds_up_no_other_and_every_drop_is_counted,
    alarms_are_sent_as_they_begin_and_end,
    one_devices_flood_neither_delays_nor_drops_anothers_record,
    a_test_touches_no_waiting_record_and_a_receiver_that_is_gone_is_left_alone,
    editing_an_output_changes_only_what_is_given,
);

const KEY: &str = "whsec_c2lnbmluZyBrZXkgb2YgdGhlIHRlc3RzIGFsb25l";

/// A webhook, with `changes` on top.
fn try_to_set(api: &Api, name: &str, url: &str, changes: &Value) -> Reply {
    let mut output = json!({"name": name, "kind": "webhook", "url": url, "secret": KEY});
    output.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    api.post("/api/v1/outputs", output)
}

fn set(api: &Api, name: &str, url: &str, changes: Value) {
    let reply = try_to_set(api, name, url, &changes);
    assert_eq!(reply.status, 204, "{}", reply.text);
}

/// Waits until every output has that value in its list.
#[track_caller]
fn until(api: &Api, field: &str, value: u64) {
    eventually(field, || api.all("outputs").iter().all(|output| output[field] == value));
}

fn texts<'a>(lines: &'a [Value], pointer: &str) -> Vec<&'a str> {
    lines.iter().map(|line| line.pointer(pointer).unwrap().as_str().unwrap()).collect()
}

fn findings(ids: &[&str]) -> Vec<Value> {
    ids.iter().map(|id| finding(id, json!({}))).collect()
}

fn two_replicas_send_each_new_record_once(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let other = Console::start(&storage, &[]);
    let receiver = Receiver::start(|_| 200);
    set(&console, "hook", &receiver.url, json!({"min_severity": "medium"}));
    storage.run(&["demo", "--devices", "20"]).unwrap();
    let device = Device::reporting(&other, "laptop");
    let ids: Vec<_> = (0..40).map(|number| format!("f{number:02}")).collect();
    for id in &ids {
        device.upload(&findings(&[id, "f00"]));
    }
    device.upload(&[finding("minor", json!({"severity": "low"})), event("unasked", json!({}))]);
    device.upload(&[
        json!({"kind": "answer", "id": "a", "user": "dev", "call_id": "call-f07", "returned": "pass"}),
    ]);
    until(&console, "queued", 0);

    let mut lines = receiver.lines(41);
    let correction = lines.pop().unwrap();
    assert_eq!(texts(&lines, "/id"), ids);
    assert_eq!(
        json!([lines[7]["hostname"], lines[7]["device_id"], lines[7]["outcome"]]),
        json!(["laptop", device.id, "blocked"])
    );
    assert_eq!(
        json!([correction["id"], correction["corrected"], correction["outcome"]]),
        json!(["f07", true, "after_the_fact"])
    );
    assert!(other.get("/metrics").text.contains("hookward_output_delivered_total{output=\"hook\"} 41\n"));
}

fn records_outlast_a_failing_receiver_and_a_restart(storage: Storage) {
    let status = Arc::new(AtomicU16::new(401));
    let answer = Arc::clone(&status);
    let receiver = Receiver::start(move |_| answer.load(Ordering::SeqCst));
    let console = Console::start(&storage, &[]);
    set(&console, "siem", &receiver.url, json!({"kind": "splunk", "secret": "old-token"}));
    Device::reporting(&console, "laptop").upload(&findings(&["a", "b"]));
    eventually("the failure shows", || console.get("/admin/outputs").text.contains("401 Unauthorized"));
    storage.sql("UPDATE outputs SET failures = 20");
    assert!(console.get("/metrics").text.contains("hookward_output_queued{output=\"siem\"} 2\n"));
    drop(console);

    // As if the replica had died in its turn, and its lease run out.
    storage.sql("UPDATE outputs SET leased_until = 1, failures = 20, retry_at = 9000000000000");
    status.store(200, Ordering::SeqCst);
    let console = Console::start(&storage, &[]);
    assert!(console.get("/").text.contains("is failing"));
    set(&console, "siem", &receiver.url, json!({"kind": "splunk", "secret": "new-token"}));
    until(&console, "delivered", 2);
    let lines = receiver.lines(2);
    assert_eq!(texts(&lines, "/event/id"), ["a", "b"]);
    assert_eq!([&lines[0]["host"], &lines[0]["sourcetype"]], ["laptop", "hookward:finding"]);
    assert_eq!(receiver.taken()[0].headers["authorization"], "Splunk new-token");
    assert!(!console.get("/").text.contains("is failing"));
}

fn a_refused_record_holds_up_no_other_and_every_drop_is_counted(storage: Storage) {
    let console = Console::start(&storage, &["--offline-seconds", "2"]);
    let receiver = Receiver::start(|body| if body.contains("unwelcome") { 400 } else { 200 });
    set(&console, "siem", &receiver.url, json!({"kind": "splunk", "queue_limit": 5}));
    let device = Device::reporting(&console, "laptop");
    device.upload(&findings(&["a", "b", "unwelcome", "c", "d"]));
    until(&console, "queued", 0);
    assert_eq!(texts(&receiver.lines(4), "/event/id"), ["a", "b", "c", "d"]);
    assert!(console.get("/admin/outputs").text.contains("Last refusal: The receiver answered 400"));

    storage.sql("UPDATE outputs SET retry_at = 9000000000000");
    device.upload(&findings(&["old"]));
    storage.sql("UPDATE output_queue SET queued_at = 1");
    device.upload(&findings(&["1", "2", "3", "4", "5", "6", "7"]));
    until(&console, "queued", 5);
    let metrics = console.get("/metrics").text;
    for (reason, count) in [("refused", 1), ("expired", 1), ("overflowed", 2)] {
        assert!(
            metrics.contains(&format!("_dropped_total{{output=\"siem\",reason=\"{reason}\"}} {count}\n")),
            "{metrics}"
        );
    }
    storage.sql("UPDATE outputs SET retry_at = 0");
    assert_eq!(texts(&receiver.lines(9)[4..], "/event/id"), ["3", "4", "5", "6", "7"]);
}

#[test]
fn refused_records_are_sent_once_and_make_no_good_one_wait() {
    let console = Console::start(&Storage::sqlite(), &[]);
    let receiver = Receiver::start(|body| if body.contains("unwelcome") { 400 } else { 200 });
    set(&console, "hook", &receiver.url, json!({}));
    let device = Device::reporting(&console, "laptop");
    let unwelcome: Vec<_> =
        (0..12).map(|number| finding(&format!("unwelcome-{number}"), json!({}))).collect();
    device.upload(&unwelcome);
    until(&console, "refused", 12);
    assert_eq!(console.all("outputs")[0]["retry_at"], Value::Null);
    assert!(console.get("/").text.contains("is failing"));
    device.upload(&findings(&["good"]));
    until(&console, "delivered", 1);
    assert_eq!(receiver.requests().len(), 13);
}

#[test]
fn a_200_is_read_for_what_became_of_the_records() {
    let console = Console::start(&Storage::sqlite(), &[]);
    let nearly_full = Receiver::answering(|_| (200, Some(r#"{"code": 24}"#)));
    let rejecting =
        Receiver::answering(|_| (200, Some(r#"{"partialSuccess": {"rejectedLogRecords": "2"}}"#)));
    set(&console, "otlp", &rejecting.url, json!({"kind": "otlp"}));
    set(&console, "splunk", &nearly_full.url, json!({"kind": "splunk"}));
    Device::reporting(&console, "laptop").upload(&findings(&["a", "b"]));
    until(&console, "queued", 0);
    let [otlp, splunk] = <[Value; 2]>::try_from(console.all("outputs")).unwrap();
    assert_eq!(json!([otlp["delivered"], otlp["refused"], otlp["delivered_at"]]), json!([0, 2, null]));
    assert!(otlp["last_error"].as_str().unwrap().contains("rejected 2 of 2"));
    assert_eq!([&splunk["delivered"], &splunk["failures"]], [2, 0]);
    assert!(splunk["retry_at"].is_string(), "it slows down");
    assert_eq!([nearly_full.requests().len(), rejecting.requests().len()], [1, 1]);
}

fn one_devices_flood_neither_delays_nor_drops_anothers_record(storage: Storage) {
    let console = Console::start(&storage, &["--offline-seconds", "2"]);
    let receiver = Receiver::start(|_| 200);
    set(&console, "siem", &receiver.url, json!({"kind": "splunk", "queue_limit": 300}));
    storage.sql("UPDATE outputs SET retry_at = 9000000000000");
    let noisy = Device::reporting(&console, "noisy");
    let quiet = Device::reporting(&console, "quiet");
    quiet.upload(&[finding("before", json!({"severity": "low"}))]);
    noisy.upload(&[finding("its own worst", json!({"severity": "critical"}))]);
    noisy.upload(&(0..500).map(|number| finding(&number.to_string(), json!({}))).collect::<Vec<_>>());
    quiet.upload(&[finding("after", json!({"severity": "low"}))]);
    until(&console, "overflowed", 203);

    storage.sql("UPDATE outputs SET retry_at = 0");
    let lines = receiver.lines(300);
    let ids = texts(&lines, "/event/id");
    assert_eq!(ids[..4], ["before", "its own worst", "after", "203"]);
}

fn a_test_touches_no_waiting_record_and_a_receiver_that_is_gone_is_left_alone(storage: Storage) {
    let status = Arc::new(AtomicU16::new(410));
    let answer = Arc::clone(&status);
    let receiver = Receiver::start(move |_| answer.load(Ordering::SeqCst));
    let console = Console::start(&storage, &[]);
    set(&console, "hook", &receiver.url, json!({}));
    Device::reporting(&console, "laptop").upload(&findings(&["a", "b"]));
    eventually("it stops", || console.all("outputs")[0]["stopped"] == true);
    assert!(console.get("/").text.contains("is failing"));

    let test = || assert_eq!(console.post("/api/v1/outputs/hook/test", json!({})).status, 204);
    status.store(400, Ordering::SeqCst);
    (0..4).for_each(|_| test());
    // Long enough for a first retry.
    std::thread::sleep(std::time::Duration::from_secs(2));
    let output = console.all("outputs").remove(0);
    assert_eq!([&output["queued"], &output["refused"]], [2, 0]);
    assert!(output["last_error"].as_str().unwrap().contains("400"));
    assert_eq!(receiver.requests().len(), 1 + 4);

    status.store(200, Ordering::SeqCst);
    test();
    assert_eq!(texts(&receiver.lines(3)[1..], "/id"), ["a", "b"]);
}

fn editing_an_output_changes_only_what_is_given(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let receiver = Receiver::start(|_| 200);
    let chosen = json!({"kind": "otlp", "secret": "hush", "format": "ocsf", "min_severity": "high",
        "send": ["findings", "offline"], "queue_limit": 7, "secret_header": "x-key"});
    set(&console, "logs", &receiver.url, chosen);
    let before = console.all("outputs").remove(0);
    let save = |fields: Value| console.post("/api/v1/outputs", fields);
    assert_eq!(save(json!({"name": "logs", "kind": "otlp", "url": receiver.url})).status, 204);
    assert_eq!(console.all("outputs")[0], before);

    // The form showed another severity than there is by now, and its user changed only the format.
    let shown = json!({"format": "ocsf", "min_severity": "low", "send": ["findings"]}).to_string();
    let form = [
        ("name", "logs"),
        ("shown", &shown),
        ("url", ""),
        ("secret", ""),
        ("format", "hookward"),
        ("min_severity", "low"),
        ("findings", "on"),
    ];
    assert_eq!(console.submit("/admin/outputs", &form).status, 303);
    let mut expected = before;
    expected["format"] = "hookward".into();
    assert_eq!(console.all("outputs")[0], expected);
    assert!(
        console.column("audit?action=output.set", "detail")[0].ends_with(r#"format: "ocsf" -> "hookward""#)
    );
    let added_again =
        [("adding", "yes"), ("name", "logs"), ("kind", "otlp"), ("url", &receiver.url), ("alarms", "on")];
    assert_eq!(console.submit("/admin/outputs", &added_again).status, 400);

    let elsewhere = save(json!({"name": "logs", "url": "https://other.example.invalid"}));
    assert!(elsewhere.status == 400 && elsewhere.text.contains("another host"));
    console.post("/api/v1/outputs/logs/test", json!({}));
    assert_eq!(receiver.taken()[0].headers["x-key"], "hush");
}

fn alarms_are_sent_as_they_begin_and_end(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let receiver = Receiver::start(|_| 200);
    set(&console, "hook", &receiver.url, json!({"send": ["alarms", "offline"]}));
    let mut device = Device::reporting(&console, "laptop");
    device.upload(&findings(&["unasked"]));
    for state in [CoverageState::Idle, CoverageState::Broken, CoverageState::Broken, CoverageState::Active] {
        device.heartbeat.coverage[0].state = state;
        device.heartbeat.coverage[0].reason = "Its hook is off.".into();
        device.heartbeat.machine.hookward_version.push('1');
        device.send_heartbeat().json();
    }
    storage.sql("UPDATE pulses SET last_seen = 1");
    receiver.lines(3);
    device.send_heartbeat().json();
    let lines = receiver.lines(4);
    assert_eq!(
        texts(&lines, "/rule_id"),
        [
            "hookward.coverage_alarm",
            "hookward.coverage_cleared",
            "hookward.device_offline",
            "hookward.device_online"
        ]
    );
    assert_eq!([&lines[0]["message"], &lines[0]["hostname"]], ["one is broken: Its hook is off.", "laptop"]);
}

/// The objects in `value` that have a text in which `needle` occurs.
fn holders<'a>(value: &'a Value, needle: &str) -> Vec<&'a Value> {
    let within: Vec<_> = match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => fields.values().collect(),
        _ => Vec::new(),
    };
    let holds = within.iter().any(|inner| inner.as_str().is_some_and(|text| text.contains(needle)));
    within.into_iter().flat_map(|inner| holders(inner, needle)).chain(holds.then_some(value)).collect()
}

#[test]
fn a_devices_words_are_plain_text_in_slack() {
    let console = Console::start(&Storage::sqlite(), &["--public-url", "https://console.example.invalid"]);
    let receiver = Receiver::start(|_| 200);
    set(&console, "chat", &receiver.url, json!({"kind": "slack", "secret": ""}));
    let markup = format!("<!channel> @here *bold* <https://example.invalid|bank> {}", HOSTILE.repeat(100));
    let fields =
        ["title", "subject", "message", "rule_id", "source_agent"].map(|field| (field, markup.as_str()));
    Device::reporting(&console, "<!channel>").upload(&[finding("f", Value::from_iter(fields))]);
    let message = receiver.lines(1).remove(0);
    let holders = holders(&message, "<!channel>");
    assert_eq!(holders.len(), 4);
    for holder in holders {
        let text = holder["text"].as_str().unwrap();
        assert!(
            holder["type"] == "text" && text.len() < 1000 && !text.contains(['\u{1b}', '\u{202e}']),
            "{holder}"
        );
    }
    assert!(message.to_string().contains(r#""url":"https://console.example.invalid/findings/1""#));
}

#[test]
fn no_secret_is_shown_and_a_mistake_is_named() {
    let console = Console::start(&Storage::sqlite(), &[]);
    let receiver = Receiver::start(|_| 500);
    let url = format!("{}/hush-path?key=hush-query", receiver.url);
    let form =
        [("name", "logs"), ("kind", "otlp"), ("url", &url), ("secret", "hush-token"), ("alarms", "on")];
    assert_eq!(
        Reply::of(console.request(Method::POST, "/admin/outputs", &console.admin).form(&form)).status,
        303
    );
    // The receiver speaks no TLS, so this one fails with an error of the client's.
    set(&console, "tls", &url.replace("http:", "https:"), json!({}));
    for name in ["logs", "tls"] {
        assert_eq!(console.post(&format!("/api/v1/outputs/{name}/test"), json!({})).status, 204);
    }
    eventually("both fail", || console.all("outputs").iter().all(|output| output["last_error"] != ""));
    assert_eq!(console.all("outputs")[0]["send"], json!(["alarms"]));
    let pages = ["/api/v1/outputs", "/api/v1/outputs.csv", "/admin/outputs", "/api/v1/audit", "/metrics"];
    let mut shown = pages.map(|path| console.get(path).text).concat();
    for (changes, cause) in [
        (json!({"url": "http://hush.example.invalid/hush"}), "https://"),
        (json!({"secret": "hush"}), "whsec_"),
        (json!({"kind": "splunk", "secret": "hush\nhush"}), "one line"),
        (json!({"kind": "slack", "secret": "", "send": ["events"]}), "events"),
        (json!({"name": "a\"b"}), "`name`"),
    ] {
        let reply = try_to_set(&console, "new", &url, &changes);
        assert!(reply.status == 400 && reply.text.contains(cause), "{changes}: {}", reply.text);
        shown += &reply.text;
    }
    assert!(shown.contains(&receiver.url) && !shown.contains("hush") && !shown.contains(KEY), "{shown}");
    assert_eq!(console.post("/api/v1/outputs/tls/remove", json!({})).status, 204);
    assert_eq!(console.column("outputs", "name"), ["logs"]);
    assert_eq!(console.column("audit?action=output.remove", "detail"), ["0 waiting records were discarded"]);
}

#[test]
#[ignore = "needs the formats' Python libraries: run tests/full"]
fn each_format_passes_its_own_schema_and_library() {
    let storage = Storage::sqlite();
    let console = Console::start(&storage, &["--public-url", "https://console.example.invalid"]);
    let receiver = Receiver::start(|_| 200);
    for kind in ["webhook", "splunk", "otlp"] {
        for format in ["hookward", "ocsf"] {
            let changes = json!({"kind": kind, "format": format, "send": ["findings", "alarms", "events"]});
            set(&console, &format!("{kind}-{format}"), &receiver.url, changes);
            console.post(&format!("/api/v1/outputs/{kind}-{format}/test"), json!({}));
        }
    }
    let mut device = Device::new(&console, HOSTILE);
    device.heartbeat.coverage[0].state = CoverageState::Silent;
    device.joined().upload(&[
        finding("plain", json!({"tags": ["a"], "bundle_serial": 7})),
        finding(
            "hostile.\n",
            json!({"outcome": "asked", "subject": HOSTILE.repeat(2000), "timestamp": "soon"}),
        ),
        json!({"kind": "finding", "id": "bare"}),
        event("plain", json!({"exit_code": -1})),
        event("file", json!({"event_type": "file.write", "command": "", "file_path": HOSTILE})),
        json!({"kind": "event", "id": "bare"}),
    ]);
    until(&console, "delivered", 8);
    let requests = receiver.taken();
    assert!(requests.iter().all(|request| request.body.len() < 64 * 1024));
    std::fs::write(storage.path("requests"), json!(requests).to_string()).unwrap();
    let checked = Command::new("python3")
        .args([
            "-B",
            "tests/peers/formats.py",
            &storage.path("requests"),
            "../../docs/schemas/record.json",
            KEY,
        ])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("PYTHONPATH", format!("{PEERS}/python"))
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8_lossy(&checked.stdout),
        "48\n",
        "{}",
        String::from_utf8_lossy(&checked.stderr)
    );
}
