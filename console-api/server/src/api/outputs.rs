//! The routes of outputs. All are an administrator's, since an output takes the fleet's records elsewhere.

use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;

use super::lists;
use crate::access::ADMIN;
use crate::http::{Route, SignedIn};
use crate::outputs::health::Outputs;
use crate::outputs::{self, NewOutput, delivery};
use crate::problem::Result;

pub fn routes() -> Vec<Route> {
    let mut routes = vec![
        Route::post("/api/v1/outputs", ADMIN, set)
            .api("Add an output, or change the fields that are given")
            .takes::<NewOutput>(),
        Route::post("/api/v1/outputs/{name}/test", ADMIN, test)
            .api("Send a test record at once; the list then shows how it went"),
        Route::post("/api/v1/outputs/{name}/remove", ADMIN, remove).api("Remove an output and its queue"),
    ];
    routes.extend(lists::both_forms::<Outputs>(
        "/api/v1/outputs",
        ADMIN,
        "Outputs and their health, without secrets",
    ));
    routes
}

async fn set(signed_in: SignedIn, Json(new): Json<NewOutput>) -> Result<StatusCode> {
    signed_in.change(move |tx, actor| outputs::set(tx, actor, &new)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn test(signed_in: SignedIn, Path(name): Path<String>) -> Result<StatusCode> {
    delivery::test(&signed_in.app.deliverer, signed_in.caller.name, name).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn remove(signed_in: SignedIn, Path(name): Path<String>) -> Result<StatusCode> {
    signed_in.change(move |tx, actor| outputs::remove(tx, actor, &name)).await?;
    Ok(StatusCode::NO_CONTENT)
}
