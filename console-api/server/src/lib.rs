//! The console: its API and dashboard. [`main`] is all of `hookward-console`.
//!
//! A replica keeps nothing but caches: all state is in the database (`db`). `routes` lists every route with
//! who may call it; handlers are in `api` and `pages`; `fleet`, `records`, `bundles` and `access` do the work.
//!
//! Internal to Hookward: no stable API.

mod access;
mod api;
mod bundles;
mod cli;
mod connections;
mod db;
mod demo;
mod fleet;
mod http;
mod list;
mod metrics;
mod outgoing;
mod outputs;
mod pages;
mod problem;
mod records;
mod retention;
mod rollout;
mod routes;
mod serve;
mod sweep;
mod tls;

pub use cli::{main, run};

/// For the fuzz targets.
pub mod parsers {
    pub use crate::access::sessions::cookie_named;
    pub use crate::fleet::identity::Credential;
    pub use crate::fleet::roster::{Columns, parse as roster};
    pub use crate::records::upload::Upload;
}

/// The method and path of every route, so that the tests can try each one.
pub fn routes() -> Vec<(axum::http::Method, String)> {
    routes::all().into_iter().map(|route| (route.method, route.path)).collect()
}
