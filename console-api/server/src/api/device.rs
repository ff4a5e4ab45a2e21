//! The routes that devices call. Nothing is acknowledged before it is committed.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use hookward_events::time;
use hookward_wire::device as wire;
use hookward_wire::device::{
    AskDirections, Enroll, Enrolled, Heartbeat, HeartbeatReply, Inventory, Uploaded,
};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::access::{Access, DEVICE, Traffic};
use crate::app::App;
use crate::db::settings;
use crate::devices::Credential;
use crate::devices::report::ReceivedHeartbeat;
use crate::fleet::enrol::EnrolmentRequest;
use crate::fleet::refusals;
use crate::http::{Route, identify};
use crate::limits::body;
use crate::limits::throttle::EntryPoint;
use crate::problem::{Code, Problem, Result};
use crate::records::upload::{self, ParsedUpload};
use crate::rollout::{Directions, Recipient};

const HEARTBEAT_BYTES: usize = 1024 * 1024;
/// A real heartbeat of the largest size has fewer rows than this. Without the limit, a body of empty rows would take
/// a hundred times its size in memory once parsed.
const HEARTBEAT_ROWS: usize = 20_000;
/// A finding with the actions around it takes a part of this. Such uploads are stored in batches.
const SMALL_UPLOAD_BYTES: usize = body::SMALL_BYTES;
/// How long a machine whose token was refused has to say what it is called.
const NAME_WITHIN: Duration = Duration::from_secs(1);

pub fn routes() -> Vec<Route> {
    vec![
        Route::post(wire::ENROLL, Access::Enrolment, enrol)
            .api("Trade an enrolment token and a secret for a credential; the same secret gives the same device")
            .takes::<Enroll>()
            .gives::<Enrolled>(),
        Route::post(wire::HEARTBEAT, Access::Device(Traffic::Heartbeat), heartbeat)
            .api("Report, and learn which bundle to run")
            .takes::<Heartbeat>()
            .up_to(HEARTBEAT_BYTES)
            .gives::<HeartbeatReply>(),
        Route::post(wire::DIRECTIONS, DEVICE, directions)
            .api("Learn which bundle to run, without reporting")
            .takes::<wire::AskDirections>()
            .up_to(8 * 1024)
            .gives::<HeartbeatReply>(),
        Route::post(wire::INVENTORY, Access::Device(Traffic::Upload), inventory)
            .api("Replace the device's inventory, when the reply to a heartbeat wants it")
            .takes::<Inventory>()
            .up_to(HEARTBEAT_BYTES),
        Route::post(wire::RECORDS, Access::Device(Traffic::Upload), upload)
            .api("Upload findings, events and answers")
            .takes::<wire::Upload>()
            .up_to(wire::UPLOAD_BYTES)
            .gives::<Uploaded>(),
    ]
}

fn read<T: DeserializeOwned>(what: &str, body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|cause| {
        Problem::invalid(format!(
            "The body is not {what}: {}",
            hookward_events::text::cut(&cause.to_string(), 300)
        ))
    })
}

async fn enrol(State(app): State<App>, headers: HeaderMap, body: Bytes) -> Result<Json<Enrolled>> {
    let request =
        EnrolmentRequest::new(identify::bearer(&headers)?.to_owned(), read("an enrolment", &body)?)?;
    let enrolled = app.enrolments.submit(request).await?;
    app.throttle.recognise(EntryPoint::Device, &enrolled.credential);
    Ok(Json(enrolled))
}

/// Lists a machine under Refused enrolments, where an administrator sees that the MDM has a wrong or lapsed
/// token. The refusal is already decided, so this happens only within the limit on refusals, and for a small
/// body that comes at once.
pub async fn note_refused_token(app: &App, body: Body, refusal: &Problem) {
    let is_about_a_token = matches!(refusal.code, Code::UnknownToken | Code::LapsedToken | Code::Forbidden);
    if !is_about_a_token || !app.throttle.may_record(refusal) {
        return;
    }
    let reading = body::read(body, body::SMALL_BYTES, app.body_memory.pool(Access::Open, body::SMALL_BYTES));
    let Ok(Ok((bytes, _memory))) = tokio::time::timeout(NAME_WITHIN, reading).await else { return };
    let Ok(request) =
        read("an enrolment", &bytes).and_then(|sent| EnrolmentRequest::new(String::new(), sent))
    else {
        return;
    };
    let refused = request.refused(refusal);
    if let Err(problem) = app.db.write(move |tx| refusals::record(tx, vec![refused], time::now())).await {
        log::error!("cannot list a refused enrolment: {problem}");
    }
}

