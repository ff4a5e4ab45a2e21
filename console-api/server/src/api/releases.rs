//! The routes of releases of the device's programs.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use hookward_wire::release::{
    ADVANCE, DEVICE_RELEASES, NewRelease, RELEASE, RELEASE_BYTES, ReleaseStatus, ShownRelease, WITHDRAW,
};

use crate::access::{DEVICE, OPERATOR, VIEWER};
use crate::app::App;
use crate::http::{Route, SignedIn};
use crate::problem::{Problem, Result};
use crate::rollout::releases;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get(&format!("{DEVICE_RELEASES}/{{id}}/{{part}}"), DEVICE, part)
            .api("Download a part of a release")
            .gives_text("text/plain"),
        Route::get(RELEASE, VIEWER, show)
            .api("The release on offer, and the versions in use")
            .gives::<ReleaseStatus>(),
        Route::post(RELEASE, OPERATOR, push)
            .api("Offer a signed release")
            .takes::<NewRelease>()
            .up_to(RELEASE_BYTES + 64 * 1024)
            .gives::<ReleaseStatus>(),
        Route::post(ADVANCE, OPERATOR, advance)
            .api("Offer the release to the next wave")
            .may_take::<ShownRelease>()
            .gives::<ReleaseStatus>(),
        Route::post(WITHDRAW, OPERATOR, withdraw)
            .api("Stop offering the release")
            .may_take::<ShownRelease>()
            .gives::<ReleaseStatus>(),
    ]
}

async fn part(State(app): State<App>, Path((id, part)): Path<(String, u32)>) -> Result<String> {
    let missing = || Problem::not_found("such release on offer");
    if !id.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(missing());
    }
    app.long_polls.download_turn().await?;
    app.db.read(move |tx| releases::part(tx, &id, part)).await?.ok_or_else(missing)
}

async fn show(State(app): State<App>) -> Result<Json<ReleaseStatus>> {
    app.db.read(releases::status).await.map(Json)
}

async fn push(signed_in: SignedIn, Json(new): Json<NewRelease>) -> Result<Json<ReleaseStatus>> {
    let release = tokio::task::spawn_blocking(move || releases::check(new)).await??;
    signed_in.change(move |tx, actor| releases::push(tx, actor, release)).await.map(Json)
}

async fn advance(signed_in: SignedIn, body: Bytes) -> Result<Json<ReleaseStatus>> {
    let shown = shown(&body)?;
    signed_in.change(move |tx, actor| releases::advance(tx, actor, &shown)).await.map(Json)
}

async fn withdraw(signed_in: SignedIn, body: Bytes) -> Result<Json<ReleaseStatus>> {
    let shown = shown(&body)?;
    signed_in.change(move |tx, actor| releases::withdraw(tx, actor, &shown)).await.map(Json)
}

/// The body is optional, and may also be `null`.
fn shown(body: &[u8]) -> Result<ShownRelease> {
    if body.trim_ascii().is_empty() {
        return Ok(ShownRelease::default());
    }
    let shown: Option<ShownRelease> = serde_json::from_slice(body)
        .map_err(|cause| Problem::invalid(format!("The body is not a `version` and `passed`: {cause}")))?;
    Ok(shown.unwrap_or_default())
}
