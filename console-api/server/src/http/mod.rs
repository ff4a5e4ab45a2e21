//! From the table of routes to a router. A route states who may call it and what it takes and gives; the
//! guard and the OpenAPI document both come from that, so neither can miss a route.

pub mod body;
mod csv;
mod guard;
pub mod identify;
pub mod openapi;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Query};
use axum::handler::Handler;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::routing::{MethodFilter, MethodRouter, on};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

pub use self::guard::{Explained, is_https};
use crate::access::Role;
use crate::access::shares::Traffic;
use crate::list::{List, Page, Paging};
use crate::problem::{Problem, Result};
use crate::serve::App;

const DEFAULT_BODY_BYTES: usize = 64 * 1024;

/// Who may call a route, and what its handler is given besides `Extension<Source>`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Open,
    /// That role or a higher one, by token or session. Gives `Extension<Caller>`.
    Role(Role),
    /// An enrolled device, within its share of that traffic. Gives `Extension<Credential>`.
    Device(Traffic),
    /// An enrolment token.
    Enrolment,
}

type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

/// A media type, and the schema of what has it.
type Content = (&'static str, SchemaOf);

pub struct Route {
    pub method: Method,
    pub path: String,
    pub access: Access,
    handler: MethodRouter<App>,
    body_bytes: usize,
    /// Empty for the dashboard's pages and forms, which are no part of the API.
    summary: String,
    queries: Vec<SchemaOf>,
    body: Option<Content>,
    body_is_optional: bool,
    reply: Option<Content>,
}

impl Route {
    fn new<T: 'static>(method: Method, path: &str, access: Access, handler: impl Handler<T, App>) -> Self {
        Self {
            handler: on(MethodFilter::try_from(method.clone()).unwrap_or(MethodFilter::GET), handler),
            method,
            path: path.to_owned(),
            access,
            body_bytes: if access == Access::Open { body::SMALL_BYTES } else { DEFAULT_BODY_BYTES },
            summary: String::new(),
            queries: Vec::new(),
            body: None,
            body_is_optional: false,
            reply: None,
        }
    }

    pub fn get<T: 'static>(path: &str, access: Access, handler: impl Handler<T, App>) -> Self {
        Self::new(Method::GET, path, access, handler)
    }

    pub fn post<T: 'static>(path: &str, access: Access, handler: impl Handler<T, App>) -> Self {
        Self::new(Method::POST, path, access, handler)
    }

    /// A list as JSON at `path`, and whole as CSV at `path.csv`.
    pub fn list<L: List>(path: &str, access: Access, summary: &str) -> [Self; 2] {
        let json = Self::get(path, access, crate::api::list::<L>).api(summary).query::<L>().query::<Paging>();
        let csv =
            Self::get(&format!("{path}.csv"), access, csv::export::<L>).api(&format!("{summary}, as CSV"));
        [json.gives::<Page<L::Item>>(), csv.query::<L>().gives_text("text/csv")]
    }

    /// Makes the route part of the API: it is in the OpenAPI document, and its errors are JSON.
    pub fn api(self, summary: &str) -> Self {
        Self { summary: summary.to_owned(), ..self }
    }

    pub fn query<T: JsonSchema>(mut self) -> Self {
        self.queries.push(T::json_schema);
        self
    }

    pub fn takes<T: JsonSchema>(self) -> Self {
        Self { body: Some(("application/json", SchemaGenerator::subschema_for::<T>)), ..self }
    }

    pub fn may_take<T: JsonSchema>(self) -> Self {
        Self { body_is_optional: true, ..self.takes::<T>() }
    }

    pub fn takes_text(self, media_type: &'static str) -> Self {
        Self { body: Some((media_type, String::json_schema)), ..self }
    }

    /// A route that states no reply answers 204.
    pub fn gives<T: JsonSchema>(self) -> Self {
        Self { reply: Some(("application/json", SchemaGenerator::subschema_for::<T>)), ..self }
    }

    pub fn gives_text(self, media_type: &'static str) -> Self {
        Self { reply: Some((media_type, String::json_schema)), ..self }
    }

    /// The largest body. Otherwise it is 64 KiB, or 16 KiB on a route that is open to anyone.
    pub fn up_to(self, body_bytes: usize) -> Self {
        Self { body_bytes, ..self }
    }
}

pub fn router(app: &App, routes: Vec<Route>) -> Router {
    let add = |router: Router<App>, (number, route): (usize, Route)| {
        let Route { access, body_bytes, .. } = route;
        let gate = guard::Gate {
            app: Arc::clone(app),
            number,
            access,
            body_bytes,
            is_page: route.summary.is_empty(),
        };
        // The guard reads the body, within the route's own limit.
        let guarded = (DefaultBodyLimit::disable(), axum::middleware::from_fn_with_state(gate, guard::guard));
        router.route(&route.path, route.handler.route_layer(guarded))
    };
    let wrong_method = async || {
        Problem::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "wrong_method",
            "That address does not take this method.",
        )
    };
    let router = routes.into_iter().enumerate().fold(Router::new(), add);
    router.fallback(guard::not_found).method_not_allowed_fallback(wrong_method).with_state(Arc::clone(app))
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
