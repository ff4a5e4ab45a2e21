//! `hookward bundle`: signing a policy folder, and publishing it.

mod operator;
mod publish;
mod restore;
mod rollout;
mod signing;
mod trial;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use hookward_wire::rollout::Step;
pub use operator::{ConsoleArgs, Operator};
pub use signing::{KeyArgs, read_keys};

#[derive(Debug, Subcommand)]
pub enum BundleCommand {
    /// Write a private signing key, and print its public key
    Keygen(signing::KeygenArgs),
    /// Check, test and sign a policy folder
    Build(signing::BuildArgs),
    /// Show a bundle file's serial, signers and files
    Show(signing::ShowArgs),
    /// Show what a bundle changes, and publish it. The token is read from HOOKWARD_TOKEN
    Push(publish::PushArgs),
    /// Write the published policy folder
    Pull(restore::PullArgs),
    /// Sign an earlier bundle's contents again under a new serial, and publish that
    Rollback(restore::RollbackArgs),
    /// Show how far the published bundle has got. Exits 1 if its rollout has halted
    Status(rollout::StatusArgs),
    /// Begin the next wave
    Advance(rollout::StepArgs),
    /// Go on with a rollout that has halted
    Resume(rollout::StepArgs),
    /// Give every device the rules from before a waved push
    Abort(rollout::AbortArgs),
    /// Have devices run a candidate policy over their history, and show what it would have blocked
    Trial(trial::TrialArgs),
    /// Turn a rule down to monitoring, for as long as the signed policy allows
    Pause(rollout::PauseArgs),
    /// End a pause
    Unpause(rollout::UnpauseArgs),
}

impl BundleCommand {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Keygen(args) => args.run(),
            Self::Build(args) => args.run(),
            Self::Show(args) => args.run(),
            Self::Push(args) => args.run(),
            Self::Pull(args) => args.run(),
            Self::Rollback(args) => args.run(),
            Self::Status(args) => {
                return Ok(if args.run()? { ExitCode::SUCCESS } else { ExitCode::FAILURE });
            }
            Self::Advance(args) => args.run(Step::Advance),
            Self::Resume(args) => args.run(Step::Resume),
            Self::Abort(args) => args.run(),
            Self::Trial(args) => args.run(),
            Self::Pause(args) => args.run(),
            Self::Unpause(args) => args.run(),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
