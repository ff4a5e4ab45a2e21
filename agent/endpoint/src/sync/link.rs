//! Enrolling, and enrolling again when the console no longer knows the device.

use anyhow::{Context, Result, ensure};
use hookward_client::{Console, Refused};
use hookward_events::Os;
use hookward_platform::{host, random};
use hookward_wire::VERSION;
use hookward_wire::device::{self, Enroll, Enrolled, Machine};

use crate::endpoint::Endpoint;
use crate::identity::Enrolment;

/// A console and this device's standing with it.
pub struct Link<'a> {
    pub endpoint: &'a Endpoint,
    pub console: Console,
    pub credential: String,
}

impl Endpoint {
    /// A credential is shown only to the console that gave it.
    fn credential_for(&self, console: &Console) -> Option<String> {
        let enrolment = self.identity().ok()?.enrolment?;
        (enrolment.console_url == console.url.as_str()).then_some(enrolment.credential)
    }

    pub fn is_enrolled_with(&self, console: &Console) -> bool {
        self.credential_for(console).is_some()
    }

    /// Enrols if need be.
    pub fn link(&self, console: Console) -> Result<Link<'_>> {
        let _turn = self.state.take_turn("enrolment");
        let credential = match self.credential_for(&console) {
            Some(credential) => credential,
            None => self.enrol(&console)?,
        };
        Ok(Link { endpoint: self, console, credential })
    }

    /// Makes a request, and makes it once more if the device must first enrol again.
    pub(super) fn request<T>(&self, console: &Console, request: impl Fn(&Link) -> Result<T>) -> Result<T> {
        let link = self.link(console.clone())?;
        match request(&link) {
            Err(error) if self.drop_enrolment_after(&error, &link)? => request(&self.link(console.clone())?),
            outcome => outcome,
        }
    }

    /// Gives whether `error` calls for a new enrolment.
    fn drop_enrolment_after(&self, error: &anyhow::Error, link: &Link) -> Result<bool> {
        let code = error.downcast_ref::<Refused>().map_or("", |refused| &refused.refusal.code);
        if ![device::UNKNOWN_DEVICE, device::CLONED].contains(&code) {
            return Ok(false);
        }
        let _turn = self.state.take_turn("enrolment");
        // Another job may have enrolled again already.
        if self.credential_for(&link.console).as_ref() == Some(&link.credential) {
            let mut identity = self.identity()?;
            identity.enrolment = None;
            // A console that was restored or replaced gives the same device for the same secret, if it still has one.
            if code == device::CLONED {
                identity.secret = random::hex(32);
            }
            self.set_identity(identity)?;
        }
        Ok(true)
    }

    /// Gives the credential.
    fn enrol(&self, console: &Console) -> Result<String> {
        let mut identity = self.identity()?;
        let token = &self.settings().enroll_token;
        ensure!(!token.is_empty(), "this device is not enrolled, and `enroll_token` is not set");
        // Saved first, so that a reply that gets lost makes no second device.
        self.state.save(&identity)?;
        let request = Enroll { version: VERSION, secret: identity.secret.clone(), machine: self.machine() };
        let Enrolled { device_id, credential, .. } =
            console.post(device::ENROLL, token, &request).context("enrolment failed")?;
        ensure!(
            !credential.is_empty(),
            "enrolment failed: the reply is not the console's; is a proxy in the way?"
        );
        log::info!("enrolled as {device_id}");
        identity.enrolment = Some(Enrolment {
            console_url: console.url.to_string(),
            device_id,
            credential: credential.clone(),
        });
        self.set_identity(identity)?;
        // Exceptions may name this device.
        self.reload();
        Ok(credential)
    }

    pub(super) fn machine(&self) -> Machine {
        Machine {
            hostname: host::name(),
            os: Os::HOST.to_string(),
            arch: std::env::consts::ARCH.into(),
            hardware_serial: host::hardware_serial(),
            machine_id: host::machine_id(),
            hookward_version: env!("CARGO_PKG_VERSION").into(),
            groups: self.settings().groups.clone(),
        }
    }
}
