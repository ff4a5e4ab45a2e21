//! `bundle status`, `advance`, `resume`, `abort`, `pause` and `unpause`: steering what is published, without a key.

use std::io::{self, IsTerminal};

use anstream::println;
use anyhow::{Context, Result};
use clap::Args;
use hookward_events::text::{count, printable};
use hookward_events::time;
use hookward_policies::bundle;
use hookward_wire::rollout::{
    NewPause, Overview, PAUSES, Pause, ROLLOUT, Rollout, RolloutState, Steer, Step,
};

use super::operator::{ConsoleArgs, Operator};
use super::publish::{ask, print_list, readable};

#[derive(Debug, Args)]
pub struct StatusArgs {
    #[command(flatten)]
    console: ConsoleArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl StatusArgs {
    /// Gives whether the rollout is healthy.
    pub(super) fn run(self) -> Result<bool> {
        let overview: Overview = self.console.connect()?.get(ROLLOUT)?;
        self.print(&overview)?;
        Ok(overview.rollout.is_none_or(|rollout| rollout.state != RolloutState::Halted))
    }

    fn print(&self, overview: &Overview) -> Result<()> {
        if self.json {
            println!("{}", serde_json::to_string(overview)?);
        } else {
            show(overview);
        }
        Ok(())
    }
}

fn current_rollout(operator: &Operator) -> Result<Rollout> {
    let rollout = operator.get::<Overview>(ROLLOUT)?.rollout;
    rollout.context("the last push went to everyone at once. `hookward bundle rollback` takes it back.")
}

#[derive(Debug, Args)]
pub struct StepArgs {
    #[command(flatten)]
    status: StatusArgs,
    /// Only if the rollout is of this bundle
    #[arg(long)]
    serial: Option<u64>,
    /// Only if exactly this many waves have begun
    #[arg(long, value_name = "WAVES")]
    reached: Option<usize>,
}

impl StepArgs {
    pub(super) fn run(self, step: Step) -> Result<()> {
        let operator = self.status.console.connect()?;
        let seen = current_rollout(&operator)?;
        let steer = Steer {
            step,
            serial: self.serial.or(Some(seen.serial)),
            reached: self.reached.or(Some(seen.reached)),
            halts: Some(seen.halts),
        };
        self.status.print(&operator.post(ROLLOUT, &steer)?)
    }
}

#[derive(Debug, Args)]
pub struct AbortArgs {
    #[command(flatten)]
    status: StatusArgs,
    /// Only if the rollout is of this bundle
    #[arg(long)]
    serial: Option<u64>,
    /// On a terminal, do not ask before going back to weaker rules
    #[arg(long, short)]
    yes: bool,
}

impl AbortArgs {
    pub(super) fn run(self) -> Result<()> {
        let operator = self.status.console.connect()?;
        let seen = current_rollout(&operator)?;
        let serial = self.serial.unwrap_or(seen.serial);
        // Otherwise the console refuses the abort, and says why.
        if serial == seen.serial && seen.state != RolloutState::Aborted && !self.status.json {
            self.review(&operator, &seen)?;
        }
        let steer = Steer { step: Step::Abort, serial: Some(serial), reached: None, halts: None };
        self.status.print(&operator.post(ROLLOUT, &steer)?)
    }

    /// An abort is the emergency brake, so a script is never held up by a question or by an unreadable bundle.
    fn review(&self, operator: &Operator, rollout: &Rollout) -> Result<()> {
        let Some((new, earlier)) =
            readable(operator, rollout.serial).zip(readable(operator, rollout.rollback_serial))
        else {
            return Ok(());
        };
        let weakened = bundle::diff(Some(&new), &earlier)?.weakened;
        print_list("Weakened by going back", &weakened);
        if !weakened.is_empty() && !self.yes && io::stdin().is_terminal() {
            ask(&format!("Take bundle {} back?", rollout.serial))?;
        }
        Ok(())
    }
}

fn show(Overview { serial, devices, running, refused, rollout, pauses }: &Overview) {
    match serial {
        0 => println!("No bundle is published."),
        _ => println!(
            "Bundle {serial} runs on {running} of {}; {refused} refused it.",
            count(devices.unsigned_abs(), "device")
        ),
    }
    if let Some(Rollout { serial, base_serial, waves, reached, state, reason, .. }) = rollout {
        println!("{}", printable(format!("The rollout of {serial} is {state}. {reason}").trim_end()));
        for (index, wave) in waves.iter().enumerate() {
            println!(
                "  {:<8} {}",
                if index < *reached { "sent" } else { "not yet" },
                printable(&wave.to_string())
            );
        }
        let shown = format!("--serial {serial} --reached {reached}");
        let abort = format!("`abort --serial {serial}` takes it back");
        match state {
            RolloutState::Running => {
                println!("`hookward bundle advance {shown}` begins the next wave; {abort}.")
            }
            RolloutState::Halted => {
                println!("`hookward bundle resume {shown}` goes on in spite of that; {abort}.")
            }
            RolloutState::Aborted => println!("Devices are given the contents of {base_serial} again."),
            RolloutState::Complete => {}
        }
    }
    pauses.iter().for_each(show_pause);
}

fn show_pause(pause: &Pause) {
    let Pause { id, rule_id, paused_by, until, .. } = pause;
    println!(
        "{}",
        printable(&format!(
            "Pause {id}: {rule_id} for {} until {}, by {paused_by}.",
            pause.whom(),
            time::format(*until)
        ))
    );
}

#[derive(Debug, Args)]
pub struct PauseArgs {
    /// The rule's id
    rule: String,
    #[command(flatten)]
    console: ConsoleArgs,
    /// Only for this user
    #[arg(long, default_value = "", hide_default_value = true)]
    user: String,
    /// Only on the device with this id
    #[arg(long, value_name = "ID", default_value = "", hide_default_value = true)]
    device: String,
    /// For how long [default: all that the signed policy allows]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    minutes: Option<u32>,
    /// For the audit log
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
    /// Only if this is the published bundle
    #[arg(long)]
    serial: Option<u64>,
}

impl PauseArgs {
    pub(super) fn run(self) -> Result<()> {
        let Self { rule, console, user, device, minutes, reason, serial } = self;
        let new = NewPause {
            rule_id: rule,
            user,
            device_id: device,
            minutes: minutes.unwrap_or(0),
            reason,
            serial,
        };
        show_pause(&console.connect()?.post(PAUSES, &new)?);
        Ok(())
    }
}

#[derive(Debug, Args)]
pub struct UnpauseArgs {
    /// The pause's id, as `bundle status` shows it, or a rule's, to end all of its pauses
    pause: String,
    #[command(flatten)]
    console: ConsoleArgs,
}

impl UnpauseArgs {
    pub(super) fn run(self) -> Result<()> {
        let operator = self.console.connect()?;
        let mut pauses = operator.get::<Overview>(ROLLOUT)?.pauses;
        pauses.retain(|pause| [&pause.id, &pause.rule_id].contains(&&self.pause));
        anyhow::ensure!(!pauses.is_empty(), "there is no such pause. `hookward bundle status` lists them.");
        for pause in pauses {
            let ended: Pause = operator.post(&format!("{PAUSES}/{}/end", pause.id), &())?;
            println!("{}", printable(&format!("{} applies again for {}.", ended.rule_id, ended.whom())));
        }
        Ok(())
    }
}
