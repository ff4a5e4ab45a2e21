//! What handlers take from a request, beside the extractors of axum.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Query};
use axum::http::header::HeaderMap;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use crate::access::Caller;
use crate::app::App;
use crate::db::Tx;
use crate::problem::{Code, Problem, Result};

/// The person or script that the guard has let into a route of `Access::Role`.
pub struct SignedIn {
    pub app: App,
    pub caller: Caller,
}

impl FromRequestParts<App> for SignedIn {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        match parts.extensions.get::<Caller>() {
            Some(caller) => Ok(Self { app: Arc::clone(app), caller: caller.clone() }),
            None => Err(Problem::new(Code::Unauthenticated, "Sign in.")),
        }
    }
}

impl SignedIn {
    /// Runs one transaction. `change` is given the caller's name for the audit log.
    pub async fn change<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Tx, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let actor = self.caller.name.clone();
        self.app.db.write(move |tx| change(tx, &actor)).await
    }
}

/// A query string. A form sends empty values for the fields left alone, so pages drop those. The API does
/// not, or a script's unset variable would widen its filter to everything.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let pairs = parts.uri.query().unwrap_or_default().split('&');
        let is_api = parts.uri.path().starts_with("/api/");
        let is_given = |pair: &&str| match pair.split_once('=') {
            Some((name, "")) => is_api && name != "cursor",
            split => split.is_some(),
        };
        let given: Vec<_> = pairs.filter(is_given).collect();
        let uri = format!("/?{}", given.join("&"))
            .parse()
            .map_err(|_| Problem::invalid("The query is malformed."))?;
        Query::try_from_uri(&uri)
            .map(|Query(params)| Self(params))
            .map_err(|cause| Problem::invalid(cause.body_text()))
    }
}

pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

hookward_events::named_enum! {
    /// Whether the browser's connection is encrypted, if only as far as a proxy.
    pub enum Scheme {
        Http = "http",
        Https = "https",
    }
}

impl FromRequestParts<App> for Scheme {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let is_https = app.options.tls.is_on()
            || app.options.public_url.as_ref().is_some_and(|url| url.scheme() == "https")
            || header_text(&parts.headers, "x-forwarded-proto") == Some("https");
        Ok(if is_https { Self::Https } else { Self::Http })
    }
}
