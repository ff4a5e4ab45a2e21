//! `bundle trial`: what a candidate policy would have blocked, according to the fleet's own history.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anstream::println;
use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use hookward_events::text::{count, printable};
use hookward_events::time;
use hookward_policies::bundle::{Contents, Trial};
use hookward_wire::rollout::{NewTrial, RuleResults, TRIAL, TrialResults};

use super::operator::ConsoleArgs;
use super::signing::read_keys;
use crate::policy_folder::{load_folder, print_warnings};

#[derive(Debug, Args)]
pub struct TrialArgs {
    /// The candidate policy folder. Without one, the latest trial's results are shown
    #[arg(requires = "keys")]
    dir: Option<PathBuf>,
    /// A private key from `bundle keygen`
    #[arg(long = "key", value_name = "FILE", requires = "dir")]
    keys: Vec<PathBuf>,
    #[command(flatten)]
    console: ConsoleArgs,
    /// How much history each device goes over
    #[arg(long, default_value_t = 7, value_parser = value_parser!(u32).range(1..=90))]
    days: u32,
    /// How long to wait for devices to report, after starting a trial
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    wait: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl TrialArgs {
    pub(super) fn run(self) -> Result<()> {
        let operator = self.console.connect()?;
        let mut results: TrialResults = operator.get(TRIAL)?;
        if let Some(dir) = &self.dir {
            let (source, ruleset) = load_folder(dir)?;
            print_warnings(&ruleset);
            let trial =
                Trial { days: self.days, contents: Contents::new(&source, time::now().unsigned_abs())? };
            let new =
                NewTrial { trial: trial.sign(&read_keys(&self.keys)?)?, replaces: Some(results.serial) };
            results = operator.post(TRIAL, &new)?;
            let own = results.serial;
            eprintln!("Trial {} has started. It blocks nothing.", results.serial);
            let start = Instant::now();
            while results.reported + results.refused < results.devices
                && start.elapsed().as_secs() < self.wait
            {
                std::thread::sleep(Duration::from_millis(500));
                results = operator.get(TRIAL)?;
                ensure!(
                    results.serial == own,
                    "someone has started trial {} in place of yours",
                    results.serial
                );
            }
        }
        ensure!(
            results.serial != 0,
            "there has been no trial. Start one with `hookward bundle trial DIR --key FILE`."
        );
        if self.json {
            println!("{}", serde_json::to_string(&results)?);
        } else {
            show(&results);
        }
        Ok(())
    }
}

fn show(results: &TrialResults) {
    let TrialResults {
        serial,
        days,
        reported,
        refused,
        refusal,
        whole,
        redacted,
        hashed,
        bodies,
        devices,
        rules,
    } = results;
    let counted = |number: &i64, thing| count(number.unsigned_abs(), thing);
    println!(
        "Trial {serial}: {reported} of {} went over {}.",
        counted(devices, "device"),
        count(u64::from(*days), "day")
    );
    println!(
        "{} judged in full, {redacted} with parts redacted, and {hashed} hashed and not judged.",
        counted(whole, "event")
    );
    if *bodies > 0 {
        println!("Bodies of commands, which are not kept and were not judged: {bodies}.");
    }
    if *refused > 0 {
        println!("{} refused it: {}", counted(refused, "device"), printable(refusal));
    }
    for RuleResults { rule_id, matches, would_block, devices, blocked_devices, examples } in rules {
        let effect = match would_block {
            0 => format!(
                "only records, and matched {} on {}",
                counted(matches, "call"),
                counted(devices, "device")
            ),
            _ => format!(
                "would have blocked {} on {}",
                counted(would_block, "call"),
                counted(blocked_devices, "device")
            ),
        };
        println!("\n{} {effect}", printable(rule_id));
        examples.iter().for_each(|example| println!("    {}", printable(example)));
    }
    if rules.is_empty() {
        println!("\nNo rule has matched.");
    }
    if reported + refused < *devices {
        println!(
            "\nThe other devices report at their next heartbeat. `hookward bundle trial` shows the results again."
        );
    }
}
