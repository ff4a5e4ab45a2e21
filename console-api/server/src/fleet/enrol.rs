//! Enrolment: an enrolment token and a device's secret for a credential.

use std::collections::{HashMap, HashSet};

use hookward_events::time;
use hookward_wire::device::{Enroll, Enrolled, Machine};

use super::changes::LockedDevices;
use super::refusals::{self, Refused};
use super::{identity, presence};
use crate::access::{Role, tokens};
use crate::db::{Tx, args};
use crate::devices::{Credential, Device, Standing};
use crate::problem::{Code, Problem, Result};

pub struct EnrolmentRequest {
    token: String,
    issued: String,
    credential: Credential,
    machine: Machine,
}

impl EnrolmentRequest {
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

pub fn apply(tx: &Tx, requests: Vec<EnrolmentRequest>) -> Result<Vec<Result<Enrolled>>> {
    let now = time::now();
    let ids = || requests.iter().map(|request| &request.credential.device_id);
    let mut devices = LockedDevices::lock(tx, ids())?;
    let checks = Checks::load(tx, &requests)?;
    let mut admitted = Vec::new();
    let mut refused = Vec::new();
    let mut decide = |request: &EnrolmentRequest| {
        if let Err(problem) = admit(&mut devices, &checks, request, now) {
            // A clone is not listed: it enrols again by itself, and a finding already reports it.
            if problem.code != Code::Cloned {
                refused.push(request.refused(&problem));
            }
            return Err(problem);
        }
        let device_id = request.credential.device_id.clone();
        admitted.push(args![device_id, identity::hardware(&request.machine)]);
        Ok(Enrolled { version: hookward_wire::VERSION, device_id, credential: request.issued.clone() })
    };
    let results = requests.iter().map(&mut decide).collect();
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
    fn load(tx: &Tx, requests: &'a [EnrolmentRequest]) -> Result<Self> {
        let mut verdicts = HashMap::new();
        for EnrolmentRequest { token, .. } in requests {
            if !verdicts.contains_key(token.as_str()) {
                verdicts.insert(token.as_str(), check_token(tx, token)?);
            }
        }
        let key = |request: &EnrolmentRequest| {
            args![request.credential.device_id, identity::hardware(&request.machine)]
        };
        let rows: Vec<_> = requests.iter().map(key).collect();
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

/// The outer `Err` is a failure of the database. The inner one says why the token is refused.
pub fn check_token(tx: &Tx, token: &str) -> Result<Result<()>> {
    Ok(match tokens::verify(tx, token) {
        Ok(token) if token.role == Role::Enroll => Ok(()),
        Ok(token) => {
            let message =
                format!("Enrolling takes a token of role enroll; `{}` has role {}.", token.name, token.role);
            Err(Problem::new(Code::Forbidden, message))
        }
        Err(problem) if problem.status.is_client_error() => Err(problem),
        Err(failure) => return Err(failure),
    })
}

fn admit(devices: &mut LockedDevices, checks: &Checks, request: &EnrolmentRequest, now: i64) -> Result<()> {
    let EnrolmentRequest { token, credential: Credential { device_id, hash }, machine, .. } = request;
    checks.tokens.get(token.as_str()).cloned().unwrap_or_else(|| Err(Credential::unknown()))?;
    let known = devices.get(device_id).cloned();
    let revoked = match &known {
        Some(device) => device.state.absence == Some(Standing::Revoked),
        None => checks.revoked_hardware.contains(&identity::hardware(machine)),
    };
    if revoked && !checks.approved.contains(device_id) {
        let message = "This machine was revoked. An administrator must approve it under Refused enrolments.";
        return Err(Problem::new(Code::NeedsApproval, message));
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
    device.digest = Device::DIGEST_WHEN_ENROLLED.to_owned();
    device.last_seen = now;
    device.state.absence = None;
    devices.put(device);
    Ok(())
}
