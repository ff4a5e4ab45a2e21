//! The request that each kind of receiver takes.

use anyhow::Context;
use axum::http::{Request, header};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use hookward_events::Severity;
use hookward_events::time::{self, SECOND};
use serde_json::{Value, json};
use url::Url;

use super::config::{Target, signing_key};
use super::line::Line;
use super::{OutputFormat, OutputKind, ocsf, slack};

pub fn records_a_request(kind: OutputKind) -> usize {
    match kind {
        // One, so that `webhook-id` names the same record at every attempt.
        OutputKind::Webhook => 1,
        OutputKind::Slack => 10,
        OutputKind::Splunk | OutputKind::Otlp => 500,
    }
}

/// A webhook takes one record a request, so only several requests at once get past a slow receiver's latency.
pub fn requests_at_once(kind: OutputKind) -> usize {
    match kind {
        OutputKind::Webhook => 32,
        OutputKind::Slack | OutputKind::Splunk | OutputKind::Otlp => 1,
    }
}

pub fn request(target: &Target, lines: &[Line], console: Option<&Url>) -> anyhow::Result<Request<Vec<u8>>> {
    let settings = &target.settings.0;
    let secret = &target.secret;
    let shaped = |line: &Line| match settings.format {
        OutputFormat::Hookward => json!(line),
        OutputFormat::Ocsf => ocsf::record(line, console),
    };
    let mut request = Request::post(&target.url).header(header::CONTENT_TYPE, "application/json");
    let body = match settings.kind {
        OutputKind::Webhook => {
            let line = lines.first().context("there is nothing to send")?;
            let id = line.delivery_id();
            let seconds = time::now() / SECOND;
            let body = shaped(line).to_string();
            request = request
                .header("webhook-signature", signature(secret, &format!("{id}.{seconds}.{body}"))?)
                .header("webhook-id", id)
                .header("webhook-timestamp", seconds);
            body
        }
        OutputKind::Slack => slack::message(lines, console).to_string(),
        OutputKind::Splunk => {
            request = request.header(header::AUTHORIZATION, format!("Splunk {secret}"));
            lines.iter().map(|line| splunk_event(line, settings.format, shaped(line)) + "\n").collect()
        }
        OutputKind::Otlp => {
            if !secret.is_empty() {
                request = request.header(&settings.secret_header, secret);
            }
            otlp_logs(lines.iter().map(|line| log_record(line, shaped(line))).collect()).to_string()
        }
    };
    Ok(request.body(body.into_bytes())?)
}

/// As Standard Webhooks defines it.
fn signature(secret: &str, content: &str) -> anyhow::Result<String> {
    let key = signing_key(secret).context("the secret is no signing key")?;
    let mac = Hmac::<sha2::Sha256>::new_from_slice(&key)?.chain_update(content);
    Ok(format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes())))
}

fn splunk_event(line: &Line, format: OutputFormat, event: Value) -> String {
    let name = if format == OutputFormat::Ocsf { "ocsf" } else { line.record.kind() };
    let host = if line.hostname.is_empty() { "hookward-console" } else { &line.hostname };
    let seconds = line.time() as f64 / 1000.0;
    let sourcetype = format!("hookward:{name}");
    json!({"time": seconds, "host": host, "source": "hookward", "sourcetype": sourcetype, "event": event})
        .to_string()
}

fn otlp_logs(records: Vec<Value>) -> Value {
    json!({"resourceLogs": [{
        "resource": {"attributes": attributes(json!({"service.name": "hookward-console"}))},
        "scopeLogs": [{"scope": {"name": "hookward", "version": env!("CARGO_PKG_VERSION")}, "logRecords": records}],
    }]})
}

/// OTLP's JSON has 64-bit integers as text, and enumerations as numbers.
fn log_record(line: &Line, body: Value) -> Value {
    let nanoseconds = |milliseconds: i64| (i128::from(milliseconds) * 1_000_000).to_string();
    let severity = match line.severity() {
        Severity::Info => 9,
        Severity::Low => 10,
        Severity::Medium => 13,
        Severity::High => 17,
        Severity::Critical => 21,
    };
    json!({
        "timeUnixNano": nanoseconds(line.time()),
        "observedTimeUnixNano": nanoseconds(line.received()),
        "severityNumber": severity,
        "severityText": line.severity(),
        "eventName": format!("hookward.{}", line.record.kind()),
        "attributes": attributes(json!({
            "host.name": line.hostname, "host.id": line.device_id, "log.record.uid": line.delivery_id(),
        })),
        "body": any_value(body),
    })
}

fn attributes(object: Value) -> Vec<Value> {
    let Value::Object(fields) = object else { return Vec::new() };
    fields.into_iter().map(|(key, value)| json!({"key": key, "value": any_value(value)})).collect()
}

fn any_value(value: Value) -> Value {
    match value {
        Value::Null => json!({}),
        Value::Bool(flag) => json!({"boolValue": flag}),
        Value::Number(number) if number.is_i64() => json!({"intValue": number.to_string()}),
        Value::Number(number) => json!({"doubleValue": number.as_f64()}),
        Value::String(text) => json!({"stringValue": text}),
        Value::Array(items) => {
            json!({"arrayValue": {"values": Value::from_iter(items.into_iter().map(any_value))}})
        }
        object => json!({"kvlistValue": {"values": attributes(object)}}),
    }
}
