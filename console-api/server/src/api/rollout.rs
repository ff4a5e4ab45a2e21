//! The routes of waves, trials, pauses and long polls.

use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use hookward_wire::rollout::{
    DEVICE_TRIALS, NewPause, NewTrial, Overview, PAUSES, Pause, ROLLOUT, Steer, TRIAL, TrialReport,
    TrialResults, WAIT, Wait, Waited,
};
use serde_json::Value;

use super::people;
use crate::access::{DEVICE, OPERATOR, VIEWER};
use crate::app::App;
use crate::devices::Credential;
use crate::http::{Route, SignedIn};
use crate::problem::{Problem, Result};
use crate::rollout::{Recipient, long_polls, overview, pauses, trials, waves};

pub fn routes() -> Vec<Route> {
    vec![
        Route::post(WAIT, DEVICE, wait)
            .api("Wait for a push, a trial or a pause")
            .takes::<Wait>()
            .up_to(8 * 1024)
            .gives::<Waited>(),
        Route::get(&format!("{}/{{serial}}", hookward_wire::device::BUNDLES), DEVICE, bundle)
            .api("Download a bundle")
            .gives::<Value>(),
        Route::get(&format!("{DEVICE_TRIALS}/{{serial}}"), DEVICE, trial_file)
            .api("Download a trial")
            .gives::<Value>(),
        Route::post(DEVICE_TRIALS, DEVICE, report)
            .api("Report what a trial matched")
            .takes::<TrialReport>()
            .up_to(1024 * 1024),
        Route::get(ROLLOUT, VIEWER, status)
            .api("How far the published bundle has got, and what is paused")
            .gives::<Overview>(),
        Route::post(ROLLOUT, OPERATOR, steer)
            .api("Advance, resume or abort a waved push")
            .takes::<Steer>()
            .gives::<Overview>(),
        Route::get(TRIAL, VIEWER, results)
            .api("What the latest trial would have blocked")
            .gives::<TrialResults>(),
        Route::post(TRIAL, OPERATOR, begin_trial)
            .api("Start a signed trial, in place of the last")
            .takes::<NewTrial>()
            .up_to(people::PUSH_BYTES)
            .gives::<TrialResults>(),
        Route::post(PAUSES, OPERATOR, pause)
            .api("Turn a rule down to monitoring")
            .takes::<NewPause>()
            .gives::<Pause>(),
        Route::post(&format!("{PAUSES}/{{id}}/end"), OPERATOR, unpause).api("End a pause").gives::<Pause>(),
    ]
}

async fn wait(
    State(app): State<App>,
    Extension(credential): Extension<Credential>,
    Json(wait): Json<Wait>,
) -> Json<Waited> {
    let recipient = Recipient { device_id: &credential.device_id, groups: &wait.groups, has: &wait.has };
    Json(long_polls::wait(&app.long_polls, recipient, &wait.ticket, &app.shutdown).await)
}

async fn bundle(State(app): State<App>, Path(serial): Path<u64>) -> Result<impl IntoResponse> {
    app.long_polls.download_turn().await?;
    let bundle = app.bundles.get(&app.db, serial).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], bundle))
}

async fn trial_file(State(app): State<App>, Path(serial): Path<u64>) -> Result<impl IntoResponse> {
    app.long_polls.download_turn().await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], app.db.read(move |tx| trials::file(tx, serial)).await?))
}

async fn report(
    State(app): State<App>,
    Extension(credential): Extension<Credential>,
    Json(report): Json<TrialReport>,
) -> Result<StatusCode> {
    let _turn = app.upload_turns.acquire().await.map_err(Problem::unavailable)?;
    app.db.write(move |tx| trials::count_report(tx, &credential.device_id, report)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn status(State(app): State<App>) -> Result<Json<Overview>> {
    app.db.read(overview).await.map(Json)
}

async fn steer(signed_in: SignedIn, Json(steer): Json<Steer>) -> Result<Json<Overview>> {
    signed_in
        .change(move |tx, actor| {
            waves::steer(tx, actor, steer)?;
            overview(tx)
        })
        .await
        .map(Json)
}

async fn results(State(app): State<App>) -> Result<Json<TrialResults>> {
    app.db.read(trials::results).await.map(Json)
}

async fn begin_trial(signed_in: SignedIn, Json(new): Json<NewTrial>) -> Result<Json<TrialResults>> {
    signed_in
        .change(move |tx, actor| {
            trials::begin(tx, actor, &new)?;
            trials::results(tx)
        })
        .await
        .map(Json)
}

async fn pause(signed_in: SignedIn, Json(new): Json<NewPause>) -> Result<Json<Pause>> {
    signed_in.change(move |tx, actor| pauses::begin(tx, actor, new)).await.map(Json)
}

async fn unpause(signed_in: SignedIn, Path(id): Path<String>) -> Result<Json<Pause>> {
    signed_in.change(move |tx, actor| pauses::end(tx, actor, &id)).await.map(Json)
}
