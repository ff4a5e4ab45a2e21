//! Signing in with a token, typed or in a link, and signing out.

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use maud::{Markup, html};
use serde::Deserialize;

use super::{layout, ui};
use crate::access::tokens::{self, Token};
use crate::access::{Access, Role, links, oidc, sessions};
use crate::app::App;
use crate::audit::{self, AuditAction};
use crate::connections::Source;
use crate::db::Tx;
use crate::http::{self, Params, Route, Scheme, cookie};
use crate::limits::throttle::{Attempt, EntryPoint};
use crate::problem::{Code, Problem, Result};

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
            label {
                "Token" input type="password" name="token" required autofocus autocomplete="current-password" placeholder="hwt_…";
            }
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
    scheme: Scheme,
    Params(given): Params<SignIn>,
) -> Result<Response> {
    match given.token {
        Some(_) => sign_in(&app, source, scheme, given).await,
        None => Ok(form(&app, &given.next, None).into_response()),
    }
}

fn persons_token(tx: &Tx, secret: &str) -> Result<Token> {
    let token = tokens::verify(tx, secret)?;
    if token.role == Role::Enroll {
        let message = "An enrolment token can only enrol devices.";
        return Err(Problem::new(Code::Forbidden, message));
    }
    Ok(token)
}

/// Opens a session for a token or a sign-in link. It is checked in a read first, so that wrong tokens cannot tie up
/// the database's writer.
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
    app.throttle.check(Attempt { entry_point: EntryPoint::SignIn, source, secret: &secret }, look_up).await?;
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
    scheme: Scheme,
    Form(given): Form<SignIn>,
) -> Result<Response> {
    sign_in(&app, source, scheme, given).await
}

async fn sign_in(app: &App, source: Source, scheme: Scheme, given: SignIn) -> Result<Response> {
    match open_session(app, source, given.token.unwrap_or_default().trim().to_owned()).await {
        Ok(session) => Ok(redirect_with(cookie::SESSION.set(&session, scheme), &given.next)),
        Err(problem) if problem.status.is_client_error() => {
            if app.throttle.may_record(&problem) {
                let reason = problem.message.clone();
                let from = source.to_string();
                app.db
                    .write(move |tx| {
                        audit::record(tx, audit::NOBODY, AuditAction::SessionRefuse, &from, &reason)
                    })
                    .await?;
            }
            let mut response = (problem.status, form(app, &given.next, Some(&problem))).into_response();
            response.extensions_mut().insert(http::Explained);
            Ok(response)
        }
        Err(failure) => Err(failure),
    }
}

/// Sets a cookie and sends the browser on to `next`, unless that could be on another site.
pub fn redirect_with(cookie: String, next: &str) -> Response {
    let is_ours = next.starts_with('/')
        && !next.starts_with("//")
        && next.chars().all(|c| c.is_ascii_graphic() && c != '\\');
    ([(header::SET_COOKIE, cookie)], Redirect::to(if is_ours { next } else { "/" })).into_response()
}

async fn sign_out(
    State(app): State<App>,
    Extension(source): Extension<Source>,
    scheme: Scheme,
    headers: HeaderMap,
) -> Result<Response> {
    if let Some(session) = cookie::SESSION.read(&headers) {
        match http::identify::session(&app, source, &session).await {
            Ok(_) => app.db.write(move |tx| sessions::close(tx, &session)).await?,
            Err(problem) if problem.code == Code::Unauthenticated => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(redirect_with(cookie::SESSION.remove(scheme), "/login"))
}
