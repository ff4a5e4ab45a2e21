//! `rules` and `bundle` alone, for working on the catalog without building the rest of Hookward.

use std::process::ExitCode;

use clap::Parser;
use hookward_authoring::{BundleCommand, RulesCommand};
use hookward_policies::{Device, Policy, Source};

#[derive(Parser)]
enum Command {
    #[command(subcommand)]
    Rules(RulesCommand),
    #[command(subcommand)]
    Bundle(BundleCommand),
}

fn main() -> ExitCode {
    let done = match Command::parse() {
        Command::Rules(rules) => {
            rules.run(|| Ok(Policy::from_source(&Source::default(), &Device::default())?))
        }
        Command::Bundle(bundle) => bundle.run(),
    };
    done.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
