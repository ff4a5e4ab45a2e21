//! Links that sign a browser in once, so that no lasting token ends up in a terminal or a browser's history.

use hookward_events::time::{self, MINUTE};

use super::Caller;
use crate::audit::{self, AuditAction};
use crate::db::{Tx, args};
use crate::problem::{Code, Problem, Result};
use crate::secret;

pub const PREFIX: &str = "hwl_";
const MINUTES: i64 = 10;

/// Makes the token of a link that opens a session as `caller`.
pub fn create(tx: &Tx, actor: &str, caller: &Caller) -> Result<String> {
    let token = format!("{PREFIX}{}", secret::random::<24>()?);
    tx.run(
        "INSERT INTO sign_in_links VALUES ($1, $2, $3, $4)",
        args![secret::hash(&token), caller.name, caller.role, time::now() + MINUTES * MINUTE],
    )?;
    audit::record(tx, actor, AuditAction::LinkCreate, "", &format!("{}, role {}", caller.name, caller.role))?;
    Ok(token)
}

/// Checks that the link works now, without using it up.
pub fn verify(tx: &Tx, token: &str) -> Result<Caller> {
    let sql = "SELECT name, role FROM sign_in_links WHERE hash = $1 AND expires_at > $2";
    tx.one(sql, args![secret::hash(token), time::now()])?.ok_or_else(lapsed)
}

pub fn redeem(tx: &Tx, token: &str) -> Result<Caller> {
    let sql = "DELETE FROM sign_in_links WHERE hash = $1 AND expires_at > $2 RETURNING name, role";
    tx.one(sql, args![secret::hash(token), time::now()])?.ok_or_else(lapsed)
}

fn lapsed() -> Problem {
    let message = format!(
        "A sign-in link works once, within {MINUTES} minutes. Make another with `hookward-console token link`."
    );
    Problem::new(Code::LapsedToken, message)
}
