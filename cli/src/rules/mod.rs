//! `hookward rules`: writing rules, and seeing what they do.

mod check;
mod eval;
mod explain;
mod list;
mod place;
mod starter;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use hookward_policies::{Device, Policy};

use crate::device;
use crate::output::is_closed_pipe;

#[derive(Debug, Subcommand)]
pub enum RulesCommand {
    /// Start a policy folder, with an example rule and its tests
    New(starter::NewArgs),
    /// List the rules that run, and what a match of each does
    List(list::ListArgs),
    /// Check a policy folder's settings and rules
    Check(check::CheckArgs),
    /// Run a policy folder's tests
    Test(check::TestArgs),
    /// Judge events, read as JSON lines, and print the rules and the verdict for each
    Eval(eval::EvalArgs),
    /// Show how a command is understood, which rules match it, and why. The command is never run
    Explain(explain::ExplainArgs),
    /// Print the JSON Schema of a kind of file, for an editor
    Schema(starter::SchemaArgs),
}

impl RulesCommand {
    pub fn run(self) -> Result<ExitCode> {
        let out = &mut io::stdout().lock();
        let done = match self {
            Self::New(args) => args.run(out),
            Self::List(args) => args.run(out),
            Self::Check(args) => args.run(out),
            Self::Test(args) => args.run(out),
            Self::Eval(args) => args.run(out),
            Self::Explain(args) => args.run(out),
            Self::Schema(args) => args.run(out),
        };
        match done {
            Ok(true) => Ok(ExitCode::SUCCESS),
            Err(error) if !is_closed_pipe(&error) => Err(error),
            // A check or a test whose reader has left has not been seen to pass.
            _ => Ok(ExitCode::FAILURE),
        }
    }
}

/// Which policy to use.
#[derive(Debug, Args)]
struct PolicyArgs {
    /// A policy folder [default: the policy in force on this device]
    #[arg(long, value_name = "DIR")]
    policy: Option<PathBuf>,
    /// Read the folder as a device in this group would
    #[arg(long = "group", value_name = "NAME", requires = "policy")]
    groups: Vec<String>,
    /// Read the folder as the device with this id or host name would
    #[arg(long, value_name = "NAME", requires = "policy")]
    device: Option<String>,
}

impl PolicyArgs {
    fn load(self) -> Result<Policy> {
        let Some(folder) = self.policy else { return device::policy_in_force() };
        let name = self.device.unwrap_or_default();
        let device = Device { id: name.clone(), hostname: name, groups: self.groups, monitor_only: false };
        Ok(Policy::new(&crate::policy_folder::load_folder(&folder)?.1, &device))
    }
}
