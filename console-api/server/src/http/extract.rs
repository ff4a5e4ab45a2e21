//! What handlers take from a request, beside the extractors of axum.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header::HeaderMap;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use crate::access::Caller;
use crate::app::App;
use crate::db::Tx;
use crate::list::{List, MOST_VALUES};
use crate::problem::{Code, Problem, Result};

const MOST_PARAMETERS: usize = 300;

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
        if given.len() > MOST_PARAMETERS {
            return Err(Problem::invalid(format!("A query has at most {MOST_PARAMETERS} parameters.")));
        }
        let names = || given.iter().map(|pair| pair.split('=').next());
        if names().any(|name| names().filter(|other| *other == name).nth(MOST_VALUES).is_some()) {
            return Err(Problem::invalid(format!("A filter takes at most {MOST_VALUES} values.")));
        }
        read_fields(given.join("&").as_bytes()).map(Self)
    }
}

/// Reads a query string or a form, in which a name that is repeated gives a list.
pub fn read_fields<T: DeserializeOwned>(encoded: &[u8]) -> Result<T> {
    serde_path_to_error::deserialize(serde_html_form::Deserializer::from_bytes(encoded))
        .map_err(|cause| Problem::invalid(hookward_events::text::cut(&cause.to_string(), 500)))
}

/// The filters of an API list. One that the list does not have is refused, since ignoring it would give too much.
pub struct Filters<L>(pub L);

impl<L: List, S: Sync> FromRequestParts<S> for Filters<L> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let schema = schemars::schema_for!(L).to_value();
        let filters = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        let known: Vec<_> = filters.chain(["cursor", "limit"]).collect();
        for (name, _) in url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()) {
            if !known.contains(&&*name) {
                let name = hookward_events::text::cut(&name, 100);
                return Err(Problem::invalid(format!(
                    "This list has no filter `{name}`. It takes: {}.",
                    known.join(", ")
                )));
            }
        }
        Params::from_request_parts(parts, state).await.map(|Params(list)| Self(list))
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
