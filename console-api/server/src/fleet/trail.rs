//! Compares a device's chain of records with where it stood at the last heartbeat.

use hookward_events::{Finding, Severity};

use crate::devices::Device;
use crate::devices::report::{Beat, Mark};
use crate::own_findings;

/// Whether the chain has grown from a record other than the one at which the console last saw it. A reply that was
/// lost does that, and so does a restored snapshot; only the chain's value at the console's record tells them apart.
pub fn needs_vouching(device: &Device, beat: &Beat) -> bool {
    let known = device.mark.sequence;
    device.state.report.trail_epoch == beat.report.trail_epoch
        && (1..beat.mark.sequence).contains(&known)
        && beat.last_reported.is_some_and(|reported| reported != known)
}

pub fn check(device: &Device, beat: &Beat) -> Option<Finding> {
    let old_epoch = &device.state.report.trail_epoch;
    let epoch = &beat.report.trail_epoch;
    let Mark { sequence, head } = &device.mark;
    let contradicts = |mark: &Mark| mark.sequence == *sequence && mark.head != *head;
    let (rule, title, what) = if old_epoch.is_empty() || epoch.is_empty() {
        return None;
    } else if old_epoch != epoch {
        let what = format!("The store that held {sequence} records was replaced by a new one, epoch {epoch}");
        ("hookward.trail_new_epoch", "A device's record store was replaced", what)
    } else if beat.mark.sequence < *sequence {
        let what = format!("The chain went back from record {sequence} to record {}", beat.mark.sequence);
        ("hookward.trail_went_back", "A device's chain of records went back", what)
    } else if contradicts(&beat.mark) || contradicts(&beat.earlier) {
        let what = format!("The chain no longer has the value that it had at record {sequence}");
        ("hookward.trail_forked", "A device's chain of records forked", what)
    } else {
        return None;
    };
    let message = format!(
        "{what}. The console last saw head {head} in epoch {old_epoch}. A restored snapshot does this, and so \
         does tampering: run `hookward verify` on the device."
    );
    Some(own_findings::new(rule, title, Severity::High, message, beat.received_at))
}
