//! Requests to the console, from devices and from operators.
//!
//! Internal to Hookward: no stable API.

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use hookward_events::{text, time};
use hookward_platform::{files, host};
use hookward_wire::device::{CLONED, UNKNOWN_DEVICE};
use hookward_wire::{Refusal, route_url};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::{Certificate, NoProxy, Proxy, header, redirect};
use serde::Serialize;
use serde::de::DeserializeOwned;

const NOT_THE_CONSOLE: &str = "the reply is not the console's; is a proxy in the way?";
/// The `proxy` that stands for none, whatever the system says.
pub const DIRECT: &str = "direct";
const REPLY_BYTES: u64 = 32 * 1024 * 1024;

/// The console, or something in front of it, answered with an error.
#[derive(Debug)]
pub struct Refused {
    pub status: u16,
    pub refusal: Refusal,
    pub retry_after: Option<Duration>,
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = if self.refusal.error.is_empty() { NOT_THE_CONSOLE } else { &self.refusal.error };
        write!(f, "HTTP {}: {}", self.status, text::printable(text::cut(why, 500)))
    }
}

impl std::error::Error for Refused {}

/// Why a request failed, as far as that decides what to do next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    /// No connection was made.
    Unreachable,
    /// The console does not accept the device.
    NotAccepted,
    /// The device has had its share for now.
    RateLimited,
    /// The console is busy, or is down behind its proxy.
    Unavailable,
    /// A console of an earlier release lacks the route.
    NotFound,
    TooLarge,
    /// The request was cut off, or no reply came in time.
    BrokenOff,
    /// Any other answer, which what was sent may have caused.
    Rejected,
}

impl Failure {
    /// `error` is from a request of [`Console`].
    pub fn of(error: &anyhow::Error) -> Self {
        if let Some(Refused { status, refusal, .. }) = error.downcast_ref() {
            return match status {
                _ if [UNKNOWN_DEVICE, CLONED, "revoked"].contains(&refusal.code.as_str()) => {
                    Self::NotAccepted
                }
                401 | 407 => Self::NotAccepted,
                404 | 405 => Self::NotFound,
                413 => Self::TooLarge,
                429 => Self::RateLimited,
                502..=504 => Self::Unavailable,
                _ => Self::Rejected,
            };
        }
        match error.downcast_ref::<reqwest::Error>() {
            Some(error) if error.is_connect() => Self::Unreachable,
            Some(_) => Self::BrokenOff,
            None if error.is::<std::io::Error>() => Self::BrokenOff,
            None => Self::Rejected,
        }
    }
}

/// How long the refusal behind `error` asked the device to wait.
pub fn retry_after(error: &anyhow::Error) -> Option<Duration> {
    error.downcast_ref::<Refused>()?.retry_after
}

#[derive(Clone)]
pub struct Console {
    client: Client,
    pub url: url::Url,
}

