//! `rules list`.

use std::io::Write;

use anyhow::Result;
use clap::Args;
use hookward_events::Verdict;
use hookward_events::text::{count, printable};
use hookward_policies::{Mode, Policy, RuleSummary};

use super::PolicyArgs;

#[derive(Debug, Args)]
pub struct ListArgs {
    #[command(flatten)]
    policy: PolicyArgs,
    /// Print one JSON object for each rule
    #[arg(long)]
    json: bool,
}

impl ListArgs {
    pub(super) fn run(self, out: &mut impl Write) -> Result<bool> {
        let policy = self.policy.load()?;
        let rules = policy.rules();
        if self.json {
            for rule in &rules {
                writeln!(out, "{}", serde_json::to_string(rule)?)?;
            }
            return Ok(true);
        }
        let width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
        writeln!(out, "{:width$}  SEVERITY  ON A MATCH  FROM     TITLE", "ID")?;
        for rule in &rules {
            let id = &rule.id;
            let severity = rule.severity;
            let from = if rule.in_catalog { "catalog" } else { "policy" };
            writeln!(
                out,
                "{id:width$}  {severity:8}  {:10}  {from:7}  {}",
                action(rule),
                printable(&rule.title)
            )?;
        }
        writeln!(out, "\n{}", tally(&policy))?;
        Ok(true)
    }
}

fn action(rule: &RuleSummary) -> String {
    match (rule.verdict, rule.mode) {
        (Verdict::Pass, _) => "monitor".to_owned(),
        (verdict, Mode::Monitor) => format!("would {verdict}"),
        (verdict, Mode::Enforce) => verdict.to_string(),
    }
}

/// How many rules do what, in a line or two.
pub(super) fn tally(policy: &Policy) -> String {
    let rules = policy.rules();
    let [deny, ask, monitor] = [Verdict::Deny, Verdict::Ask, Verdict::Pass]
        .map(|verdict| rules.iter().filter(|rule| rule.verdict == verdict).count());
    let tally = format!("{}: {deny} deny, {ask} ask, {monitor} monitor.", count(rules.len(), "rule"));
    match policy.settings().mode {
        Mode::Monitor if deny + ask > 0 => {
            format!("{tally} Nothing is blocked until policy.toml has mode = \"enforce\".")
        }
        _ => tally,
    }
}
