//! The routes that devices call. Nothing is acknowledged before it is committed.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::{Extension, Json};
use hookward_events::time;
use hookward_wire::device::{Enrolled, HeartbeatReply, Uploaded};
use serde::de::DeserializeOwned;

use crate::fleet::enrol::Applicant;
use crate::fleet::identity::Credential;
use crate::fleet::report::Beat;
use crate::http;
use crate::problem::{Problem, Result};
use crate::records::upload::Upload;
use crate::serve::App;

pub const HEARTBEAT_BYTES: usize = 1024 * 1024;

fn read<T: DeserializeOwned>(what: &str, body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|cause| {
        Problem::invalid(format!(
            "The body is not {what}: {}",
            hookward_events::text::cut(&cause.to_string(), 300)
        ))
    })
}

pub async fn enrol(State(app): State<App>, headers: HeaderMap, body: Bytes) -> Result<Json<Enrolled>> {
    let applicant = Applicant::new(http::bearer(&headers)?.to_owned(), read("an enrolment", &body)?)?;
    app.enrolments.submit(applicant).await.map(Json)
}

pub async fn heartbeat(
    State(app): State<App>,
    Extension(credential): Extension<Credential>,
    body: Bytes,
) -> Result<Json<HeartbeatReply>> {
    let now = time::now();
    let _room = app.limits.hold(&credential.hash, body.len(), now)?;
    let beat = Beat::new(read("a heartbeat", &body)?, now);
    let mut reply = app.heartbeats.submit((credential, beat)).await?;
    if !app.waiting.has_room() {
        reply.wait_ticket.clear();
    }
    Ok(Json(HeartbeatReply { interval_seconds: app.options.heartbeat_seconds.into(), ..reply }))
}

pub async fn upload(
    State(app): State<App>,
    Extension(credential): Extension<Credential>,
    body: Bytes,
) -> Result<Json<Uploaded>> {
    let _room = app.limits.hold(&credential.hash, body.len(), time::now())?;
    let _turn = app.limits.upload_turn().await?;
    let upload = tokio::task::spawn_blocking(move || Upload::read(&body)).await??;
    let uploaded = app.db.write(move |tx| upload.store(tx, &credential.device_id, time::now())).await?;
    app.metrics.upload(&uploaded);
    Ok(Json(uploaded))
}
