//! API and enrolment tokens: hashed, expiring and revocable.

use hookward_events::time::{self, DAY};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, Role};
use crate::audit::{self, AuditAction};
use crate::db::{Conditions, Tx, args};
use crate::list::{List, Page, Paging, Time};
use crate::problem::{Code, Problem, Result};
use crate::secret;

pub const DEFAULT_DAYS: u32 = 365;
const MOST_DAYS: u32 = 3650;
const COLUMNS: &str = "id, name, role, created_at, expires_at, NULLIF(revoked_at, 0)";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    pub id: String,
    pub name: String,
    pub role: Role,
    pub created_at: Time,
    pub expires_at: Time,
    pub revoked_at: Option<Time>,
}

impl Token {
    /// Why the token no longer works.
    pub fn lapse(&self, now: i64) -> Option<&'static str> {
        match self.revoked_at {
            Some(_) => Some("revoked"),
            None => (self.expires_at.0 <= now).then_some("expired"),
        }
    }

    /// The caller's name includes the token's id, since two tokens may have the same name.
    pub fn caller(&self) -> Caller {
        Caller { name: format!("{} ({})", self.name, self.id), role: self.role }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct NewToken {
    /// Who or what will use it.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub name: String,
    pub role: Role,
    /// 365 if not given.
    #[schemars(range(min = 1, max = 3650))]
    pub expires_days: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub struct CreatedToken {
    /// Shown this once.
    pub token: String,
    #[serde(flatten)]
    pub about: Token,
}

pub fn create(tx: &Tx, actor: &str, new: &NewToken) -> Result<CreatedToken> {
    let days = new.expires_days.unwrap_or(DEFAULT_DAYS);
    if !(1..=MOST_DAYS).contains(&days) {
        return Err(Problem::invalid(format!("A token lasts from 1 to {MOST_DAYS} days, not {days}.")));
    }
    if new.name.chars().count() > 100 {
        return Err(Problem::invalid("A token's name has at most 100 characters."));
    }
    let now = time::now();
    let about = Token {
        id: secret::random::<5>()?,
        name: match new.name.trim() {
            "" => new.role.to_string(),
            name => name.to_owned(),
        },
        role: new.role,
        created_at: Time(now),
        expires_at: Time(now + i64::from(days) * DAY),
        revoked_at: None,
    };
    let token = format!("hwt_{}", secret::random::<24>()?);
    tx.run(
        "INSERT INTO tokens (id, hash, name, role, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6)",
        args![about.id, secret::hash(&token), about.name, about.role, now, about.expires_at.0],
    )?;
    let detail = format!("{}, role {}, for {days} days", about.name, about.role);
    audit::record(tx, actor, AuditAction::TokenCreate, &about.id, &detail)?;
    Ok(CreatedToken { token, about })
}

/// The token, if it works now.
pub fn verify(tx: &Tx, token: &str) -> Result<Token> {
    let found: Option<Token> =
        tx.one(&format!("SELECT {COLUMNS} FROM tokens WHERE hash = $1"), args![secret::hash(token.trim())])?;
    let refuse = |code, message: String| Err(Problem::new(code, message));
    let Some(token) = found else {
        let remedy = "Make one with `hookward-console token create`.";
        return refuse(Code::UnknownToken, format!("This console does not know that token. {remedy}"));
    };
    match token.lapse(time::now()) {
        Some(lapse) => refuse(
            Code::LapsedToken,
            format!("The token `{}` is {lapse}. Ask an administrator for another.", token.name),
        ),
        None => Ok(token),
    }
}

/// Ends the token and the sessions that were opened with it.
pub fn revoke(tx: &Tx, actor: &str, id: &str) -> Result<Token> {
    let changed =
        tx.run("UPDATE tokens SET revoked_at = $2 WHERE id = $1 AND revoked_at = 0", args![id, time::now()])?;
    let token: Token = tx
        .one(&format!("SELECT {COLUMNS} FROM tokens WHERE id = $1"), args![id])?
        .ok_or_else(|| Problem::not_found(format!("token with the id `{id}`")))?;
    if changed > 0 {
        tx.run("DELETE FROM sessions WHERE token_id = $1", args![id])?;
        audit::record(tx, actor, AuditAction::TokenRevoke, id, &token.name)?;
    }
    Ok(token)
}

/// Enrolment tokens that end within 30 days, and those that have ended while no newer one works.
pub fn expiring(tx: &Tx, now: i64) -> Result<Vec<Token>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM tokens t WHERE role = 'enroll' AND revoked_at = 0 AND expires_at <= $2
         AND (expires_at > $1 OR NOT EXISTS (SELECT 1 FROM tokens n WHERE n.role = 'enroll' AND n.revoked_at = 0
             AND n.expires_at > $1 AND n.created_at > t.created_at))
         ORDER BY expires_at DESC LIMIT 5"
    );
    tx.all(&sql, args![now, now + 30 * DAY])
}

/// How many administrators' tokens work now.
pub fn working_admins(tx: &Tx, now: i64) -> Result<i64> {
    let sql = "SELECT COUNT(*) FROM tokens WHERE role = 'admin' AND revoked_at = 0 AND expires_at > $1";
    Ok(tx.one(sql, args![now])?.unwrap_or(0))
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Tokens {}

impl List for Tokens {
    type Item = Token;
    const COLUMNS: &[&str] = &["id", "name", "role", "created_at", "expires_at", "revoked_at"];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<Token>> {
        let mut filter = Conditions::default();
        if let Some((created_at, id)) = paging.after::<(i64, String)>()? {
            filter.and("(created_at, id) < (?, ?)", args![created_at, id]);
        }
        let sql = format!(
            "SELECT {COLUMNS} FROM tokens {filter} ORDER BY created_at DESC, id DESC {}",
            paging.sql()
        );
        Ok(paging.page(tx.all(&sql, filter.args)?, |token: &Token| (token.created_at.0, token.id.clone())))
    }
}
