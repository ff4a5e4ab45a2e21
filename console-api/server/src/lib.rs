//! The console: its API and dashboard. [`main`] is all of `hookward-console`.
//!
//! A replica keeps only caches and rate limits in memory. Everything else is in the database.
//!
//! # Layers
//!
//! A module uses only modules in the rows above its own.
//!
//! | Modules | Job |
//! |---|---|
//! | `problem`, `shutdown`, `tls`, `outgoing` | The error type, and helpers that know nothing of the console |
//! | `secret`, `connections` | Random secrets and hashes; accepting connections |
//! | `db`, `own_findings` | SQLite and PostgreSQL behind one interface; findings that the console raises |
//! | `list` | Paging |
//! | `devices` | What a device is, and who owns it |
//! | `audit`, `tallies`, `sent_forms`, `pause_spans` | The audit log; devices counted by facet; forms that were carried out; when rules were paused |
//! | `access`, `bundles`, `outputs` | Tokens and sessions; signed bundles; sending records elsewhere |
//! | `limits`, `records`, `rollout`, `metrics` | Rate limits; findings and events; what devices should run; Prometheus |
//! | `fleet`, `hunts`, `requests`, `backup` | Enrolment, heartbeats and the fleet's lists; hunts; requests for exceptions; backup and restore |
//! | `demo`, `retention` | The simulated fleet; deleting old rows |
//! | `app` | A replica's options and shared services |
//! | `http`, `sweep` | What handlers are written with; periodic upkeep |
//! | `api`, `pages` | All routes and handlers |
//! | `router` | The guard in front of every route |
//! | `serve` | Starting and stopping a replica |
//! | `cli` | The command line |
//!
//! To add a route, start with "Writing a handler" at the top of `http/mod.rs`.
//!
//! Internal to Hookward: no stable API.

mod access;
mod api;
mod app;
mod audit;
mod backup;
mod bundles;
mod cli;
mod connections;
mod db;
mod demo;
mod devices;
mod fleet;
mod http;
mod hunts;
mod limits;
mod list;
mod metrics;
mod outgoing;
mod outputs;
mod own_findings;
mod pages;
mod pause_spans;
mod problem;
mod records;
mod requests;
mod retention;
mod rollout;
mod router;
mod secret;
mod sent_forms;
mod serve;
mod shutdown;
mod sweep;
mod tallies;
mod tls;

pub use cli::{main, run};

/// For the fuzz targets.
pub mod parsers {
    pub use crate::devices::Credential;
    pub use crate::fleet::roster::{Columns, parse as roster};
    pub use crate::http::cookie::cookie_named;
    pub use crate::records::upload::ParsedUpload;
}

/// The method and path of every route, so that the tests can try each one.
pub fn routes() -> Vec<(axum::http::Method, String)> {
    router::routes().into_iter().map(|route| (route.method, route.path)).collect()
}
