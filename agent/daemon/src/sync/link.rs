//! The device's standing with its console: connecting, enrolling, and enrolling again when the console no longer knows it.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use hookward_client::{Console, Failure, Refused};
use hookward_events::Os;
use hookward_platform::{host, random};
use hookward_wire::VERSION;
use hookward_wire::device::{self, Enroll, Enrolled, Machine};

use super::api::ConsoleApi;
use crate::health::{Health, Part};
use crate::identity::{DeviceIdentity, Enrolment};
use crate::policy::PolicyService;
use crate::state::State;

/// What every job with the console needs.
pub(crate) struct ConsoleLink {
    pub state: State,
    pub health: Arc<Health>,
    pub identity: Arc<DeviceIdentity>,
    pub policy: Arc<PolicyService>,
}

impl ConsoleLink {
    /// `None` if the settings name no console.
    pub fn connect(&self) -> Result<Option<Console>> {
        let console = self.policy.settings().connect().with_context(|| self.cannot_sync());
        match &console {
            Ok(Some(_)) => {}
            Ok(None) => {
                for part in [Part::Heartbeat, Part::Pull, Part::Upload] {
                    self.health.set_error(part, None);
                }
            }
            Err(error) => self.health.set_error(Part::Heartbeat, Some(format!("{error:#}"))),
        }
        console
    }

    pub fn cannot_sync(&self) -> String {
        format!("cannot sync with {}", self.policy.facts().console_url)
    }

    /// Notes why a pull or an upload failed, unless the heartbeat's own error says the same.
    pub fn note_failure(&self, part: Part, error: &anyhow::Error) {
        if !matches!(Failure::of(error), Failure::Unreachable | Failure::NotAccepted) {
            self.health.set_error(part, Some(format!("{error:#}")));
        }
    }

    pub fn is_enrolled_with(&self, console: &dyn ConsoleApi) -> bool {
        self.saved_credential(console).is_some()
    }

    /// Enrols if need be.
    pub fn credential(&self, console: &dyn ConsoleApi) -> Result<String> {
        let _turn = self.state.take_turn("enrolment");
        self.saved_credential(console).map_or_else(|| self.enrol(console), Ok)
    }

    /// Makes a request with the device's credential, and makes it once more if the device must first enrol again.
    pub fn request<T>(&self, console: &dyn ConsoleApi, request: impl Fn(&str) -> Result<T>) -> Result<T> {
        let credential = self.credential(console)?;
        let outcome = request(&credential);
        let Some(why) = outcome.as_ref().err().and_then(Disowned::by) else { return outcome };
        self.drop_enrolment(console, &credential, why)?;
        request(&self.credential(console)?)
    }

    /// A credential is shown only to the console that gave it.
    fn saved_credential(&self, console: &dyn ConsoleApi) -> Option<String> {
        let enrolment = self.identity.enrolment()?;
        (enrolment.console_url == console.url().as_str()).then_some(enrolment.credential)
    }

    fn drop_enrolment(
        &self,
        console: &dyn ConsoleApi,
        refused_credential: &str,
        why: Disowned,
    ) -> Result<()> {
        let _turn = self.state.take_turn("enrolment");
        // Another job may have enrolled again already.
        if self.saved_credential(console).as_deref() != Some(refused_credential) {
            return Ok(());
        }
        let mut identity = self.identity.get()?;
        identity.enrolment = None;
        // A console that was restored or replaced gives the same device for the same secret, if it still has one.
        if why == Disowned::Clone {
            identity.secret = random::hex(32);
        }
        self.identity.set(identity)
    }

    /// Gives the credential.
    fn enrol(&self, console: &dyn ConsoleApi) -> Result<String> {
        let mut identity = self.identity.get()?;
        let token = &self.policy.settings().enroll_token;
        ensure!(!token.is_empty(), "this device is not enrolled, and `enroll_token` is not set");
        // The secret is saved first, so that a reply that gets lost makes no second device.
        self.state.save(&identity)?;
        let request = Enroll { version: VERSION, secret: identity.secret.clone(), machine: self.machine() };
        let Enrolled { device_id, credential, .. } =
            console.enrol(token, &request).context("enrolment failed")?;
        ensure!(
            !credential.is_empty(),
            "enrolment failed: the reply is not the console's; is a proxy in the way?"
        );
        log::info!("enrolled as {device_id}");
        let console_url = console.url().to_string();
        identity.enrolment = Some(Enrolment { console_url, device_id, credential: credential.clone() });
        self.identity.set(identity)?;
        // Exceptions may name this device.
        self.policy.reload();
        Ok(credential)
    }

    pub fn machine(&self) -> Machine {
        Machine {
            hostname: host::name(),
            os: Os::HOST.to_string(),
            arch: std::env::consts::ARCH.into(),
            hardware_serial: host::hardware_serial(),
            machine_id: host::machine_id(),
            hookward_version: env!("CARGO_PKG_VERSION").into(),
            groups: self.policy.settings().groups.clone(),
            owner: self.policy.settings().owner.clone(),
        }
    }
}

/// Why the console no longer takes the device's credential.
#[derive(Clone, Copy, PartialEq)]
enum Disowned {
    Unknown,
    /// Another machine has the same identity, as after a disk image was copied.
    Clone,
}

impl Disowned {
    fn by(error: &anyhow::Error) -> Option<Self> {
        match error.downcast_ref::<Refused>()?.refusal.code.as_str() {
            device::UNKNOWN_DEVICE => Some(Self::Unknown),
            device::CLONED => Some(Self::Clone),
            _ => None,
        }
    }
}
