//! Single values that all replicas share.

use std::fmt::Display;
use std::str::FromStr;

use super::{Tx, args};
use crate::problem::Result;
use crate::secret;

/// The value, or its type's default if there is none.
pub fn get<T: FromStr + Default>(tx: &Tx, name: &str) -> Result<T> {
    let value: Option<String> = tx.one("SELECT value FROM settings WHERE name = $1", args![name])?;
    Ok(value.and_then(|text| text.parse().ok()).unwrap_or_default())
}

/// [`get`], after waiting for every other transaction that took the same name.
pub fn take<T: FromStr + Default>(tx: &Tx, name: &str) -> Result<T> {
    tx.run(
        "INSERT INTO settings VALUES ($1, '') ON CONFLICT (name) DO UPDATE SET value = settings.value",
        args![name],
    )?;
    get(tx, name)
}

pub fn set(tx: &Tx, name: &str, value: impl Display) -> Result<()> {
    let sql = "INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value";
    tx.run(sql, args![name, value.to_string()]).map(drop)
}

pub fn epoch(tx: &Tx) -> Result<String> {
    get(tx, "epoch")
}

/// Devices send all that they still hold again when they see a new epoch.
pub fn renew_epoch(tx: &Tx) -> Result<()> {
    set(tx, "epoch", secret::random::<8>()?)
}
