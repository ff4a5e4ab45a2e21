//! Findings counted by day and rule, so that no page has to count the findings themselves.

use std::collections::{BTreeMap, HashMap};

use hookward_events::time::{self, DAY};
use hookward_events::{Outcome, Severity, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rule_devices;
use crate::db::{Tx, args};
use crate::list::{List, Page, Paging};
use crate::problem::{Problem, Result};

const MOST_RULES: usize = 1000;

/// The day, and the rule.
pub type Key = (i64, String, Severity, Verdict, Outcome);

/// The columns of a finding that make a [`Counted`].
pub const COUNTED: &str = "seq, at, device_id, rule_id, severity, verdict, outcome";

#[derive(Deserialize)]
pub struct Counted {
    pub seq: i64,
    pub at: i64,
    pub device_id: String,
    pub rule_id: String,
    severity: Severity,
    verdict: Verdict,
    outcome: Outcome,
}

impl Counted {
    pub fn key(&self) -> Key {
        (self.at / DAY, self.rule_id.clone(), self.severity, self.verdict, self.outcome)
    }
}

#[derive(Default)]
pub struct DayCounts(BTreeMap<Key, i64>);

impl DayCounts {
    pub fn add(&mut self, key: Key, count: i64) {
        *self.0.entry(key).or_default() += count;
    }

    pub fn apply(self, tx: &Tx) -> Result<()> {
        let row = |((day, rule, severity, verdict, outcome), count): (Key, i64)| {
            args![day, rule, severity, verdict, outcome, count]
        };
        tx.upsert(
            "finding_days",
            "day, rule_id, severity, verdict, outcome, count",
            &self.0.into_iter().map(row).collect::<Vec<_>>(),
            "ON CONFLICT (day, rule_id, severity, verdict, outcome) DO UPDATE SET count = finding_days.count + excluded.count")
    }
}

/// Takes findings that were deleted out of the counts.
pub fn forget(tx: &Tx, deleted: &[Counted]) -> Result<()> {
    rule_devices::forget(tx, deleted)?;
    let mut counts = DayCounts::default();
    for finding in deleted {
        counts.add(finding.key(), -1);
    }
    counts.apply(tx)
}

/// What one rule has matched.
#[derive(Default, Serialize, JsonSchema)]
pub struct RuleMatches {
    pub rule_id: String,
    pub severity: Severity,
    pub matches: i64,
    pub blocked: i64,
    pub asked: i64,
    /// The policy asks for a deny, and only the monitoring mode let the call through.
    pub would_deny: i64,
    /// Matches that went through and that enforcing the rule would stop, `would_deny` among them.
    pub monitored: i64,
    pub excepted: i64,
    pub after_the_fact: i64,
    /// Devices with a finding of this rule in those days.
    pub devices: i64,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Rules {
    /// The days to count, today among them; 30 if not given.
    #[schemars(range(min = 1, max = 400))]
    pub days: Option<i64>,
}

impl Rules {
    pub fn matches(&self, tx: &Tx) -> Result<Vec<RuleMatches>> {
        let days = self.days.unwrap_or(30);
        if !(1..=400).contains(&days) {
            return Err(Problem::invalid(format!("`days` is from 1 to 400, not {days}.")));
        }
        let sql = "SELECT rule_id, severity, verdict, outcome, CAST(SUM(count) AS BIGINT) FROM finding_days
                   WHERE day > $1 AND count > 0 GROUP BY rule_id, severity, verdict, outcome";
        let sums: Vec<(String, Severity, Verdict, Outcome, i64)> =
            tx.all(sql, args![time::now() / DAY - days])?;
        let mut rules: HashMap<String, RuleMatches> = HashMap::new();
        for (rule_id, severity, verdict, outcome, count) in sums {
            let rule =
                rules.entry(rule_id.clone()).or_insert(RuleMatches { rule_id, ..RuleMatches::default() });
            rule.severity = rule.severity.max(severity);
            rule.matches += count;
            if verdict == Verdict::Deny && outcome == Outcome::Monitored {
                rule.would_deny += count;
            }
            match outcome {
                Outcome::Blocked => rule.blocked += count,
                Outcome::Asked => rule.asked += count,
                Outcome::Monitored => rule.monitored += count,
                Outcome::Excepted => rule.excepted += count,
                Outcome::AfterTheFact => rule.after_the_fact += count,
            }
        }
        for (rule_id, devices) in rule_devices::after(tx, time::now() / DAY - days)? {
            rules.entry(rule_id).and_modify(|rule| rule.devices = devices);
        }
        let mut rules: Vec<_> = rules.into_values().collect();
        rules.sort_by(|a, b| (b.matches, &a.rule_id).cmp(&(a.matches, &b.rule_id)));
        rules.truncate(MOST_RULES);
        Ok(rules)
    }
}

impl List for Rules {
    type Item = RuleMatches;
    const COLUMNS: &[&str] = &[
        "rule_id",
        "severity",
        "matches",
        "blocked",
        "asked",
        "would_deny",
        "monitored",
        "excepted",
        "after_the_fact",
        "devices",
    ];

    fn page(&self, tx: &Tx, _: &Paging) -> Result<Page<RuleMatches>> {
        self.matches(tx).map(Page::whole)
    }
}
