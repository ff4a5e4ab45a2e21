//! What a receiver's reply means. No message quotes the receiver, which may repeat a secret.

use std::time::SystemTime;

use axum::http::{Response, StatusCode, header};
use serde_json::Value;

use super::OutputKind;

#[derive(Debug, PartialEq)]
pub enum SendResult {
    Delivered,
    /// Delivered, to a receiver that is nearly full.
    SlowDown,
    /// The receiver took the request, and threw this many of its records away.
    Discarded(usize),
    /// Something in these records is not acceptable, and would not be at another try.
    Refused(String),
    /// The receiver, or the way to it, is not working. `retry_after` is in milliseconds.
    Failed {
        message: String,
        retry_after: i64,
    },
    /// The receiver asks for no more requests.
    Gone(String),
}

/// Splunk's codes for an accepted request, without and with a warning that its queues are filling.
const HEC_SUCCESS: u64 = 0;
const HEC_NEARLY_FULL: [u64; 2] = [24, 25];
/// Splunk also answers 400 for a wrong index, channel or token. These codes are about an event.
const HEC_BAD_EVENT: [u64; 4] = [6, 12, 13, 15];

pub fn read(kind: OutputKind, reply: &Response<Vec<u8>>) -> SendResult {
    let status = reply.status();
    let body = reply.body().trim_ascii();
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let hec_code = if kind == OutputKind::Splunk { json["code"].as_u64() } else { None };
    let message = |advice: &str| {
        let code = hec_code.map(|code| format!(" (HEC code {code})")).unwrap_or_default();
        format!("The receiver answered {status}{code}. {advice}")
    };
    if status.is_success()
        && let Some(outcome) = acceptance(kind, body, &json)
    {
        return outcome;
    }
    if status == StatusCode::GONE {
        return SendResult::Gone(message(
            "Nothing more is sent until the output is saved again or passes a test.",
        ));
    }
    if is_about_the_records(kind, status) && hec_code.is_none_or(|code| HEC_BAD_EVENT.contains(&code)) {
        return SendResult::Refused(message("It refused a record: check the format and the receiver's log."));
    }
    let advice = match status.as_u16() {
        200..300 => "That was not this kind of receiver's reply: check the address, and any proxy.",
        300..400 => "Redirects are not followed: give the final address.",
        400 => "Check the token, its index, and that indexer acknowledgement is off.",
        401 | 403 => "Check the secret.",
        404 | 405 => "Check the address.",
        _ => "It will be tried again.",
    };
    SendResult::Failed { message: message(advice), retry_after: retry_after(reply).unwrap_or(0) }
}

/// What a 2xx reply says, if it is that of this kind of receiver.
fn acceptance(kind: OutputKind, body: &[u8], json: &Value) -> Option<SendResult> {
    match kind {
        OutputKind::Webhook => Some(SendResult::Delivered),
        OutputKind::Slack => matches!(body, b"ok" | b"").then_some(SendResult::Delivered),
        OutputKind::Splunk => match json["code"].as_u64()? {
            HEC_SUCCESS => Some(SendResult::Delivered),
            code => HEC_NEARLY_FULL.contains(&code).then_some(SendResult::SlowDown),
        },
        OutputKind::Otlp if body.is_empty() || json.is_object() => {
            // OTLP's JSON may give a 64-bit integer as text.
            let rejected = &json["partialSuccess"]["rejectedLogRecords"];
            match rejected.as_u64().or_else(|| rejected.as_str()?.parse().ok()) {
                None | Some(0) => Some(SendResult::Delivered),
                Some(count) => Some(SendResult::Discarded(count as usize)),
            }
        }
        OutputKind::Otlp => None,
    }
}

fn is_about_the_records(kind: OutputKind, status: StatusCode) -> bool {
    match (kind, status.as_u16()) {
        (_, 400 | 409 | 413 | 422) => true,
        // The only codes that OTLP lets a sender try again.
        (OutputKind::Otlp, 429 | 502 | 503 | 504) => false,
        // These come from a wrong secret, address or proxy, and dropping the records for that would lose them all.
        (OutputKind::Otlp, 401..=408 | 415 | 511) => false,
        (OutputKind::Otlp, 400..) => true,
        _ => false,
    }
}

fn retry_after(reply: &Response<Vec<u8>>) -> Option<i64> {
    let text = |name| reply.headers().get(name)?.to_str().ok();
    let wait = hookward_wire::retry_after(text(header::RETRY_AFTER)?, text(header::DATE), SystemTime::now())?;
    Some(i64::try_from(wait.as_millis()).unwrap_or(i64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(kind: OutputKind, status: u16, body: &str) -> SendResult {
        read(kind, &Response::builder().status(status).body(body.into()).unwrap())
    }

    #[test]
    fn a_proxys_sign_in_page_is_no_delivery() {
        for kind in [OutputKind::Slack, OutputKind::Splunk, OutputKind::Otlp] {
            assert!(matches!(outcome(kind, 200, "<html>Sign in</html>"), SendResult::Failed { .. }));
        }
    }

    #[test]
    fn splunks_code_says_whose_fault_it_is() {
        let splunk = |status, code| outcome(OutputKind::Splunk, status, &format!(r#"{{"code":{code}}}"#));
        assert_eq!([splunk(200, 24), splunk(200, 25)], [SendResult::SlowDown, SendResult::SlowDown]);
        assert!(matches!(splunk(400, 6), SendResult::Refused(_)));
        for (status, code) in [(400, 7), (400, 22), (200, 17), (429, 26), (503, 9)] {
            assert!(matches!(splunk(status, code), SendResult::Failed { .. }), "{code}");
        }
    }

    #[test]
    fn otlp_is_tried_again_only_where_it_allows_that_or_the_set_up_is_wrong() {
        let otlp = |status, body| outcome(OutputKind::Otlp, status, body);
        for status in [429, 502, 503, 504, 401, 403, 404] {
            assert!(matches!(otlp(status, ""), SendResult::Failed { .. }), "{status}");
        }
        for status in [400, 413, 500, 501] {
            assert!(matches!(otlp(status, ""), SendResult::Refused(_)), "{status}");
        }
        assert_eq!(otlp(200, r#"{"partialSuccess": {"rejectedLogRecords": "2"}}"#), SendResult::Discarded(2));
        assert_eq!(otlp(200, r#"{"partialSuccess": {"errorMessage": "a warning"}}"#), SendResult::Delivered);
    }

    #[test]
    fn a_wish_to_wait_is_read_as_seconds_or_as_a_date_by_the_receivers_clock() {
        for wish in ["90", "Sun, 06 Nov 1994 08:51:07 GMT", "Sunday, 06-Nov-94 08:51:07 GMT"] {
            let reply = Response::builder()
                .header("retry-after", wish)
                .header("date", "Sun, 06 Nov 1994 08:49:37 GMT");
            assert_eq!(retry_after(&reply.body(Vec::new()).unwrap()), Some(90_000), "{wish}");
        }
    }
}
