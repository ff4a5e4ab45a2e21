//! What each path does, and its reply in the encoding that the request came in.

use std::sync::Arc;
use std::time::Instant;

use hookward_adapters::otlp::{self, Encoding};
use hookward_events::Os;
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use hyper::http::request::Parts;
use hyper::{Method, Request, Response, StatusCode};
use serde_json::json;

use super::Shared;
use super::request::{self, Body, Refusal, refuse};

const EVENTS: &str = "/v1/events";

type Answer = Result<(StatusCode, Vec<u8>), Refusal>;

pub(super) async fn answer(request: Request<Incoming>, shared: Arc<Shared>) -> Response<Full<Bytes>> {
    let (head, mut body) = request.into_parts();
    let is_event = head.uri.path() == EVENTS;
    let encoding = request::encoding(&head.headers).filter(|own| !is_event || *own == Encoding::Json);
    let answer = route(&head, &mut body, encoding, shared.clone()).await;
    request::discard(&mut body).await;

    let encoding = encoding.unwrap_or(Encoding::Json);
    let (status, bytes) = answer.unwrap_or_else(|Refusal(status, why)| {
        shared.count("http_refused", 1);
        (
            status,
            if is_event { json!({"error": why}).to_string().into() } else { otlp::failure(encoding, &why) },
        )
    });
    let mut response = Response::new(Full::from(bytes));
    *response.status_mut() = status;
    let kind = if encoding == Encoding::Json { "application/json" } else { "application/x-protobuf" };
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    if [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE].contains(&status) {
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("5"));
    }
    response
}

async fn route(head: &Parts, body: &mut Incoming, encoding: Option<Encoding>, shared: Arc<Shared>) -> Answer {
    request::check_sender(&head.headers)?;
    if !shared.requests.spend(1, Instant::now()) {
        return refuse(StatusCode::TOO_MANY_REQUESTS, "past the limit of 6,000 requests a minute");
    }
    let path = head.uri.path();
    let only_counted = match path {
        "/v1/logs" | EVENTS => None,
        "/v1/traces" => Some("otlp_traces"),
        "/v1/metrics" => Some("otlp_metrics"),
        _ => {
            return refuse(
                StatusCode::NOT_FOUND,
                "the paths are /v1/logs, /v1/traces, /v1/metrics and /v1/events",
            );
        }
    };
    if head.method != Method::POST {
        return refuse(StatusCode::METHOD_NOT_ALLOWED, "the only method is POST");
    }
    let Some(encoding) = encoding else {
        let why = "`Content-Type` must be application/json, or for OTLP application/x-protobuf";
        return refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, why);
    };
    if let Some(name) = only_counted {
        shared.count(name, 1);
        return Ok((StatusCode::OK, otlp::success(encoding, 0)));
    }
    let mut body = Body::read(&head.headers, body, &shared.bytes).await?;
    let is_event = path == EVENTS;
    let work = move || {
        let _turn = shared.pipeline.wait_for_turn(body.most_bytes()).map_err(unavailable)?;
        if is_event { shared.event(body.decoded()?) } else { shared.logs(body.decoded()?, encoding) }
    };
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|_| refuse(StatusCode::INTERNAL_SERVER_ERROR, "Hookward failed on this request"))
}

fn unavailable(cause: anyhow::Error) -> Refusal {
    Refusal(StatusCode::SERVICE_UNAVAILABLE, format!("{cause:#}"))
}

impl Shared {
    fn logs(&self, body: &[u8], encoding: Encoding) -> Answer {
        let logs = otlp::decode(body, encoding, Os::HOST).or_else(|refusal| match refusal {
            otlp::Refusal::TooMany => refuse(StatusCode::PAYLOAD_TOO_LARGE, refusal),
            otlp::Refusal::Malformed(_) => refuse(StatusCode::BAD_REQUEST, refusal),
        })?;
        if !self.events.spend(logs.events.len(), Instant::now()) {
            return refuse(StatusCode::TOO_MANY_REQUESTS, "past the limit of 30,000 events a minute");
        }
        self.pipeline.take_logs(logs.events).map_err(unavailable)?;
        self.count("otlp_records", logs.records);
        self.count("otlp_records_unreadable", logs.unreadable);
        Ok((StatusCode::OK, otlp::success(encoding, logs.unreadable)))
    }

    fn event(&self, body: &[u8]) -> Answer {
        let answer = self.pipeline.take_event(body).map_err(unavailable)?;
        let status = if answer.get("error").is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
        Ok((status, answer.to_string().into()))
    }
}
