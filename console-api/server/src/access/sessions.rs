//! Browser sessions. They live in the database, so that any replica serves any of them.

use axum::http::{HeaderMap, header};
use hookward_events::time::{self, HOUR};

use super::Caller;
use super::tokens::Token;
use crate::db::{Tx, args};
use crate::problem::Result;
use crate::{audit, secret};

const COOKIE: &str = "hookward_session";
const LIFETIME: i64 = 12 * HOUR;

/// Opens a session and gives its secret. One opened with a token ends no later than the token.
pub fn open(tx: &Tx, caller: &Caller, token: Option<&Token>) -> Result<String> {
    let session = secret::random::<32>()?;
    let expires_at = (time::now() + LIFETIME).min(token.map_or(i64::MAX, |token| token.expires_at.0));
    tx.run(
        "INSERT INTO sessions VALUES ($1, $2, $3, $4, $5)",
        args![
            secret::hash(&session),
            caller.name,
            caller.role,
            token.map_or("", |token| &token.id),
            expires_at
        ],
    )?;
    audit::record(tx, &caller.name, "session.open", "", &format!("as {}", caller.role))?;
    Ok(session)
}

pub fn find(tx: &Tx, session: &str) -> Result<Option<Caller>> {
    let sql = "SELECT name, role FROM sessions WHERE hash = $1 AND expires_at > $2";
    tx.one(sql, args![secret::hash(session), time::now()])
}

pub fn close(tx: &Tx, session: &str) -> Result<()> {
    tx.run("DELETE FROM sessions WHERE hash = $1", args![secret::hash(session)]).map(drop)
}

/// The session's secret, from a request's cookies.
pub fn presented(headers: &HeaderMap) -> Option<String> {
    cookie_named(headers, COOKIE)
}

pub fn cookie_named(headers: &HeaderMap, name: &str) -> Option<String> {
    let cookies = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    cookies
        .flat_map(|line| line.split(';'))
        .find_map(|cookie| Some(cookie.trim().strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

/// The `Set-Cookie` value that keeps `session`, or with an empty one removes it.
pub fn cookie(session: &str, secure: bool) -> String {
    let seconds = if session.is_empty() { 0 } else { LIFETIME / time::SECOND };
    let secure = if secure { "; Secure" } else { "" };
    format!("{COOKIE}={session}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
}
