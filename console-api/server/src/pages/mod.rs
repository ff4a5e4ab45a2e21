//! The dashboard: pages made on the server, with no script and no outside request.
//!
//! Filters live in the URL under the API's own names, so a page's CSV link is the API's list with the
//! same query.

mod admin;
mod charts;
mod device;
mod devices;
mod events;
mod finding;
mod findings;
mod inventory;
mod layout;
mod outputs;
mod overview;
mod policy;
mod rollout;
mod roster;
mod sign_in;
mod single_sign_on;
mod ui;
mod visit;

use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;

use crate::access::{Caller, oidc};
use crate::http::{Access, Route};
use crate::problem::Problem;
use crate::routes::{ADMIN, OPERATOR, VIEWER};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/assets/style.css", Access::Open, layout::style),
        Route::get("/assets/icon.svg", Access::Open, layout::icon),
        Route::get("/login", Access::Open, sign_in::page),
        Route::post("/login", Access::Open, sign_in::submit),
        Route::get(oidc::BEGIN, Access::Open, single_sign_on::begin),
        Route::get(oidc::CALLBACK, Access::Open, single_sign_on::finish),
        Route::post("/logout", Access::Open, sign_in::sign_out),
        Route::get("/", VIEWER, overview::page),
        Route::get("/find", VIEWER, overview::find),
        Route::get("/devices", VIEWER, devices::page),
        Route::get("/devices/{id}", VIEWER, device::page),
        Route::post("/devices/{id}/actions", ADMIN, device::act),
        Route::get("/history", VIEWER, devices::history),
        Route::get("/findings", VIEWER, findings::page),
        Route::get("/findings/rules", VIEWER, findings::by_rule),
        Route::get("/findings/{number}", VIEWER, finding::page),
        Route::post("/findings/{number}/triage", OPERATOR, finding::triage),
        Route::get("/events", VIEWER, events::page),
        Route::get("/events/timeline", VIEWER, events::timeline),
        Route::get("/policy", VIEWER, policy::page),
        Route::get("/policy/changes", VIEWER, policy::changes),
        Route::post("/policy/rollout", OPERATOR, rollout::steer),
        Route::post("/policy/pauses", OPERATOR, rollout::pause),
        Route::post("/policy/pauses/{id}/end", OPERATOR, rollout::unpause),
        Route::get("/inventory", VIEWER, inventory::page),
        Route::get("/roster", VIEWER, roster::page),
        Route::post("/roster", OPERATOR, roster::upload).up_to(crate::fleet::roster::FILE_BYTES),
        Route::get("/admin/tokens", ADMIN, admin::tokens),
        Route::post("/admin/tokens", ADMIN, admin::create_token),
        Route::post("/admin/tokens/{id}/revoke", ADMIN, admin::revoke_token),
        Route::get("/admin/enrolments", ADMIN, admin::enrolments),
        Route::post("/admin/enrolments/{id}/approve", ADMIN, admin::approve),
        Route::post("/admin/enrolments/{id}/withdraw", ADMIN, admin::withdraw_approval),
        Route::get("/admin/outputs", ADMIN, outputs::page),
        Route::post("/admin/outputs", ADMIN, outputs::set),
        Route::post("/admin/outputs/{name}/test", ADMIN, outputs::test),
        Route::post("/admin/outputs/{name}/remove", ADMIN, outputs::remove),
        Route::get("/admin/audit", ADMIN, admin::audit),
    ]
}

/// A problem as a page. One who is not signed in is sent to do so, and then back to `back_to`.
pub fn failure(problem: &Problem, caller: Option<&Caller>, back_to: Option<&Uri>) -> Response {
    if problem.code == "unauthenticated" {
        let next =
            back_to.and_then(Uri::path_and_query).map(|path| path.as_str()).filter(|path| *path != "/");
        return Redirect::to(&ui::url("/login", &[("next", next.unwrap_or_default())])).into_response();
    }
    let title = match problem.status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED => "Not allowed",
        status if status.is_server_error() => "Something went wrong",
        _ => "That did not work",
    };
    let body = html! {
        (ui::heading(title, html! {}))
        p.notice.bad role="alert" { (ui::text(&problem.message)) }
        p { a href="/" { "Go to the overview" } }
    };
    let page = match caller {
        Some(caller) => layout::framed(title, caller, "", false, &body),
        None => layout::alone(title, &body),
    };
    (problem.status, page).into_response()
}
