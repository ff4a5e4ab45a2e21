//! Real exports, against the events that they must give. `HOOKWARD_BLESS=1` rewrites those, for review.

use std::{env, fs};

use hookward_adapters::otlp::{self, Encoding, Logs, Refusal};
use hookward_events::Os;
use serde_json::{Map, Value, json};

use crate::support::{gist, repository};

const EXPORTS: [(&str, &str); 8] = [
    ("claude-code", "logs.json"),
    ("claude-code", "logs.pb"),
    ("codex", "logs.json"),
    ("codex", "logs.pb"),
    ("codex", "logs-code-mode.json"),
    ("gemini-cli", "logs.json"),
    ("qwen-code", "logs.json"),
    ("opencode", "logs.json"),
];

fn export(agent: &str, name: &str) -> (Vec<u8>, Encoding) {
    let body = fs::read(repository().join(format!("fixtures/agents/{agent}/otlp/{name}")));
    (
        body.expect("the export is readable"),
        if name.ends_with(".pb") { Encoding::Protobuf } else { Encoding::Json },
    )
}

fn record(attributes: Value) -> Value {
    let pairs = attributes.as_object().into_iter().flatten();
    json!({"attributes": pairs.map(|(key, text)| json!({"key": key, "value": {"stringValue": text}})).collect::<Value>()})
}

fn decode(resource: Value, records: Vec<Value>) -> Result<Logs, Refusal> {
    let body =
        json!({"resourceLogs": [{"resource": record(resource), "scopeLogs": [{"logRecords": records}]}]});
    otlp::decode(body.to_string().as_bytes(), Encoding::Json, Os::Linux)
}

/// The agent and the gist of each event of one record.
fn gives(service: &str, attributes: Value) -> String {
    let logs = decode(json!({"service.name": service, "process.command": "node"}), vec![record(attributes)]);
    let events = logs.expect("the export is sound").events;
    events
        .iter()
        .map(|event| format!("{} {}", event.source_agent, gist(event)))
        .collect::<Vec<_>>()
        .join("; ")
}

#[test]
fn real_exports_give_the_expected_events() {
    for (agent, name) in EXPORTS {
        let (body, encoding) = export(agent, name);
        let logs = otlp::decode(&body, encoding, Os::Linux).expect("the export is sound");
        assert!(logs.records > 0 && logs.unreadable == 0, "{agent} {name}");
        let line = |event: &hookward_events::Event| {
            assert_eq!((event.source_agent.as_str(), event.source_type.as_str()), (agent, "otel"));
            let Value::Object(mut fields) = event.compact() else { panic!("an event is an object") };
            fields.retain(|key, _| {
                !["id", "source_agent", "source_type", "confidence", "verdict"].contains(&&**key)
            });
            format!("{}\n", Value::Object(fields))
        };
        let lines: String = logs.events.iter().map(line).collect();
        let path = repository().join(format!("fixtures/agents/{agent}/otlp/expected.{name}.txt"));
        if env::var_os("HOOKWARD_BLESS").is_some() {
            fs::write(&path, &lines).expect("the fixture is writable");
        }
        assert_eq!(lines, fs::read_to_string(&path).unwrap_or_default(), "{agent} {name}");
    }
}

#[test]
fn bare_names_mean_what_the_service_says() {
    let rejected = json!({"event.name": "tool_decision", "tool_name": "x", "decision": "reject"});
    assert_eq!(gives("opencode", rejected.clone()), "opencode tool.call; opencode permission.denied");
    assert!(gives("claude-cowork", rejected.clone()).starts_with("claude-cowork "));
    assert!(gives("claude-code", rejected).starts_with("claude-code "));
    assert_eq!(gives("billing", json!({"event.name": "user_prompt", "prompt": "hi"})), "");
    let named = json!({"event.name": "claude_code.user_prompt", "prompt": "<REDACTED>"});
    assert_eq!(gives("renamed", named), "claude-code prompt.user");
}

#[test]
fn any_exporter_is_understood_by_the_conventions() {
    let reply = r#"[{"role":"assistant","parts":[{"type":"text","content":"hello"}]}]"#;
    for (attributes, expected) in [
        (
            json!({"gen_ai.tool.name": "sh", "gen_ai.tool.call.arguments": r#"{"command":"ls"}"#}),
            "command.exec ls",
        ),
        (
            json!({"process.command_line": "ls", "process.exit.code": "2"}),
            "command.exec ls; unknown command.result ls",
        ),
        (json!({"file.path": "/a", "file.operation": "Unlink"}), "file.delete /a"),
        (json!({"url.full": "https://example.com/"}), "network.indicator https://example.com/"),
        (json!({"tool.name": "x", "approval.decision": "Blocked"}), "tool.call; unknown permission.denied"),
        (
            json!({"gen_ai.prompt": "hi", "gen_ai.output.messages": reply}),
            "prompt.user hi; unknown message.assistant hello",
        ),
    ] {
        assert_eq!(gives("bot", attributes), format!("unknown {expected}"));
    }
    assert_eq!(gives("bot", json!({"code.filepath": "app.py"})), "");
}

#[test]
fn a_broken_record_costs_its_neighbours_nothing() {
    let deep = (0..35).fold(json!({}), |inner, _| json!({"kvlistValue": {"values": [{"value": inner}]}}));
    let records = vec![json!(7), json!({"body": deep}), record(json!({"command": "ls"}))];
    let logs = decode(json!({}), records).expect("the export is sound");
    assert_eq!((logs.records, logs.unreadable, logs.events.len()), (3, 2, 1));
}

/// Calls `change` on the fields of each object in `value`.
fn in_every_object(value: &mut Value, change: fn(&mut Map<String, Value>)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| in_every_object(item, change)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| in_every_object(field, change));
            change(fields);
        }
        _ => {}
    }
}

