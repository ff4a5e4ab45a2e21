//! Ed25519 keys, and their text forms.

use std::fmt;
use std::str::FromStr;

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};

const PUBLIC_PREFIX: &str = "ed25519:";
const SECRET_PREFIX: &str = "hookward-private-key-v1:";

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("not a public key: expected `ed25519:` and 64 hex digits, as `hookward bundle keygen` prints it")]
    NotPublic,
    #[error(
        "this is a private key, which must never be on a device: use the public key that `bundle keygen` printed"
    )]
    PrivateForPublic,
    #[error("not a private key: expected the file that `hookward bundle keygen` wrote")]
    NotPrivate,
    #[error("this is a public key: signing needs the file that `hookward bundle keygen` wrote")]
    PublicForPrivate,
    #[error("the system gave no random numbers: {0}")]
    NoRandomness(getrandom::Error),
}

/// As text it has only characters that survive TOML, a property list, the registry and a shell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PublicKey(VerifyingKey);

pub struct SecretKey(SigningKey);

fn key_bytes(text: &str, prefix: &str) -> Option<[u8; 32]> {
    hex::decode(text.trim().to_ascii_lowercase().strip_prefix(prefix)?).ok()?.try_into().ok()
}

impl PublicKey {
    pub(super) fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature)
            .is_ok_and(|signature| self.0.verify_strict(message, &signature).is_ok())
    }
}

impl FromStr for PublicKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let key = key_bytes(text, PUBLIC_PREFIX).and_then(|bytes| VerifyingKey::from_bytes(&bytes).ok());
        let error =
            if text.contains(SECRET_PREFIX) { KeyError::PrivateForPublic } else { KeyError::NotPublic };
        key.filter(|key| !key.is_weak()).map(Self).ok_or(error)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PUBLIC_PREFIX}{}", hex::encode(self.0.as_bytes()))
    }
}

impl SecretKey {
    pub fn generate() -> Result<Self, KeyError> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(KeyError::NoRandomness)?;
        Ok(Self(SigningKey::from_bytes(&seed)))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    /// The contents of a key file. It is not `Display`, so that it is never printed by accident.
    pub fn to_file_text(&self) -> String {
        let public = self.public();
        let secret = hex::encode(self.0.as_bytes());
        format!(
            "# A Hookward signing key. Keep it secret.\n# Its public key: {public}\n{SECRET_PREFIX}{secret}\n"
        )
    }

    pub(super) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

impl FromStr for SecretKey {
    type Err = KeyError;

    /// Words, not lines, since a CI variable may have lost its line ends.
    fn from_str(text: &str) -> Result<Self, KeyError> {
        let seed = text.split_whitespace().find_map(|word| key_bytes(word, SECRET_PREFIX));
        let error =
            if text.parse::<PublicKey>().is_ok() { KeyError::PublicForPrivate } else { KeyError::NotPrivate };
        seed.map(|seed| Self(SigningKey::from_bytes(&seed))).ok_or(error)
    }
}
