//! The routes of outputs. All are an administrator's, since an output takes the fleet's records elsewhere.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};

use super::NewOutput;
use super::health::Outputs;
use crate::access::Caller;
use crate::db::Tx;
use crate::http::Route;
use crate::problem::Result;
use crate::routes::ADMIN;
use crate::serve::App;

pub fn routes() -> Vec<Route> {
    let mut routes = vec![
        Route::post("/api/v1/outputs", ADMIN, set)
            .api("Add an output, or change the fields that are given")
            .takes::<NewOutput>(),
        Route::post("/api/v1/outputs/{name}/test", ADMIN, test)
            .api("Send a test record at once; the list then shows how it went"),
        Route::post("/api/v1/outputs/{name}/remove", ADMIN, remove).api("Remove an output and its queue"),
    ];
    routes.extend(Route::list::<Outputs>(
        "/api/v1/outputs",
        ADMIN,
        "Outputs and their health, without secrets",
    ));
    routes
}

async fn change(app: &App, work: impl FnOnce(&Tx) -> Result<()> + Send + 'static) -> Result<StatusCode> {
    app.db.write(work).await.map(|()| StatusCode::NO_CONTENT)
}

async fn set(app: State<App>, caller: Extension<Caller>, new: Json<NewOutput>) -> Result<StatusCode> {
    change(&app, move |tx| super::set(tx, &caller.name, &new)).await
}

async fn test(app: State<App>, caller: Extension<Caller>, name: Path<String>) -> Result<StatusCode> {
    super::delivery::test(&app, caller.0.name, name.0).await.map(|()| StatusCode::NO_CONTENT)
}

async fn remove(app: State<App>, caller: Extension<Caller>, name: Path<String>) -> Result<StatusCode> {
    change(&app, move |tx| super::remove(tx, &caller.name, &name)).await
}
