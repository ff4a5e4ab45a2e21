//! The console's cookies. Scripts cannot read them, and other sites' forms do not carry them.

use axum::http::{HeaderMap, header};
use hookward_events::time;

use super::extract::Scheme;
use crate::access::sessions;

pub const SESSION: Cookie =
    Cookie { name: "hookward_session", path: "/", lifetime_seconds: sessions::LIFETIME / time::SECOND };

pub struct Cookie {
    pub name: &'static str,
    pub path: &'static str,
    pub lifetime_seconds: i64,
}

impl Cookie {
    pub fn read(&self, headers: &HeaderMap) -> Option<String> {
        cookie_named(headers, self.name)
    }

    /// The `Set-Cookie` value that makes the browser keep `value`.
    pub fn set(&self, value: &str, scheme: Scheme) -> String {
        self.header(value, self.lifetime_seconds, scheme)
    }

    /// The `Set-Cookie` value that makes the browser forget this cookie.
    pub fn remove(&self, scheme: Scheme) -> String {
        self.header("", 0, scheme)
    }

    fn header(&self, value: &str, seconds: i64, scheme: Scheme) -> String {
        let Self { name, path, .. } = self;
        let secure = if scheme == Scheme::Https { "; Secure" } else { "" };
        format!("{name}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
    }
}

pub fn cookie_named(headers: &HeaderMap, name: &str) -> Option<String> {
    let cookies = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    cookies
        .flat_map(|line| line.split(';'))
        .find_map(|cookie| Some(cookie.trim().strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}
