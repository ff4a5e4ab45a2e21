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

/// A key for something, by its content. It has 53 bits, so that JavaScript reads it from JSON exactly.
pub fn short_number(parts: &[&str]) -> i64 {
    let hash = Sha256::digest(parts.join("\0"));
    hash.iter().take(7).fold(0, |number, byte| number << 8 | i64::from(*byte)) >> 3
}
