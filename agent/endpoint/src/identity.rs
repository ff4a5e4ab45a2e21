//! Who this device is to the console, and who a caller is to us.

use std::path::Path;

use anyhow::Result;
use hookward_events::DigestKey;
use hookward_platform::users::{self, User};
use hookward_platform::{files, host, random};
use hookward_policies::Device;
use serde::{Deserialize, Serialize};

use crate::state::{PRIVATE, PUBLIC, Saved, State};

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
    pub fn load_or_create(state: &State) -> Result<Self> {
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
                std::fs::rename(state.path(Self::FILE), state.path("identity.damaged.json"))?;
            }
            Err(other) => return Err(other),
        }
        let identity = Self { secret: random::hex(32), digest_key: random::bytes(), enrolment: None };
        state.save(&identity)?;
        Ok(identity)
    }

    /// Also leaves the user's key where their fallback can read it.
    pub fn person(&self, state: &State, user: &User) -> Person {
        let key = DigestKey(self.digest_key).derive(&user.id.to_string());
        if saved_key(state, user).is_none_or(|saved| saved.0 != key.0)
            && let Err(cause) = files::write_for(user, state.user_key(user.id), key.0)
        {
            log::warn!("cannot save the digest key of {}: {cause}", user.name);
        }
        Person::new(user, key)
    }
}

fn saved_key(state: &State, user: &User) -> Option<DigestKey> {
    files::read_bounded(state.user_key(user.id), 32).ok()?.try_into().ok().map(DigestKey)
}

/// A home folder, with `/` on every system.
#[derive(Clone, Default)]
pub struct Home {
    /// As the user's account has it.
    pub path: String,
    /// The same folder by way of a link, or without one. Empty if it has only the one name.
    pub other_name: String,
}

impl Home {
    fn of(user: &User) -> Self {
        let text = |path: &Path| path.to_string_lossy().replace('\\', "/");
        Self {
            path: text(&user.home),
            other_name: text(&users::other_name_of_home(&user.home).unwrap_or_default()),
        }
    }
}

/// A user, as the pipeline needs them.
#[derive(Clone)]
pub struct Person {
    pub name: String,
    pub home: Home,
    pub key: DigestKey,
    /// Whether `key` is the lasting one, so that digests can be compared with others.
    pub key_is_shared: bool,
}

impl Person {
    fn new(user: &User, key: DigestKey) -> Self {
        Self { name: user.name.clone(), home: Home::of(user), key, key_is_shared: true }
    }

    /// For the fallback, which may run before any daemon has met this user.
    pub fn without_daemon(state: &State, user: &User) -> Self {
        match saved_key(state, user) {
            Some(key) => Self::new(user, key),
            None => Self { key_is_shared: false, ..Self::new(user, DigestKey(random::bytes())) },
        }
    }
}

/// What any user may know of the device: the fallback needs it, and cannot read the settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub device_id: String,
    pub console_url: String,
    pub groups: Vec<String>,
    pub report_only: bool,
}

impl Saved for Facts {
    const FILE: &str = "device.json";
    const MODE: u32 = PUBLIC;
}

impl Facts {
    pub fn new(settings: &crate::settings::Settings, device_id: String) -> Self {
        Self {
            device_id,
            console_url: hookward_events::scrub(&settings.console_url).into_owned(),
            groups: settings.groups.clone(),
            report_only: settings.report_only,
        }
    }

    /// From the settings if this user can read them, else as they were last saved.
    pub fn read(state: &State) -> Self {
        let saved: Self = state.load().ok().flatten().unwrap_or_default();
        match crate::settings::Settings::read_if_settled(state) {
            Some(settings) => Self::new(&settings, saved.device_id),
            None => saved,
        }
    }

    pub fn device(&self) -> Device {
        Device {
            id: self.device_id.clone(),
            hostname: host::name(),
            groups: self.groups.clone(),
            monitor_only: self.report_only,
        }
    }
}
