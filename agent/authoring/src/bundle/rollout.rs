//! `bundle status`, `advance`, `resume`, `abort`, `pause` and `unpause`: steering what is published, without a key.

use anyhow::Result;
use clap::Args;
use hookward_events::text::printable;
use hookward_events::time;
use hookward_wire::rollout::{
    NewPause, Overview, PAUSES, Pause, ROLLOUT, Rollout, RolloutState, Steer, Step,
};

use super::operator::ConsoleArgs;
use crate::count;

#[derive(Debug, Args)]
pub struct StatusArgs {
    #[command(flatten)]
    console: ConsoleArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl StatusArgs {
    /// Takes `step`, if any, and shows how things then stand. Gives whether the rollout is healthy.
    pub(super) fn run(self, step: Option<Step>) -> Result<bool> {
        let operator = self.console.connect()?;
        let overview: Overview = match step {
            Some(step) => operator.post(ROLLOUT, &Steer { step })?,
            None => operator.get(ROLLOUT)?,
        };
        if self.json {
            println!("{}", serde_json::to_string(&overview)?);
        } else {
            show(&overview);
        }
        Ok(overview.rollout.is_none_or(|rollout| rollout.state != RolloutState::Halted))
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
        match state {
            RolloutState::Running => {
                println!("`hookward bundle advance` begins the next wave; `abort` takes it back.")
            }
            RolloutState::Halted => {
                println!("`hookward bundle resume` goes on in spite of that; `abort` takes it back.")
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
}

impl PauseArgs {
    pub(super) fn run(self) -> Result<()> {
        let Self { rule, console, user, device, minutes, reason } = self;
        let new = NewPause { rule_id: rule, user, device_id: device, minutes: minutes.unwrap_or(0), reason };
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
