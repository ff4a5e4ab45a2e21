//! The console's one error: a status, a fixed code and a message for the client, and a cause for the log.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hookward_wire::Refusal;

const LONGEST_RETRY_SECONDS: u32 = 60;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub code: &'static str,
    pub message: String,
    cause: Option<String>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), cause: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid", message)
    }

    pub fn too_large(message: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    }

    pub fn not_found(thing: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", format!("This console has no {thing}."))
    }

    pub fn rate_limited(message: impl Into<String>) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message)
    }

    /// Whether the same request may succeed later.
    pub fn asks_to_wait(&self) -> bool {
        matches!(self.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE)
    }

    pub fn busy() -> Self {
        let message = "The console has more requests than it can write. Try again shortly.";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "busy", message)
    }

    /// A failure on our side. The client learns only that it should try again.
    pub fn unavailable(cause: impl Into<anyhow::Error>) -> Self {
        let message = "The console cannot do this now; its log says why. Try again shortly.";
        Self {
            cause: Some(format!("{:#}", cause.into())),
            ..Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message)
        }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.cause.as_ref().unwrap_or(&self.message))
    }
}

impl std::error::Error for Problem {}

macro_rules! our_failures {
    ($($error:ty),+) => {$(
        impl From<$error> for Problem {
            fn from(cause: $error) -> Self {
                Self::unavailable(cause)
            }
        }
    )+};
}

our_failures!(rusqlite::Error, tokio_postgres::Error, deadpool_postgres::PoolError, tokio::task::JoinError);

/// A value for `Retry-After`. It differs from one reply to the next, so that those who were refused together
/// do not return together.
pub fn retry_after(longest_seconds: u32) -> HeaderValue {
    let longest = longest_seconds.min(LONGEST_RETRY_SECONDS);
    fastrand::u32(longest.div_ceil(12)..=longest).into()
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        if let Some(cause) = &self.cause {
            log::error!("{}", hookward_events::text::printable(cause));
        }
        let refusal = Refusal { code: self.code.to_owned(), error: self.message.clone() };
        let mut response = (self.status, Json(refusal)).into_response();
        if self.asks_to_wait() {
            response.headers_mut().insert(header::RETRY_AFTER, retry_after(LONGEST_RETRY_SECONDS));
        }
        // A page shows the problem in its own form.
        response.extensions_mut().insert(self);
        response
    }
}
