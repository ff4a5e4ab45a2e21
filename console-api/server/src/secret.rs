//! Making secrets, and the hashes that stand for them in the database.

use sha2::{Digest, Sha256};

use crate::problem::{Problem, Result};

/// `BYTES` random bytes, in hexadecimal.
pub fn random<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Problem::unavailable(anyhow::anyhow!("no randomness: {cause}")))?;
    Ok(hex::encode(bytes))
}

/// The secrets are long and random, so a fast hash is enough.
pub fn hash(secret: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(secret))
}

/// The first `digits` of the hash of `parts`, for naming something by its content.
pub fn short_hash(parts: &impl serde::Serialize, digits: usize) -> String {
    let mut hash = hash(serde_json::to_vec(parts).unwrap_or_default());
    hash.truncate(digits);
    hash
}