#[test]
fn every_spelling_that_protobufs_json_allows_gives_the_same_events() {
    let unknown_first: fn(&mut Map<String, Value>) = |fields| {
        fields.shift_insert(0, "newer".into(), json!({"stringValue": "no"}));
    };
    let nulls_first: fn(&mut Map<String, Value>) = |fields| {
        for name in
            ["boolValue", "arrayValue", "resource", "scopeLogs", "logRecords", "attributes", "values", "body"]
        {
            if !fields.contains_key(name) {
                fields.shift_insert(0, name.into(), Value::Null);
            }
        }
    };
    let original_names: fn(&mut Map<String, Value>) = |fields| {
        let snake_case = |name: String| -> String {
            let lower = |letter: char| {
                if letter.is_uppercase() { format!("_{}", letter.to_lowercase()) } else { letter.into() }
            };
            name.chars().map(lower).collect()
        };
        *fields = std::mem::take(fields).into_iter().map(|(name, value)| (snake_case(name), value)).collect();
    };
    for (agent, name) in EXPORTS.into_iter().filter(|(_, name)| name.ends_with(".json")) {
        let (body, encoding) = export(agent, name);
        let events =
            |body: &[u8]| otlp::decode(body, encoding, Os::Linux).expect("the export is sound").events;
        for change in [unknown_first, nulls_first, original_names] {
            let mut respelt: Value = serde_json::from_slice(&body).expect("the export is JSON");
            in_every_object(&mut respelt, change);
            assert_eq!(events(respelt.to_string().as_bytes()), events(&body), "{agent} {name}");
        }
    }
}

#[test]
fn a_null_list_is_an_empty_one() {
    let sound = json!({"logRecords": [record(json!({"command": "ls"}))]});
    for (body, events) in [
        (json!({"resourceLogs": null}), 0),
        (json!({"resourceLogs": [{"scopeLogs": null}, {"scopeLogs": [{"logRecords": null}, sound]}]}), 1),
    ] {
        let logs = otlp::decode(body.to_string().as_bytes(), Encoding::Json, Os::Linux);
        assert_eq!(logs.map(|logs| logs.events.len()), Ok(events));
    }
}

#[test]
fn an_unknown_field_before_a_protobuf_value_is_passed_over() {
    let nest = |key: u8, inner: Vec<u8>| [vec![key, inner.len() as u8], inner].concat();
    let any_value = [vec![0x78, 1], nest(0x0a, b"ls".into())].concat();
    let attribute = [nest(0x0a, b"command".into()), nest(0x12, any_value)].concat();
    let body = nest(0x0a, nest(0x12, nest(0x12, nest(0x32, attribute))));
    let logs = otlp::decode(&body, Encoding::Protobuf, Os::Linux).expect("the export is sound");
    assert_eq!(logs.events.iter().map(gist).collect::<Vec<_>>(), ["command.exec ls"]);
}

#[test]
fn too_many_records_are_refused_in_both_encodings() {
    assert_eq!(decode(json!({}), vec![json!({}); 8193]).err(), Some(Refusal::TooMany));
    // 8,193 empty records of two bytes, in one scope of one resource.
    let body = [&[0x0a, 0x86, 0x80, 0x01, 0x12, 0x82, 0x80, 0x01][..], &[0x12, 0].repeat(8193)].concat();
    assert_eq!(otlp::decode(&body, Encoding::Protobuf, Os::Linux).err(), Some(Refusal::TooMany));
}

#[test]
fn a_cut_export_is_refused_and_a_damaged_one_never_panics() {
    let mut random = fastrand::Rng::with_seed(6);
    for (agent, name) in EXPORTS {
        let (body, encoding) = export(agent, name);
        let cut = otlp::decode(&body[..body.len() - 9], encoding, Os::Linux);
        assert!(matches!(cut, Err(Refusal::Malformed(_))), "{agent} {name}");
        for _ in 0..15 {
            let mut damaged = body.clone();
            damaged[random.usize(..body.len())] = random.u8(..);
            let _ = otlp::decode(&damaged, encoding, Os::Linux);
        }
    }
}

#[test]
fn an_export_whose_arguments_would_fill_the_memory_is_refused() {
    let arguments = json!({"command": "ls", "padding": vec![0; 150_000]}).to_string();
    let call = record(json!({"event.name": "tool_result", "tool_name": "Bash", "tool_input": arguments}));
    let export = |records| decode(json!({"service.name": "claude-code"}), vec![call.clone(); records]).err();
    assert_eq!((export(1), export(10)), (None, Some(Refusal::TooMany)));
}
