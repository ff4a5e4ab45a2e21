//! The API's routes and handlers. `http` says how a handler is written.

mod csv;
pub mod device;
mod hunts;
mod lists;
mod outputs;
mod people;
mod releases;
mod requests;
mod rollout;

use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use serde_json::Value;

use crate::access::{Access, VIEWER};
use crate::app::App;
use crate::http::{self, Route};
use crate::problem::{Code, Problem, Result};

pub fn routes() -> Vec<Route> {
    let groups = [
        service_routes(),
        device::routes(),
        lists::routes(),
        people::routes(),
        rollout::routes(),
        releases::routes(),
        outputs::routes(),
        hunts::routes(),
        requests::routes(),
    ];
    groups.into_iter().flatten().collect()
}

fn service_routes() -> Vec<Route> {
    vec![
        Route::get("/healthz", Access::Open, health)
            .api("200 when this replica is ready")
            .gives_text("text/plain"),
        Route::get("/metrics", VIEWER, metrics).api("Metrics for Prometheus").gives_text("text/plain"),
        Route::get("/api/v1/openapi.json", Access::Open, openapi).api("This document").gives::<Value>(),
    ]
}

async fn health(State(app): State<App>) -> Result<&'static str> {
    if app.ready.load(Ordering::Relaxed) {
        return Ok("ok\n");
    }
    Err(Problem::new(Code::Unavailable, "This replica cannot reach its database."))
}

async fn metrics(State(app): State<App>) -> Result<impl IntoResponse> {
    let text = app.db.clone().read(move |tx| app.metrics.render(tx)).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

async fn openapi() -> impl IntoResponse {
    static DOCUMENT: LazyLock<String> =
        LazyLock::new(|| format!("{:#}\n", http::openapi::document(&routes())));
    ([(header::CONTENT_TYPE, "application/json")], DOCUMENT.as_str())
}
