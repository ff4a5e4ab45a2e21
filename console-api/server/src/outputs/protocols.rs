//! Each kind of receiver: the request that it takes, and what its reply means.

use anyhow::Context;
use axum::http::{Request, Response, header};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use hookward_events::Severity;
use hookward_events::time::{self, SECOND};
use serde_json::{Value, json};
use url::Url;

use super::line::Line;
use super::{OutputFormat, OutputKind, Target, ocsf, signing_key, slack};

pub fn records_a_request(kind: OutputKind) -> usize {
    match kind {
        // One, so that `webhook-id` names the same record at every attempt.
        OutputKind::Webhook => 1,
        OutputKind::Slack => 10,
        OutputKind::Splunk | OutputKind::Otlp => 500,
    }
}

pub fn request(target: &Target, lines: &[Line], console: Option<&Url>) -> anyhow::Result<Request<Vec<u8>>> {
    let (settings, secret) = (&target.settings.0, &target.secret);
    let shaped = |line: &Line| match settings.format {
        OutputFormat::Hookward => json!(line),
        OutputFormat::Ocsf => ocsf::record(line, console),
    };
    let mut request = Request::post(&target.url).header(header::CONTENT_TYPE, "application/json");
    let body = match settings.kind {
        OutputKind::Webhook => {
            let line = lines.first().context("there is nothing to send")?;
            let (id, seconds, body) = (line.delivery_id(), time::now() / SECOND, shaped(line).to_string());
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
    let (seconds, sourcetype) = (line.time() as f64 / 1000.0, format!("hookward:{name}"));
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

pub struct Failure {
    /// Never quotes the receiver, which may repeat a secret.
    pub message: String,
    /// Whether other records might get through.
    pub blames_records: bool,
    /// In milliseconds.
    pub retry_after: i64,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), blames_records: false, retry_after: 0 }
    }

    pub fn of_records(message: &str) -> Self {
        Self { blames_records: true, ..Self::new(message) }
    }
}

/// For a request that was taken, how many of its records the receiver threw away.
pub fn outcome(kind: OutputKind, reply: &Response<Vec<u8>>) -> Result<usize, Failure> {
    let (status, body) = (reply.status(), reply.body().trim_ascii());
    let said: Value = serde_json::from_slice(body).unwrap_or_default();
    let splunk_code = said["code"].as_u64().filter(|_| kind == OutputKind::Splunk);
    let is_its_own = match kind {
        OutputKind::Webhook => true,
        OutputKind::Slack => matches!(body, b"ok" | b""),
        OutputKind::Splunk => splunk_code == Some(0),
        OutputKind::Otlp => body.is_empty() || said.is_object(),
    };
    let advice = match status.as_u16() {
        200..300 if is_its_own => {
            let rejected = &said["partialSuccess"]["rejectedLogRecords"];
            let count = rejected.as_u64().or_else(|| rejected.as_str()?.parse().ok());
            return Ok(count.filter(|_| kind == OutputKind::Otlp).map_or(0, |count| count as usize));
        }
        200..300 => "That was not this kind of receiver's reply: check the address, and any proxy.",
        300..400 => "Redirects are not followed: give the final address.",
        400 | 413 | 422 => "It refused a record: check the secret, the format and the receiver's log.",
        401 | 403 => "Check the secret.",
        404 | 405 | 410 => "Check the address.",
        _ => "It will be tried again.",
    };
    let code = splunk_code.map(|code| format!(" (HEC code {code})")).unwrap_or_default();
    Err(Failure {
        message: format!("The receiver answered {status}{code}. {advice}"),
        // Splunk also answers 400 for a wrong index or channel. These codes are about an event.
        blames_records: matches!(status.as_u16(), 400 | 413 | 422)
            && splunk_code.is_none_or(|code| matches!(code, 6 | 12 | 13 | 15)),
        retry_after: retry_after(reply).unwrap_or(0),
    })
}

fn retry_after(reply: &Response<Vec<u8>>) -> Option<i64> {
    let text = reply.headers().get(header::RETRY_AFTER)?.to_str().ok()?;
    let as_date = || Some(jiff::fmt::rfc2822::parse(text).ok()?.timestamp().as_millisecond() - time::now());
    text.parse().ok().map(|seconds: i64| seconds.saturating_mul(SECOND)).or_else(as_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(status: u16, body: &str) -> Response<Vec<u8>> {
        Response::builder().status(status).header("retry-after", "7").body(body.into()).unwrap()
    }

    #[test]
    fn a_proxys_sign_in_page_is_no_delivery() {
        for kind in [OutputKind::Slack, OutputKind::Splunk, OutputKind::Otlp] {
            assert!(outcome(kind, &reply(200, "<html>Sign in</html>")).is_err_and(|why| !why.blames_records));
        }
    }

    #[test]
    fn a_wrong_index_is_not_the_records_fault() {
        let blames = |body| outcome(OutputKind::Splunk, &reply(400, body)).unwrap_err().blames_records;
        assert_eq!([blames(r#"{"code":7}"#), blames(r#"{"code":6}"#)], [false, true]);
    }

    #[test]
    fn a_partial_success_and_a_wish_to_wait_are_read() {
        let partial = reply(200, r#"{"partialSuccess": {"rejectedLogRecords": "2"}}"#);
        assert_eq!(outcome(OutputKind::Otlp, &partial).ok(), Some(2));
        assert_eq!(outcome(OutputKind::Otlp, &reply(429, "")).unwrap_err().retry_after, 7 * SECOND);
    }
}
