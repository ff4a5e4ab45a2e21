//! Who this device is to the console.

use std::sync::Mutex;

use anyhow::Result;
use hookward_events::DigestKey;
use hookward_platform::random;
use hookward_platform::users::Id;
use serde::{Deserialize, Serialize};

use crate::lock;
use crate::state::{PRIVATE, Saved, State};

/// The device's secrets.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    /// Keys the enrolment, so that repeating it makes no second device.
    pub secret: String,
    /// Each user's digest key is derived from this.
    #[serde(with = "hex")]
    digest_key: [u8; 32],
    #[serde(default)]
    pub enrolment: Option<Enrolment>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Enrolment {
    pub console_url: String,
    pub device_id: String,
    pub credential: String,
}

impl Saved for Identity {
    const FILE: &str = "identity.json";
    const MODE: u32 = PRIVATE;
}

impl Identity {
    fn load_or_create(state: &State) -> Result<Self> {
        // Reading needs no lock, which a read-only disk would not give.
        if let Ok(Some(identity)) = state.load() {
            return Ok(identity);
        }
        let _turn = state.take_turn("identity")?;
        match state.load() {
            Ok(Some(identity)) => return Ok(identity),
            Ok(None) => {}
            Err(damage) if damage.root_cause().is::<serde_json::Error>() => {
                log::warn!("{damage:#}; it is set aside, and this device enrols as a new one");
                hookward_platform::files::rename(
                    state.path(Self::FILE),
                    state.path("identity.damaged.json"),
                )?;
            }
            Err(other) => return Err(other),
        }
        let identity = Self { secret: random::hex(32), digest_key: random::bytes(), enrolment: None };
        state.save(&identity)?;
        Ok(identity)
    }

    /// The key for the digests of that user's records.
    pub fn key_of(&self, user: Id) -> DigestKey {
        DigestKey(self.digest_key).derive(&user.to_string())
    }
}

/// The identity as a process holds it. It is read when first needed, so a disk that fails never leads to a second one.
pub struct DeviceIdentity {
    state: State,
    known: Mutex<Option<Identity>>,
}

impl DeviceIdentity {
    pub fn new(state: State) -> Self {
        Self { state, known: Mutex::default() }
    }

    pub fn get(&self) -> Result<Identity> {
        let mut known = lock(&self.known);
        match &*known {
            Some(identity) => Ok(identity.clone()),
            None => Ok(known.insert(Identity::load_or_create(&self.state)?).clone()),
        }
    }

    pub fn set(&self, identity: Identity) -> Result<()> {
        self.state.save(&identity)?;
        *lock(&self.known) = Some(identity);
        Ok(())
    }

    pub fn enrolment(&self) -> Option<Enrolment> {
        self.get().ok()?.enrolment
    }
}
