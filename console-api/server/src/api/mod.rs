//! The API's handlers. They only translate: the work is in the modules that they call.

pub mod device;
pub mod directions;
pub mod people;

use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;

use crate::http::Params;
use crate::list::{List, Page, Paging};
use crate::problem::{Problem, Result};
use crate::serve::App;

const JSON: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "application/json")];

pub async fn list<L: List>(
    State(app): State<App>,
    Params(list): Params<L>,
    Params(paging): Params<Paging>,
) -> Result<Json<Page<L::Item>>> {
    let paging = paging.checked()?;
    app.db.read(move |tx| list.page(tx, &paging)).await.map(Json)
}

pub async fn health(State(app): State<App>) -> Result<&'static str> {
    if app.ready.load(Ordering::Relaxed) {
        return Ok("ok\n");
    }
    Err(Problem::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "unavailable",
        "This replica cannot reach its database.",
    ))
}

pub async fn metrics(State(app): State<App>) -> Result<impl IntoResponse> {
    let text = app.db.clone().read(move |tx| app.metrics.render(tx)).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

pub async fn openapi() -> impl IntoResponse {
    static DOCUMENT: LazyLock<String> =
        LazyLock::new(|| format!("{:#}\n", crate::http::openapi::document(&crate::routes::all())));
    (JSON, DOCUMENT.as_str())
}

pub async fn bundle(State(app): State<App>, Path(serial): Path<u64>) -> Result<impl IntoResponse> {
    Ok((JSON, app.bundles.get(&app.db, serial).await?))
}
