//! The routes of developers' requests for exceptions.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use hookward_wire::request::{
    AwaitDecisions, DECISIONS, DEVICE_REQUESTS, Decisions, ExceptionRequest, REQUEST_BYTES,
};

use super::lists::both_forms;
use crate::access::{DEVICE, OPERATOR, VIEWER};
use crate::app::App;
use crate::devices::Credential;
use crate::http::{Route, SignedIn};
use crate::limits::body;
use crate::problem::Result;
use crate::requests::{self, Approve, Refuse, RequestFilter, RequestView};

const REQUESTS: &str = "/api/v1/requests";

pub fn routes() -> Vec<Route> {
    let mut routes = vec![
        Route::post(DEVICE_REQUESTS, DEVICE, receive)
            .api("Ask to have a blocked call approved")
            .takes::<ExceptionRequest>()
            .up_to(REQUEST_BYTES),
        Route::post(DECISIONS, DEVICE, decisions)
            .api("Wait for decisions on this device's requests")
            .takes::<AwaitDecisions>()
            .up_to(body::SMALL_BYTES)
            .gives::<Decisions>(),
        Route::get(&format!("{REQUESTS}/{{id}}"), VIEWER, one).api("One request").gives::<RequestView>(),
        Route::post(&format!("{REQUESTS}/{{id}}/approve"), OPERATOR, approve)
            .api("Let that user make that call, once or for a time")
            .may_take::<Approve>()
            .gives::<RequestView>(),
        Route::post(&format!("{REQUESTS}/{{id}}/refuse"), OPERATOR, refuse)
            .api("Refuse a request, or take back its approval")
            .may_take::<Refuse>()
            .gives::<RequestView>(),
    ];
    routes.extend(both_forms::<RequestFilter>(REQUESTS, VIEWER, "Requests for exceptions, newest first"));
    routes
}

async fn receive(
    State(app): State<App>,
    Extension(device): Extension<Credential>,
    Json(request): Json<ExceptionRequest>,
) -> Result<StatusCode> {
    app.db.write(move |tx| requests::receive(tx, &device.device_id, &request)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn decisions(
    State(app): State<App>,
    Extension(device): Extension<Credential>,
    Json(AwaitDecisions { ticket, .. }): Json<AwaitDecisions>,
) -> Result<Json<Decisions>> {
    requests::await_decisions(&app.db, &app.decisions, &device.device_id, &ticket, &app.shutdown)
        .await
        .map(Json)
}

async fn one(State(app): State<App>, Path(id): Path<String>) -> Result<Json<RequestView>> {
    app.db.read(move |tx| requests::find(tx, &id)).await.map(Json)
}

async fn approve(
    signed_in: SignedIn,
    Path(id): Path<String>,
    how: Option<Json<Approve>>,
) -> Result<Json<RequestView>> {
    let Json(how) = how.unwrap_or_default();
    signed_in.change(move |tx, actor| requests::approve(tx, actor, &id, &how)).await.map(Json)
}

async fn refuse(
    signed_in: SignedIn,
    Path(id): Path<String>,
    how: Option<Json<Refuse>>,
) -> Result<Json<RequestView>> {
    let Json(how) = how.unwrap_or_default();
    signed_in.change(move |tx, actor| requests::refuse(tx, actor, &id, &how)).await.map(Json)
}
