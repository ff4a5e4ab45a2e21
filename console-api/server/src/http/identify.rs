//! Finds out who is calling, from a request's headers alone.

use std::net::{IpAddr, SocketAddr};

use axum::http::HeaderMap;

use super::cookie;
use crate::access::{Caller, Traffic, sessions, tokens};
use crate::app::App;
use crate::connections::Source;
use crate::devices::Credential;
use crate::fleet::enrol;
use crate::limits::throttle::{Attempt, EntryPoint};
use crate::problem::{Code, Problem, Result};

fn unauthenticated() -> Problem {
    Problem::new(Code::Unauthenticated, "Send a token as `Authorization: Bearer TOKEN`.")
}

pub fn bearer(headers: &HeaderMap) -> Result<&str> {
    let value = headers.get("authorization").and_then(|value| value.to_str().ok());
    match value.and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(unauthenticated()),
    }
}

/// The client's address according to a proxy. Only the last entry was added by the proxy; the client could have
/// forged the others.
pub fn forwarded_for(headers: &HeaderMap) -> Option<Source> {
    let line = headers.get_all("x-forwarded-for").iter().next_back()?.to_str().ok()?;
    let client = line.rsplit(',').next()?.trim();
    let address = client.parse::<IpAddr>().or_else(|_| client.parse::<SocketAddr>().map(|both| both.ip()));
    address.ok().map(Source::of)
}

/// A person or a script, by token or else by session.
pub async fn caller(app: &App, source: Source, headers: &HeaderMap) -> Result<Caller> {
    if let Ok(token) = bearer(headers) {
        let presented = token.to_owned();
        let look_up = app.db.read(move |tx| Ok(tokens::verify(tx, &presented)?.caller()));
        return app
            .throttle
            .check(Attempt { entry_point: EntryPoint::Api, source, secret: token }, look_up)
            .await;
    }
    session(app, source, &cookie::SESSION.read(headers).ok_or_else(unauthenticated)?).await
}

pub async fn session(app: &App, source: Source, secret: &str) -> Result<Caller> {
    let presented = secret.to_owned();
    let look_up = app.db.read(move |tx| sessions::find(tx, &presented)?.ok_or_else(unauthenticated));
    app.throttle.check(Attempt { entry_point: EntryPoint::Api, source, secret }, look_up).await
}

pub async fn device(app: &App, source: Source, headers: &HeaderMap, traffic: Traffic) -> Result<Credential> {
    let secret = bearer(headers)?;
    let credential = Credential::parse(secret)?;
    // What a heartbeat or an upload writes checks the credential again, so one that has passed before needs no query here.
    if traffic != Traffic::Other && app.throttle.is_recognised(EntryPoint::Device, secret) {
        return Ok(credential);
    }
    let look_up = app.db.read(move |tx| credential.verify(tx).map(|()| credential));
    app.throttle.check(Attempt { entry_point: EntryPoint::Device, source, secret }, look_up).await
}

pub async fn enrolment(app: &App, source: Source, headers: &HeaderMap) -> Result<()> {
    let secret = bearer(headers)?;
    // As for a heartbeat, the batch checks it again.
    if app.throttle.is_recognised(EntryPoint::Enrolment, secret) {
        return Ok(());
    }
    let presented = secret.to_owned();
    let look_up = app.db.read(move |tx| enrol::check_token(tx, &presented)?);
    app.throttle.check(Attempt { entry_point: EntryPoint::Enrolment, source, secret }, look_up).await
}
