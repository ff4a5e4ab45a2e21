//! Signing in through the OpenID Connect provider: there, and back.

use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::{IntoResponse, Redirect, Response};
use hookward_events::text::{cut, printable};
use serde::Deserialize;

use super::sign_in;
use crate::access::oidc::{BEGIN, CALLBACK, Person, SignInFlow, StillFailing};
use crate::access::{Access, Caller, sessions};
use crate::app::App;
use crate::audit::{self, AuditAction};
use crate::connections::Source;
use crate::http::cookie::{self, Cookie};
use crate::http::{Params, Route, Scheme};
use crate::limits::throttle::EntryPoint;
use crate::problem::{Code, Problem, Result};
use crate::secret;

/// Holds the attempt's secret, a dot, and in hexadecimal the page to go on to.
const COOKIE: Cookie = Cookie { name: "hookward_sign_in", path: BEGIN, lifetime_seconds: 600 };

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

fn with_cookie(mut response: Response, cookie: String) -> Result<Response> {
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
    Problem::new(Code::ProviderFailed, message)
}

fn refusal(message: String) -> Problem {
    Problem::new(Code::Forbidden, message)
}

async fn begin(State(app): State<App>, scheme: Scheme, Params(given): Params<Begin>) -> Result<Response> {
    offered(&app)?;
    let secret = secret::random::<32>()?;
    let provider = SignInFlow(&secret).begin(&app.relying_party()).await.map_err(provider_failed)?;
    // A browser drops a cookie of more than 4 KiB.
    let next = if given.next.len() <= 1500 { hex::encode(given.next) } else { String::new() };
    with_cookie(Redirect::to(&provider).into_response(), COOKIE.set(&format!("{secret}.{next}"), scheme))
}

async fn finish(
    State(app): State<App>,
    Extension(source): Extension<Source>,
    scheme: Scheme,
    headers: HeaderMap,
    Params(given): Params<Returned>,
) -> Result<Response> {
    offered(&app)?;
    let cookie = COOKIE.read(&headers).unwrap_or_default();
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
    let turn = app.throttle.provider_turn(source).await?;
    let person = SignInFlow(secret).finish(&app.relying_party(), given.code).await;
    drop(turn);
    let person = person
        .map_err(|cause| app.throttle.refuse(EntryPoint::SingleSignOn, source, provider_failed(cause)))?;
    let session = open_session(&app, source, person).await?;
    let next = hex::decode(next).ok().and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
    let response = sign_in::redirect_with(cookie::SESSION.set(&session, scheme), &next);
    with_cookie(response, COOKIE.remove(scheme))
}

async fn open_session(app: &App, source: Source, person: Person) -> Result<String> {
    let Person { subject, name, role } = person;
    match role {
        Ok(role) => {
            let opened = app.db.write(move |tx| {
                audit::record(tx, &name, AuditAction::SsoAccept, &subject, "")?;
                sessions::open(tx, &Caller { name, role }, None)
            });
            opened.await
        }
        Err(why) => {
            let told = refusal(format!("{name} may not use this console: {why}. Ask its administrator."));
            let told = app.throttle.refuse(EntryPoint::SingleSignOn, source, told);
            if app.throttle.may_record(&told) {
                app.db
                    .write(move |tx| audit::record(tx, &name, AuditAction::SsoRefuse, &subject, &why))
                    .await?;
            }
            Err(told)
        }
    }
}
