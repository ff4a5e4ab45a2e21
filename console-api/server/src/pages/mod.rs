//! The dashboard: pages made on the server, with no script and no outside request.
//!
//! Filters live in the URL under the API's own names, so a page's CSV link is the API's list with the
//! same query. `http` says how a handler is written.

mod admin;
mod bulk_triage;
mod charts;
mod device;
mod devices;
mod events;
mod exception;
mod filters;
mod finding;
mod findings;
mod form;
mod history;
mod hunt;
mod hunts;
mod inventory;
mod items;
mod layout;
mod listing;
mod outputs;
mod overview;
mod policy;
mod report;
mod request;
mod requests;
mod rollout;
mod roster;
mod rule;
mod sign_in;
mod single_sign_on;
mod tone;
mod ui;
mod visit;
mod workings;

use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};

use crate::access::Caller;
use crate::http::Route;
use crate::problem::{Code, Problem};

pub fn routes() -> Vec<Route> {
    let groups = [
        layout::routes(),
        sign_in::routes(),
        single_sign_on::routes(),
        overview::routes(),
        devices::routes(),
        device::routes(),
        history::routes(),
        report::routes(),
        rule::routes(),
        bulk_triage::routes(),
        findings::routes(),
        finding::routes(),
        events::routes(),
        hunts::routes(),
        hunt::routes(),
        requests::routes(),
        request::routes(),
        policy::routes(),
        rollout::routes(),
        inventory::routes(),
        items::routes(),
        roster::routes(),
        admin::routes(),
        outputs::routes(),
    ];
    groups.into_iter().flatten().collect()
}

/// A problem as a page. One who is not signed in is sent to do so, and then back to `back_to`.
pub fn failure(problem: &Problem, caller: Option<&Caller>, back_to: Option<&Uri>) -> Response {
    if problem.code == Code::Unauthenticated {
        if back_to.is_none() {
            return (StatusCode::UNAUTHORIZED, session_ended()).into_response();
        }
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
        Some(caller) => layout::framed(title, caller, "", &body),
        None => layout::alone(title, &body),
    };
    (problem.status, page).into_response()
}

/// The answer to a form from someone who is no longer signed in. The browser still has the form, and a reload sends it.
fn session_ended() -> Markup {
    let body = html! {
        h1 { "Nothing was saved" }
        p.notice.bad role="alert" { "Your session ended before the form was sent." }
        ol.steps {
            li { a href="/login" target="_blank" { "Sign in again" } ", which opens another tab." }
            li { "Come back here and reload this page. Your browser then sends what you typed again." }
        }
    };
    layout::alone("Nothing was saved", &body)
}
