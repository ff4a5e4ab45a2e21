//! Trials: a candidate policy that devices run over their history. Its own payload type keeps it from ever enforcing.

use hookward_events::time;
use serde::{Deserialize, Serialize};

use super::{Contents, Envelope, OWN_VERSION, PayloadType, Refused, SecretKey, Trust, check_serial};
use crate::ruleset::Scrutiny;
use crate::{Device, Policy, Ruleset};

#[derive(Serialize)]
pub struct Trial {
    /// How much history is gone over.
    pub days: u32,
    #[serde(flatten)]
    pub contents: Contents,
}

impl Trial {
    pub fn sign(&self, keys: &[SecretKey]) -> Result<String, Refused> {
        check_serial(self.contents.serial, time::now())?;
        Envelope::seal(PayloadType::Trial, &serde_json::to_vec(self).map_err(Refused::malformed)?, keys)
    }

    fn read(envelope: &Envelope) -> Result<Self, Refused> {
        #[derive(Deserialize)]
        struct Span {
            days: u32,
        }
        let contents = Contents::read(envelope)?;
        let Span { days } = serde_json::from_slice(&envelope.payload).map_err(Refused::malformed)?;
        Ok(Self { days, contents })
    }

    /// A trial that is intact. It is not checked against any trusted key.
    pub fn inspect(bytes: &[u8]) -> Result<Self, Refused> {
        let envelope = Envelope::open(bytes, PayloadType::Trial)?;
        envelope.signers()?;
        Self::read(&envelope)
    }

    /// Decides whether a device runs a trial, given the serial of the last one that it ran.
    pub fn accept(bytes: &[u8], trust: &Trust, last: Option<u64>) -> Result<Self, Refused> {
        let envelope = Envelope::open(bytes, PayloadType::Trial)?;
        envelope.verify(&trust.keys)?;
        let trial = Self::read(&envelope)?;
        trial.contents.suits(OWN_VERSION, trust.min_serial, last)?;
        Ok(trial)
    }

    /// The candidate in enforce mode, to see what it would have stopped.
    pub fn policy(&self, device: &Device) -> Result<Policy, Refused> {
        Ok(Policy::new(&Ruleset::load_with(&self.contents.source, Scrutiny::All)?, device).as_if_enforcing())
    }
}
