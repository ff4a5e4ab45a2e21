//! A device's credential.
//!
//! The id and the credential both derive from the device's secret, so enrolling again gives the same ones, even
//! after the database was restored.

use super::Standing;
use crate::db::{Tx, args};
use crate::problem::{Code, Problem, Result};
use crate::secret;

const PREFIX: &str = "hwd_";

/// A credential as a device presents it, not yet checked against the database.
#[derive(Clone, Debug)]
pub struct Credential {
    pub device_id: String,
    pub hash: String,
}

impl Credential {
    /// The credential's text for a device's secret.
    pub fn issue(device_secret: &str) -> String {
        let id = secret::short_hash(&("device id", device_secret), 20);
        format!("{PREFIX}{id}_{}", secret::short_hash(&("device credential", device_secret), 48))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let (id, _) =
            text.strip_prefix(PREFIX).and_then(|rest| rest.split_once('_')).ok_or_else(Self::unknown)?;
        Ok(Self { device_id: id.to_owned(), hash: secret::hash(text) })
    }

    pub fn verify(&self, tx: &Tx) -> Result<()> {
        let sql =
            "SELECT standing FROM devices d JOIN pulses p ON p.id = d.id WHERE d.id = $1 AND credential = $2";
        match tx.one(sql, args![self.device_id, self.hash])? {
            None => Err(Self::unknown()),
            Some(Standing::Revoked) => Err(Self::revoked()),
            Some(_) => Ok(()),
        }
    }

    /// As [`Self::verify`] for each, in one query.
    pub fn verify_all<'a>(tx: &Tx, all: impl Iterator<Item = &'a Self> + Clone) -> Result<Vec<Result<()>>> {
        let ids: Vec<_> = all.clone().map(|credential| args![credential.device_id]).collect();
        let sql = "SELECT d.id, credential, standing FROM batch b JOIN devices d ON d.id = b.id JOIN pulses p ON p.id = b.id";
        let known: Vec<(String, String, Standing)> = tx.batch("id", &ids, sql)?;
        let verify = |given: &Self| match known
            .iter()
            .find(|(id, hash, _)| *id == given.device_id && *hash == given.hash)
        {
            None => Err(Self::unknown()),
            Some((.., Standing::Revoked)) => Err(Self::revoked()),
            Some(_) => Ok(()),
        };
        Ok(all.map(verify).collect())
    }

    pub fn unknown() -> Problem {
        Problem::new(Code::UnknownDevice, "This console does not know that device. Enrol again.")
    }

    pub fn revoked() -> Problem {
        let message = "This device was revoked. An administrator can reinstate it on the device's page.";
        Problem::new(Code::Revoked, message)
    }
}
