//! Browser sessions. They live in the database, so that any replica serves any of them.

use hookward_events::time::{self, HOUR};

use super::Caller;
use super::tokens::Token;
use crate::audit::{self, AuditAction};
use crate::db::{Tx, args};
use crate::problem::Result;
use crate::secret;

pub const LIFETIME: i64 = 12 * HOUR;

/// Opens a session and gives its secret. One opened with a token ends no later than the token.
pub fn open(tx: &Tx, caller: &Caller, token: Option<&Token>) -> Result<String> {
    let session = secret::random::<32>()?;
    let mut expires_at = time::now() + LIFETIME;
    if let Some(token) = token {
        expires_at = expires_at.min(token.expires_at.0);
    }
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
    audit::record(tx, &caller.name, AuditAction::SessionOpen, "", &format!("as {}", caller.role))?;
    Ok(session)
}

pub fn find(tx: &Tx, session: &str) -> Result<Option<Caller>> {
    let sql = "SELECT name, role FROM sessions WHERE hash = $1 AND expires_at > $2";
    tx.one(sql, args![secret::hash(session), time::now()])
}

pub fn close(tx: &Tx, session: &str) -> Result<()> {
    let sql = "DELETE FROM sessions WHERE hash = $1 RETURNING name";
    match tx.one::<String>(sql, args![secret::hash(session)])? {
        Some(name) => audit::record(tx, &name, AuditAction::SessionClose, "", ""),
        None => Ok(()),
    }
}
