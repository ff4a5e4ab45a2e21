//! A heartbeat, bounded and split in two: the report, which seldom changes, and the vitals, which always do.

use hookward_events::{Coverage, CoverageState, text};
use hookward_wire::device::{Heartbeat, Machine, McpServer, PolicyState};
use serde::{Deserialize, Serialize};

use crate::access::secret;

const NAME: usize = 128;
const SENTENCE: usize = 1000;
/// Coverage rows, and MCP servers.
const ROWS: usize = 500;
/// Groups, keys, errors and gaps.
const FEW: usize = 32;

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
    pub received_at: i64,
}

fn cut<const N: usize>(limit: usize, texts: [&mut String; N]) {
    for value in texts {
        value.truncate(text::cut(value, limit).len());
        if value.contains('\0') {
            *value = value.replace('\0', "?");
        }
    }
}

fn cut_list(limit: usize, texts: &mut Vec<String>) {
    texts.truncate(FEW);
    texts.iter_mut().for_each(|text| cut(limit, [text]));
}

pub fn bound_machine(machine: &mut Machine) {
    let Machine { hostname, os, arch, hardware_serial, machine_id, hookward_version, groups } = machine;
    cut(NAME, [hostname, os, arch, hardware_serial, machine_id, hookward_version]);
    cut_list(NAME, groups);
}

fn bound_policy(policy: &mut PolicyState) {
    cut(NAME, [&mut policy.mode]);
    cut_list(NAME, &mut policy.trusted_keys);
    if let Some(refused) = &mut policy.refused {
        cut(SENTENCE, [&mut refused.reason]);
    }
}

fn bound_coverage(row: &mut Coverage) {
    cut(
        NAME,
        [&mut row.agent, &mut row.user, &mut row.version, &mut row.proof, &mut row.proof_agent_version],
    );
    cut(SENTENCE, [&mut row.reason, &mut row.remedy]);
    cut_list(SENTENCE, &mut row.gaps);
    cut_list(SENTENCE, &mut row.problems);
    for time in [&mut row.last_hook_event, &mut row.last_use, &mut row.proof_time].into_iter().flatten() {
        cut(NAME, [time]);
    }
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
    pub fn new(heartbeat: Heartbeat, received_at: i64) -> Self {
        let Heartbeat { machine, run_id, policy, coverage, mcp_servers, mut trail, errors, sent_at, .. } =
            heartbeat;
        cut(NAME, [&mut trail.epoch, &mut trail.head, &mut trail.earlier_head]);
        let mut report =
            Report { machine, run_id, policy, coverage, mcp_servers, errors, trail_epoch: trail.epoch };
        report.bound();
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
            received_at,
        }
    }
}

impl Report {
    fn bound(&mut self) {
        bound_machine(&mut self.machine);
        bound_policy(&mut self.policy);
        cut(NAME, [&mut self.run_id]);
        cut_list(SENTENCE, &mut self.errors);
        if self.coverage.len() > ROWS {
            // The rows that are dropped must not be the alarms.
            self.coverage.sort_by_key(|row| row.state);
            self.coverage.truncate(ROWS);
        }
        self.coverage.iter_mut().for_each(bound_coverage);
        self.coverage.sort_by(|a, b| (&a.agent, &a.user).cmp(&(&b.agent, &b.user)));
        self.mcp_servers.truncate(ROWS);
        for server in &mut self.mcp_servers {
            cut(NAME, [&mut server.agent, &mut server.user, &mut server.name, &mut server.transport]);
            cut(SENTENCE, [&mut server.target]);
        }
    }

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
        let mut gaps: Vec<String> = policy.map(str::to_owned).into_iter().chain(agents).collect();
        gaps.dedup();
        gaps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn beat(row: Coverage) -> Beat {
        Beat::new(Heartbeat { coverage: vec![row], ..Heartbeat::default() }, 0)
    }

    #[test]
    fn new_counters_and_times_are_no_change_and_come_back_whole() {
        let busy =
            Coverage { calls: 9, latency_p99_us: 7, last_use: Some("now".into()), ..Coverage::default() };
        let (quiet, split) = (beat(Coverage::default()), beat(busy.clone()));
        assert_eq!(split.digest, quiet.digest);
        assert_eq!(split.report.coverage_with(&split.vitals), [busy]);
        assert_ne!(beat(Coverage { reason: "other".into(), ..Coverage::default() }).digest, quiet.digest);
    }

    #[test]
    fn an_alarm_survives_a_flood_of_healthy_rows() {
        let mut coverage = vec![Coverage { state: CoverageState::Active, ..Coverage::default() }; 2 * ROWS];
        coverage.push(Coverage { state: CoverageState::Broken, ..Coverage::default() });
        let report = Beat::new(Heartbeat { coverage, ..Heartbeat::default() }, 0).report;
        assert_eq!(report.coverage.len(), ROWS);
        assert!(report.coverage.iter().any(|row| row.state == CoverageState::Broken));
    }
}
