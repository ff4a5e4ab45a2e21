//! The routes of hunts.

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use hookward_wire::hunt::{
    AnswerRoom, DEVICE_HUNTS, HUNT_DEVICES, HUNT_MATCHES, HUNTS, Hunt, HuntAnswer, HuntOrder,
};

use super::lists::both_forms;
use crate::access::{Access, DEVICE, OPERATOR, Traffic, VIEWER};
use crate::app::App;
use crate::devices::Credential;
use crate::http::{Route, SignedIn};
use crate::hunts::{self, HuntDevices, HuntMatches, Hunts, ReceivedAnswer};
use crate::limits::body;
use crate::problem::{Problem, Result};
use crate::secret;

pub fn routes() -> Vec<Route> {
    let of_device = format!("{DEVICE_HUNTS}/{{id}}");
    let mut routes = vec![
        Route::get(&of_device, DEVICE, order).api("Download a hunt").gives::<HuntOrder>(),
        Route::post(&of_device, Access::Device(Traffic::Upload), answer)
            .api("Answer a hunt")
            .takes::<HuntAnswer>()
            .up_to(AnswerRoom::SESSION.bytes + body::SMALL_BYTES),
        Route::post(HUNTS, OPERATOR, start)
            .api("Start a hunt, or the fetch of a session")
            .takes::<HuntOrder>()
            .gives::<Hunt>(),
        Route::get(&format!("{HUNTS}/{{id}}"), VIEWER, one)
            .api("One hunt, and how far it has got")
            .gives::<Hunt>(),
        Route::post(&format!("{HUNTS}/{{id}}/end"), OPERATOR, end)
            .api("Ask no further device")
            .gives::<Hunt>(),
    ];
    routes.extend(both_forms::<Hunts>(HUNTS, VIEWER, "Hunts, newest first"));
    routes.extend(both_forms::<HuntMatches>(HUNT_MATCHES, VIEWER, "What a hunt has found"));
    routes.extend(both_forms::<HuntDevices>(HUNT_DEVICES, VIEWER, "The devices that a hunt asks"));
    routes
}

async fn order(
    State(app): State<App>,
    Extension(device): Extension<Credential>,
    Path(id): Path<String>,
) -> Result<Json<HuntOrder>> {
    app.db.read(move |tx| hunts::order_for(tx, &id, &device.device_id)).await.map(Json)
}

async fn answer(
    State(app): State<App>,
    Extension(device): Extension<Credential>,
    Path(id): Path<String>,
    sent: Bytes,
) -> Result<StatusCode> {
    let bytes = sent.len();
    app.quotas.charge_body(&device, Traffic::Upload, bytes);
    let device_id = device.device_id.clone();
    let read = move || ReceivedAnswer::read(id, device_id, &sent);
    let answer = if bytes <= body::SMALL_BYTES {
        read()?
    } else {
        let _turn = app.upload_turns.acquire().await.map_err(Problem::unavailable)?;
        tokio::task::spawn_blocking(read).await??
    };
    app.hunt_answers.submit((device, answer)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn start(signed_in: SignedIn, Json(order): Json<HuntOrder>) -> Result<Json<Hunt>> {
    let app = signed_in.app.clone();
    let id = hunts::id_from(&secret::random::<6>()?);
    signed_in.change(move |tx, actor| hunts::start(tx, &app.bundles, actor, &id, &order)).await.map(Json)
}

async fn one(State(app): State<App>, Path(id): Path<String>) -> Result<Json<Hunt>> {
    app.db.read(move |tx| hunts::find(tx, &id)).await.map(Json)
}

async fn end(signed_in: SignedIn, Path(id): Path<String>) -> Result<Json<Hunt>> {
    signed_in.change(move |tx, actor| hunts::end(tx, actor, &id)).await.map(Json)
}
