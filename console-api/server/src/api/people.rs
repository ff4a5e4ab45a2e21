//! The routes, other than lists, that people and their scripts call.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use hookward_events::time;
use hookward_wire::operator::{self, FleetPolicy, Push, Pushed};
use serde_json::Value;

use crate::access::tokens::{self, CreatedToken, NewToken, Token};
use crate::access::{ADMIN, OPERATOR, VIEWER};
use crate::app::App;
use crate::bundles;
use crate::db::Tx;
use crate::fleet::listing::{self, DeviceView};
use crate::fleet::presence::{self, ActionRequest};
use crate::fleet::refusals;
use crate::fleet::roster::{self, RosterSummary};
use crate::http::{Filters, Params, Route, SignedIn};
use crate::problem::Result;
use crate::records::findings::{FindingFilter, FindingView};
use crate::records::triage::{self, BulkTriage, Triage, Triaged};
use crate::rollout::waves;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/v1/devices/{id}", VIEWER, device).api("One device").gives::<DeviceView>(),
        Route::post("/api/v1/devices/{id}/actions", ADMIN, act_on_device)
            .api("Retire, revoke or reinstate a device")
            .takes::<ActionRequest>()
            .gives::<DeviceView>(),
        Route::post("/api/v1/findings/{number}/triage", OPERATOR, triage)
            .api("Set a finding's status and note")
            .takes::<Triage>()
            .gives::<FindingView>(),
        Route::post("/api/v1/findings/triage", OPERATOR, triage_many)
            .api("Set the status of the findings that match: the open ones, unless `status` says")
            .query::<FindingFilter>()
            .takes::<BulkTriage>()
            .gives::<Triaged>(),
        Route::get(operator::POLICY, VIEWER, policy)
            .api("What is published, and what the fleet would accept")
            .gives::<FleetPolicy>(),
        Route::post(operator::BUNDLES, OPERATOR, push)
            .api("Publish a signed bundle, to everyone or in waves")
            .takes::<Push>()
            .up_to(2 * PUSH_BYTES)
            .gives::<Pushed>(),
        Route::get(&format!("{}/{{serial}}", operator::BUNDLES), VIEWER, bundle)
            .api("A bundle, as it was pushed")
            .gives::<Value>(),
        Route::post("/api/v1/roster", OPERATOR, replace_roster)
            .api("Replace the roster with an MDM's device list")
            .query::<roster::Columns>()
            .takes_text("text/csv")
            .up_to(roster::FILE_BYTES)
            .gives::<RosterSummary>(),
        Route::post("/api/v1/tokens", ADMIN, create_token)
            .api("Make a token")
            .takes::<NewToken>()
            .gives::<CreatedToken>(),
        Route::post("/api/v1/tokens/{id}/revoke", ADMIN, revoke_token).api("Revoke a token").gives::<Token>(),
        Route::post("/api/v1/refused-enrolments/{id}/approve", ADMIN, approve)
            .api("Let a revoked machine enrol again"),
        Route::post("/api/v1/refused-enrolments/{id}/withdraw", ADMIN, withdraw_approval)
            .api("Take back an approval that has not been used"),
    ]
}

/// The largest bundle, with room for its quoting.
pub const PUSH_BYTES: usize = hookward_policies::bundle::MAX_BYTES + 1024 * 1024;

async fn device(State(app): State<App>, Path(id): Path<String>) -> Result<Json<DeviceView>> {
    app.db.read(move |tx| listing::find(tx, &id)).await.map(Json)
}

async fn act_on_device(
    signed_in: SignedIn,
    Path(id): Path<String>,
    Json(ActionRequest { action }): Json<ActionRequest>,
) -> Result<Json<DeviceView>> {
    let acted = signed_in.change(move |tx, actor| {
        presence::act(tx, actor, &id, action, time::now())?;
        listing::find(tx, &id)
    });
    acted.await.map(Json)
}

async fn triage(
    signed_in: SignedIn,
    Path(number): Path<i64>,
    Json(triage): Json<Triage>,
) -> Result<Json<FindingView>> {
    signed_in.change(move |tx, actor| triage::one(tx, actor, number, &triage)).await.map(Json)
}

async fn triage_many(
    signed_in: SignedIn,
    Filters(filter): Filters<FindingFilter>,
    Json(bulk): Json<BulkTriage>,
) -> Result<Json<Triaged>> {
    let select = move |tx: &Tx| Ok((triage::select(tx, filter, &bulk)?, bulk));
    let (selection, bulk) = signed_in.app.db.read(select).await?;
    signed_in.change(move |tx, actor| triage::many(tx, actor, selection, &bulk)).await.map(Json)
}

async fn policy(State(app): State<App>) -> Result<Json<FleetPolicy>> {
    app.db.read(bundles::fleet_policy).await.map(Json)
}

async fn push(signed_in: SignedIn, Json(push): Json<Push>) -> Result<Json<Pushed>> {
    signed_in
        .change(move |tx, actor| waves::push(tx, actor, push))
        .await
        .map(|serial| Json(Pushed { serial }))
}

async fn replace_roster(
    signed_in: SignedIn,
    Params(columns): Params<roster::Columns>,
    file: Bytes,
) -> Result<Json<RosterSummary>> {
    let parsed = tokio::task::spawn_blocking(move || roster::parse(&file, &columns)).await??;
    signed_in.change(move |tx, actor| roster::replace(tx, actor, &parsed)).await.map(Json)
}

async fn create_token(signed_in: SignedIn, Json(new): Json<NewToken>) -> Result<Json<CreatedToken>> {
    signed_in.change(move |tx, actor| tokens::create(tx, actor, &new)).await.map(Json)
}

async fn revoke_token(signed_in: SignedIn, Path(id): Path<String>) -> Result<Json<Token>> {
    signed_in.change(move |tx, actor| tokens::revoke(tx, actor, &id)).await.map(Json)
}

async fn approve(signed_in: SignedIn, Path(id): Path<String>) -> Result<StatusCode> {
    signed_in.change(move |tx, actor| refusals::approve(tx, actor, &id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn withdraw_approval(signed_in: SignedIn, Path(id): Path<String>) -> Result<StatusCode> {
    signed_in.change(move |tx, actor| refusals::withdraw_approval(tx, actor, &id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn bundle(State(app): State<App>, Path(serial): Path<u64>) -> Result<impl IntoResponse> {
    let bundle = app.bundles.get(&app.db, serial).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], bundle))
}
