//! `hookward collect`. The daemon's receiver has a fixed port, so `tests/live` tests it, on a network of its own.

use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpStream;
use std::process::Stdio;

use flate2::Compression;
use flate2::write::GzEncoder;
use reqwest::blocking::{Body, RequestBuilder};
use serde_json::{Value, json};

use super::ingest::{SEQUENCE, command};
use super::{fixture, rows};
use crate::rig::{Device, ENFORCE, HOOKWARD, Running, eventually, http, text, tool_call, write};

const JSON: &str = "application/json";
const PROTOBUF: &str = "application/x-protobuf";

struct Collector {
    url: String,
    _process: Running,
}

impl Collector {
    fn start(device: &Device) -> Self {
        let mut command = device.command(HOOKWARD, &["collect", "--listen", "127.0.0.1:0"]);
        let mut process = Running(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(process.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Self { url: line.trim().strip_prefix("listening on ").unwrap().to_owned(), _process: process }
    }

    fn post(&self, path: &str, kind: &str, body: impl Into<Body>) -> RequestBuilder {
        http().post(format!("{}/v1/{path}", self.url)).header("content-type", kind).body(body)
    }

    fn export(&self, body: Vec<u8>) {
        assert_eq!(status(self.post("logs", JSON, body)), 200);
    }

    fn ask(&self, event: &Value) -> Value {
        self.post("events", JSON, event.to_string()).send().unwrap().json().unwrap()
    }
}

fn status(request: RequestBuilder) -> u16 {
    request.send().unwrap().status().as_u16()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn sightings_of(device: &Device, line: &str) -> Vec<String> {
    let mut seen = rows(device, &["events"], &["event_type", "command", "source_type"]);
    seen.retain(|row| row.starts_with(&format!("command.exec {line} ")));
    seen
}

#[test]
fn exports_arrive_in_every_encoding_and_a_repeat_adds_nothing() {
    let device = Device::with_policy(ENFORCE);
    let collector = Collector::start(&device);
    let mut stored = 0;
    for (agent, name, kind) in
        [("claude-code", "pb", PROTOBUF), ("codex", "pb", PROTOBUF), ("qwen-code", "json", JSON)]
    {
        let body = fixture(&format!("agents/{agent}/otlp/logs.{name}"));
        let chunked = Body::new(Cursor::new(gzip(&body)));
        let reply = collector.post("logs", kind, chunked).header("content-encoding", "gzip").send().unwrap();
        assert_eq!((reply.status().as_u16(), reply.headers()["content-type"].to_str().unwrap()), (200, kind));
        let now = device.json(&["events"]).len();
        assert!(now > stored, "{agent}");
        assert_eq!(status(collector.post("logs", kind, body)), 200);
        stored = device.json(&["events"]).len();
        assert_eq!(stored, now, "{agent}");
    }
    for event in device.json(&["events"]) {
        assert_eq!((&event["user"], &event["source_type"]), (&json!(""), &json!("otel")));
        assert!(event["tags"].to_string().contains("unauthenticated"));
    }
    assert_eq!(rows(&device, &["findings"], &["source_agent", "outcome"]), ["qwen-code after_the_fact"]);
    assert_eq!(device.status()["coverage"], json!([]));

    assert_eq!(status(collector.post("traces", PROTOBUF, fixture("agents/copilot/otlp/traces.pb"))), 200);
    assert_eq!(status(collector.post("metrics", JSON, "{}")), 200);
    eventually("both are counted", || {
        let counts = &device.status()["inputs"];
        counts["otlp_traces"] == 1 && counts["otlp_metrics"] == 1
    });
}

#[test]
fn a_call_that_a_hook_saw_too_is_one_action_with_or_without_an_id_in_either_order() {
    for exporter_is_first in [true, false] {
        let device = Device::with_policy(ENFORCE);
        let collector = Collector::start(&device);
        let export = || {
            ["claude-code", "gemini-cli"]
                .map(|id| collector.export(fixture(&format!("agents/{id}/otlp/logs.json"))))
        };
        exporter_is_first.then(export);
        let with_id = tool_call(
            "bbb8333c-125b-4dd5-8e6a-6bd1e15f8623",
            "call_0",
            "Bash",
            json!({"command": "echo hello"}),
        );
        device.call(with_id.to_string());
        let without = json!({"session_id": "e63a68f3-13a9-43fc-b8bc-252e5b5ecf15", "hook_event_name": "BeforeTool",
                             "tool_name": "run_shell_command", "tool_input": {"command": "touch forbidden"}});
        device.hook(&["gemini-cli", "BeforeTool"], without.to_string());
        device.ok(&["sync"]);
        (!exporter_is_first).then(export);

        assert_eq!(sightings_of(&device, "echo hello"), ["command.exec echo hello hook"]);
        assert_eq!(sightings_of(&device, "touch forbidden"), ["command.exec touch forbidden hook"]);
        assert_eq!(rows(&device, &["findings"], &["rule_id", "outcome"]), ["test.forbidden blocked"]);
    }
}

#[test]
fn the_port_gives_verdicts_and_never_gets_another_call_denied() {
    let device = Device::with_policy(ENFORCE);
    write(device.state().join("policy/rules/steps.yaml"), SEQUENCE);
    let _daemon = device.daemon();
    let collector = Collector::start(&device);
    assert_eq!(collector.ask(&command("crewai", "touch forbidden"))["response"], "deny");

    collector.ask(&command("claude-code", "first"));
    let second = collector.ask(&command("claude-code", "second"));
    assert_eq!((&second["rules"], &second["response"]), (&json!(["test.two_steps"]), &json!("pass")));
    collector.ask(&command("claude-code", "first"));
    assert_eq!(device.call(tool_call("s", "1", "Bash", json!({"command": "second"})).to_string()), None);
    assert_eq!(device.column(&["findings"], "user"), ["", ""]);
}

#[test]
fn what_a_web_page_could_send_and_what_is_past_a_limit_is_refused_and_counted() {
    let device = Device::with_policy(ENFORCE);
    let collector = Collector::start(&device);
    let event = || collector.post("events", JSON, command("crewai", "ls").to_string());
    let large = vec![b' '; 17 << 20];
    // One client that sends half a request holds up nobody.
    let mut slow = TcpStream::connect(collector.url.trim_start_matches("http://")).unwrap();
    slow.write_all(b"POST /v1/logs HTTP/1.1\r\n").unwrap();
    let refused = [
        (event().header("origin", "https://example.com"), 403, "web page"),
        (event().header("host", "rebound.example.com:4318"), 403, "web page"),
        (collector.post("events", "text/plain", "{}"), 415, "Content-Type"),
        (http().get(format!("{}/v1/logs", collector.url)), 405, "POST"),
        (collector.post("logs", JSON, gzip(&large)).header("content-encoding", "gzip"), 413, "16 MiB"),
        (collector.post("logs", JSON, large), 413, "16 MiB"),
        (collector.post("logs", JSON, "{}").header("content-encoding", "gzip"), 400, "gzip"),
        (collector.post("logs", JSON, "[".repeat(100_000)), 400, "JSON"),
        (collector.post("logs", PROTOBUF, "\n\x7f"), 400, "protobuf"),
    ];
    let count = refused.len() as u64;
    for (request, expected, cause) in refused {
        let reply = request.send().unwrap();
        assert_eq!(reply.status().as_u16(), expected);
        assert!(text(&reply.bytes().unwrap()).contains(cause), "{cause}");
    }
    assert_eq!(device.json(&["events"]).len(), 0);
    assert_eq!(status(event()), 200);
    eventually("they are counted", || device.status()["inputs"]["http_refused"].as_u64() >= Some(count));
}

#[test]
fn only_a_loopback_address_is_taken() {
    let output = Device::new().run(&["collect", "--listen", "0.0.0.0:0"]);
    assert!(output.status.code() == Some(1) && text(&output.stderr).contains("loopback"));
}
