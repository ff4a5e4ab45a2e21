//! Enrolment: an enrolment token and a device's secret for a credential.

use std::collections::{HashMap, HashSet};

use axum::http::StatusCode;
use hookward_events::time;
use hookward_wire::device::{CLONED, Enroll, Enrolled, Machine};

use super::changes::Devices;
use super::refusals::{self, NEEDS_APPROVAL, Refused};
use super::{identity, presence};
use crate::access::{Role, tokens};
use crate::db::{Tx, args};
use crate::devices::{Credential, Device, Standing};
use crate::problem::{Problem, Result};

pub struct Applicant {
    token: String,
    issued: String,
    credential: Credential,
    machine: Machine,
}

impl Applicant {
    pub fn new(token: String, Enroll { secret, mut machine, .. }: Enroll) -> Result<Self> {
        if secret.len() < 16 {
            return Err(Problem::invalid("`secret` must be random and have at least 16 characters."));
        }
        machine.bound();
        let issued = Credential::issue(&secret);
        Ok(Self { token, credential: Credential::parse(&issued)?, issued, machine })
    }

    pub fn refused(&self, problem: &Problem) -> Refused {
        let device_id = self.credential.device_id.clone();
        Refused { device_id, machine: self.machine.clone(), problem: problem.clone() }
    }
}

/// What the database says of a batch's applicants.
struct Checks<'a> {
    tokens: HashMap<&'a str, Result<()>>,
    revoked_hardware: HashSet<String>,
    approved: HashSet<String>,
}

pub fn apply(tx: &Tx, applicants: Vec<Applicant>) -> Result<Vec<Result<Enrolled>>> {
    let now = time::now();
    let ids = || applicants.iter().map(|applicant| &applicant.credential.device_id);
    let mut devices = Devices::lock(tx, ids())?;
    let checks = Checks::load(tx, &applicants)?;
    let mut admitted = Vec::new();
    let mut refused = Vec::new();
    let mut decide = |applicant: &Applicant| {
        if let Err(problem) = admit(&mut devices, &checks, applicant, now) {
            // A clone needs nothing of the administrator, and has a finding.
            if problem.code != CLONED {
                refused.push(applicant.refused(&problem));
            }
            return Err(problem);
        }
        let device_id = applicant.credential.device_id.clone();
        admitted.push(args![device_id, identity::hardware(&applicant.machine)]);
        Ok(Enrolled { version: hookward_wire::VERSION, device_id, credential: applicant.issued.clone() })
    };
    let results = applicants.iter().map(&mut decide).collect();
    refusals::record(tx, refused, now)?;
    tx.run_batch(
        "id, hardware",
        &admitted,
        "DELETE FROM refused_enrolments WHERE id IN (SELECT id FROM batch)",
    )?;
    devices.save(tx, now)?;
    presence::retire_predecessors(tx, &admitted, now)?;
    Ok(results)
}

impl<'a> Checks<'a> {
    fn load(tx: &Tx, applicants: &'a [Applicant]) -> Result<Self> {
        let mut verdicts = HashMap::new();
        for Applicant { token, .. } in applicants {
            if !verdicts.contains_key(token.as_str()) {
                verdicts.insert(token.as_str(), check_token(tx, token)?);
            }
        }
        let key = |applicant: &Applicant| {
            args![applicant.credential.device_id, identity::hardware(&applicant.machine)]
        };
        let rows: Vec<_> = applicants.iter().map(key).collect();
        let find = |sql| tx.batch::<String>("id, hardware", &rows, sql).map(HashSet::from_iter);
        Ok(Self {
            tokens: verdicts,
            revoked_hardware: find(
                "SELECT hardware FROM devices
                 WHERE hardware IN (SELECT hardware FROM batch WHERE hardware <> '') AND standing = 'revoked'",
            )?,
            approved: find("SELECT id FROM refused_enrolments WHERE id IN (SELECT id FROM batch) AND approved_by <> ''")?,
        })
    }
}

/// The outer error is the database's, the inner one the token's.
pub fn check_token(tx: &Tx, token: &str) -> Result<Result<()>> {
    Ok(match tokens::verify(tx, token) {
        Ok(token) if token.role == Role::Enroll => Ok(()),
        Ok(token) => {
            let message =
                format!("Enrolling takes a token of role enroll; `{}` has role {}.", token.name, token.role);
            Err(Problem::new(StatusCode::FORBIDDEN, "forbidden", message))
        }
        Err(problem) if problem.status.is_client_error() => Err(problem),
        Err(failure) => return Err(failure),
    })
}

fn admit(devices: &mut Devices, checks: &Checks, applicant: &Applicant, now: i64) -> Result<()> {
    let Applicant { token, credential: Credential { device_id, hash }, machine, .. } = applicant;
    checks.tokens.get(token.as_str()).cloned().unwrap_or_else(|| Err(Credential::unknown()))?;
    let known = devices.get(device_id).cloned();
    let revoked = match &known {
        Some(device) => device.state.absence == Some(Standing::Revoked),
        None => checks.revoked_hardware.contains(&identity::hardware(machine)),
    };
    if revoked && !checks.approved.contains(device_id) {
        let message = "This machine was revoked. An administrator must approve it under Refused enrolments.";
        return Err(Problem::new(StatusCode::FORBIDDEN, NEEDS_APPROVAL, message));
    }
    let mut device = match known {
        Some(device) if identity::is_other_hardware(&device.state.report.machine, machine) => {
            let (finding, refusal) = identity::cloned(machine, now);
            devices.raise(device_id, finding);
            return Err(refusal);
        }
        Some(device) if !revoked => {
            return if device.credential == *hash { Ok(()) } else { Err(Credential::unknown()) };
        }
        Some(device) => device,
        None => {
            let mut device = Device { id: device_id.clone(), credential: hash.clone(), ..Device::default() };
            device.state.enrolled_at = now;
            device.state.report.machine = machine.clone();
            device
        }
    };
    // No report has this digest, and an empty one would mean that the device is known to be absent.
    device.digest = "enrolled".to_owned();
    device.last_seen = now;
    device.state.absence = None;
    devices.put(device);
    Ok(())
}
