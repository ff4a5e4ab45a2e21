//! `rules check` and `rules test`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use hookward_events::text::count;
use hookward_policies::{Device, Policy, Problem, Source, testing};
use serde_json::json;

use super::{PolicyArgs, explain, list};
use crate::device;
use crate::policy_folder::{load_folder, print_warnings};

#[derive(Debug, Args)]
pub struct CheckArgs {
    #[command(flatten)]
    policy: PolicyArgs,
    /// Print one JSON object for each error and warning
    #[arg(long, requires = "policy")]
    json: bool,
}

impl CheckArgs {
    pub(super) fn run(self, out: &mut impl Write) -> Result<bool> {
        let Some(folder) = self.policy.policy else {
            let tally = list::tally(&device::policy_in_force()?);
            writeln!(
                out,
                "The policy in force on this device is valid. {tally}\nTo check a folder, give --policy DIR."
            )?;
            return Ok(true);
        };
        let loaded = load_folder(&folder);
        if self.json {
            let (level, problems) = match &loaded {
                Ok((_, ruleset)) => ("warning", &ruleset.warnings),
                Err(problems) => ("error", &problems.0),
            };
            for Problem { file, line, column, message, help, .. } in problems {
                let object = json!({"level": level, "file": file, "line": line, "column": column, "message": message, "help": help});
                writeln!(out, "{object}")?;
            }
            return Ok(loaded.is_ok());
        }
        let (_, ruleset) = loaded?;
        print_warnings(&ruleset);
        let policy = Policy::new(&ruleset, &Device { groups: self.policy.groups, ..Device::default() });
        writeln!(out, "{} is valid. {}", folder.display(), list::tally(&policy))?;
        Ok(true)
    }
}

#[derive(Debug, Args)]
pub struct TestArgs {
    /// A policy folder [default: the built-in catalog]
    #[arg(long, value_name = "DIR")]
    policy: Option<PathBuf>,
    /// Print one JSON object for each case
    #[arg(long)]
    json: bool,
}

impl TestArgs {
    pub(super) fn run(self, out: &mut impl Write) -> Result<bool> {
        let source = match &self.policy {
            Some(folder) => load_folder(folder).map(|(source, ruleset)| {
                print_warnings(&ruleset);
                source
            })?,
            None => Source::of_catalog(),
        };
        let report = testing::run(&source)?;
        let failed = report.failures().count();
        for case in &report.cases {
            if self.json {
                let rule_id = &case.rule_id;
                let name = &case.name;
                let failure = &case.failure;
                writeln!(
                    out,
                    "{}",
                    json!({"rule_id": rule_id, "name": name, "passed": failure.is_none(), "failure": failure})
                )?;
            } else if let Some(failure) = &case.failure {
                writeln!(out, "FAILED {failure}")?;
                explain::print_traces(out, &case.traces)?;
                writeln!(out)?;
            }
        }
        if !self.json {
            if !report.untested.is_empty() {
                writeln!(out, "No tests for: {}", report.untested.join(", "))?;
            }
            let whose = if self.policy.is_some() {
                ""
            } else {
                " in the built-in catalog (for a folder, give --policy DIR)"
            };
            writeln!(out, "{} passed, {failed} failed{whose}.", count(report.cases.len() - failed, "case"))?;
        }
        Ok(failed == 0)
    }
}
