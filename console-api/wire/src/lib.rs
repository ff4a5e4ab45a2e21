//! The types of the console's API, shared by the console and the endpoint.
//!
//! Every message has defaults for what it lacks and ignores what it does not know, so that programs one
//! release apart always meet. Internal to Hookward: no stable API.

pub mod budget;
pub mod device;
pub mod hunt;
pub mod operator;
pub mod release;
pub mod request;
mod retry;
pub mod rollout;

pub use retry::retry_after;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The version that each request and reply of the device protocol carries.
pub const VERSION: u32 = 1;

/// The body of every reply whose status is not 2xx.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Refusal {
    /// A fixed word for programs, such as `unknown_device` or `revoked`.
    pub code: String,
    pub error: String,
}

/// Checks a console's address: tokens travel in the clear over plain HTTP, so that is for loopback alone.
pub fn console_url(text: &str) -> Result<url::Url, String> {
    let url = url::Url::parse(text.trim()).map_err(|cause| {
        format!("`{text}` is not an address such as https://hookward.example.com: {cause}")
    })?;
    let loopback = match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    match url.scheme() {
        "https" => Ok(url),
        "http" if loopback => Ok(url),
        _ => Err(format!("`{text}` must start with https:// (plain http is for loopback only)")),
    }
}

/// The address of `route` on a console, which may sit below a path of its own.
pub fn route_url(console: &url::Url, route: &str) -> String {
    format!("{}{route}", console.as_str().trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_only() {
        for good in ["https://example.invalid/x/", "http://127.0.0.1:1", "http://[::1]:1", "http://localhost"]
        {
            assert!(console_url(good).is_ok(), "{good}");
        }
        for bad in ["http://example.invalid", "http://127.0.0.1.example.invalid", "example.invalid"] {
            assert!(console_url(bad).is_err(), "{bad}");
        }
    }
}
