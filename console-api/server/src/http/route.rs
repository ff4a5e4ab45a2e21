//! A route states who may call it and what it takes and gives. The guard and the OpenAPI document are both made
//! from that, so neither can miss a route.

use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, MethodRouter, on};
use schemars::{JsonSchema, Schema, SchemaGenerator};

use crate::access::Access;
use crate::app::App;
use crate::limits::body;

const DEFAULT_BODY_BYTES: usize = 64 * 1024;

type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

/// A media type, and the schema of what has it.
pub(super) type Content = (&'static str, SchemaOf);

#[derive(Clone, Copy, PartialEq)]
pub enum RouteKind {
    /// In the OpenAPI document; its errors are JSON.
    Api,
    /// Part of the dashboard; its errors are HTML.
    Page,
}

pub struct Route {
    pub method: Method,
    pub path: String,
    pub access: Access,
    pub handler: MethodRouter<App>,
    pub body_bytes: usize,
    /// None for the dashboard's pages and forms, which are no part of the API.
    pub(super) summary: Option<String>,
    pub(super) queries: Vec<SchemaOf>,
    pub(super) body: Option<Content>,
    pub(super) body_is_optional: bool,
    pub(super) reply: Option<Content>,
}

impl Route {
    fn new<T: 'static>(method: Method, path: &str, access: Access, handler: impl Handler<T, App>) -> Self {
        Self {
            handler: on(MethodFilter::try_from(method.clone()).unwrap_or(MethodFilter::GET), handler),
            method,
            path: path.to_owned(),
            access,
            body_bytes: if access == Access::Open { body::SMALL_BYTES } else { DEFAULT_BODY_BYTES },
            summary: None,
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

    /// Makes the route part of the API: it is in the OpenAPI document, and its errors are JSON.
    pub fn api(self, summary: &str) -> Self {
        Self { summary: Some(summary.to_owned()), ..self }
    }

    pub fn kind(&self) -> RouteKind {
        if self.summary.is_some() { RouteKind::Api } else { RouteKind::Page }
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
