//! DSSE envelopes. A signature covers the payload's type, so one kind of thing cannot pass for another.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT, URL_SAFE_PAD_INDIFFERENT};
use serde::{Deserialize, Serialize};

use super::{MAX_BYTES, PublicKey, Refused, SecretKey};

const MAX_SIGNATURES: usize = 16;

hookward_events::named_enum! {
    pub enum PayloadType {
        Policy = "application/vnd.hookward.policy+json",
        /// Candidate rules, which never enforce.
        Trial = "application/vnd.hookward.trial+json",
        /// A search of devices' own stores.
        Hunt = "application/vnd.hookward.hunt+json",
        /// A version of the programs, which only `update_keys` can sign.
        Release = "application/vnd.hookward.release+json",
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wire {
    payload_type: String,
    payload: String,
    #[serde(default)]
    signatures: Vec<WireSignature>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct WireSignature {
    /// The signer's public key. It is a hint for people and tools, and no device relies on it.
    #[serde(default)]
    keyid: String,
    sig: String,
}

#[derive(Clone, Debug)]
pub struct Envelope {
    payload_type: PayloadType,
    pub payload: Vec<u8>,
    signatures: Vec<WireSignature>,
    is_standard: bool,
}

impl Envelope {
    /// The text of a file with `payload`, signed by each key.
    pub fn seal(payload_type: PayloadType, payload: &[u8], keys: &[SecretKey]) -> Result<String, Refused> {
        let message = signed_message(payload_type, payload);
        let sign = |key: &SecretKey| WireSignature {
            keyid: key.public().to_string(),
            sig: STANDARD.encode(key.sign(&message)),
        };
        let text = write(payload_type, payload, keys.iter().map(sign).collect())?;
        Self::open(text.as_bytes(), payload_type).map(|_| text)
    }

    /// Reads an envelope of this type, and verifies nothing.
    pub fn open(bytes: &[u8], payload_type: PayloadType) -> Result<Self, Refused> {
        if bytes.len() > MAX_BYTES {
            return Err(Refused::TooLarge);
        }
        let wire: Wire =
            serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).map_err(Refused::malformed)?;
        if wire.payload_type != payload_type.as_str() {
            return Err(Refused::WrongType {
                found: super::quoted(&wire.payload_type),
                wanted: payload_type,
            });
        }
        match wire.signatures.len() {
            0 => return Err(Refused::Unsigned),
            1..=MAX_SIGNATURES => {}
            _ => return Err(Refused::malformed(format!("it has more than {MAX_SIGNATURES} signatures"))),
        }
        let payload = decode(&wire.payload).map_err(Refused::malformed)?;
        let is_standard = |text: &String| text.len().is_multiple_of(4) && !is_url_safe(text);
        let is_standard =
            is_standard(&wire.payload) && wire.signatures.iter().all(|signature| is_standard(&signature.sig));
        Ok(Self { payload_type, payload, signatures: wire.signatures, is_standard })
    }

    /// The file as [`Self::seal`] would write it, if it came in another base64. Release 0.1.0 reads no other, and may
    /// come back to a saved bundle after an update that fails.
    pub(super) fn in_standard_base64(&self) -> Result<Option<String>, Refused> {
        if self.is_standard {
            return Ok(None);
        }
        let standard = |signature: &WireSignature| {
            Some(WireSignature {
                sig: STANDARD.encode(decode(&signature.sig).ok()?),
                keyid: signature.keyid.clone(),
            })
        };
        write(self.payload_type, &self.payload, self.signatures.iter().filter_map(standard).collect())
            .map(Some)
    }

    /// Whether one of `keys` signed it.
    pub fn verify(&self, keys: &[PublicKey]) -> Result<(), Refused> {
        let message = signed_message(self.payload_type, &self.payload);
        if self.signatures.iter().any(|signature| keys.iter().any(|key| signature.is_by(key, &message))) {
            return Ok(());
        }
        let signers = self.signers()?.iter().map(PublicKey::to_string).collect::<Vec<_>>().join(", ");
        Err(Refused::UnknownSigner(signers))
    }

    /// The keys that it names and that did sign it: at least one.
    pub fn signers(&self) -> Result<Vec<PublicKey>, Refused> {
        let message = signed_message(self.payload_type, &self.payload);
        let signer = |signature: &WireSignature| {
            signature.keyid.parse().ok().filter(|key| signature.is_by(key, &message))
        };
        let signers: Vec<_> = self.signatures.iter().filter_map(signer).collect();
        if signers.is_empty() { Err(Refused::Tampered) } else { Ok(signers) }
    }
}

impl WireSignature {
    fn is_by(&self, key: &PublicKey, message: &[u8]) -> bool {
        decode(&self.sig).is_ok_and(|signature| key.verifies(message, &signature))
    }
}

fn write(
    payload_type: PayloadType,
    payload: &[u8],
    signatures: Vec<WireSignature>,
) -> Result<String, Refused> {
    let wire = Wire { payload_type: payload_type.to_string(), payload: STANDARD.encode(payload), signatures };
    Ok(serde_json::to_string_pretty(&wire).map_err(Refused::malformed)? + "\n")
}

/// DSSE lets a signer use either alphabet.
fn decode(text: &str) -> Result<Vec<u8>, base64::DecodeError> {
    if is_url_safe(text) {
        URL_SAFE_PAD_INDIFFERENT.decode(text)
    } else {
        STANDARD_PAD_INDIFFERENT.decode(text)
    }
}

fn is_url_safe(text: &str) -> bool {
    text.contains('-') || text.contains('_')
}

/// DSSE's pre-authentication encoding.
fn signed_message(payload_type: PayloadType, payload: &[u8]) -> Vec<u8> {
    let name = payload_type.as_str();
    [format!("DSSEv1 {} {name} {} ", name.len(), payload.len()).as_bytes(), payload].concat()
}
