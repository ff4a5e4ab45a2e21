//! A heartbeat, cut to its limits and split in two: the report, which seldom changes, and the statistics, which
//! change every time.

use hookward_events::{Coverage, CoverageState};
use hookward_wire::device::{Heartbeat, LeftOut, Machine, McpServer, PolicyState};
use serde::{Deserialize, Serialize};

use super::gaps;
use crate::db::saturating;
use crate::secret;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub machine: Machine,
    pub run_id: String,
    pub policy: PolicyState,
    /// Without the counters and times, which are in [`Statistics`].
    pub coverage: Vec<Coverage>,
    pub mcp_servers: Vec<McpServer>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub inventory_digest: String,
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "LeftOut::is_empty")]
    pub left_out: LeftOut,
    pub trail_epoch: String,
}

/// The last hook event and use; calls, denies, errors and losses; the two latencies.
type Counters = (Option<String>, Option<String>, [u64; 6]);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Statistics {
    /// How far the device's clock is ahead of the console's, in milliseconds.
    pub skew: i64,
    pub pending: u64,
    pub lost: u64,
    /// One for each row of the report's coverage.
    counters: Vec<Counters>,
}

/// A place in a device's chain of records.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChainPosition {
    pub sequence: i64,
    pub head: String,
}

pub struct ReceivedHeartbeat {
    pub report: Report,
    pub digest: String,
    pub statistics: Statistics,
    pub position: ChainPosition,
    /// What the chain now holds at the record that the device reported last time, if the device says.
    pub earlier: Option<ChainPosition>,
    /// The record at which the device believes that the console last saw its chain. None for a device that cannot
    /// answer a check of another record.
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

impl ReceivedHeartbeat {
    pub fn new(mut heartbeat: Heartbeat, received_at: i64) -> Self {
        heartbeat.bound();
        heartbeat.coverage.sort_by(|a, b| (&a.agent, &a.user).cmp(&(&b.agent, &b.user)));
        let Heartbeat {
            machine,
            run_id,
            policy,
            coverage,
            mcp_servers,
            inventory_digest,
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
            inventory_digest,
            errors,
            left_out,
            trail_epoch: trail.epoch,
        };
        let take = |row: &mut Coverage| {
            let mut counters = Counters::default();
            swap_counters(row, &mut counters);
            counters
        };
        let statistics = Statistics {
            skew: if sent_at == 0 { 0 } else { sent_at.saturating_sub(received_at) },
            pending: trail.pending,
            lost: trail.lost,
            counters: report.coverage.iter_mut().map(take).collect(),
        };
        let earlier_sequence = saturating(trail.earlier_sequence);
        let earlier = if trail.earlier_head.is_empty() {
            None
        } else {
            Some(ChainPosition { sequence: earlier_sequence, head: trail.earlier_head })
        };
        Self {
            digest: report.digest(),
            report,
            statistics,
            position: ChainPosition { sequence: saturating(trail.sequence), head: trail.head },
            earlier,
            last_reported: trail.answers_checks.then_some(earlier_sequence),
            received_at,
        }
    }
}

impl Report {
    pub fn digest(&self) -> String {
        secret::short_hash(self, 24)
    }

    /// The coverage as the device sent it.
    pub fn coverage_with(&self, statistics: &Statistics) -> Vec<Coverage> {
        let mut rows = self.coverage.clone();
        for (row, counters) in rows.iter_mut().zip(&statistics.counters) {
            swap_counters(row, &mut counters.clone());
        }
        rows
    }

    /// Why a device that is online is not protected, its mode aside.
    pub fn gaps(&self) -> Vec<String> {
        let policy = match &self.policy {
            PolicyState { report_only: true, .. } => Some(gaps::REPORT_ONLY.reason),
            PolicyState { bundle_serial: 0, .. } => Some(gaps::NO_BUNDLE.reason),
            PolicyState { verified: false, .. } => Some(gaps::UNVERIFIED_BUNDLE.reason),
            _ => None,
        };
        let mut gaps = Vec::new();
        gaps.extend(policy.map(str::to_owned));
        for counted in &self.left_out.coverage {
            if counted.state <= CoverageState::Unverified {
                gaps.push(format!("{} {}.", gaps::ROWS_LEFT_OUT.reason, counted.state));
            }
        }
        for row in &self.coverage {
            if row.state <= CoverageState::Unverified {
                gaps.push(format!("{} is {}: {}", row.agent, row.state, general_reason(row)));
            }
        }
        gaps.dedup();
        gaps
    }
}

/// Leaves out the session, the container and the user's name, so that one cause reads the same on every device and is counted together.
fn general_reason(Coverage { reason, user, .. }: &Coverage) -> String {
    let reason = match reason.split_once(", in session ").or(reason.split_once(". It was ")) {
        Some((cause, _)) => format!("{cause}."),
        None => reason.clone(),
    };
    if user.is_empty() {
        return reason;
    }
    reason.replace(&format!("/{user}/"), "/USER/").replace(&format!(r"\{user}\"), r"\USER\")
}

/// The row of `others` for the same agent and user.
pub fn same_row<'a>(row: &Coverage, others: &'a [Coverage]) -> Option<&'a Coverage> {
    others.iter().find(|other| other.agent == row.agent && other.user == row.user)
}

/// Whether `row` is not among the `old` rows, or had another state or reason there.
pub fn has_changed(row: &Coverage, old: &[Coverage]) -> bool {
    same_row(row, old).is_none_or(|was| was.state != row.state || was.reason != row.reason)
}

#[cfg(test)]
mod tests {
    use hookward_wire::budget::MOST_ROWS;
    use hookward_wire::device::LeftOutRows;

    use super::*;

    fn received(row: Coverage) -> ReceivedHeartbeat {
        ReceivedHeartbeat::new(Heartbeat { coverage: vec![row], ..Heartbeat::default() }, 0)
    }

    #[test]
    fn new_counters_and_times_are_no_change_and_come_back_whole() {
        let busy =
            Coverage { calls: 9, latency_p99_us: 7, last_use: Some("now".into()), ..Coverage::default() };
        let quiet = received(Coverage::default());
        let split = received(busy.clone());
        assert_eq!(split.digest, quiet.digest);
        assert_eq!(split.report.coverage_with(&split.statistics), [busy]);
        assert_ne!(received(Coverage { reason: "other".into(), ..Coverage::default() }).digest, quiet.digest);
    }

    #[test]
    fn an_alarm_survives_a_flood_of_healthy_rows() {
        let mut coverage =
            vec![Coverage { state: CoverageState::Active, ..Coverage::default() }; 2 * MOST_ROWS];
        coverage.push(Coverage { state: CoverageState::Broken, ..Coverage::default() });
        let report = ReceivedHeartbeat::new(Heartbeat { coverage, ..Heartbeat::default() }, 0).report;
        assert_eq!(report.coverage.len(), MOST_ROWS);
        assert_eq!(report.left_out.coverage, [LeftOutRows { state: CoverageState::Active, rows: 501 }]);
        assert!(report.coverage.iter().any(|row| row.state == CoverageState::Broken));
    }
}
