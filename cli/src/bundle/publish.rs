//! `bundle push`: show what changes, warn of devices that would refuse it, ask, and publish.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anstream::println;
use anyhow::{Context, Result, ensure};
use clap::Args;
use hookward_events::text::{count, printable};
use hookward_events::time;
use hookward_policies::bundle::{self, Contents, Diff, PublicKey, Refused};
use hookward_wire::operator::{BUNDLES, DeviceGroup, FleetPolicy, Push, Pushed};
use hookward_wire::rollout::{Overview, ROLLOUT, Wave};

use super::operator::{ConsoleArgs, Operator};
use super::restore::sign_again;
use super::signing::{print_catalog_changes, read_bundle, read_keys};

#[derive(Debug, Args)]
pub struct PushArgs {
    /// A bundle from `bundle build`
    file: PathBuf,
    /// Send it first to these groups or percentages in turn, such as pilot,10%,50%. Everyone is the last wave
    #[arg(long, value_name = "WAVE,...", value_delimiter = ',', requires = "keys")]
    waves: Vec<Wave>,
    /// With --waves: signs the published rules again beforehand, so that an abort needs no key
    #[arg(long = "key", value_name = "FILE", requires = "waves")]
    keys: Vec<PathBuf>,
    /// With --waves: the public key that signed the published bundle, if it is none of --key
    #[arg(long = "trusted-key", value_name = "KEY", requires = "waves")]
    trusted_keys: Vec<PublicKey>,
    #[command(flatten)]
    console: ConsoleArgs,
    #[command(flatten)]
    review: ReviewArgs,
}

impl PushArgs {
    pub(super) fn run(self) -> Result<()> {
        let (text, contents) = read_bundle(&self.file)?;
        bundle::check_serial(contents.serial, time::now())?;
        let operator = self.console.connect()?;
        let fleet = operator.fleet()?;
        let mut push =
            Push { bundle: text, waves: self.waves, replaces: Some(fleet.serial), ..Push::default() };
        if !push.waves.is_empty() {
            ensure!(
                fleet.serial != 0,
                "the first bundle has nothing to go back to, so push it without --waves"
            );
            let keys = read_keys(&self.keys)?;
            let rollback =
                sign_again(&operator, fleet.serial, contents.serial + 1, &keys, self.trusted_keys)?;
            let refused = refusals(&fleet.devices, &bundle::inspect(rollback.as_bytes())?);
            refused.iter().for_each(|warning| eprintln!("warning: after an abort, {warning}"));
            push.rollback = rollback;
        }
        self.review.publish(&operator, &fleet, &push, &contents)
    }
}

#[derive(Debug, Args)]
pub struct ReviewArgs {
    /// Do not ask before newly enforcing a rule, or weakening the policy
    #[arg(long, short)]
    yes: bool,
    /// Show what would change, and publish nothing
    #[arg(long)]
    dry_run: bool,
    /// Also show the differences in each file
    #[arg(long)]
    diff: bool,
}

impl ReviewArgs {
    pub fn publish(
        &self,
        operator: &Operator,
        fleet: &FleetPolicy,
        push: &Push,
        new: &Contents,
    ) -> Result<()> {
        new.rules().context("the bundle does not load")?;
        let old = if fleet.serial == 0 { None } else { readable(operator, fleet.serial) };
        if old.as_ref().is_some_and(|old| {
            (old.serial, &old.source, &old.signers) == (new.serial, &new.source, &new.signers)
        }) {
            println!("Bundle {} is already published.", new.serial);
            return Ok(());
        }
        // A serial far ahead can only be a thief's, and no later build could get above it.
        if new.serial <= fleet.serial && bundle::check_serial(fleet.serial, time::now()).is_ok() {
            return Err(Refused::NotNewer { serial: new.serial, in_force: fleet.serial }.into());
        }
        let mut diff = bundle::diff(old.as_ref(), new)?;
        if fleet.serial != 0 && old.is_none() {
            diff.weakened.push(uncompared(fleet.serial));
        }
        add_changes_outside_the_waves(operator, new, &mut diff)?;
        match fleet.serial {
            0 => println!("Bundle {} is the first.", new.serial),
            serial => println!("Bundle {} replaces {serial}.", new.serial),
        }
        self.show(&diff);
        show_catalog(old.as_ref(), new)?;
        refusals(&fleet.devices, new).iter().for_each(|warning| eprintln!("warning: {warning}"));
        if self.dry_run {
            println!("Nothing was published.");
            return Ok(());
        }
        if !self.yes {
            confirm(&diff)?;
        }
        let pushed: Pushed = operator.post(BUNDLES, push)?;
        if let Some(wave) = push.waves.first() {
            println!(
                "Published bundle {} to {wave}. `hookward bundle status` shows how it fares.",
                pushed.serial
            );
            return Ok(());
        }
        let devices: u64 = fleet.devices.iter().map(|group| group.count).sum();
        println!("Published bundle {} to {}.", pushed.serial, count(devices, "device"));
        Ok(())
    }

