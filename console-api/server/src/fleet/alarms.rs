//! Changes of coverage and of presence as findings, so that a receiver has one shape to read.

use hookward_events::{Coverage, Finding, Severity};

use crate::devices::{DeviceState, Standing};
use crate::outputs::Topic;
use crate::outputs::queue::Entry;
use crate::own_findings;

fn twin<'a>(row: &Coverage, others: &'a [Coverage]) -> Option<&'a Coverage> {
    others.iter().find(|other| (&other.agent, &other.user) == (&row.agent, &row.user))
}

/// What to say of a device whose state was `before`.
pub fn of(device_id: &str, before: &DeviceState, after: &DeviceState, now: i64) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut say =
        |topic, (rule, title, severity): (&str, &str, Severity), message, row: Option<&Coverage>| {
            let mut finding: Finding = own_findings::new(rule, title, severity, message, now);
            if let Some(row) = row {
                finding.source_agent = row.agent.clone();
                finding.user = row.user.clone();
                finding.tags = vec![row.state.to_string()];
            }
            // The same alarm on another day is news again.
            finding.id = format!("{}-{now}", finding.id);
            entries.push(Entry::unstored(topic, device_id, finding, now));
        };
    let old = &before.report.coverage;
    let new = &after.report.coverage;
    for row in new.iter().filter(|row| row.state.is_alarm()) {
        if twin(row, old).is_none_or(|was| (was.state, &was.reason) != (row.state, &row.reason)) {
            let message = format!("{} is {}: {} {}", row.agent, row.state, row.reason, row.remedy);
            let what = ("hookward.coverage_alarm", "An agent is not covered", Severity::High);
            say(Topic::Alarms, what, message.trim_end().to_owned(), Some(row));
        }
    }
    for was in old.iter().filter(|was| was.state.is_alarm()) {
        let state = twin(was, new).map(|row| row.state);
        // A row that is missing may be among those that the report had no room for.
        let left_out = &after.report.left_out;
        if !state.map_or(left_out.has_alarms(), |state| state.is_alarm()) {
            let missing = if left_out.coverage.is_empty() { "gone" } else { "no alarm, or gone" };
            let state = state.map_or(missing, |state| state.as_str());
            let what = ("hookward.coverage_cleared", "A coverage alarm has ended", Severity::Info);
            say(
                Topic::Alarms,
                what,
                format!("{} was {} and is now {state}.", was.agent, was.state),
                Some(was),
            );
        }
    }
    match (before.absence, after.absence) {
        (None, Some(Standing::Offline)) => {
            let what = ("hookward.device_offline", "A device has stopped reporting", Severity::Low);
            say(Topic::Offline, what, format!("It was {}.", before.standing()), None);
        }
        (Some(Standing::Offline), None) => {
            let what = ("hookward.device_online", "A device reports again", Severity::Info);
            say(Topic::Offline, what, format!("It is {}.", after.standing()), None);
        }
        _ => {}
    }
    entries
}