/// `what` is a heartbeat or an inventory.
fn check_row_count(what: &str, json: &[u8]) -> Result<()> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Rows {
        coverage: Vec<IgnoredAny>,
        mcp_servers: Vec<IgnoredAny>,
        items: Vec<IgnoredAny>,
        accounts: Vec<IgnoredAny>,
    }
    if json.len() > body::SMALL_BYTES {
        let rows: Rows = read(what, json)?;
        if rows.coverage.len() + rows.mcp_servers.len() + rows.items.len() + rows.accounts.len()
            > HEARTBEAT_ROWS
        {
            return Err(Problem::too_large(format!("There may be at most {HEARTBEAT_ROWS} rows in {what}.")));
        }
    }
    Ok(())
}

async fn heartbeat(
    State(app): State<App>,
    Extension(credential): Extension<Credential>,
    body: Bytes,
) -> Result<Json<HeartbeatReply>> {
    app.quotas.charge_body(&credential, Traffic::Heartbeat, body.len());
    check_row_count("a heartbeat", &body)?;
    let heartbeat = ReceivedHeartbeat::new(read("a heartbeat", &body)?, time::now());
    let mut reply = app.heartbeats.submit((credential, heartbeat)).await?;
    if !app.long_polls.has_room() {
        reply.wait_ticket.clear();
    }
    Ok(Json(HeartbeatReply { interval_seconds: app.options.heartbeat_seconds.into(), ..reply }))
}

async fn inventory(
    State(app): State<App>,
    Extension(credential): Extension<Credential>,
    body: Bytes,
) -> Result<StatusCode> {
    app.quotas.charge_body(&credential, Traffic::Upload, body.len());
    check_row_count("an inventory", &body)?;
    let mut inventory: Inventory = read("an inventory", &body)?;
    inventory.fit();
    // Any of its items may be new to the fleet, and so be kept after the device has dropped it.
    app.quotas.charge_records(&credential, inventory.items.len(), body.len());
    app.inventories.submit((credential, inventory)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn upload(
    State(app): State<App>,
    Extension(credential): Extension<Credential>,
    body: Bytes,
) -> Result<Json<Uploaded>> {
    let body_bytes = body.len();
    app.quotas.charge_body(&credential, Traffic::Upload, body_bytes);
    let uploaded = if body_bytes <= SMALL_UPLOAD_BYTES {
        store_upload(&app, &credential, ParsedUpload::read(&body)?, body_bytes).await?
    } else {
        let _turn = app.upload_turns.acquire().await.map_err(Problem::unavailable)?;
        let upload = tokio::task::spawn_blocking(move || ParsedUpload::read(&body)).await??;
        store_upload(&app, &credential, upload, body_bytes).await?
    };
    app.metrics.upload(&uploaded);
    Ok(Json(uploaded))
}

async fn store_upload(
    app: &App,
    device: &Credential,
    upload: ParsedUpload,
    body_bytes: usize,
) -> Result<Uploaded> {
    let records = upload.records();
    let storage_each = app.quotas.charge_records(device, records, body_bytes);
    let job = (device.clone(), upload);
    let uploaded = if body_bytes <= SMALL_UPLOAD_BYTES {
        app.uploads.submit(job).await
    } else {
        app.db.write(move |tx| upload::store_all(tx, vec![job])?.remove(0)).await
    };
    let stored = uploaded.as_ref().map_or(0, |uploaded| uploaded.stored);
    app.quotas.refund_storage(device, (records - stored) as u64 * storage_each);
    uploaded
}

/// Gives what the reply to a heartbeat would, so that a policy still reaches a device whose heartbeats do not arrive.
/// Nothing is recorded, so asking does not keep a device online.
async fn directions(
    State(app): State<App>,
    Extension(credential): Extension<Credential>,
    Json(question): Json<AskDirections>,
) -> Result<Json<HeartbeatReply>> {
    let now = time::now();
    let (epoch, directions) = app.db.read(|tx| Ok((settings::epoch(tx)?, Directions::load(tx)?))).await?;
    let recipient =
        Recipient { device_id: &credential.device_id, groups: &question.groups, has: &question.has };
    let mut reply = directions.reply(&recipient, now);
    if !app.long_polls.has_room() {
        reply.wait_ticket.clear();
    }
    let interval_seconds = app.options.heartbeat_seconds.into();
    Ok(Json(HeartbeatReply { version: hookward_wire::VERSION, epoch, interval_seconds, time: now, ..reply }))
}
