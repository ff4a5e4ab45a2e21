//! The routes, other than lists, that people and their scripts call.

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use hookward_events::time;
use hookward_wire::operator::{FleetPolicy, Push, Pushed};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::access::Caller;
use crate::access::tokens::{self, CreatedToken, NewToken, Token};
use crate::bundles;
use crate::fleet::listing::{self, DeviceView};
use crate::fleet::presence::{self, DeviceAction};
use crate::fleet::roster::RosterSummary;
use crate::fleet::{refusals, roster};
use crate::http::Params;
use crate::problem::Result;
use crate::records::findings::{self, FindingView, Triage};
use crate::serve::App;

/// The largest bundle, with room for its quoting.
pub const PUSH_BYTES: usize = hookward_policies::bundle::MAX_BYTES + 1024 * 1024;

pub async fn device(State(app): State<App>, Path(id): Path<String>) -> Result<Json<DeviceView>> {
    app.db.read(move |tx| listing::find(tx, &id)).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
pub struct Action {
    pub action: DeviceAction,
}

pub async fn act_on_device(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Json(Action { action }): Json<Action>,
) -> Result<Json<DeviceView>> {
    let acted = app.db.write(move |tx| {
        presence::act(tx, &caller.name, &id, action, time::now())?;
        listing::find(tx, &id)
    });
    acted.await.map(Json)
}

pub async fn triage(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(number): Path<i64>,
    Json(triage): Json<Triage>,
) -> Result<Json<FindingView>> {
    app.db.write(move |tx| findings::triage(tx, &caller.name, number, &triage)).await.map(Json)
}

pub async fn policy(State(app): State<App>) -> Result<Json<FleetPolicy>> {
    app.db.read(bundles::fleet_policy).await.map(Json)
}

pub async fn push(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Json(push): Json<Push>,
) -> Result<Json<Pushed>> {
    app.db
        .write(move |tx| crate::rollout::waves::push(tx, &caller.name, push))
        .await
        .map(|serial| Json(Pushed { serial }))
}

pub async fn replace_roster(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Params(columns): Params<roster::Columns>,
    file: Bytes,
) -> Result<Json<RosterSummary>> {
    let parsed = tokio::task::spawn_blocking(move || roster::parse(&file, &columns)).await??;
    app.db.write(move |tx| roster::replace(tx, &caller.name, &parsed)).await.map(Json)
}

pub async fn create_token(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Json(new): Json<NewToken>,
) -> Result<Json<CreatedToken>> {
    app.db.write(move |tx| tokens::create(tx, &caller.name, &new)).await.map(Json)
}

pub async fn revoke_token(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Result<Json<Token>> {
    app.db.write(move |tx| tokens::revoke(tx, &caller.name, &id)).await.map(Json)
}

pub async fn approve(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    app.db.write(move |tx| refusals::approve(tx, &caller.name, &id)).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn withdraw_approval(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    app.db.write(move |tx| refusals::withdraw_approval(tx, &caller.name, &id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
