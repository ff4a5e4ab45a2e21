//! Compares a device's chain of records with where it stood at the last heartbeat.

use hookward_events::{Finding, Severity};

use crate::devices::Device;
use crate::devices::report::{ChainPosition, ReceivedHeartbeat};
use crate::own_findings;

/// Whether the device must be asked for its chain's hash at the record that the console last saw. That is so if the
/// device believes that it last reported another record. The cause may be a lost reply or a restored snapshot, and
/// only that hash tells which.
pub fn needs_chain_check(device: &Device, heartbeat: &ReceivedHeartbeat) -> bool {
    let known = device.position.sequence;
    device.state.report.trail_epoch == heartbeat.report.trail_epoch
        && (1..heartbeat.position.sequence).contains(&known)
        && heartbeat.last_reported.is_some_and(|reported| reported != known)
}

pub fn check(device: &Device, heartbeat: &ReceivedHeartbeat) -> Option<Finding> {
    let old_epoch = &device.state.report.trail_epoch;
    let epoch = &heartbeat.report.trail_epoch;
    let ChainPosition { sequence, head } = &device.position;
    let contradicts = |position: &ChainPosition| position.sequence == *sequence && position.head != *head;
    let (rule, title, what) = if old_epoch.is_empty() || epoch.is_empty() {
        return None;
    } else if old_epoch != epoch {
        let what = format!("The store that held {sequence} records was replaced by a new one, epoch {epoch}");
        ("hookward.trail_new_epoch", "A device's record store was replaced", what)
    } else if heartbeat.position.sequence < *sequence {
        let what =
            format!("The chain went back from record {sequence} to record {}", heartbeat.position.sequence);
        ("hookward.trail_went_back", "A device's chain of records went back", what)
    } else if contradicts(&heartbeat.position) || heartbeat.earlier.as_ref().is_some_and(contradicts) {
        let what = format!("The chain no longer has the value that it had at record {sequence}");
        ("hookward.trail_forked", "A device's chain of records forked", what)
    } else {
        return None;
    };
    let message = format!(
        "{what}. The console last saw head {head} in epoch {old_epoch}. A restored snapshot does this, and so \
         does tampering: run `hookward verify` on the device."
    );
    Some(own_findings::new(rule, title, Severity::High, message, heartbeat.received_at))
}
