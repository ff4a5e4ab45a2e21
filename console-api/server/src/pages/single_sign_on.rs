//! Signing in through the OpenID Connect provider: there, and back.

use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use hookward_events::text::{cut, printable};
use serde::Deserialize;

use super::sign_in;
use crate::access::oidc::{BEGIN, CALLBACK, Person, SignInFlow, StillFailing};
use crate::access::{Access, Caller, sessions};
use crate::app::App;
use crate::connections::Source;
use crate::http::{self, Params, Route};
use crate::limits::throttle::Door;
use crate::problem::{Problem, Result};
use crate::{audit, secret};

/// Holds the attempt's secret, a dot, and in hexadecimal the page to go on to.
const COOKIE: &str = "hookward_sign_in";

pub fn routes() -> Vec<Route> {
    vec![Route::get(BEGIN, Access::Open, begin), Route::get(CALLBACK, Access::Open, finish)]
}

#[derive(Deserialize)]
pub struct Begin {
    #[serde(default)]
    next: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Returned {
    state: String,
    code: String,
    error: String,
    error_description: String,
}

fn with_cookie(mut response: Response, value: &str, secure: bool) -> Result<Response> {
    let seconds = if value.is_empty() { 0 } else { 600 };
    let secure = if secure { "; Secure" } else { "" };
    let cookie = format!("{COOKIE}={value}; Path={BEGIN}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    response
        .headers_mut()
        .append(header::SET_COOKIE, HeaderValue::try_from(cookie).map_err(Problem::unavailable)?);
    Ok(response)
}

fn offered(app: &App) -> Result<()> {
    if app.options.oidc.is_on() { Ok(()) } else { Err(Problem::not_found("single sign-on")) }
}

/// The cause may describe the provider's set-up, so it is for the log alone.
fn provider_failed(cause: anyhow::Error) -> Problem {
    if !cause.is::<StillFailing>() {
        log::error!("single sign-on: {}", printable(cut(&format!("{cause:#}"), 1000)));
    }
    let message =
        "Signing in with the provider failed; the console's log says why. Try again, or use a token.";
    Problem::new(StatusCode::BAD_GATEWAY, "provider_failed", message)
}

fn refusal(message: String) -> Problem {
    Problem::new(StatusCode::FORBIDDEN, "forbidden", message)
}

async fn begin(State(app): State<App>, headers: HeaderMap, Params(given): Params<Begin>) -> Result<Response> {
    offered(&app)?;
    let secret = secret::random::<32>()?;
    let provider = SignInFlow(&secret).begin(&app.relying_party()).await.map_err(provider_failed)?;
    // A browser drops a cookie of more than 4 KiB.
    let next = if given.next.len() <= 1500 { hex::encode(given.next) } else { String::new() };
    with_cookie(
        Redirect::to(&provider).into_response(),
        &format!("{secret}.{next}"),
        http::is_https(&app, &headers),
    )
}

async fn finish(
    State(app): State<App>,
    Extension(source): Extension<Source>,
    headers: HeaderMap,
    Params(given): Params<Returned>,
) -> Result<Response> {
    offered(&app)?;
    let cookie = sessions::cookie_named(&headers, COOKIE).unwrap_or_default();
    let Some((secret, next)) =
        cookie.split_once('.').filter(|(secret, _)| SignInFlow(secret).state() == given.state)
    else {
        return Err(Problem::invalid(
            "This sign-in took over 10 minutes, or began in another browser or at another address. Start again.",
        ));
    };
    if given.code.is_empty() {
        let said = format!("{} {}", given.error, given.error_description);
        return Err(refusal(format!("The provider did not sign you in: {}", cut(&said, 300))));
    }
    let turn = app.strangers.provider_turn(source).await?;
    let person = SignInFlow(secret).finish(&app.relying_party(), given.code).await;
    drop(turn);
    let person =
        person.map_err(|cause| app.strangers.refuse(Door::SingleSignOn, source, provider_failed(cause)))?;
    let session = open_session(&app, source, person).await?;
    let next = hex::decode(next).ok().and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
    with_cookie(sign_in::signed_in(&app, &headers, &session, &next), "", http::is_https(&app, &headers))
}

async fn open_session(app: &App, source: Source, person: Person) -> Result<String> {
    let Person { subject, name, role } = person;
    match role {
        Ok(role) => {
            let opened = app.db.write(move |tx| {
                audit::record(tx, &name, "sso.accept", &subject, "")?;
                sessions::open(tx, &Caller { name, role }, None)
            });
            opened.await
        }
        Err(why) => {
            let told = refusal(format!("{name} may not use this console: {why}. Ask its administrator."));
            let told = app.strangers.refuse(Door::SingleSignOn, source, told);
            if app.strangers.may_record(&told) {
                app.db.write(move |tx| audit::record(tx, &name, "sso.refuse", &subject, &why)).await?;
            }
            Err(told)
        }
    }
}