    fn show(&self, diff: &Diff) {
        print_list("Changes", &diff.changes);
        print_list("Newly enforced", &diff.newly_enforced);
        print_list("Weakened", &diff.weakened);
        if diff.changes.is_empty() {
            println!("No rule or setting changes.");
        }
        if self.diff {
            for line in diff.files.iter().flat_map(|file| file.unified.lines()) {
                println!("{}", printable(line));
            }
        }
    }
}

fn show_catalog(old: Option<&Contents>, new: &Contents) -> Result<()> {
    let Some(catalog) = new.catalog_report()? else { return Ok(()) };
    let version = printable(&catalog.version);
    match old.and_then(|old| old.catalog_report().ok()?) {
        Some(old) if old.version != catalog.version => {
            println!("Its catalog is {version}, in place of {}.", printable(&old.version));
        }
        _ => println!("Its catalog is {version}."),
    }
    print_catalog_changes(&catalog);
    Ok(())
}

pub(super) fn print_list(heading: &str, lines: &[String]) {
    if !lines.is_empty() {
        println!("{heading}:");
        lines.iter().for_each(|line| println!("  {}", printable(line)));
    }
}

/// A published bundle that is damaged, or too new to read, must not stand in the way of a good one.
pub(super) fn readable(operator: &Operator, serial: u64) -> Option<Contents> {
    let contents = operator.bundle(serial).and_then(|contents| Ok(contents.rules().map(|_| contents)?));
    contents.inspect_err(|error| eprintln!("warning: cannot compare with bundle {serial}: {error:#}")).ok()
}

fn uncompared(serial: u64) -> String {
    format!("perhaps anything, since bundle {serial} cannot be read")
}

/// During a rollout, the devices that it has not reached run an earlier bundle than the published one.
fn add_changes_outside_the_waves(operator: &Operator, new: &Contents, diff: &mut Diff) -> Result<()> {
    let Some(rollout) = operator.get::<Overview>(ROLLOUT)?.rollout.filter(|rollout| rollout.is_open()) else {
        return Ok(());
    };
    let serial = rollout.base_serial;
    let Some(base) = readable(operator, serial) else {
        diff.weakened.push(uncompared(serial));
        return Ok(());
    };
    let add = |told: &mut Vec<String>, lines: Vec<String>| {
        for line in lines {
            if !told.contains(&line) {
                told.push(format!("{line}, on devices that still run bundle {serial}"));
            }
        }
    };
    let outside = bundle::diff(Some(&base), new)?;
    add(&mut diff.newly_enforced, outside.newly_enforced);
    add(&mut diff.weakened, outside.weakened);
    Ok(())
}

/// Asks, if the bundle newly enforces or weakens anything.
fn confirm(diff: &Diff) -> Result<()> {
    let effect = match (diff.newly_enforced.as_slice(), diff.weakened.as_slice()) {
        ([], []) => return Ok(()),
        (_, []) => "newly enforces rules",
        ([], _) => "weakens the policy",
        _ => "newly enforces rules and weakens the policy",
    };
    ensure!(
        io::stdin().is_terminal(),
        "this bundle {effect}, and there is no terminal to ask on. Nothing was published.\n  \
         Read the list above, then run it again with --yes."
    );
    ask(&format!("This bundle {effect}. Publish it?"))
}

pub(super) fn ask(question: &str) -> Result<()> {
    eprint!("{question} [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was published");
    Ok(())
}

/// One warning for each reason that devices have to refuse the bundle.
fn refusals(devices: &[DeviceGroup], new: &Contents) -> Vec<String> {
    let mut reasons = BTreeMap::<String, (u64, &str)>::new();
    for group in devices {
        let is_signer = |key: &String| key.parse::<PublicKey>().is_ok_and(|key| new.signers.contains(&key));
        let in_force = group.verified.then_some(group.bundle_serial);
        let reason = if group.trusted_keys.iter().any(is_signer) {
            new.suits(&group.hookward_version, group.min_serial, in_force)
                .err()
                .map(|refused| refused.to_string())
        } else {
            Some(format!(
                "it is signed by none of the keys pinned there: [{}]",
                group.trusted_keys.join(", ")
            ))
        };
        if let Some(reason) = reason {
            reasons.entry(reason).or_insert((0, &group.hostname)).0 += group.count;
        }
    }
    let warning = |(reason, (number, hostname))| {
        printable(&format!(
            "{} (such as {hostname}) would refuse this bundle: {reason}",
            count(number, "device")
        ))
    };
    reasons.into_iter().map(warning).collect()
}
