//! Signing in with a token, typed or in a link, and signing out.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use maud::{Markup, html};
use serde::Deserialize;

use super::{layout, ui};
use crate::access::tokens::{self, Token};
use crate::access::{Access, Role, links, oidc, sessions};
use crate::app::App;
use crate::connections::Source;
use crate::db::Tx;
use crate::http::{self, Params, Route};
use crate::limits::throttle::{Attempt, Door};
use crate::problem::{Problem, Result};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/login", Access::Open, page),
        Route::post("/login", Access::Open, submit),
        Route::post("/logout", Access::Open, sign_out),
    ]
}

#[derive(Deserialize)]
pub struct SignIn {
    token: Option<String>,
    #[serde(default)]
    next: String,
}

fn form(app: &App, next: &str, problem: Option<&Problem>) -> Markup {
    let body = html! {
        h1 { "Sign in" }
        @if let Some(problem) = problem { p.notice.bad role="alert" { (ui::text(&problem.message)) } }
        // A link, since the page's policy lets no form lead to another site.
        @if app.options.oidc.is_on() {
            p { a.button href=(ui::url(oidc::BEGIN, &[("next", next)])) { "Continue with single sign-on" } }
        }
        form.stack method="post" action="/login" {
            input type="hidden" name="next" value=(next);
            label { "Token" input type="password" name="token" required autofocus autocomplete="current-password" placeholder="hwt_…"; }
            button.primary { "Sign in" }
        }
        p.muted { "To make the first token, run this on the server:" }
        pre.copy { "hookward-console token create --data DIR --role admin" }
    };
    layout::alone("Sign in", &body)
}

async fn page(
    State(app): State<App>,
    Extension(source): Extension<Source>,
    headers: HeaderMap,
    Params(given): Params<SignIn>,
) -> Result<Response> {
    match given.token {
        Some(_) => sign_in(&app, source, &headers, given).await,
        None => Ok(form(&app, &given.next, None).into_response()),
    }
}

fn persons_token(tx: &Tx, secret: &str) -> Result<Token> {
    let token = tokens::verify(tx, secret)?;
    if token.role == Role::Enroll {
        let message = "An enrolment token can only enrol devices.";
        return Err(Problem::new(StatusCode::FORBIDDEN, "forbidden", message));
    }
    Ok(token)
}

/// Opens a session for a token, or for a link's. A wrong one never waits for the database's writer.
async fn open_session(app: &App, source: Source, secret: String) -> Result<String> {
    let is_link = secret.starts_with(links::PREFIX);
    let presented = secret.clone();
    let look_up = app.db.read(move |tx| {
        if is_link {
            links::verify(tx, &presented).map(drop)
        } else {
            persons_token(tx, &presented).map(drop)
        }
    });
    app.strangers.check(Attempt { door: Door::SignIn, source, secret: &secret }, look_up).await?;
    let open = move |tx: &Tx| {
        if is_link {
            return sessions::open(tx, &links::redeem(tx, &secret)?, None);
        }
        let token = persons_token(tx, &secret)?;
        sessions::open(tx, &token.caller(), Some(&token))
    };
    app.db.write(open).await
}

async fn submit(
    State(app): State<App>,
    Extension(source): Extension<Source>,
    headers: HeaderMap,
    Form(given): Form<SignIn>,
) -> Result<Response> {
    sign_in(&app, source, &headers, given).await
}

async fn sign_in(app: &App, source: Source, headers: &HeaderMap, given: SignIn) -> Result<Response> {
    match open_session(app, source, given.token.unwrap_or_default().trim().to_owned()).await {
        Ok(session) => Ok(signed_in(app, headers, &session, &given.next)),
        Err(problem) if problem.status.is_client_error() => {
            let mut response = (problem.status, form(app, &given.next, Some(&problem))).into_response();
            response.extensions_mut().insert(http::Explained);
            Ok(response)
        }
        Err(failure) => Err(failure),
    }
}

/// Gives the browser its session and sends it on, but never to another site.
pub fn signed_in(app: &App, headers: &HeaderMap, session: &str, next: &str) -> Response {
    let is_ours = next.starts_with('/')
        && !next.starts_with("//")
        && next.chars().all(|c| c.is_ascii_graphic() && c != '\\');
    let cookie = sessions::cookie(session, http::is_https(app, headers));
    ([(header::SET_COOKIE, cookie)], Redirect::to(if is_ours { next } else { "/" })).into_response()
}

async fn sign_out(
    State(app): State<App>,
    Extension(source): Extension<Source>,
    headers: HeaderMap,
) -> Result<Response> {
    if let Some(session) = sessions::presented(&headers) {
        match http::identify::session(&app, source, &session).await {
            Ok(_) => app.db.write(move |tx| sessions::close(tx, &session)).await?,
            Err(problem) if problem.code == "unauthenticated" => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(signed_in(&app, &headers, "", "/login"))
}
