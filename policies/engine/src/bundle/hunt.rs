//! A hunt as a policy key signs it. Its own payload type keeps it from passing for anything else.

use hookward_events::{HuntQuery, time};
use serde::{Deserialize, Serialize};

use super::{Envelope, PayloadType, Refused, SecretKey, Trust};

#[derive(Debug, Serialize, Deserialize)]
pub struct SignedHunt {
    /// In Unix milliseconds. No device runs it after this.
    pub expires: i64,
    pub query: HuntQuery,
}

impl SignedHunt {
    /// Long enough for a laptop that is shut for a few days.
    pub const LIFETIME: i64 = 7 * time::DAY;
    /// A device's clock may be this far ahead, and its latest actions are still searched.
    const CLOCK_SLACK: i64 = 5 * time::MINUTE;

    /// The hunt ends its search at the present, so a console that offers it again learns nothing new.
    pub fn starting_at(now: i64, mut query: HuntQuery) -> Self {
        query.until = Some(query.until.unwrap_or(i64::MAX).min(now + Self::CLOCK_SLACK));
        Self { expires: now + Self::LIFETIME, query }
    }

    pub fn sign(&self, keys: &[SecretKey]) -> Result<String, Refused> {
        Envelope::seal(PayloadType::Hunt, &serde_json::to_vec(self).map_err(Refused::malformed)?, keys)
    }

    /// A hunt that is intact. It is not checked against any trusted key.
    pub fn inspect(bytes: &[u8]) -> Result<Self, Refused> {
        let envelope = Envelope::open(bytes, PayloadType::Hunt)?;
        envelope.signers()?;
        serde_json::from_slice(&envelope.payload).map_err(Refused::malformed)
    }

    /// Decides whether a device runs a hunt.
    pub fn accept(bytes: &[u8], trust: &Trust, now: i64) -> Result<Self, Refused> {
        let envelope = Envelope::open(bytes, PayloadType::Hunt)?;
        envelope.verify(&trust.keys)?;
        let hunt: Self = serde_json::from_slice(&envelope.payload).map_err(Refused::malformed)?;
        if now >= hunt.expires { Err(Refused::Expired) } else { Ok(hunt) }
    }
}