impl Console {
    /// An empty `proxy` means the system's, and an empty `ca_file` the system's certificates alone.
    pub fn new(url: url::Url, proxy: &str, ca_file: &Path) -> Result<Self> {
        let mut builder = Client::builder()
            .user_agent(concat!("hookward/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(10))
            .timeout(Duration::from_secs(45))
            .http1_only()
            .redirect(redirect::Policy::none());
        if url.scheme() == "http" {
            // Loopback: no proxy may see the token, and the system need have no certificates.
            builder = builder.no_proxy().tls_certs_only([]);
        } else {
            let is_excepted = || proxy.is_empty() && host::bypasses_proxy(url.host_str().unwrap_or_default());
            if proxy.eq_ignore_ascii_case(DIRECT) || is_excepted() {
                builder = builder.no_proxy();
            } else if !proxy.is_empty() {
                let proxy = Proxy::all(proxy).map_err(|_| anyhow!("`proxy` is not a proxy's address"))?;
                builder = builder.proxy(proxy.no_proxy(NoProxy::from_env()));
            }
            if !ca_file.as_os_str().is_empty() {
                let roots =
                    certificates(ca_file).with_context(|| format!("`ca_file` {}", ca_file.display()))?;
                builder = builder.tls_certs_merge(roots);
            }
        }
        Ok(Self { client: builder.build().context("cannot set up TLS")?, url })
    }

    pub fn get(&self, route: &str, token: &str) -> Result<Vec<u8>> {
        send(self.client.get(route_url(&self.url, route)), token)
    }

    /// Whether the console can be reached at all, and how far its clock is ahead of ours if it says.
    pub fn clock_skew(&self) -> Result<Option<i64>> {
        let response =
            self.client.get(route_url(&self.url, "/healthz")).send().and_then(Response::error_for_status);
        let response = response.map_err(failed_step)?;
        let date = response
            .headers()
            .get(header::DATE)
            .and_then(|date| jiff::fmt::rfc2822::parse(date.to_str().ok()?).ok());
        Ok(date.map(|date| date.timestamp().as_millisecond() - time::now()))
    }

    /// A `POST` whose reply says nothing.
    pub fn send(&self, route: &str, token: &str, body: &impl Serialize) -> Result<()> {
        let reply = send(self.client.post(route_url(&self.url, route)).json(body), token)?;
        anyhow::ensure!(reply.is_empty(), NOT_THE_CONSOLE);
        Ok(())
    }

    pub fn get_json<T: DeserializeOwned>(&self, route: &str, token: &str) -> Result<T> {
        serde_json::from_slice(&self.get(route, token)?).map_err(|_| anyhow!(NOT_THE_CONSOLE))
    }

    pub fn post<T: DeserializeOwned>(&self, route: &str, token: &str, body: &impl Serialize) -> Result<T> {
        let reply = send(self.client.post(route_url(&self.url, route)).json(body), token)?;
        serde_json::from_slice(&reply).map_err(|_| anyhow!(NOT_THE_CONSOLE))
    }
}

fn certificates(ca_file: &Path) -> Result<Vec<Certificate>> {
    let roots = Certificate::from_pem_bundle(files::read_text(ca_file)?.as_bytes())?;
    anyhow::ensure!(!roots.is_empty(), "it holds no certificate in PEM form");
    Ok(roots)
}

/// The library's own words come last, after the step that failed and the setting that mends it.
fn failed_step(error: reqwest::Error) -> anyhow::Error {
    let error = anyhow::Error::new(error.without_url());
    // Its causes are private types, which only their text tells apart.
    match advice_for(&format!("{error:#}")) {
        Some(advice) => error.context(advice),
        None => error,
    }
}

fn advice_for(causes: &str) -> Option<&'static str> {
    // The first two are how macOS words errSecCertificateValidityPeriodTooLong.
    const ADVICE: [(&str, &str); 7] = [
        ("-67901", TOO_LONG_FOR_MACOS),
        ("not standards compliant", TOO_LONG_FOR_MACOS),
        ("certificate expired", "the certificate has expired, or this machine's clock is wrong"),
        ("certificate not valid yet", "the certificate is not valid yet, or this machine's clock is wrong"),
        ("not valid for name", "the certificate is for another name than the one in `console_url`"),
        (
            "certificate",
            "the certificate was not accepted; a private root goes in the system's store or in `ca_file`",
        ),
        ("tunnel", "the proxy opened no tunnel; check `proxy`, or the system's proxy settings"),
    ];
    const TOO_LONG_FOR_MACOS: &str = "macOS refuses a server's certificate that lasts over 825 days, or that lacks \
                                      the usage `serverAuth`; issue the console a new one";
    ADVICE.into_iter().find(|(sign, _)| causes.contains(sign)).map(|(_, advice)| advice)
}

fn send(request: RequestBuilder, token: &str) -> Result<Vec<u8>> {
    let response = request.bearer_auth(token.trim()).send().map_err(failed_step)?;
    let status = response.status();
    let header = |name| response.headers().get(name)?.to_str().ok();
    let retry_after = header(header::RETRY_AFTER)
        .and_then(|value| hookward_wire::retry_after(value, header(header::DATE), SystemTime::now()));
    let mut body = Vec::new();
    response.take(REPLY_BYTES).read_to_end(&mut body)?;
    if status.is_success() {
        return Ok(body);
    }
    let refusal = serde_json::from_slice(&body).unwrap_or_default();
    Err(Refused { status: status.as_u16(), refusal, retry_after }.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unknown_root_is_blamed_on_the_root() {
        let advice = |cause| advice_for(&format!("invalid peer certificate: {cause}")).unwrap_or_default();
        assert!(advice("UnknownIssuer").contains("private root"));
        assert!(advice("Other(“c” certificate is not standards compliant: -67901)").contains("825 days"));
        assert!(advice("certificate not valid for name \"a\"").contains("another name"));
    }
}
