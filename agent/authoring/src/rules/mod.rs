//! `hookward rules`: writing rules, and seeing what they do.

mod check;
mod eval;
mod explain;
mod list;
mod place;
mod starter;

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use hookward_policies::{Device, Policy};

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
    /// `active` gives the policy in force on this device, which stands in for a missing `--policy`.
    pub fn run(self, active: impl FnOnce() -> Result<Policy>) -> Result<ExitCode> {
        let out = &mut io::stdout().lock();
        let done = match self {
            Self::New(args) => args.run(out),
            Self::List(args) => args.run(out, active),
            Self::Check(args) => args.run(out, active),
            Self::Test(args) => args.run(out),
            Self::Eval(args) => args.run(out, active),
            Self::Explain(args) => args.run(out, active),
            Self::Schema(args) => args.run(out),
        };
        // A reader such as `head` has had all that it wants.
        let is_closed =
            |error: &anyhow::Error| error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe);
        match done {
            Ok(true) => Ok(ExitCode::SUCCESS),
            Err(error) if !is_closed(&error) => Err(error),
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
    fn load(self, active: impl FnOnce() -> Result<Policy>) -> Result<Policy> {
        let Some(folder) = self.policy else { return active() };
        let name = self.device.unwrap_or_default();
        let device = Device { id: name.clone(), hostname: name, groups: self.groups, monitor_only: false };
        Ok(Policy::new(&crate::load_folder(&folder)?.1, &device))
    }
}
