//! The console's one error: a status, a fixed code and a message for the client, and a cause for the log.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hookward_wire::Refusal;

const LONGEST_RETRY_SECONDS: u32 = 60;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

hookward_events::named_enum! {
    /// The `code` of an error reply. Devices and scripts act on these, so none may be renamed.
    pub enum Code {
        Busy = "busy",
        Cloned = "cloned",
        Conflict = "conflict",
        CrossSite = "cross_site",
        Forbidden = "forbidden",
        Invalid = "invalid",
        LapsedToken = "lapsed_token",
        NeedsApproval = "needs_approval",
        NotFound = "not_found",
        ProviderFailed = "provider_failed",
        RateLimited = "rate_limited",
        Revoked = "revoked",
        RolloutConflict = "rollout_conflict",
        SerialTaken = "serial_taken",
        Timeout = "timeout",
        TooLarge = "too_large",
        Unauthenticated = "unauthenticated",
        Unavailable = "unavailable",
        UnknownDevice = "unknown_device",
        UnknownToken = "unknown_token",
        WrongMethod = "wrong_method",
    }
}

impl Code {
    fn status(self) -> StatusCode {
        match self {
            Self::ProviderFailed => StatusCode::BAD_GATEWAY,
            Self::Invalid => StatusCode::BAD_REQUEST,
            Self::Cloned | Self::Conflict | Self::RolloutConflict | Self::SerialTaken => StatusCode::CONFLICT,
            Self::CrossSite | Self::Forbidden | Self::NeedsApproval | Self::Revoked => StatusCode::FORBIDDEN,
            Self::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Timeout => StatusCode::REQUEST_TIMEOUT,
            Self::Busy | Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Self::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Self::LapsedToken | Self::Unauthenticated | Self::UnknownDevice | Self::UnknownToken => {
                StatusCode::UNAUTHORIZED
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub code: Code,
    pub message: String,
    cause: Option<String>,
}

impl Problem {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { status: code.status(), code, message: message.into(), cause: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::Invalid, message)
    }

    pub fn too_large(message: impl Into<String>) -> Self {
        Self::new(Code::TooLarge, message)
    }

    pub fn not_found(thing: impl std::fmt::Display) -> Self {
        Self::new(Code::NotFound, format!("This console has no {thing}."))
    }

    pub fn rate_limited(message: impl Into<String>) -> Self {
        Self::new(Code::RateLimited, message)
    }

    /// The same problem without its cause, for when that is already in the log.
    pub fn without_cause(self) -> Self {
        Self { cause: None, ..self }
    }

    /// Whether the same request may succeed later.
    pub fn asks_to_wait(&self) -> bool {
        matches!(self.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE)
    }

    pub fn busy() -> Self {
        let message = "The console has more requests than it can write. Try again shortly.";
        Self::new(Code::Busy, message)
    }

    /// A failure of the console itself. The cause goes to the log, and the client is told only to try again.
    pub fn unavailable(cause: impl Into<anyhow::Error>) -> Self {
        let message = "The console cannot do this now; its log says why. Try again shortly.";
        Self { cause: Some(format!("{:#}", cause.into())), ..Self::new(Code::Unavailable, message) }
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
        let refusal = Refusal { code: self.code.to_string(), error: self.message.clone() };
        let mut response = (self.status, Json(refusal)).into_response();
        if self.asks_to_wait() {
            response.headers_mut().insert(header::RETRY_AFTER, retry_after(LONGEST_RETRY_SECONDS));
        }
        // The guard reads this to show the problem as HTML on a route of the dashboard.
        response.extensions_mut().insert(self);
        response
    }
}

#[cfg(test)]
mod tests {
    use hookward_wire::device::{CLONED, UNKNOWN_DEVICE};

    use super::*;

    #[test]
    fn the_codes_that_devices_act_on_are_those_of_the_protocol() {
        assert_eq!([Code::Cloned.as_str(), Code::UnknownDevice.as_str()], [CLONED, UNKNOWN_DEVICE]);
    }
}
