//! A heartbeat, bounded and split in two: the report, which seldom changes, and the vitals, which always do.

use hookward_events::{Coverage, CoverageState};
use hookward_wire::device::{Heartbeat, LeftOut, Machine, McpServer, PolicyState};
use serde::{Deserialize, Serialize};

use crate::secret;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub machine: Machine,
    pub run_id: String,
    pub policy: PolicyState,
    /// Without the counters and times, which are in [`Vitals`].
    pub coverage: Vec<Coverage>,
    pub mcp_servers: Vec<McpServer>,
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "LeftOut::is_empty")]
    pub left_out: LeftOut,
    pub trail_epoch: String,
}

/// The last hook event and use; calls, denies, errors and losses; the two latencies.
type Counters = (Option<String>, Option<String>, [u64; 6]);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Vitals {
    /// How far the device's clock is ahead of the console's, in milliseconds.
    pub skew: i64,
    pub pending: u64,
    pub lost: u64,
    /// One for each row of the report's coverage.
    counters: Vec<Counters>,
}

/// A place in a device's chain of records.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mark {
    pub sequence: i64,
    pub head: String,
}

pub struct Beat {
    pub report: Report,
    pub digest: String,
    pub vitals: Vitals,
    pub mark: Mark,
    /// Where the device now has the mark that it sent last time; sequence -1 if it does not say.
    pub earlier: Mark,
    /// The record at which the device believes that the console last saw its chain; none if it cannot be asked for
    /// another.
    pub last_reported: Option<i64>,
    pub received_at: i64,
}

/// Exchanges a row's counters with `counters`.
fn swap_counters(row: &mut Coverage, (last_hook_event, last_use, numbers): &mut Counters) {
    std::mem::swap(&mut row.last_hook_event, last_hook_event);
    std::mem::swap(&mut row.last_use, last_use);
    let Coverage { calls, denies, errors, losses, latency_p50_us, latency_p99_us, .. } = row;
    for (own, other) in
        [calls, denies, errors, losses, latency_p50_us, latency_p99_us].into_iter().zip(numbers)
    {
        std::mem::swap(own, other);
    }
}

impl Beat {
    pub fn new(mut heartbeat: Heartbeat, received_at: i64) -> Self {
        heartbeat.bound();
        heartbeat.coverage.sort_by(|a, b| (&a.agent, &a.user).cmp(&(&b.agent, &b.user)));
        let Heartbeat {
            machine,
            run_id,
            policy,
            coverage,
            mcp_servers,
            trail,
            errors,
            left_out,
            sent_at,
            ..
        } = heartbeat;
        let mut report = Report {
            machine,
            run_id,
            policy,
            coverage,
            mcp_servers,
            errors,
            left_out,
            trail_epoch: trail.epoch,
        };
        let take = |row: &mut Coverage| {
            let mut counters = Counters::default();
            swap_counters(row, &mut counters);
            counters
        };
        let vitals = Vitals {
            skew: if sent_at == 0 { 0 } else { sent_at.saturating_sub(received_at) },
            pending: trail.pending,
            lost: trail.lost,
            counters: report.coverage.iter_mut().map(take).collect(),
        };
        let place = |sequence| i64::try_from(sequence).unwrap_or(i64::MAX);
        let earlier = if trail.earlier_head.is_empty() { -1 } else { place(trail.earlier_sequence) };
        Self {
            digest: secret::short_hash(&report, 24),
            report,
            vitals,
            mark: Mark { sequence: place(trail.sequence), head: trail.head },
            earlier: Mark { sequence: earlier, head: trail.earlier_head },
            last_reported: trail.answers_checks.then_some(place(trail.earlier_sequence)),
            received_at,
        }
    }
}

impl Report {
    /// The coverage as the device sent it.
    pub fn coverage_with(&self, vitals: &Vitals) -> Vec<Coverage> {
        let mut rows = self.coverage.clone();
        for (row, counters) in rows.iter_mut().zip(&vitals.counters) {
            swap_counters(row, &mut counters.clone());
        }
        rows
    }

    /// Why a device that is online is not protected, its mode aside.
    pub fn gaps(&self) -> Vec<String> {
        let policy = match &self.policy {
            PolicyState { report_only: true, .. } => Some("Set to report only: no hook is written."),
            PolicyState { bundle_serial: 0, .. } => Some("No signed bundle is in force."),
            PolicyState { verified: false, .. } => Some("No pinned key verifies the bundle in force."),
            _ => None,
        };
        let agents = self.coverage.iter().filter(|row| row.state <= CoverageState::Unverified).map(|row| {
            // Without the home's name, one cause reads the same on every device.
            let mut reason = row.reason.clone();
            for slash in ['/', '\\'].into_iter().filter(|_| !row.user.is_empty()) {
                reason =
                    reason.replace(&format!("{slash}{}{slash}", row.user), &format!("{slash}USER{slash}"));
            }
            format!("{} is {}: {reason}", row.agent, row.state)
        });
        let left_out =
            self.left_out.coverage.iter().filter(|counted| counted.state <= CoverageState::Unverified);
        let left_out =
            left_out.map(|counted| format!("Rows that the report had no room for are {}.", counted.state));
        let mut gaps: Vec<String> =
            policy.map(str::to_owned).into_iter().chain(left_out).chain(agents).collect();
        gaps.dedup();
        gaps
    }
}

#[cfg(test)]
mod tests {
    use hookward_wire::budget::MOST_ROWS;
    use hookward_wire::device::LeftOutRows;

    use super::*;

    fn beat(row: Coverage) -> Beat {
        Beat::new(Heartbeat { coverage: vec![row], ..Heartbeat::default() }, 0)
    }

    #[test]
    fn new_counters_and_times_are_no_change_and_come_back_whole() {
        let busy =
            Coverage { calls: 9, latency_p99_us: 7, last_use: Some("now".into()), ..Coverage::default() };
        let quiet = beat(Coverage::default());
        let split = beat(busy.clone());
        assert_eq!(split.digest, quiet.digest);
        assert_eq!(split.report.coverage_with(&split.vitals), [busy]);
        assert_ne!(beat(Coverage { reason: "other".into(), ..Coverage::default() }).digest, quiet.digest);
    }

    #[test]
    fn an_alarm_survives_a_flood_of_healthy_rows() {
        let mut coverage =
            vec![Coverage { state: CoverageState::Active, ..Coverage::default() }; 2 * MOST_ROWS];
        coverage.push(Coverage { state: CoverageState::Broken, ..Coverage::default() });
        let report = Beat::new(Heartbeat { coverage, ..Heartbeat::default() }, 0).report;
        assert_eq!(report.coverage.len(), MOST_ROWS);
        assert_eq!(report.left_out.coverage, [LeftOutRows { state: CoverageState::Active, rows: 501 }]);
        assert!(report.coverage.iter().any(|row| row.state == CoverageState::Broken));
    }
}
