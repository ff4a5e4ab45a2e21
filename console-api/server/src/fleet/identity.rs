//! Recognising a machine by its hardware, and telling a clone from the original.
//!
//! Serial numbers and host names are only hints. Two devices with different secrets are never merged.

use hookward_events::{Finding, Severity};
use hookward_wire::device::Machine;

use crate::devices::DeviceState;
use crate::devices::report::Report;
use crate::problem::{Code, Problem};
use crate::{own_findings, secret};

const PAST_RUNS: usize = 16;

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

/// Identifies the machine even after Hookward's state is wiped: by its serial number, or else by the system's id with
/// the host name.
pub fn hardware(machine: &Machine) -> String {
    match serial(&machine.hardware_serial) {
        // The prefix is in lower case, so this cannot equal a serial number, which is in upper case.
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

/// Identifies one run of the daemon. A sync by hand has no run id, so the machine's id and host name are used
/// instead. They are only a fallback, because a host name can change with the network.
fn run(report: &Report) -> String {
    match report.run_id.as_str() {
        "" => secret::short_hash(&(&report.machine.machine_id, &report.machine.hostname), 12),
        run_id => secret::short_hash(&run_id, 12),
    }
}

/// Whether `report` comes from a second machine: it shows other hardware, or a run that a newer run had already
/// replaced.
pub fn is_clone(state: &DeviceState, report: &Report) -> bool {
    is_other_hardware(&state.report.machine, &report.machine) || state.past_runs.contains(&run(report))
}

/// Remembers the stored report's run as past, if `report` comes from a new one.
pub fn follow(state: &mut DeviceState, report: &Report) {
    // The daemon and a sync by hand can alternate on one machine, which must not look like a clone.
    if report.run_id.is_empty() != state.report.run_id.is_empty() {
        state.past_runs.clear();
    } else if state.has_reported && run(report) != run(&state.report) {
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
        if clone.hardware_serial.is_empty() { "unknown" } else { &clone.hardware_serial },
    );
    let title = "Two machines share one device identity";
    let finding = own_findings::new("hookward.device_cloned", title, Severity::Medium, message, now);
    let told = "Another machine holds this device's identity. Make a new secret and enrol again.";
    (finding, Problem::new(Code::Cloned, told))
}
