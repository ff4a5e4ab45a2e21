//! Which device a caller is, and telling a clone from the original.
//!
//! A device is its secret. Its id and credential derive from that, so enrolling again, even into a restored
//! database, gives the same ones. Serial numbers and names are hints: they never merge two devices.

use axum::http::StatusCode;
use hookward_events::{Finding, Severity};
use hookward_wire::device::{CLONED, Machine, UNKNOWN_DEVICE};

use super::Standing;
use super::device::State;
use super::report::Report;
use crate::access::secret;
use crate::db::{Tx, args};
use crate::problem::{Problem, Result};
use crate::records::store;

const PREFIX: &str = "hwd_";
const PAST_RUNS: usize = 16;

/// A credential as a device presents it, not yet checked against the database.
#[derive(Clone, Debug)]
pub struct Credential {
    pub device_id: String,
    pub hash: String,
}

impl Credential {
    /// The credential's text for a device's secret.
    pub fn issue(device_secret: &str) -> String {
        let id = secret::short_hash(&("device id", device_secret), 20);
        format!("{PREFIX}{id}_{}", secret::short_hash(&("device credential", device_secret), 48))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let (id, _) = text.strip_prefix(PREFIX).and_then(|rest| rest.split_once('_')).ok_or_else(unknown)?;
        Ok(Self { device_id: id.to_owned(), hash: secret::hash(text) })
    }

    pub fn verify(&self, tx: &Tx) -> Result<()> {
        let sql =
            "SELECT standing FROM devices d JOIN pulses p ON p.id = d.id WHERE d.id = $1 AND credential = $2";
        match tx.one(sql, args![self.device_id, self.hash])? {
            None => Err(unknown()),
            Some(Standing::Revoked) => Err(revoked()),
            Some(_) => Ok(()),
        }
    }
}

pub fn unknown() -> Problem {
    Problem::new(
        StatusCode::UNAUTHORIZED,
        UNKNOWN_DEVICE,
        "This console does not know that device. Enrol again.",
    )
}

pub fn revoked() -> Problem {
    let message = "This device was revoked. An administrator can reinstate it on the device's page.";
    Problem::new(StatusCode::FORBIDDEN, "revoked", message)
}

/// A serial number in the form in which it is compared; empty for what firmware puts in place of one.
pub fn serial(text: &str) -> String {
    const PLACEHOLDERS: &[&str] = &[
        "TOBEFILLEDBYO.E.M.",
        "DEFAULTSTRING",
        "SYSTEMSERIALNUMBER",
        "NOTSPECIFIED",
        "NOTAPPLICABLE",
        "NOTAVAILABLE",
        "NONE",
        "UNKNOWN",
        "N/A",
        "0123456789",
    ];
    let serial: String = text.split_whitespace().collect::<String>().to_uppercase();
    let blank = PLACEHOLDERS.contains(&serial.as_str()) || serial.chars().all(|c| matches!(c, '0' | '-'));
    if blank { String::new() } else { serial }
}

/// What outlives a wipe of Hookward's state: the serial number, else the system's id with the host name.
pub fn hardware(machine: &Machine) -> String {
    match serial(&machine.hardware_serial) {
        // In lower case, which no serial number is.
        serial if serial.is_empty() && !machine.machine_id.is_empty() => {
            format!("machine {}", secret::short_hash(&(&machine.machine_id, &machine.hostname), 24))
        }
        serial => serial,
    }
}

pub fn is_other_hardware(known: &Machine, calling: &Machine) -> bool {
    let known = serial(&known.hardware_serial);
    let calling = serial(&calling.hardware_serial);
    !known.is_empty() && !calling.is_empty() && known != calling
}

/// A host name changes with the network, so it stands in only where there is no daemon to name its run.
fn run(report: &Report) -> String {
    match report.run_id.as_str() {
        "" => secret::short_hash(&(&report.machine.machine_id, &report.machine.hostname), 12),
        run_id => secret::short_hash(&run_id, 12),
    }
}

/// Whether `report` comes from a second machine: other hardware, or a run that another had followed.
pub fn is_clone(state: &State, report: &Report) -> bool {
    is_other_hardware(&state.report.machine, &report.machine) || state.past_runs.contains(&run(report))
}

/// Notes that `report` follows the one in `state`.
pub fn follow(state: &mut State, report: &Report) {
    // A daemon and a sync by hand take turns on one machine, so each is compared only with its own kind.
    if report.run_id.is_empty() != state.report.run_id.is_empty() {
        state.past_runs.clear();
    } else if state.heard && run(report) != run(&state.report) {
        state.past_runs.push(run(&state.report));
        state.past_runs.drain(..state.past_runs.len().saturating_sub(PAST_RUNS));
    }
}

/// The finding for the original's record, and the refusal that makes the clone enrol as itself.
pub fn cloned(clone: &Machine, now: i64) -> (Finding, Problem) {
    let message = format!(
        "A second machine ({}, serial number {}) holds this device's identity, as when an enrolled disk is \
         cloned. It was told to enrol as a device of its own.",
        clone.hostname,
        Some(clone.hardware_serial.as_str()).filter(|serial| !serial.is_empty()).unwrap_or("unknown"),
    );
    let title = "Two machines share one device identity";
    let finding = store::noticed("hookward.device_cloned", title, Severity::Medium, message, now);
    let told = "Another machine holds this device's identity. Make a new secret and enrol again.";
    (finding, Problem::new(StatusCode::CONFLICT, CLONED, told))
}
