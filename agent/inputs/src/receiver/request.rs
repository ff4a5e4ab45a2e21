//! What a request must be like to be looked at, and its body within bounds.

use std::io::Read;
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use hookward_adapters::otlp::Encoding;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, HOST, ORIGIN};
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{MESSAGE_BYTES, TOO_LARGE};

pub(super) struct Refusal(pub StatusCode, pub String);

pub(super) fn refuse<T>(status: StatusCode, why: impl ToString) -> Result<T, Refusal> {
    Err(Refusal(status, why.to_string()))
}

fn header(headers: &HeaderMap, name: hyper::header::HeaderName) -> String {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().trim().to_ascii_lowercase()
}

/// A browser names the page's origin, and a page that points its own name at loopback still sends that name.
pub(super) fn check_sender(headers: &HeaderMap) -> Result<(), Refusal> {
    let is_loopback = header(headers, HOST).parse::<Authority>().is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
    });
    if !is_loopback || headers.contains_key(ORIGIN) || headers.contains_key("sec-fetch-site") {
        let why = "a web page could have sent this. Send no `Origin`, and name a loopback address in `Host`";
        return refuse(StatusCode::FORBIDDEN, why);
    }
    Ok(())
}

/// No form or plain `fetch` can send either type.
pub(super) fn encoding(headers: &HeaderMap) -> Option<Encoding> {
    match header(headers, CONTENT_TYPE).split(';').next().map(str::trim) {
        Some("application/json") => Some(Encoding::Json),
        Some("application/x-protobuf" | "application/protobuf") => Some(Encoding::Protobuf),
        _ => None,
    }
}

pub(super) struct Body {
    bytes: Vec<u8>,
    is_gzip: bool,
    /// The body's share of what all requests together may hold.
    shares: Option<OwnedSemaphorePermit>,
}

impl Body {
    pub async fn read(
        headers: &HeaderMap,
        from: &mut Incoming,
        budget: &Arc<Semaphore>,
    ) -> Result<Self, Refusal> {
        let is_gzip = match header(headers, CONTENT_ENCODING).as_str() {
            "" | "identity" => false,
            "gzip" => true,
            _ => return refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, "the only `Content-Encoding` is gzip"),
        };
        let mut body = Self { bytes: Vec::new(), is_gzip, shares: None };
        while let Some(frame) = from.frame().await {
            let Ok(frame) = frame else { return refuse(StatusCode::BAD_REQUEST, "the body is cut short") };
            let Ok(data) = frame.into_data() else { continue };
            if body.bytes.len() + data.len() > MESSAGE_BYTES {
                return refuse(StatusCode::PAYLOAD_TOO_LARGE, TOO_LARGE);
            }
            let Ok(share) = budget.clone().try_acquire_many_owned(data.len() as u32) else {
                return refuse(StatusCode::SERVICE_UNAVAILABLE, "too much is being sent at once. Try again");
            };
            match &mut body.shares {
                Some(held) => held.merge(share),
                none => *none = Some(share),
            }
            body.bytes.extend_from_slice(&data);
        }
        Ok(body)
    }

    /// The most that [`Self::decoded`] can give.
    pub fn most_bytes(&self) -> usize {
        if self.is_gzip { MESSAGE_BYTES } else { self.bytes.len() }
    }

    pub fn decoded(&mut self) -> Result<&[u8], Refusal> {
        if std::mem::take(&mut self.is_gzip) {
            let mut plain = Vec::new();
            let read =
                MultiGzDecoder::new(&self.bytes[..]).take(MESSAGE_BYTES as u64 + 1).read_to_end(&mut plain);
            match read {
                Err(cause) => {
                    return refuse(StatusCode::BAD_REQUEST, format!("the body is not gzip: {cause}"));
                }
                Ok(length) if length > MESSAGE_BYTES => {
                    return refuse(StatusCode::PAYLOAD_TOO_LARGE, TOO_LARGE);
                }
                Ok(_) => self.bytes = plain,
            }
        }
        Ok(&self.bytes)
    }
}

/// Closing on a client that is still sending resets the connection, and it would never read why.
pub(super) async fn discard(body: &mut Incoming) {
    let mut left = 4 * MESSAGE_BYTES;
    while left > 0
        && let Some(Ok(frame)) = body.frame().await
    {
        left = left.saturating_sub(frame.data_ref().map_or(1, |data| data.len()));
    }
}
