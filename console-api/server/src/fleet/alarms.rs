//! Changes of coverage and of presence as findings, so that a receiver has one shape to read.

use hookward_events::{Coverage, Severity};

use crate::devices::report::{Report, has_changed, same_row};
use crate::devices::{DeviceState, Standing};
use crate::outputs::Topic;
use crate::outputs::queue::QueueEntry;
use crate::own_findings;

/// A kind of alarm.
struct Alarm {
    topic: Topic,
    rule_id: &'static str,
    title: &'static str,
    severity: Severity,
}

const COVERAGE_ALARM: Alarm = Alarm {
    topic: Topic::Alarms,
    rule_id: "hookward.coverage_alarm",
    title: "An agent is not covered",
    severity: Severity::High,
};
const COVERAGE_CLEARED: Alarm = Alarm {
    topic: Topic::Alarms,
    rule_id: "hookward.coverage_cleared",
    title: "A coverage alarm has ended",
    severity: Severity::Info,
};
const DEVICE_OFFLINE: Alarm = Alarm {
    topic: Topic::Offline,
    rule_id: "hookward.device_offline",
    title: "A device has stopped reporting",
    severity: Severity::Low,
};
const DEVICE_ONLINE: Alarm = Alarm {
    topic: Topic::Offline,
    rule_id: "hookward.device_online",
    title: "A device reports again",
    severity: Severity::Info,
};

/// The alarms to send for a device whose state changes from `before` to `after`.
pub fn of(device_id: &str, before: &DeviceState, after: &DeviceState, now: i64) -> Vec<QueueEntry> {
    let mut entries = Vec::new();
    let mut raise = |alarm: Alarm, message: String, row: Option<&Coverage>| {
        let mut finding = own_findings::new(alarm.rule_id, alarm.title, alarm.severity, message, now);
        if let Some(row) = row {
            finding.source_agent = row.agent.clone();
            finding.user = row.user.clone();
            finding.tags = vec![row.state.to_string()];
        }
        // The time is part of the id, so that a receiver does not drop a later, identical alarm as a repeat.
        finding.id = format!("{}-{now}", finding.id);
        entries.push(QueueEntry::unstored(alarm.topic, device_id, finding, now));
    };
    for row in &after.report.coverage {
        if row.state.is_alarm() && has_changed(row, &before.report.coverage) {
            let message = format!("{} is {}: {} {}", row.agent, row.state, row.reason, row.remedy);
            raise(COVERAGE_ALARM, message.trim_end().to_owned(), Some(row));
        }
    }
    for was in before.report.coverage.iter().filter(|was| was.state.is_alarm()) {
        if let Some(state) = cleared_to(was, &after.report) {
            raise(
                COVERAGE_CLEARED,
                format!("{} was {} and is now {state}.", was.agent, was.state),
                Some(was),
            );
        }
    }
    match (before.absence, after.absence) {
        (None, Some(Standing::Offline)) => {
            raise(DEVICE_OFFLINE, format!("It was {}.", before.standing()), None)
        }
        (Some(Standing::Offline), None) => raise(DEVICE_ONLINE, format!("It is {}.", after.standing()), None),
        _ => {}
    }
    entries
}

/// What has become of a row that was an alarm, in words. None if it may still be one.
fn cleared_to(was: &Coverage, report: &Report) -> Option<&'static str> {
    match same_row(was, &report.coverage) {
        Some(row) if row.state.is_alarm() => None,
        Some(row) => Some(row.state.as_str()),
        // A row that is missing may be among those that the report had no room for.
        None if report.left_out.has_alarms() => None,
        None if report.left_out.coverage.is_empty() => Some("gone"),
        None => Some("no alarm, or gone"),
    }
}
